"""Stacked landmarks: each visit of a training subject is one more time of prediction to learn from."""

import numpy as np

from longmark.cohort import Sample

MOST_EACH = 6
MOST_LANDMARKS = 10_000
MOST_VALUES = 10_000_000  # in the histories of the further landmarks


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
        The most further landmarks a member, on average. Beyond that, or in a large cohort, the visits are sampled.

    Returns
    -------
    Sample
        Its `subjects` repeat.
    """
    days, features = sample.schedule, max(len(sample.cohort.features), 1)
    days = days.where((days.months < ends[days.owners]) & (days.months != first[days.owners]))
    # A quota for each member would favour those whose follow-up ends early.
    further = np.random.default_rng(0).permutation(len(days.months))[: most_each * len(sample)]
    copied = days.counts[days.owners[further]].cumsum() * features
    further = np.sort(further[copied <= MOST_VALUES][:MOST_LANDMARKS])
    own = np.flatnonzero(~np.isnan(first))
    return sample.take(np.append(own, days.owners[further])).until(np.append(first[own], days.months[further]))
