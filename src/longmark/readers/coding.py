"""How cohorts write sex, APOE, labels and visit codes. Text that is no known code gives None."""

from __future__ import annotations

import re

import pandas as pd

from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.names import key

SEXES = {
    **dict.fromkeys(("m", "male", "males", "man", "men", "1", "true"), 1.0),
    **dict.fromkeys(("f", "female", "females", "woman", "women", "w", "0", "2", "false"), 0.0),
}
MONTH_NUMBERS = {"feb": "2", "mar": "3", "mär": "3", "mrz": "3", "apr": "4"}
BASELINE = re.compile(r"bl|base(line)?|pre")
SCREENING = re.compile(r"sc|scmri|screen(ing)?")
TIMED_CODE = re.compile(r"(?P<unit>m|mo|months?|y|yr|years?|wk|weeks?|d|days?)(?P<count>\d{1,5})")
TIMED_WORDS = re.compile(r"(?P<count>\d{1,5})(?P<unit>m|mo|months?|y|yr|years?|wk|weeks?|days?)")


def plain(text: str) -> str:
    """A label as typed, but a number in its shortest form: 1.0 is 1."""
    if re.fullmatch(r"-?\d+[.,]\d+(e[+-]?\d+)?", text):
        return f"{float(text.replace(',', '.')):.15g}"
    return text


def sex(text: str) -> float | None:
    """1 for male, 0 for female. Both usual numeric codes, 1/0 and 1/2, have 1 for male."""
    return SEXES.get(plain(text).casefold())


def e4_count(text: str) -> float | None:
    """The e4 alleles in a count or a genotype, even one that a spreadsheet has turned into a date.

    `3/4` becomes 3 April or 4 March, and either way has one 4.
    """
    text = plain(text).casefold()
    if text in ("0", "1", "2"):
        return float(text)
    text = re.sub(r"\b(19|20)\d\d\b|[ t]00:00:00[.0]*|apo", "", text)
    text = re.sub(r"(feb|mar|mär|mrz|apr)[a-z]*", lambda month: MONTH_NUMBERS[month[1]], text)
    alleles = re.fullmatch(r"\W*[eε0]?([234])[\W_]*[eε0]?([234])\W*", text)
    return float(alleles.groups().count("4")) if alleles else None


def visit_key(text: str) -> str:
    """One spelling for each visit: `ses-M00`, `M000` and `bl` are `m0`; `ses-02`, `MR2` and `Visit 2` are `2`."""
    text = plain(text)
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return f"{float(text):.15g}"
    code = re.sub(r"^ses(sion)?(?=.)", "", key(text))
    if BASELINE.fullmatch(code):
        return "m0"
    if SCREENING.fullmatch(code):
        return "m-1"
    if timed := TIMED_CODE.fullmatch(code) or TIMED_WORDS.fullmatch(code):
        months = next(months for unit, months in MONTHS_PER_UNIT.items() if unit[0] == timed["unit"][0])
        return f"m{int(timed['count']) * months:.12g}"
    return re.sub(r"^(visit|v|mr|tp|t|timepoint|wave|scan)?0*(?=\d+$)", "", code) or text


def planned_month(visit: str) -> float | None:
    """The month that a visit key stands for."""
    return float(visit[1:]) if re.fullmatch(r"m-?\d+(\.\d+)?", visit) else None


def visit_number(visit: str) -> float:
    """Where a visit key with no time comes in the order. One without a number, such as `followup`, is the second."""
    number = re.search(r"-?\d+(\.\d+)?", visit)
    return float(number[0]) if number else 1.0


def one_spelling(labels: pd.Series) -> pd.Series:
    """Names that differ only in case take the commonest spelling, or else the first in the alphabet."""
    counts = labels.value_counts()
    best: dict[str, str] = {}
    for spelling in sorted(counts.index, key=lambda text: (-counts[text], text)):
        best.setdefault(spelling.casefold(), spelling)
    return labels.map({spelling: best[spelling.casefold()] for spelling in counts.index}).astype(object)
