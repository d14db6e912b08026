"""A linear mixed model for every feature at once: the cohort's curve over time, and each subject's level and slope.

Subject i owns rows `offsets[i]:offsets[i + 1]` of `values`, and `times` count from each subject's first visit. A
missing value is NaN, and is simply not observed. Time and memory are linear in visits and features.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import writable

KNOTS = (0.02, 0.25, 0.5, 0.75)  # quantiles of the follow-up times
STIFFNESS = 2.0  # visits' worth of evidence that the curve is straight
ITERATIONS = 30
PRIOR_SUBJECTS = 1.0  # who hold the variances at their starting values where the data cannot tell them apart
SUBJECTS = 1500  # who estimate the variances
EXACT = 1e-10  # the share of its variance that is noise, in a feature that never varies within a subject


class Posterior(NamedTuple):
    """Each subject's departure from the cohort's curve, as arrays of shape (subjects, features)."""

    level: np.ndarray
    slope: np.ndarray
    level_variance: np.ndarray
    slope_variance: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True)
class Curve:
    """The cohort's mean over time, such as ageing and practice make it: a broken line for each feature.

    Attributes
    ----------
    knots : ndarray of shape (knots,)
        The times at which it may bend.
    effects : ndarray of shape (knots + 3, features)
        The value at time 0, a step that is complete by the first knot, a slope, and each knot's change of slope.
    """

    knots: np.ndarray
    effects: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, times: np.ndarray, offsets: np.ndarray) -> Curve:
        """Learn its shape from changes within subjects, which do not depend on who stays in the study."""
        later = times[times > 0]
        knots = np.unique(np.quantile(later, KNOTS, method="lower")) if len(later) else np.ones(1)
        basis, features = _basis(times, knots), values.shape[1]
        terms = basis.shape[1]
        products, means = np.zeros((terms, terms, features)), np.zeros((terms, features))
        _within_products(writable(values), basis, writable(offsets, np.int64), products, means)
        gram, moment = products[1:, 1:].transpose(2, 0, 1), products[1:, :1].transpose(2, 0, 1)
        ridge = STIFFNESS * np.diag(np.where(np.arange(terms - 1) == 1, 0.01, 1))
        shape = np.linalg.solve(gram + ridge, moment)[:, :, 0].T
        return cls(knots, np.vstack([means[0] - (shape * means[1:]).sum(axis=0), shape]))

    def at(self, times: np.ndarray) -> np.ndarray:
        """Its values, of shape (times, features)."""
        return _basis(times, self.knots) @ self.effects


@dataclass(frozen=True)
class MixedModel:
    """A value is the cohort's curve, plus the subject's own straight line, plus noise.

    Attributes
    ----------
    curve : Curve
    variances : ndarray of shape (4, features)
        Of the level at time 0, of the slope, their covariance, and the variance of the noise.
    """

    curve: Curve
    variances: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, times: np.ndarray, offsets: np.ndarray) -> MixedModel:
        """Estimate the variances by expectation-maximisation."""
        curve = Curve.fit(values, times, offsets)
        sums = _sums(curve, values, times, offsets, thinned(np.flatnonzero(np.diff(offsets)), SUBJECTS))
        variances = _starting_variances(sums)
        if variances[1].any():
            _maximize_likelihood(sums, variances)
        return cls(curve, variances)

    @property
    def changing(self) -> np.ndarray:
        """Which features vary within subjects."""
        return self.variances[1] > 0

    def posterior(self, values: np.ndarray, times: np.ndarray, offsets: np.ndarray, at: np.ndarray) -> Posterior:
        """Each subject's line, given their visits alone. Its level is that at their time in `at`."""
        sums = _sums(self.curve, values, times, offsets, np.arange(len(at)))
        result = np.empty((5, len(at), values.shape[1]))
        _posteriors(sums, writable(self.variances), writable(at), result)
        return Posterior(*result)

    def prior_variance(self, at: np.ndarray) -> np.ndarray:
        """The variance of the subjects' levels at these times, of shape (times, features)."""
        level, slope, covariance, _ = self.variances
        return level + at[:, None] * (2 * covariance + at[:, None] * slope)


def _basis(times: np.ndarray, knots: np.ndarray) -> np.ndarray:
    bends = np.maximum(times[:, None] - np.append(0, knots), 0) / knots[-1]
    return np.column_stack([np.ones(len(times)), np.minimum(times / knots[0], 1), bends])


