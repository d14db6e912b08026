"""Diagnoses as stages of the disease, and the diagnosis that held at a given time."""

import re

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.cohort.spelling import positions_in
from longmark.text import key

WINDOW = 3.0  # months within which a visit counts as the landmark's or the horizon's
CONTROL, MCI, DEMENTIA = 0, 1, 2

_NAMES = {
    CONTROL: r"cn|nc|hc|nl|cu|ctl|ctrl|(healthy|normal)?controls?|healthy|(cognitively)?(normal|unimpaired)|unaffected|"
    r"no|none|false|0|neg(ative)?|(no|non|not)(demented|dementia|converters?)|stable|smci",
    MCI: r"[ela]?mci|mildcognitiveimpairment",
    DEMENTIA: r"ad|alzheimers?(disease)?|(ad|alzheimers?|other|nonad)?dement(ia|ed)",
}


def stage(label: str) -> float:
    """CONTROL, MCI or DEMENTIA, however it is spelled; NaN for any other label."""
    return next((number for number, names in _NAMES.items() if re.fullmatch(names, key(label))), np.nan)


def stages(labels: pd.Series) -> np.ndarray:
    """The `stage` of each label."""
    codes, distinct = pd.factorize(labels)
    return np.array([*map(stage, distinct), np.nan])[codes]  # a missing label's code is -1


def is_diagnosed(diagnoses: pd.Series, name: str, cohort: Cohort) -> np.ndarray:
    """Which of these diagnoses are the named one. A name that the cohort lacks stands for its stage."""
    is_label = name.casefold() in map(str.casefold, cohort.diagnoses["label"].unique())
    return positions_in([name], diagnoses) == 0 if is_label else stages(diagnoses) == stage(name)


def nearest_diagnosis(cohort: Cohort, months: float | np.ndarray) -> pd.Series:
    """Each subject's diagnosis within WINDOW of their month, or else the one that holds at all times."""
    history = cohort.diagnoses
    distance = (history["month"] - np.broadcast_to(months, len(cohort))[history["subject"]]).abs()
    return _lowest_ranked(cohort, distance.where(history["month"].notna(), WINDOW).where(lambda gap: gap <= WINDOW))


def latest_diagnosis(cohort: Cohort, months: float | np.ndarray) -> pd.Series:
    """Each subject's last diagnosis up to their month, which may be infinite; failing that, the nearest."""
    history = cohort.diagnoses
    is_past = history["month"] <= np.broadcast_to(months, len(cohort))[history["subject"]]
    latest = _lowest_ranked(cohort, -history["month"].where(is_past))
    return latest.where(latest.notna(), nearest_diagnosis(cohort, months))


def _lowest_ranked(cohort: Cohort, rank: pd.Series) -> pd.Series:
    """Each subject's diagnosis of the lowest rank. One without a rank is passed over."""
    ranked = cohort.diagnoses.loc[rank.dropna().sort_values(kind="stable").index].drop_duplicates("subject")
    return ranked.set_index("subject")["label"].astype(object).reindex(range(len(cohort)))
