"""What one cell says, however it was typed."""

from __future__ import annotations

import re
import unicodedata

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
_TRUTH = {"true": 1.0, "false": 0.0}
ANSWERS = {"yes": "1", "y": "1", "no": "0", "n": "0"}

# A cell's value with a decimal point, and with a decimal comma. Either is None where the cell cannot be read so.
Readings = tuple[float | None, float | None]


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?", re.ASCII)


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")
_BOUND = re.compile(r"[<>≤≥]=? ?(?P<before>.+)|(?P<after>\d+)\+")


def cleaned(cell: str) -> str | None:
    """The text without stray spaces, NULs or the apostrophe that guards a formula; None if it means missing."""
    if cell.isascii() and cell.isalnum():
        return None if cell.casefold() in _MISSING else cell
    text = " ".join(unicodedata.normalize("NFC", cell).replace("\0", "").replace("\ufeff", "").split())
    if text.casefold() in _MISSING:
        return None
    return text[1:].lstrip() if re.match(r"'[=+\-@ ]", text) else text


def is_answer(text: str) -> bool:
    """Whether a cell says yes or no, or that the answer is not known."""
    return text.casefold() in ANSWERS or text.casefold() in _NO_NUMBER


def is_bound(text: str) -> bool:
    """Whether a value is censored, as in `>1700` or `89+`."""
    return _BOUND.fullmatch(text) is not None


def readings(text: str) -> Readings:
    """Read cleaned text as a number. A censored value is its bound."""
    word = text.casefold()
    if word in _NO_NUMBER or word in _TRUTH or word.lstrip("+-") in ("inf", "infinity"):
        value = float("nan") if word in _NO_NUMBER else _TRUTH.get(word, float("inf"))
        return value, value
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
    return None if (point is None) == (comma is None) else "." if comma is None else ","


def looks_numeric(text: str) -> bool:
    """Whether text is meant as a number, even in a form that is not read, such as `(1.5)`."""
    return readings(text.strip("()-") or text) != (None, None)