def _sums(curve: Curve, values: np.ndarray, times: np.ndarray, offsets: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """For each subject and feature, the sums of 1, t, t², x, tx and x², where x is a departure from the curve."""
    sums, basis = np.zeros((len(subjects), 6, values.shape[1])), _basis(times, curve.knots)
    rows = writable(offsets[subjects], np.int64), writable(offsets[subjects + 1], np.int64)
    _accumulate(writable(values), writable(times), basis, writable(curve.effects), *rows, sums)
    return sums


def _starting_variances(sums: np.ndarray) -> np.ndarray:
    """Moment estimates that share the variance within subjects between noise and slopes."""
    n, t, tt, x, _, xx = sums.transpose(1, 0, 2)
    count = np.maximum(n, 1)
    total = np.maximum((xx / count).sum(axis=0) / np.maximum((n > 0).sum(axis=0), 1), 1e-100)
    within, spread = (xx - x * x / count).sum(axis=0), (tt - t * t / count).sum(axis=0)
    noise = 0.8 * within / np.maximum((count - 1).sum(axis=0), 1)
    changing = (noise > 1e-6 * total) & (spread > 1e-9 * tt.sum(axis=0))
    slope = np.where(changing, 0.2 * within / np.where(changing, spread, 1), 0)
    noise = np.maximum(noise, EXACT * total)
    return np.array([np.maximum(total - noise, 0.1 * total), slope, np.zeros_like(total), noise])


@kernel
def _within_products(
    values: np.ndarray, basis: np.ndarray, offsets: np.ndarray, products: np.ndarray, means: np.ndarray
) -> None:
    """Cross-products of the terms about each subject's means, and the average of those means. Term 0 is the value."""
    terms, d = means.shape
    row, totals, count, subjects = np.zeros((terms, d)), np.zeros((terms, d)), np.zeros(d), np.zeros(d)
    for i in range(len(offsets) - 1):
        repeated = offsets[i + 1] - offsets[i] > 1
        for j in range(d):
            count[j] = 0.0
        for a in range(terms):
            for j in range(d):
                totals[a, j] = 0.0
        for v in range(offsets[i], offsets[i + 1]):
            for j in range(d):
                count[j] += 0.0 if np.isnan(values[v, j]) else 1.0
            for a in range(terms):
                for j in range(d):
                    row[a, j] = 0.0 if np.isnan(values[v, j]) else basis[v, a] if a else values[v, j]
                    totals[a, j] += row[a, j]
                for b in range(a + 1 if repeated else 0):
                    for j in range(d):
                        products[a, b, j] += row[a, j] * row[b, j]
        for j in range(d):
            subjects[j] += min(count[j], 1.0)
            count[j] = 1 / max(count[j], 1.0)
        for a in range(terms):
            for j in range(d):
                means[a, j] += totals[a, j] * count[j]
            for b in range(a + 1 if repeated else 0):
                for j in range(d):
                    products[a, b, j] -= totals[a, j] * totals[b, j] * count[j]
    for a in range(terms):
        for j in range(d):
            means[a, j] /= max(subjects[j], 1.0)
            for b in range(a):
                products[b, a, j] = products[a, b, j]


@kernel
def _accumulate(
    values: np.ndarray,
    times: np.ndarray,
    basis: np.ndarray,
    effects: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    d = values.shape[1]
    departure = np.zeros(d)
    for i in range(len(starts)):
        for v in range(starts[i], ends[i]):
            t = times[v]
            for j in range(d):
                departure[j] = values[v, j]
            for a in range(len(effects)):
                for j in range(d):
                    departure[j] -= basis[v, a] * effects[a, j]
            for j in range(d):
                seen, x = (0.0, 0.0) if np.isnan(departure[j]) else (1.0, departure[j])
                sums[i, 0, j] += seen
                sums[i, 1, j] += seen * t
                sums[i, 2, j] += seen * t * t
                sums[i, 3, j] += x
                sums[i, 4, j] += t * x
                sums[i, 5, j] += x * x


@subroutine
def _line(sums: np.ndarray, variances: np.ndarray, i: int, j: int) -> tuple[float, float, float, float, float]:
    """The posterior of one subject's line in one feature. This form needs no inverse of the prior, which may lack one."""
    g00, g11, g01, precision = variances[0, j], variances[1, j], variances[2, j], 1 / variances[3, j]
    n, t, tt = sums[i, 0, j] * precision, sums[i, 1, j] * precision, sums[i, 2, j] * precision
    prior = g00 * g11 - g01 * g01
    scale = 1 / (1 + n * g00 + 2 * t * g01 + tt * g11 + prior * (n * tt - t * t))
    c00, c11, c01 = (g00 + prior * tt) * scale, (g11 + prior * n) * scale, (g01 - prior * t) * scale
    x, tx = sums[i, 3, j] * precision, sums[i, 4, j] * precision
    return c00 * x + c01 * tx, c01 * x + c11 * tx, c00, c11, c01


@kernel
def _maximize_likelihood(sums: np.ndarray, variances: np.ndarray) -> None:
    d = sums.shape[2]
    start, totals, counts = variances.copy(), np.zeros((4, d)), np.zeros((2, d))
    for i in range(len(sums)):
        for j in range(d):
            counts[0, j] += min(sums[i, 0, j], 1.0)
            counts[1, j] += sums[i, 0, j]
    for _ in range(ITERATIONS):
        for i in range(len(sums)):
            for j in range(d):
                level, slope, c00, c11, c01 = _line(sums, variances, i, j)
                e00, e11, e01 = level * level + c00, slope * slope + c11, level * slope + c01
                seen = min(sums[i, 0, j], 1.0)
                totals[0, j] += seen * e00
                totals[1, j] += seen * e11
                totals[2, j] += seen * e01
                fitted = sums[i, 0, j] * e00 + 2 * sums[i, 1, j] * e01 + sums[i, 2, j] * e11
                totals[3, j] += sums[i, 5, j] - 2 * (level * sums[i, 3, j] + slope * sums[i, 4, j]) + fitted
        for k in range(4):
            for j in range(d):
                if start[1, j] > 0:
                    variances[k, j] = (totals[k, j] + PRIOR_SUBJECTS * start[k, j]) / (
                        counts[k // 3, j] + PRIOR_SUBJECTS
                    )
                totals[k, j] = 0.0


@kernel
def _posteriors(sums: np.ndarray, variances: np.ndarray, at: np.ndarray, result: np.ndarray) -> None:
    for i in range(len(sums)):
        t = at[i]
        for j in range(sums.shape[2]):
            level, slope, c00, c11, c01 = _line(sums, variances, i, j)
            result[0, i, j] = level + t * slope
            result[1, i, j] = slope
            result[2, i, j] = max(c00 + t * (2 * c01 + t * c11), 0.0)
            result[3, i, j] = c11
            result[4, i, j] = c01 + t * c11
