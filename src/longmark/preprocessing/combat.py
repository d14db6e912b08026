"""ComBat (Johnson, Li and Rabinovic 2007): each site's shift and stretch, shrunk across its features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort.spelling import positions_in
from longmark.solvers.vectors import moments

MIN_SUBJECTS = 3  # with fewer, a site's effect cannot be told from its subjects


@dataclass(frozen=True)
class ComBat:
    """Maps a scan of `sites[i]` to `(x - shift[i]) / stretch[i] + centre`, and leaves any other site's as it is.

    No label enters the fit: protecting the class would let a site's mix of classes reach its test subjects.
    """

    sites: tuple[str, ...]
    centre: np.ndarray
    shift: np.ndarray
    stretch: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, site: np.ndarray, subject: np.ndarray) -> ComBat:
        """`values` is scans x features, with NaN where missing."""
        subjects = pd.Series(subject).groupby(site).nunique()
        sites = subjects.index[subjects >= MIN_SUBJECTS]
        if len(sites) < 2:
            return cls((), np.zeros(values.shape[1]), *np.zeros((2, 0, values.shape[1])))
        unit = np.nan_to_num(moments(values)[1], posinf=1)  # the squares of huge or tiny values would be lost
        position = sites.get_indexer(pd.Index(site))
        count, mean, variance = np.stack([_summary(values[position == i], unit) for i in range(len(sites))], axis=1)
        total = np.maximum(count.sum(axis=0), 1)
        centre = (count * mean).sum(axis=0) / total
        pooled = np.sqrt((np.maximum(count - 1, 0) * variance).sum(axis=0) / total)
        shift, stretch = np.tile(centre, (len(sites), 1)), np.ones_like(mean)
        for i in range(len(sites)):
            usable = (count[i] > 1) & (variance[i] > 1e-16 * (mean[i] ** 2 + pooled**2))
            scale = pooled[usable]
            gamma, delta = _shrink((mean[i] - centre)[usable] / scale, variance[i, usable] / scale**2, count[i, usable])
            shift[i, usable] += gamma * scale
            stretch[i, usable] = np.sqrt(delta)
        return cls(tuple(sites), centre * unit, shift * unit, stretch)

    def apply(self, values: np.ndarray, site: np.ndarray) -> None:
        """Harmonise in place."""
        position = positions_in(self.sites, site)
        for i in np.unique(position[position >= 0]):
            values[position == i] = (values[position == i] - self.shift[i]) / self.stretch[i] + self.centre


def _summary(values: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Each feature's count, mean and sample variance."""
    count, (mean, spread) = (~np.isnan(values)).sum(axis=0), moments(values)
    return np.array(
        [count, mean / unit, np.nan_to_num(spread / unit, posinf=0) ** 2 * count / np.maximum(count - 1, 1)]
    )


def _shrink(mean: np.ndarray, variance: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One site's posterior means and variances, under a normal and an inverse-gamma prior fitted across features."""
    if len(mean) < 3 or variance.var() < 1e-12:
        return mean, variance
    prior_mean, prior_variance = mean.mean(), mean.var(ddof=1)
    shape = 2 + variance.mean() ** 2 / variance.var(ddof=1)
    rate = variance.mean() * (shape - 1)
    gamma, delta = mean, variance
    for _ in range(200):
        gamma = (count * prior_variance * mean + delta * prior_mean) / (count * prior_variance + delta)
        squares = (count - 1) * variance + count * (mean - gamma) ** 2
        delta, before = (squares / 2 + rate) / (count / 2 + shape - 1), delta
        if np.allclose(delta, before, rtol=1e-8, atol=0):
            break
    return gamma, delta
