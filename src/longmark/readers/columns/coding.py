"""How cohorts write sex, APOE and labels. Text that is no known code gives None."""

from __future__ import annotations

import re

import pandas as pd

SEXES = {
    **dict.fromkeys(("m", "male", "males", "man", "men", "1", "true"), 1.0),
    **dict.fromkeys(("f", "female", "females", "woman", "women", "w", "0", "2", "false"), 0.0),
}
MONTH_NUMBERS = {"feb": "2", "mar": "3", "mär": "3", "mrz": "3", "apr": "4"}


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


def one_spelling(labels: pd.Series) -> pd.Series:
    """Names that differ only in case take the commonest spelling, or else the first in the alphabet."""
    counts = labels.value_counts()
    best: dict[str, str] = {}
    for spelling in sorted(counts.index, key=lambda text: (-counts[text], text)):
        best.setdefault(spelling.casefold(), spelling)
    return labels.map({spelling: best[spelling.casefold()] for spelling in counts.index}).astype(object)
