"""The controls: what a study would find with no brain measure at all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.study.sample import Sample
from longmark.study.steps.preparation import moments
from longmark.study.steps.schedule import schedule_summary

SCHEDULE = ("number of scans", "months of follow-up", "mean month of a scan")
DEMOGRAPHICS = ("age", "sex", "apoe4")


@dataclass(frozen=True)
class Control:
    """Facts about a subject, with the training mean where one is unknown. The schedule is the subject's own, uncut."""

    names: tuple[str, ...]
    mean: np.ndarray

    @classmethod
    def fit(cls, name: str, sample: Sample) -> Control:
        names = SCHEDULE if name == "visits" else known_demographics(sample.cohort)
        return cls(names, moments(_facts(names, sample))[0])

    def transform(self, sample: Sample) -> np.ndarray:
        return np.nan_to_num(_facts(self.names, sample) - self.mean)


def known_demographics(cohort: Cohort) -> tuple[str, ...]:
    return tuple(name for name in DEMOGRAPHICS if name in cohort.subjects and cohort.subjects[name].notna().any())


def _facts(names: tuple[str, ...], sample: Sample) -> np.ndarray:
    if names == SCHEDULE:
        return schedule_summary(sample.scans)
    if absent := [name for name in names if name not in sample.cohort.subjects]:
        raise InputError(f"The model needs each subject's {absent[0]}, and the data has no such column.")
    return sample.cohort.subjects[list(names)].to_numpy(float, na_value=np.nan)[sample.subjects]
