"""Some of a cohort's subjects with some of their visits, without a copy of the measures."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort.cohort import Cohort
from longmark.cohort.genotypes import Genotypes
from longmark.cohort.modality import DEMOGRAPHICS, Modality
from longmark.cohort.visits import Visits


@dataclass(frozen=True)
class History:
    """One modality of a sample.

    Attributes
    ----------
    modality : Modality
    rows : Visits
        Each member's visits. Its values are positions among the modality's visits.
    landmarks : ndarray of shape (members,)
        Each member's month of prediction; NaN where that is simply their last visit.
    """

    modality: Modality
    rows: Visits
    landmarks: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, members: np.ndarray) -> History:
        """These members, in the order given."""
        return History(self.modality, self.rows.take(members), self.landmarks[members])

    def visits(self) -> Visits:
        """A fresh copy of the measures."""
        return replace(self.rows, values=self.modality.visits.values[self.rows.values])

    def context(self, name: str) -> np.ndarray:
        """A column of the modality's context at each visit; NaN if it has no such column."""
        column = self.modality.context.get(name)
        return np.full(len(self.rows.values), np.nan) if column is None else column.to_numpy()[self.rows.values]

    @property
    def covariates(self) -> pd.DataFrame:
        """The covariates at each visit."""
        return self.modality.covariates.iloc[self.rows.values]

    @property
    def head_sizes(self) -> np.ndarray:
        """Each member's first known head size, or NaN."""
        return replace(self.rows, values=self.context("head_size").astype(float)[:, None]).first_known()[:, 0]


@dataclass(frozen=True)
class Sample:
    """Members, each a subject at a time of prediction with the visits up to it. A subject may be several members.

    Attributes
    ----------
    cohort : Cohort
    subjects : ndarray of shape (members,)
        Positions in the cohort.
    landmarks : ndarray of shape (members,)
        Each member's month of prediction; NaN where that is simply their last visit.
    rows : dict of str to Visits
        For each modality, as in `History`.
    """

    cohort: Cohort
    subjects: np.ndarray
    landmarks: np.ndarray
    rows: dict[str, Visits]

    @classmethod
    def of(cls, cohort: Cohort) -> Sample:
        """Every subject, with every visit."""
        rows = {
            name: replace(modality.visits, values=np.arange(len(modality.visits.months)))
            for name, modality in cohort.modalities.items()
        }
        return cls(cohort, np.arange(len(cohort)), np.full(len(cohort), np.nan), rows)

    def __len__(self) -> int:
        return len(self.subjects)

    def take(self, members: np.ndarray) -> Sample:
        """These members, in the order given. They may repeat."""
        rows = {name: visits.take(members) for name, visits in self.rows.items()}
        return Sample(self.cohort, self.subjects[members], self.landmarks[members], rows)

    def until(self, landmarks: float | np.ndarray, window: float = 0.0) -> Sample:
        """At these landmarks, without the later visits. One within `window` months counts if it is the nearest."""
        landmarks = np.broadcast_to(landmarks, len(self)).astype(float)

        def kept(visits: Visits) -> np.ndarray:
            late_by = visits.months - landmarks[visits.owners]
            previous_early_by = -np.roll(late_by, 1)
            previous_early_by[visits.baselines] = np.inf
            is_late = late_by > 0  # never, where the landmark is NaN
            return ~is_late | ((late_by <= window) & (late_by < previous_early_by))

        return replace(self.cut({name: kept(visits) for name, visits in self.rows.items()}), landmarks=landmarks)

    def before(self, months: np.ndarray) -> Sample:
        """Without each member's visits at or after their month. Demographics hold at all times."""
        return self.cut({name: ~(visits.months >= months[visits.owners]) for name, visits in self.rows.items()})

    def cut(self, kept: dict[str, np.ndarray]) -> Sample:
        """With only the visits that each modality's mask keeps, and the demographics."""
        cut = {name: self.rows[name].where(mask) for name, mask in kept.items() if name != DEMOGRAPHICS}
        return replace(self, rows=self.rows | cut)

    def history(self, modality: str) -> History:
        """The members' visits in one modality."""
        return History(self.cohort.modalities[modality], self.rows[modality], self.landmarks)

    @property
    def dated(self) -> list[str]:
        """The modalities that are measured at visits: all but the demographics."""
        return [name for name in self.rows if name != DEMOGRAPHICS]

    @property
    def schedule(self) -> Visits:
        """The days on which each member had anything measured. It holds no values."""
        owners = np.concatenate([np.zeros(0, int), *(self.rows[name].owners for name in self.dated)])
        months = np.concatenate([np.zeros(0), *(self.rows[name].months for name in self.dated)])
        order = np.lexsort((months, owners))
        owners, months = owners[order], months[order]
        new = (np.diff(owners, prepend=-1) > 0) | (np.diff(months, prepend=np.nan) > 0)
        return Visits(np.zeros((new.sum(), 0)), months[new], np.searchsorted(owners[new], np.arange(len(self) + 1)))

    @property
    def genotypes(self) -> Genotypes | None:
        """The members' genotypes, if the cohort has any."""
        return None if self.cohort.genotypes is None else self.cohort.genotypes.take(self.subjects)

    @property
    def genotyped(self) -> np.ndarray:
        """Whether each member has genotypes."""
        genotypes = self.genotypes
        return np.zeros(len(self), dtype=bool) if genotypes is None else genotypes.present
