"""A cut of everyone's visits to one schedule."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from longmark.cohort import Visits


@dataclass(frozen=True)
class Schedule:
    """Which follow-ups are kept. Only models of format version 1 have one.

    Attributes
    ----------
    by : {"all", "time", "count"}
        By time, the visit nearest to each of `months`, within `window`. By count, the first visits, dated `months`.
    months : tuple of float
    window : float
    baseline_only : ndarray of shape (features,)
        The features whose follow-up values are not used.
    """

    by: str
    months: tuple[float, ...]
    window: float
    baseline_only: np.ndarray

    def apply(self, visits: Visits) -> Visits:
        """The kept visits, dated from each subject's first."""
        visits, order = replace(visits, months=visits.elapsed), positions(visits)
        if self.by == "all":
            return visits
        if self.by == "count":
            kept = order <= len(self.months)
            return replace(visits.where(kept), months=np.array([0, *self.months])[order[kept]])
        kept = order == 0
        for month in self.months:
            near = np.flatnonzero(~kept & (np.abs(visits.months - month) <= self.window))
            near = near[np.argsort(np.abs(visits.months[near] - month), kind="stable")]
            kept[near[np.unique(visits.owners[near], return_index=True)[1]]] = True
        return visits.where(kept)


def positions(visits: Visits) -> np.ndarray:
    """How many of the subject's visits come before each."""
    return np.arange(len(visits.months)) - visits.offsets[visits.owners]
