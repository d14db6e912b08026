"""What one cell says, however it was typed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

SPREADSHEET_ERRORS = ("#N/A", "#NV", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING = ("", ".", "?", "NA", "N/A", "n/a", "NaN", "NULL", "<NA>", *SPREADSHEET_ERRORS)
_MISSING = {text.casefold() for text in MISSING}
# Among labels, "-" and "none" can be classes.
_NO_NUMBER = {"-", "--", "\N{EN DASH}", "none", "missing", "unknown", "nd", "n.d.", "n.a."}
# What a code's label says where it stands for no value.
MEANS_MISSING = re.compile(
    r"missing.*|unknown|refused|don.?t know|n/?a|not (known|done|available|applicable|collected|assessed|reported)",
    re.I,
)
_WORD_VALUES = {
    "true": 1.0,
    "false": 0.0,
    **dict.fromkeys(_NO_NUMBER, np.nan),
    **{sign + word: np.inf for sign in ("", "+", "-") for word in ("inf", "infinity")},
}
_ANSWERS = {"yes": "1", "y": "1", "no": "0", "n": "0"}

# A cell's value with a decimal point, and with a decimal comma. Either is None where the cell cannot be read so.
Readings = tuple[float | None, float | None]


class BadCell(ValueError):
    """The text at `index` among a column's texts cannot be read. `problem` completes a sentence about it."""

    def __init__(self, index: int, problem: str) -> None:
        self.index, self.problem = index, problem


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?", re.ASCII)


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
_SIMPLE = re.compile(r"[\w.-]+", re.ASCII)
_BOUND = re.compile(r"[<>≤≥]=? ?(?P<before>.+)|(?P<after>\d+)\+")
# No unit of time is here: "12 months" names a visit.
_MEASURE_UNIT = re.compile(r"(?<=\d) ?(%|mmhg|cc|[mc]?m[23²³]|[mc]m|[kmμµunp]?(g|mol|l)(/[md]?l|/m[2²])?)$", re.I)


def cleaned(cell: str) -> str | None:
    """The text without stray spaces, NULs or the apostrophe that guards a formula; None if it means missing."""
    if _SIMPLE.fullmatch(cell):
        return None if cell.casefold() in _MISSING else cell
    text = " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").replace("\ufeff", "").split())
    if text.casefold() in _MISSING:
        return None
    return text[1:].lstrip() if re.match(r"'[=+\-@ ]", text) else text


def is_answer(text: str) -> bool:
    """Whether a cell says yes or no, or that the answer is not known."""
    return text.casefold() in _ANSWERS or text.casefold() in _NO_NUMBER


def is_bound(text: str) -> bool:
    """Whether a value is censored, as in `>1700` or `89+`."""
    return _BOUND.fullmatch(text) is not None


def without_unit(texts: list[str | None]) -> list[str | None]:
    """A column's texts less their unit, as in `12 mm`, if every number has the same."""
    if any(text and text[-1].isdigit() and not _MEASURE_UNIT.search(text) for text in texts):
        return texts
    units = {match[1].casefold() for text in texts if text and (match := _MEASURE_UNIT.search(text))}
    return [text and _MEASURE_UNIT.sub("", text) for text in texts] if len(units) == 1 else texts


def number_readings(text: str) -> Readings:
    """Cleaned text as a number, with each decimal mark. A censored value is its bound."""
    word = text.casefold()
    if word in _WORD_VALUES:
        return _WORD_VALUES[word], _WORD_VALUES[word]
    if bound := _BOUND.fullmatch(text):
        text = bound["before"] or bound["after"]
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    bare = text.replace(" ", "").replace("'", "")
    return (
        float(bare.replace(",", "")) if _WITH_POINT.fullmatch(text) else None,
        float(bare.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(text) else None,
    )


def proven_mark(reading: Readings) -> str | None:
    """The decimal mark that a cell proves, by being a number with that mark alone."""
    point, comma = reading
    if (point is None) == (comma is None):
        return None
    return "." if comma is None else ","


def looks_numeric(text: str) -> bool:
    """Whether text is meant as a number, even in a form that is not read, such as `(1.5)`."""
    return number_readings(text.strip("()-") or text) != (None, None)


def parse_numbers(texts: Sequence[str | None], file_marks: frozenset[str]) -> np.ndarray:
    """A column's cleaned texts as numbers. Where all are answers, yes is 1 and no is 0.

    A text such as `1,234` takes the decimal mark that the column's other texts prove, or else the file's.
    """
    if all(text is None or is_answer(text) for text in texts):
        texts = [text and _ANSWERS.get(text.casefold(), text) for text in texts]
    found = [(np.nan, np.nan) if text is None else number_readings(text) for text in texts]
    marks = set(filter(None, map(proven_mark, found))) or file_marks
    values = np.empty(len(texts))
    for index, (point, comma) in enumerate(found):
        if point is None and comma is None:
            advice = "Correct it, name it with --missing, or leave the column out with --features '!NAME'."
            raise BadCell(index, f"is not a number. {advice}")
        if point is None or comma is None:
            values[index] = comma if point is None else point
            continue
        # With no proof either way, a point is decimal, and a comma is in doubt.
        is_unsettled = len(marks) > 1 or (not marks and "," in str(texts[index]))
        if is_unsettled and abs(point - comma) > 0:
            raise BadCell(index, f"could be {point:g} or {comma:g}. Use one decimal mark, and give it with --decimal.")
        values[index] = comma if marks == {","} else point
    return values
