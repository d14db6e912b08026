"""Whether attendance, missing values or the site follow the class.

An estimate from few values varies otherwise than one from many, so a model that is not linear can tell who was
measured how often, and from that the class.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from longmark.cohort import Visits
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import moments

LEVEL = 0.05  # of each test: a false alarm costs little, and a miss is a leak
SUBJECTS = 10_000  # who show any difference in gaps that is large enough to matter


def schedule_summary(visits: Visits) -> np.ndarray:
    """Each subject's number of visits, months of follow-up, and mean month of a visit."""
    elapsed, span = visits.elapsed, np.zeros(len(visits))
    span[visits.owners] = elapsed
    return np.column_stack([visits.counts, span, visits.sums(elapsed) / np.maximum(visits.counts, 1)])


def separations(X: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each column's chi-square statistic of a difference between the strata's means."""
    (mean, spread), members = moments(X), strata == np.unique(strata)[:, None]
    return ((members @ ((X - mean) / spread)) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0)


def follows_class(facts: np.ndarray, strata: np.ndarray) -> bool:
    """Whether the strata differ in the mean of one fact about each member, or of several, by more than chance."""
    between = separations(facts.reshape(len(strata), -1)[strata >= 0].astype(float), strata[strata >= 0])
    freedom = len(np.unique(strata[strata >= 0])) - 1
    return bool(freedom > 0 and between.any() and chdtrc(freedom, between.max()) < LEVEL / np.count_nonzero(between))


def schedule_follows_class(visits: Visits, strata: np.ndarray) -> bool:
    """Whether the strata differ in how often and how long they attend, or in how much that varies."""
    ranks = pd.DataFrame(schedule_summary(visits)[strata >= 0]).rank().to_numpy()
    return follows_class(np.hstack([ranks, np.abs(ranks - ranks.mean(axis=0))]), strata[strata >= 0])


def gaps_follow_class(visits: Visits, strata: np.ndarray) -> bool:
    """Whether the strata differ in how much of any feature is missing, or of all of them."""
    members = thinned(np.arange(len(visits)), SUBJECTS)
    visits, strata = visits.take(members), strata[members]
    missing = np.isnan(visits.values)
    if not missing.any():
        return follows_class(visits.counts == 0, strata)
    shares = 1 - visits.sums(~missing) / np.maximum(visits.counts, 1)[:, None]
    return follows_class(shares.mean(axis=1), strata) or follows_class(shares, strata)


def site_follows_class(sites: np.ndarray, strata: np.ndarray) -> bool:
    """Whether the mix of strata differs between the members' sites, by Pearson's test."""
    known = pd.notna(sites) & (strata >= 0)
    if not known.any():
        return False
    rows, columns = pd.factorize(sites[known])[0], pd.factorize(strata[known])[0]
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = rows.max() * columns.max()
    return bool(freedom and chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) < LEVEL)
