"""Times of prediction: each subject's first and last visits, their landmark, and stacks of further ones."""

import numpy as np

from longmark.cohort import Cohort, Sample, Visits
from longmark.outcomes.stages import WINDOW

MOST_EACH = 6
MOST_LANDMARKS = 10_000
MOST_VALUES = 10_000_000  # in the histories of the further landmarks


def first_month(visits: Visits) -> np.ndarray:
    """The month of each subject's first visit, or NaN."""
    months = np.full(len(visits), np.nan)
    months[visits.counts > 0] = visits.months[visits.baselines]
    return months


def last_month(visits: Visits) -> np.ndarray:
    """The month of each subject's last visit, or NaN."""
    return visits.last(visits.months)


def is_last(visits: Visits) -> np.ndarray:
    """Which visits are their subject's last."""
    return np.diff(visits.owners, append=-1) != 0


def landmark_months(cohort: Cohort, landmark: float) -> np.ndarray:
    """Each subject's month of prediction. For one who was not seen by about month 0, it counts from their first row."""
    diagnosed = cohort.diagnoses.groupby("subject")["month"].min().reindex(range(len(cohort))).to_numpy(float)
    first = np.fmin(diagnosed, first_month(Sample.of(cohort).schedule))
    return landmark + np.where(first > WINDOW, first, 0)


def stack_landmarks(sample: Sample, ends: np.ndarray, first: np.ndarray, most_each: int = MOST_EACH) -> Sample:
    """The members at several landmarks, each time without the later visits, so that one model serves any visit.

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
