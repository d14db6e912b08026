"""The controls: what a study would find with no measured value at all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.cohort import SNP, Sample
from longmark.errors import InputError
from longmark.preprocessing.attendance import schedule_summary
from longmark.preprocessing.columns import Columns
from longmark.solvers.vectors import moments

DEMOGRAPHIC_FACTS = ("age", "sex", "apoe4", "education")


def attendance(sample: Sample) -> pd.DataFrame:
    """Each member's number of visits, months of follow-up, and mean month of a visit."""
    names = ["number of visits", "months of follow-up", "mean month of a visit"]
    return pd.DataFrame(schedule_summary(sample.schedule), columns=names)


def missingness(sample: Sample) -> pd.DataFrame:
    """Which modalities each member lacks, and the share of their values of the others that is missing."""
    facts = {}
    for name in sample.cohort.default_modalities:
        if name == SNP:
            facts["no genotypes"] = ~sample.genotyped
            continue
        rows = sample.rows[name]
        shares = np.isnan(sample.cohort.modalities[name].visits.values).mean(axis=1)[rows.values]
        facts |= {f"no {name}": rows.counts == 0, f"missing {name}": rows.sums(shares) / np.maximum(rows.counts, 1)}
    return pd.DataFrame(facts, range(len(sample)))


def demographics(sample: Sample) -> pd.DataFrame:
    """Each member's age, sex, APOE and education, as far as the cohort has them."""
    return sample.cohort.subjects.filter(DEMOGRAPHIC_FACTS).iloc[sample.subjects]


class Control(NamedTuple):
    """A row of the table of controls: its facts about each member, and what it `needs`, in words."""

    facts: Callable[[Sample], pd.DataFrame]
    needs: str

    def varies(self, sample: Sample) -> bool:
        return bool((self.facts(sample).nunique() > 1).any())


CONTROLS = {
    "visits": Control(attendance, "follow-up visits that differ"),
    "missing": Control(missingness, "missing values"),
    "demographics": Control(demographics, "age, sex, APOE or education"),
}


@dataclass(frozen=True)
class Facts:
    """The block of a control: its facts, standardised, with the training mean where one is unknown."""

    modality: str
    names: tuple[str, ...]
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, control: str, sample: Sample) -> Facts:
        facts = CONTROLS[control].facts(sample).dropna(axis=1, how="all")
        return cls(control, tuple(facts), *moments(facts.to_numpy(float, na_value=np.nan)))

    def transform(self, sample: Sample) -> Columns:
        facts = CONTROLS[self.modality].facts(sample)
        if absent := [name for name in self.names if name not in facts]:
            raise InputError(f"The model needs each subject's {absent[0]}, and the data has no such column.")
        return Columns(
            np.nan_to_num((facts[list(self.names)].to_numpy(float, na_value=np.nan) - self.mean) / self.scale)
        )

    def describe(self) -> tuple[list[str], np.ndarray]:
        return list(self.names), np.full(len(self.names), "level")

    def measured(self, sample: Sample) -> np.ndarray:
        return np.full(len(sample), True)
