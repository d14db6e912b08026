"""Ragged visits: every visit in one matrix, grouped by subject."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Visits:
    """Subject i owns rows `offsets[i]:offsets[i + 1]`, in time order, and may own none.

    Attributes
    ----------
    values : (visits, features) float64, C order; NaN where missing.
    months : (visits,) months since the subject's baseline visit; 0 where the data has no times.
    offsets : (subjects + 1,) int64.
    """

    values: np.ndarray
    months: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def counts(self) -> np.ndarray:
        """Each subject's number of visits."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each visit's subject."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def baselines(self) -> np.ndarray:
        """The row of each first visit, for subjects who have one."""
        return self.offsets[:-1][self.counts > 0]

    @property
    def elapsed(self) -> np.ndarray:
        """Months from the subject's first visit to each visit."""
        return self.months - self.months[self.offsets[self.owners]]

    def take(self, subjects: np.ndarray) -> Visits:
        """These subjects, in the order given."""
        counts = self.counts[subjects]
        offsets = offsets_of(counts)
        rows = np.repeat(self.offsets[subjects] - offsets[:-1], counts) + np.arange(offsets[-1])
        return Visits(self.values[rows], self.months[rows], offsets)

    def where(self, kept: np.ndarray) -> Visits:
        """Every subject, with only the visits that the mask keeps."""
        return Visits(self.values[kept], self.months[kept], offsets_of(kept)[self.offsets])

    def first_known(self) -> np.ndarray:
        """Each subject's first value of each feature; NaN where they have none."""
        first, waiting = np.full((len(self), self.values.shape[1]), np.nan), np.arange(len(self))
        for visit in range(self.counts.max(initial=0)):
            waiting = waiting[(self.counts[waiting] > visit) & np.isnan(first[waiting]).any(axis=1)]
            known = first[waiting]
            first[waiting] = np.where(np.isnan(known), self.values[self.offsets[waiting] + visit], known)
        return first

    def last(self, values: np.ndarray) -> np.ndarray:
        """Of one value a visit, each subject's last; NaN for those with no visit."""
        last, seen = np.full(len(self), np.nan), self.counts > 0
        last[seen] = values[self.offsets[1:][seen] - 1]
        return last

    def sums(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Each subject's total of an array that has one row a visit."""
        from scipy.sparse import csr_array

        weights = np.ones(len(values)) if weights is None else weights
        return csr_array((weights, np.arange(len(values)), self.offsets), shape=(len(self), len(values))) @ values


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Where each of several runs of these lengths starts, and then where the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
