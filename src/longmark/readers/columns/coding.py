"""How cohorts write sex, APOE, events and labels."""

from __future__ import annotations

import re

import pandas as pd

MALE = ("m", "male", "males", "man", "men", "männlich", "homme", "masculin", "masculino", "hombre")
FEMALE = ("f", "female", "females", "woman", "women", "w", "weiblich", "femme", "féminin", "femenino", "mujer")
SEXES = dict.fromkeys(MALE, 1.0) | dict.fromkeys(FEMALE, 0.0)
YES, NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
E4_WORDS = {
    **dict.fromkeys((*NO, "noncarrier", "negative", "neg", "absent", "-"), 0.0),
    **dict.fromkeys((*YES, "carrier", "positive", "pos", "present", "+", "heterozygote", "heterozygous"), 1.0),
    **dict.fromkeys(("2", "homozygote", "homozygous"), 2.0),
}
EVENT_CODES = {
    **dict.fromkeys((*NO, "censored", "alive", "living", "stable", "none", "no event"), 0),
    **dict.fromkeys((*YES, "event", "dead", "died", "deceased", "converted", "converter", "progressed"), 1),
    "2": 2,
}
UNKNOWN_EVENT = -1
MONTH_NUMBERS = {"feb": "2", "mar": "3", "mär": "3", "mrz": "3", "apr": "4"}


def plain(text: str) -> str:
    """A label as typed, but a number in its shortest form: 1.0 is 1."""
    if re.fullmatch(r"-?\d+[.,]\d+([eE][+-]?\d+)?|-?\d[eE][+-]\d\d", text):
        return f"{float(text.replace(',', '.')):.15g}"
    return text


def stated_sex_codes(header: str, found: set[str]) -> dict[str, float]:
    """The codes that a header states, as `Sex (1=F; 2=M)` and `is_female` do. Male is 1, and female 0."""
    words = re.findall(r"[^\W\d_]+|\d", re.sub(r"^(sex|gender|is)|(?<=^m)sex$", "", header.casefold()))
    digits, sexes = [word for word in words if word.isdecimal()], [SEXES[word] for word in words if word in SEXES]
    if digits and sexes:
        codes = dict(zip(digits, sexes, strict=False))
        rest = [code for code in found - codes.keys() if code.isdecimal()]
        return codes | {rest[0]: 1 - sexes[0]} if len(codes) == len(rest) == 1 else codes
    if len(sexes) == 1:
        return dict.fromkeys(YES, sexes[0]) | dict.fromkeys((*NO, "2"), 1 - sexes[0])
    return {}


def usual_sex_codes(found: set[str]) -> dict[str, float]:
    """The codes of a column whose header states none. Both 1/0 and 1/2 have 1 for male, and beside 2 a 0 is unknown."""
    if "h" in found:  # homme and femme, or hombre and mujer
        return {"h": 1.0, "m": float("f" in found)}
    return {"1": 1.0, "true": 1.0, "false": 0.0, "2" if "2" in found else "0": 0.0}


def sex_word(text: str) -> str:
    """A cell in lower case, less the code that may come with its word, as in `1: Male`."""
    text = plain(text).casefold()
    return word if (word := text.strip("0123456789 :=.,-()[]")) in SEXES else text


def e4_count(text: str) -> float | None:
    """The e4 alleles in a count or a genotype, even one that a spreadsheet has turned into a date; or None.

    `3/4` becomes 3 April or 4 March, and either way has one 4.
    """
    text = plain(text).casefold()
    if (word := re.sub(r"(?<=[a-z])[ _-]|^(apoe? ?)?[eε]?4 ?(?=[a-z]{3}|[+-]$)", "", text)) in E4_WORDS:
        return E4_WORDS[word]
    text = re.sub(r"\b(19|20)\d\d\b|[ t]00:00:00[.0]*|apo", "", text)
    text = re.sub(r"(feb|mar|mär|mrz|apr)[a-z]*", lambda month: MONTH_NUMBERS[month[1]], text)
    alleles = re.fullmatch(r"\W*[eε0]?([234])[\W_]*[eε0]?([234])\W*", text)
    return float(alleles.groups().count("4")) if alleles else None


def event_code(text: str) -> int:
    """0 for censored, 1 for the event and 2 for a competing one; or `UNKNOWN_EVENT`."""
    return EVENT_CODES.get(plain(text).casefold(), UNKNOWN_EVENT)


def one_spelling(labels: pd.Series) -> pd.Series:
    """The labels, with those that differ only in case in their commonest spelling, or else the alphabet's first."""
    counts = labels.value_counts()
    best: dict[str, str] = {}
    for spelling in sorted(counts.index, key=lambda text: (-counts[text], text)):
        best.setdefault(spelling.casefold(), spelling)
    if len(best) == len(counts):
        return labels.astype(object)
    return labels.map({spelling: best[spelling.casefold()] for spelling in counts.index}).astype(object)
