"""Who the simulated people are, how their disease runs, and when they are seen."""

from __future__ import annotations

import numpy as np
import pandas as pd

# Severity and genetic risk are 0 for the average control and 1 for the average AD patient at baseline.
GROUPS = pd.DataFrame(
    [
        ("CN", 195, 0.00, 0.03, 0.0, 0.14, 0.52),
        ("sMCI", 193, 0.40, 0.07, 0.3, 0.25, 0.66),
        ("pMCI", 149, 0.98, 0.18, 1.0, 0.42, 0.60),
        ("AD", 165, 1.00, 0.20, 1.0, 0.42, 0.52),
    ],
    columns=["group", "size", "severity", "yearly_worsening", "genetic_risk", "e4_frequency", "male_share"],
)
SEVERITY_SPREAD = 0.3
E2_FREQUENCY = 0.05

# As in ADNI1, only people with MCI are scanned at month 18, and patients with AD stop at month 24.
PLANNED_MONTHS = np.array([0, 6, 12, 18, 24, 36])
SCHEDULES = {"CN": (0, 6, 12, 24, 36), "sMCI": (*PLANNED_MONTHS,), "pMCI": (*PLANNED_MONTHS,), "AD": (0, 6, 12, 24)}
HORIZON = 24
MISSED_VISITS = 0.07
DROPOUT_PER_VISIT = 0.05
SUBJECTS_PER_SITE = 50
MAX_SITES = 58


def draw_people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """One row a person, in an order that says nothing about their group."""
    people = GROUPS.loc[rng.permutation(np.repeat(GROUPS.index, _group_sizes(count)))].reset_index(drop=True)
    deviation = rng.normal(size=count)
    people["severity"] += SEVERITY_SPREAD * deviation
    people["yearly_worsening"] *= rng.lognormal(0.2 * deviation - 0.15, 0.5)
    people["conversion_month"] = _conversion_months(people["group"].to_numpy(), deviation, rng)

    male = rng.random(count) < people["male_share"]
    people["sex"] = np.where(male, "M", "F")
    people["baseline_age"] = rng.normal(75, 6.5, count).clip(55, 90)
    people["icv"] = (np.where(male, 1.63e6, 1.44e6) * rng.lognormal(0, 0.08, count)).round()
    draws = np.sort(rng.random((2, count)), axis=0)
    alleles = 2 + (draws > E2_FREQUENCY) + (draws > 1 - people["e4_frequency"].to_numpy())
    people["apoe"] = [f"e{first}/e{second}" for first, second in alleles.T]

    sites = int(np.clip(count // SUBJECTS_PER_SITE, 2, MAX_SITES))
    people["site_number"] = rng.choice(sites, count, p=rng.dirichlet(np.full(sites, 6.0)))
    return people


def draw_scans(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One row an attended visit: `person` (a row of `people`), `planned`, `month`, `label`, `age`, `severity`."""
    person, visit = np.nonzero(_attendance(people, rng))
    planned, owner = PLANNED_MONTHS[visit], people.iloc[person].reset_index(drop=True)
    # Visits run late more often than early, and stay inside the three months that a task allows.
    month = np.where(planned > 0, planned + rng.normal(0.4, 0.7, len(planned)).clip(-2, 2.5), 0).round(1)
    stage = owner["group"].map({"CN": 0, "sMCI": 1, "pMCI": 1, "AD": 2}) + (planned >= owner["conversion_month"])
    return pd.DataFrame(
        {
            "person": person,
            "planned": planned,
            "month": month,
            "label": np.array(["CN", "MCI", "AD"])[stage],
            "age": (owner["baseline_age"] + month / 12).round(1),
            "severity": owner["severity"] + owner["yearly_worsening"] * month / 12,
        }
    )


def _group_sizes(count: int) -> np.ndarray:
    bounds = np.round(GROUPS["size"].cumsum() / GROUPS["size"].sum() * count).astype(int)
    return np.diff(bounds, prepend=0)


def _conversion_months(group: np.ndarray, deviation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first planned visit with the next diagnosis. Those who are worse than their group get there sooner."""
    urgency = 0.7 * deviation + 0.7 * rng.normal(size=len(group))
    progression = np.array([24, 18, 12, 6])[np.digitize(urgency, [-0.7, 0.0, 1.0])]
    late = ((group == "sMCI") & (urgency > 1.3)) | ((group == "CN") & (urgency > 1.6))
    return np.select([group == "pMCI", late], [progression, PLANNED_MONTHS[-1]], np.inf)


def _attendance(people: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """People x planned visits. Everyone with MCI attends the visit that settles whether they progressed."""
    shape = (len(people), len(PLANNED_MONTHS))
    group = people["group"].to_numpy()[:, None]
    invited = np.any([(group == name) & np.isin(PLANNED_MONTHS, months) for name, months in SCHEDULES.items()], axis=0)
    deciding = np.where(np.isin(group, ["sMCI", "pMCI"]), people[["conversion_month"]].clip(upper=HORIZON), 0)
    left = np.logical_or.accumulate((rng.random(shape) < DROPOUT_PER_VISIT) & (deciding < PLANNED_MONTHS), axis=1)
    required = (PLANNED_MONTHS == 0) | (deciding == PLANNED_MONTHS)
    return required | (invited & ~left & (rng.random(shape) >= MISSED_VISITS))
