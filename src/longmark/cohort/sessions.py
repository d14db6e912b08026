"""Names of visits, such as `ses-M012`, `Visit 2` and `year_1_arm_1`, and the times that they state."""

import re

from longmark.options.reading import MONTHS_PER_UNIT

# A bare `w` is no unit: in cohorts of ageing, `W2` is the second wave as often as the second week.
UNITS = {
    **dict.fromkeys(("m", "mo", "mos", "mon", "mth", "mths", "month", "months"), "months"),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), "years"),
    **dict.fromkeys(("wk", "wks", "week", "weeks"), "weeks"),
    **dict.fromkeys(("d", "day", "days"), "days"),
}
NUMBER = r"-?\d+(?:\.\d+)?"
NAMED_MONTHS = {"bl": 0, "base": 0, "baseline": 0, "pre": 0, "sc": -1, "scmri": -1, "screen": -1, "screening": -1}
FILLER = {"visit", "follow", "up", "followup", "fu", "assessment", "scan", "mri"}
REDCAP_ARM = re.compile(r"_arm_\d+[a-z]?$|\(arm \d+.*\)$")
NUMBERED = re.compile(r"^(visit|v|mr|tp|t|timepoint|wave|w|scan)?0*(?=\d+$)")


def visit_key(text: str) -> str:
    """One spelling for each visit: `ses-M00`, `bl` and `baseline_arm_1` are `m0`; `ses-02`, `MR2` and `W2` are `2`."""
    if re.fullmatch(NUMBER, number := text.replace(",", ".")):
        return f"{float(number):.15g}"
    code = re.sub(r"^ses(sion)?(?=.)", "", REDCAP_ARM.sub("", text.casefold()))
    words = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", code)
    month = _stated_month(words)
    if month is None and words[:1] in (["visit"], ["v"]):
        month = _stated_month(words[2:])  # visit_2_month_6
    if month is not None:
        return f"m{month:.12g}"
    return NUMBERED.sub("", "".join(words)) or text


def _stated_month(words: list[str]) -> float | None:
    """The month in a name such as `baseline`, or in a count and a unit in either order."""
    match sorted(word for word in words if word not in FILLER):  # digits sort before letters
        case [name]:
            return NAMED_MONTHS.get(name)
        case [count, unit] if unit in UNITS and re.fullmatch(r"\d{1,5}(\.\d+)?", count):
            return float(count) * MONTHS_PER_UNIT[UNITS[unit]]
    return None


def planned_month(visit: str) -> float | None:
    """The month that a visit key stands for, or None if it states no time."""
    return float(visit[1:]) if re.fullmatch(f"m{NUMBER}", visit) else None


def visit_number(visit: str) -> float:
    """Where a visit key with no time comes in the order. One without a number, such as `followup`, is the second."""
    number = re.search(NUMBER, visit)
    return float(number[0]) if number else 1.0
