"""The things that a model predicts, and why a subject may give none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Sample


@dataclass(frozen=True)
class Cases:
    """Things to predict, one a row. Each is about one member of a sample, who may have several or none.

    Attributes
    ----------
    sample : Sample
    members : ndarray of shape (cases,)
    table : DataFrame
        What is asked and, where known, the truth: the first columns of the predictions, after `subject`.
    """

    sample: Sample
    members: np.ndarray
    table: pd.DataFrame

    @classmethod
    def of(cls, sample: Sample, **columns: np.ndarray) -> Cases:
        """One case for each member, with these columns."""
        return cls(sample, np.arange(len(sample)), pd.DataFrame(columns, index=range(len(sample))))

    def __len__(self) -> int:
        return len(self.members)

    @property
    def subjects(self) -> np.ndarray:
        """Each case's position in the cohort."""
        return self.sample.subjects[self.members]

    @property
    def landmarks(self) -> np.ndarray:
        """Each case's month of prediction."""
        return self.sample.landmarks[self.members]

    def take(self, rows: np.ndarray) -> Cases:
        """These cases, of the same sample."""
        return Cases(self.sample, self.members[rows], self.table.iloc[rows].reset_index(drop=True))


def has_data(sample: Sample) -> np.ndarray:
    """Who has anything that a method uses by default. Demographics count only where there is nothing else."""
    used = sample.cohort.default_modalities
    measured = [name for name in sample.rows if name in used and (name != DEMOGRAPHICS or len(used) == 1)]
    return np.any([sample.genotyped, *(sample.rows[name].counts > 0 for name in measured)], axis=0)


def first_reason(reasons: Mapping[str, np.ndarray], otherwise: str = "") -> np.ndarray:
    """For each subject, the first of these reasons whose mask marks them."""
    return np.select(list(reasons.values()), list(reasons), otherwise).astype(object)
