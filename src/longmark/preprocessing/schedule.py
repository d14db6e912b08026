"""A visit schedule that is the same for every class.

Where patients and controls are scanned on different schedules, any summary of the visits reveals the class, through
its variance if not its mean.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from longmark.cohort import Visits
from longmark.study.thinning import thinned

DIFFERENT = 2.0  # standard errors between a class and the rest at which the schedules count as different
ALIKE = 1.5  # what a cut schedule must stay under: stricter, since the most generous of many is chosen
NEGLIGIBLE = 0.04  # of AUC above chance from the schedule alone; drop-out never quite matches, even in a huge cohort
MAX_COUNT_LEAD = 0.25  # of AUC above chance from the real times of scans that are matched by count
MIN_ATTENDANCE = 0.2  # of the subjects, for a time to count as part of the schedule
SAMPLE = 5000  # subjects, who show any difference large enough to matter
MAX_SLOTS = 12


@dataclass(frozen=True)
class Schedule:
    """Which follow-ups are kept: by "all", by "time" (nearest to each of `months`, within `window`) or by "count".

    By count, the first scans are kept and dated `months`, so that a subject's own intervals cannot reach a slope.
    """

    by: str = "all"
    months: tuple[float, ...] = ()
    window: float = 0.0

    def apply(self, scans: Visits) -> Visits:
        """The kept scans, dated from each subject's first."""
        scans = replace(scans, months=scans.elapsed)
        order = np.arange(len(scans.months)) - scans.offsets[scans.owners]
        if self.by == "all":
            return scans
        if self.by == "count":
            kept = order <= len(self.months)
            return replace(scans.where(kept), months=np.array([0, *self.months])[order[kept]])
        kept = order == 0
        for month in self.months:
            near = np.flatnonzero(~kept & (np.abs(scans.months - month) <= self.window))
            near = near[np.argsort(np.abs(scans.months[near] - month), kind="stable")]
            kept[near[np.unique(scans.owners[near], return_index=True)[1]]] = True
        return scans.where(kept)

    def __str__(self) -> str:
        if self.by == "all":
            return "every scan"
        if not self.months:
            return "the baseline scan only"
        if self.by == "count":
            return f"the first {len(self.months) + 1} scans"
        months = ", ".join(f"{month:g}" for month in self.months)
        return f"the baseline and the scans within {self.window:g} months of month {months}"


def learn_schedule(scans: Visits, y: np.ndarray) -> Schedule:
    """The schedule that keeps the most scans while saying nothing of the class."""
    scanned = np.flatnonzero(scans.counts > 0)
    if scans.counts.max() <= 1:
        return Schedule()
    members = thinned(scanned, SAMPLE)
    scans, y = Schedule().apply(scans.take(members)), y[members]
    scans = replace(scans, values=np.arange(len(scans.months)))
    if _separation(schedule_summary(scans), y) <= DIFFERENT:
        return Schedule()
    best, most = Schedule("count"), 0.0
    for candidate in _candidates(scans, y):
        kept = candidate.apply(scans)
        worth = float(len(kept.months) - len(kept))
        if candidate.by == "count":
            # Measures drift with time, so the more the scans' real times give the class away, the less they are worth.
            span = schedule_summary(replace(kept, months=scans.months[kept.values]))[:, 1]
            lead = _leads(_centred_ranks(span), y).max()
            worth *= (0.95 - 1.5 * lead) * (lead <= MAX_COUNT_LEAD)
        if worth > most and _separation(schedule_summary(kept), y) <= ALIKE:
            best, most = candidate, worth
    return best


def schedule_summary(scans: Visits) -> np.ndarray:
    """Each subject's number of scans, months of follow-up, and mean month of a scan."""
    elapsed, span = scans.elapsed, np.zeros(len(scans))
    span[scans.owners] = elapsed
    return np.column_stack([scans.counts, span, scans.sums(elapsed) / np.maximum(scans.counts, 1)])


def _candidates(scans: Visits, y: np.ndarray) -> Iterator[Schedule]:
    follow_ups = np.ones(len(scans.months), dtype=bool)
    follow_ups[scans.baselines] = False
    typical_gap = np.median(np.diff(scans.months, prepend=0)[follow_ups])
    for window in sorted({min(3.0, float(f"{typical_gap / 2:.2g}")), 3.0, 6.0}):
        shared = []
        for month in _busiest_months(scans.months[follow_ups], window):
            attended = Schedule("time", (month,), window).apply(scans).counts
            if np.mean(attended > 1) >= MIN_ATTENDANCE and _separation(attended[:, None], y) <= DIFFERENT:
                shared.append(month)
        for slots in range(len(shared), 0, -1):
            yield Schedule("time", tuple(shared[:slots]), window)
    usual = [
        round(float(np.median(scans.months[scans.offsets[:-1][scans.counts > visit] + visit])), 1)
        for visit in range(1, min(scans.counts.max(), MAX_SLOTS + 1))
    ]
    for visits in range(len(usual), 0, -1):
        yield Schedule("count", tuple(usual[:visits]))


def _busiest_months(months: np.ndarray, window: float) -> list[float]:
    """The centres of the windows that hold the most scans, in time order."""
    months = np.sort(months)
    centres: list[float] = []
    while len(months) and len(centres) < MAX_SLOTS:
        crowd = np.searchsorted(months, months + window, "right") - np.searchsorted(months, months - window)
        core = np.searchsorted(months, months + window / 2, "right") - np.searchsorted(months, months - window / 2)
        peak = months[(crowd + core).argmax()]
        centre = round(float(np.median(months[np.abs(months - peak) <= window / 2])), 1)
        centres.append(centre)
        months = months[(np.abs(months - centre) > window) & (months != peak)]
    return sorted(centres)


def _separation(summary: np.ndarray, y: np.ndarray) -> float:
    """In standard errors, how far any class lies from the rest in the ranks of any column, or in their spread."""
    worst = 0.0
    for column in summary.T:
        ranks = _centred_ranks(column)
        # Spread counts for less, so that the extra test raises few false alarms.
        for scores, weight in ((ranks, 1.0), (_centred_ranks(np.abs(ranks)), 0.7)):
            lead = weight * _leads(scores, y)
            error = scores.std() / np.sqrt(_pairs(y) * max(len(y) - 1, 1))
            worst = max(worst, float(np.max(lead / np.maximum(error, 1e-12), where=lead > NEGLIGIBLE, initial=0)))
    return worst


def _leads(ranks: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each class's AUC against the rest lies from a half."""
    return np.abs(np.bincount(y, weights=ranks)) / _pairs(y)


def _pairs(y: np.ndarray) -> np.ndarray:
    return np.maximum(np.bincount(y) * (len(y) - np.bincount(y)), 1)


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    _, position, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - ties / 2)[position] - len(values) / 2
