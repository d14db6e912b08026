"""What is recorded beside the scans: spinal fluid, test scores and deaths."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

from longmark.simulation.course import SCHEDULES

# The typical control's level in pg/ml, and the change in its log from CN to AD.
CSF = pd.DataFrame(
    {"typical": [1200, 17_000, 230, 21], "effect": [-0.55, 0, 0.45, 0.55]}, index=["ABETA", "ABETA40", "TAU", "PTAU"]
)
CSF_SHARE = 0.55
CSF_MONTHS = (0, 12, 24)
REPEATED_PUNCTURES = 0.6

# A test's points, the log odds that a typical control scores each, and their change from CN to AD.
TESTS = pd.DataFrame({"points": [30, 85], "typical": [3.3, -2.1], "effect": [-2.0, 1.5]}, index=["MMSE", "ADAS13"])

# Log hazard ratios of death: for a year of age, for dementia, and for having left the study early.
DEATH = pd.Series({"age": 0.09, "dementia": 0.9, "dropout": 2.3})
YEARLY_HAZARD_AT_75 = 0.05
MONTHS_TRACED = 12


def planted_effects() -> dict[str, pd.Series]:
    """The effects of the disease, by the `kind` that the truth gives them."""
    return {"csf": CSF["effect"][CSF["effect"] != 0], "cognition": TESTS["effect"], "death": DEATH}


def draw_csf(people: pd.DataFrame, scans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row a lumbar puncture, four to six weeks before some of the scans of those who consent."""
    consents = rng.random(len(people)) < CSF_SHARE
    due = (scans["planned"] == 0) | (scans["planned"].isin(CSF_MONTHS) & (rng.random(len(scans)) < REPEATED_PUNCTURES))
    visits = scans[due & consents[scans["person"]]]
    person = visits["person"].to_numpy()
    pathology = (visits["severity"] + people["genetic_risk"].to_numpy()[person]) / 2
    pathology += rng.normal(0, 0.4, len(people))[person]
    logs = np.outer(pathology, CSF["effect"]) + rng.normal(0, 0.25, (len(people), len(CSF)))[person]
    levels = CSF["typical"].to_numpy() * rng.lognormal(logs, 0.07)
    return _before(people, visits, rng.uniform(1, 1.4, len(visits)), pd.DataFrame(levels.round(1), columns=CSF.index))


def draw_cognition(people: pd.DataFrame, scans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row a sitting, in the month before each scan. Points are won one by one, which gives a floor and ceiling."""
    person = scans["person"].to_numpy()
    at_baseline = (people["severity"] + (people["group"] == "AD")) / 2 + rng.normal(0, 0.2, len(people))
    impairment = at_baseline.to_numpy()[person] + 1.3 * (scans["severity"] - people["severity"].to_numpy()[person])
    log_odds = TESTS["typical"].to_numpy() + np.outer(impairment, TESTS["effect"])
    scores = pd.DataFrame(rng.binomial(TESTS["points"], expit(log_odds)), columns=TESTS.index)
    return _before(people, scans, rng.uniform(0.1, 0.9, len(scans)), scores)


def draw_deaths(people: pd.DataFrame, scans: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row a person, with `death_month` for those who die in the year after their last scan."""
    last = scans.groupby("person").last()
    dropout = last["planned"] < people["group"].map(SCHEDULES).str[-1]
    risks = np.column_stack([last["age"] - 75, last["label"] == "AD", dropout])
    survived = rng.exponential(12 / (YEARLY_HAZARD_AT_75 * np.exp(risks @ DEATH.to_numpy())))
    month = (last["month"] + 0.1 + survived).round(1).where(survived < MONTHS_TRACED)
    return pd.DataFrame({"subject": people["subject"], "death_month": month.to_numpy()})


def _before(people: pd.DataFrame, scans: pd.DataFrame, months: np.ndarray, values: pd.DataFrame) -> pd.DataFrame:
    """A tidy table of `values`, each row dated so many months before its scan."""
    subjects = people["subject"].to_numpy()[scans["person"]]
    return pd.DataFrame({"subject": subjects, "month": (scans["month"].to_numpy() - months).round(1)}).join(values)
