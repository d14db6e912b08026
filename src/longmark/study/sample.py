"""Some of a cohort's subjects with some of their scans, without a copy of the measures."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from longmark.cohort import Cohort, Genotypes, Visits


@dataclass(frozen=True)
class Sample:
    """`subjects` are positions in the cohort, and `scans.values` are rows of its visits. It holds no label."""

    cohort: Cohort
    subjects: np.ndarray
    scans: Visits

    @classmethod
    def of(cls, cohort: Cohort) -> Sample:
        visits = cohort.visits
        return cls(cohort, np.arange(len(cohort)), Visits(np.arange(len(visits.months)), visits.months, visits.offsets))

    def __len__(self) -> int:
        return len(self.subjects)

    def take(self, members: np.ndarray) -> Sample:
        return Sample(self.cohort, self.subjects[members], self.scans.take(members))

    def where(self, kept_scans: np.ndarray) -> Sample:
        return replace(self, scans=self.scans.where(kept_scans))

    @property
    def genotypes(self) -> Genotypes | None:
        return None if self.cohort.genotypes is None else self.cohort.genotypes.take(self.subjects)

    @property
    def genotyped(self) -> np.ndarray:
        genotypes = self.genotypes
        return np.zeros(len(self), dtype=bool) if genotypes is None else genotypes.present

    @property
    def head_sizes(self) -> np.ndarray:
        """Each subject's first known head size, or NaN."""
        sizes = np.full(len(self), np.nan)
        if "head_size" in self.cohort.scans:
            known = replace(self.scans, values=self.cohort.scans["head_size"].to_numpy(float)[self.scans.values])
            known = known.where(~np.isnan(known.values))
            sizes[known.counts > 0] = known.values[known.baselines]
        return sizes
