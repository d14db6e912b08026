"""Stacked landmarks: each visit of a training subject is one more time of prediction to learn from."""

import numpy as np

from longmark.cohort import Sample

MOST_EACH = 6
MOST_LANDMARKS = 10_000
MOST_VALUES = 2_000_000  # landmarks times features


def stack_landmarks(sample: Sample, ends: np.ndarray, first: np.ndarray, most_each: int = MOST_EACH) -> Sample:
    """The members at several landmarks, each time without the later visits.

    Parameters
    ----------
    sample : Sample
        With every visit.
    ends : ndarray of shape (members,)
        Only a visit before this month is a landmark. NaN allows none.
    first : ndarray of shape (members,)
        A landmark that the member always has, or NaN. These come first in the result, in order.
    most_each : int
        How many of a member's visits, evenly spread, are further landmarks. In a large cohort only a sample of them is.

    Returns
    -------
    Sample
        Its `subjects` repeat.
    """
    days = sample.schedule
    days = days.where((days.months < ends[days.owners]) & (days.months != first[days.owners]))
    rank, count = np.arange(len(days.months)) - days.offsets[days.owners], days.counts[days.owners]
    further = np.flatnonzero(rank * most_each % count < most_each)
    most = min(MOST_LANDMARKS, MOST_VALUES // max(len(sample.cohort.features), 1))
    # At random, since a stride could pick the same visit of everyone.
    further = np.sort(np.random.default_rng(0).permutation(further)[:most])
    own = np.flatnonzero(~np.isnan(first))
    return sample.take(np.append(own, days.owners[further])).until(np.append(first[own], days.months[further]))
