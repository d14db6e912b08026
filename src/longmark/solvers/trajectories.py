"""A linear mixed model for every feature at once: the cohort's curve over time, and each subject's level and slope.

Subject i owns rows `offsets[i]:offsets[i + 1]` of `values`, and `times` count from each subject's baseline. A
missing value is NaN, and is simply not observed. Time and memory are linear in visits and features.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import writable

KNOTS = (0.02, 0.25, 0.5, 0.75)  # quantiles of the follow-up times
STIFFNESS = 0.5  # visits' worth of evidence that the curve is straight
FALSE_ALARMS = 0.01  # the chance that groups which change alike are taken not to, in any feature
ITERATIONS = 7  # of expectation-maximisation, for each weighting of the visits
REWEIGHTINGS = 5
USUAL_MISFIT = 1.5  # times the variance of the noise, up to which a visit counts in full
PRIOR_FEATURES = 4.0  # of no misfit, so that one odd value among a few says little
LEAST_WEIGHT = 0.01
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
    def fit(cls, values: np.ndarray, times: np.ndarray, offsets: np.ndarray, groups: np.ndarray | None = None) -> Curve:
        """Learn its shape from changes within subjects, which do not depend on who stays in the study.

        Where `groups` of subjects change at different rates, and one stays longer, the curve would bend towards that
        one. So the features in which they clearly differ get the curve of a constant mix of the groups.
        """
        later = times[times > 0]
        knots = np.unique(np.quantile(later, KNOTS, method="lower")) if len(later) else np.ones(1)
        basis = _basis(times, knots)
        curve = cls(knots, _within_regression(values, basis, offsets, len(knots)))
        if groups is None or not len(later):
            return curve
        members, sample = groups[:, None] == np.unique(groups), _sample(offsets)
        differ = _rates_differ(_sums(curve, values, times, offsets, sample), members[sample])
        if differ.any():
            rates = np.repeat(members - members.mean(axis=0), np.diff(offsets), axis=0)[:, 1:] * basis[:, 2:3]
            mixed = _within_regression(values[:, differ], np.hstack([basis, rates]), offsets, len(knots))
            curve.effects[:, differ] = mixed[: basis.shape[1]]
        return curve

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
    p : float in (0, 2]
        A visit that lies far from the subject's lines is weighted by its distance to the power p - 2, as in enrichment.
        With 2, all visits count alike.
    """

    curve: Curve
    variances: np.ndarray
    p: float

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        times: np.ndarray,
        offsets: np.ndarray,
        groups: np.ndarray | None = None,
        p: float = 0.1,
    ) -> MixedModel:
        """Learn the curve, as `Curve.fit` does, and then the variances, by expectation-maximisation."""
        curve, sample = Curve.fit(values, times, offsets, groups), _sample(offsets)
        sums = _sums(curve, values, times, offsets, sample)
        start = _starting_variances(sums)
        model = cls(curve, start.copy(), p)
        for weighting in range(REWEIGHTINGS if model.changing.any() else 0):
            sums = _sums(curve, values, times, offsets, sample, model) if weighting else sums
            counts = np.array([(sums[:, 0] > 0).sum(axis=0), sums[:, 0].sum(axis=0)])
            _maximize_likelihood(sums, counts, start, model.variances, np.zeros_like(start))
        return model

    @property
    def changing(self) -> np.ndarray:
        """Which features vary within subjects."""
        return self.variances[1] > 0

    def posterior(self, values: np.ndarray, times: np.ndarray, offsets: np.ndarray, at: np.ndarray) -> Posterior:
        """Each subject's line, given their visits alone. Its level is that at their time in `at`."""
        sums = _sums(self.curve, values, times, offsets, np.arange(len(at)), self)
        result = np.empty((5, len(at), values.shape[1]))
        _posteriors(sums, _shaped(self.variances, 4, values.shape[1]), writable(at), result)
        return Posterior(*result)

    def prior_variance(self, at: np.ndarray) -> np.ndarray:
        """The variance of the subjects' levels at these times, of shape (times, features)."""
        level, slope, covariance, _ = self.variances
        return level + at[:, None] * (2 * covariance + at[:, None] * slope)


def _basis(times: np.ndarray, knots: np.ndarray) -> np.ndarray:
    bends = np.maximum(times[:, None] - np.append(0, knots), 0) / knots[-1]
    return np.column_stack([np.ones(len(times)), np.clip(times / knots[0], 0, 1), bends])


def _shaped(array: np.ndarray, *shape: int) -> np.ndarray:
    """Kernels check no size, so an array that does not fit is refused here."""
    return writable(np.broadcast_to(array, shape))


def _sample(offsets: np.ndarray) -> np.ndarray:
    return thinned(np.flatnonzero(np.diff(offsets)), SUBJECTS)


def _within_regression(values: np.ndarray, basis: np.ndarray, offsets: np.ndarray, bends: int) -> np.ndarray:
    """The effect of each term on each feature, with an intercept for every subject, whose average comes first."""
    terms, features = basis.shape[1], values.shape[1]
    products, means = np.zeros((terms, terms, features)), np.zeros((terms, features))
    _within_products(
        writable(values), basis, writable(offsets, np.int64), products, means, np.zeros((2, terms + 1, features))
    )
    gram, moment = products[1:, 1:].transpose(2, 0, 1), products[1:, :1].transpose(2, 0, 1)
    ridge = STIFFNESS * np.diag([1, 0.02, *np.where(np.arange(terms - 3) < bends, 1, 0.02)])  # slopes are all but free
    shape = np.linalg.solve(gram + ridge, moment)[:, :, 0].T
    return np.vstack([means[0] - (shape * means[1:]).sum(axis=0), shape])


def _rates_differ(sums: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The features in which the groups' slopes differ, by a score test with Bonferroni's correction."""
    n, t, _, x, tx, _ = sums.transpose(1, 0, 2)
    scores = tx - t * x / np.maximum(n, 1)
    statistic = ((members.T @ scores) ** 2 / (members.T @ scores**2 + 1e-100)).sum(axis=0)
    return chdtrc(members.shape[1] - 1, statistic) < FALSE_ALARMS / len(statistic)


def _sums(
    curve: Curve,
    values: np.ndarray,
    times: np.ndarray,
    offsets: np.ndarray,
    subjects: np.ndarray,
    model: MixedModel | None = None,
) -> np.ndarray:
    """For each subject and feature, the sums of 1, t, t², x, tx and x², where x is a departure from the curve.

    With a model, they are weighted by how well each visit fits it.
    """
    basis, d = _basis(times, curve.knots), values.shape[1]
    sums, effects = np.zeros((len(subjects), 6, d)), _shaped(curve.effects, basis.shape[1], d)
    variances, p = _shaped(model.variances if model else np.zeros(1), 4, d), float(model.p if model else 2)
    rows = writable(offsets[subjects], np.int64), writable(offsets[subjects + 1], np.int64)
    most = np.diff(offsets).max(initial=0)
    work = np.zeros((most, d)), np.zeros(most), np.zeros((5, d))
    _accumulate(writable(values), writable(times), basis, effects, variances, p, *rows, sums, *work)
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
    values: np.ndarray,
    basis: np.ndarray,
    offsets: np.ndarray,
    products: np.ndarray,
    means: np.ndarray,
    work: np.ndarray,
) -> None:
    """Cross-products of the terms about each subject's means, and the average of those means. Term 0 is the value."""
    terms, d = means.shape
    row, totals, count, subjects = work[0], work[1], work[0, terms], work[1, terms]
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
    variances: np.ndarray,
    p: float,
    starts: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
    departures: np.ndarray,
    weights: np.ndarray,
    lines: np.ndarray,
) -> None:
    d = values.shape[1]
    for i in range(len(starts)):
        first, count = starts[i], ends[i] - starts[i]
        for v in range(count):
            weights[v] = 1.0
            for j in range(d):
                departures[v, j] = values[first + v, j]
            for a in range(len(effects)):
                for j in range(d):
                    departures[v, j] -= basis[first + v, a] * effects[a, j]
        for weighting in range(REWEIGHTINGS + 1):
            for v in range(count):
                t = times[first + v]
                for j in range(d):
                    weight, x = (0.0, 0.0) if np.isnan(departures[v, j]) else (weights[v], departures[v, j])
                    sums[i, 0, j] += weight
                    sums[i, 1, j] += weight * t
                    sums[i, 2, j] += weight * t * t
                    sums[i, 3, j] += weight * x
                    sums[i, 4, j] += weight * t * x
                    sums[i, 5, j] += weight * x * x
            if p == 2 or count < 2 or weighting == REWEIGHTINGS:
                break
            for j in range(d):
                lines[0, j], lines[1, j], lines[2, j], lines[3, j], lines[4, j] = _line(sums, variances, i, j)
            settled = True
            for v in range(count):
                misfit = _misfit(departures[v], times[first + v], lines, variances)
                weight = max(max(misfit / USUAL_MISFIT, 1.0) ** (p / 2 - 1), LEAST_WEIGHT)
                settled &= weight == weights[v]
                weights[v] = weight
            if settled:
                break
            for k in range(6):
                for j in range(d):
                    sums[i, k, j] = 0.0


@subroutine
def _misfit(departure: np.ndarray, t: float, lines: np.ndarray, variances: np.ndarray) -> float:
    """A visit's expected squared distance from the subject's lines, over the variance of the noise."""
    total, count = PRIOR_FEATURES, PRIOR_FEATURES
    for j in range(len(departure)):
        residual = departure[j] - lines[0, j] - t * lines[1, j]
        square = residual * residual + lines[2, j] + t * (2 * lines[4, j] + t * lines[3, j])
        counts = variances[1, j] > 0 and not np.isnan(residual)
        total += square / variances[3, j] if counts else 0.0
        count += 1.0 if counts else 0.0
    return total / count


@subroutine
def _line(sums: np.ndarray, variances: np.ndarray, i: int, j: int) -> tuple[float, float, float, float, float]:
    """The posterior of one subject's line in one feature. It needs no inverse of the prior, which may lack one."""
    g00, g11, g01, precision = variances[0, j], variances[1, j], variances[2, j], 1 / variances[3, j]
    n, t, tt = sums[i, 0, j] * precision, sums[i, 1, j] * precision, sums[i, 2, j] * precision
    prior = g00 * g11 - g01 * g01
    scale = 1 / (1 + n * g00 + 2 * t * g01 + tt * g11 + prior * (n * tt - t * t))
    c00, c11, c01 = (g00 + prior * tt) * scale, (g11 + prior * n) * scale, (g01 - prior * t) * scale
    x, tx = sums[i, 3, j] * precision, sums[i, 4, j] * precision
    return c00 * x + c01 * tx, c01 * x + c11 * tx, c00, c11, c01


@kernel
def _maximize_likelihood(
    sums: np.ndarray, counts: np.ndarray, start: np.ndarray, variances: np.ndarray, totals: np.ndarray
) -> None:
    """Update the variances in place. `counts` are each feature's subjects and values."""
    d = sums.shape[2]
    for _ in range(ITERATIONS):
        for i in range(len(sums)):
            for j in range(d):
                level, slope, c00, c11, c01 = _line(sums, variances, i, j)
                e00, e11, e01 = level * level + c00, slope * slope + c11, level * slope + c01
                seen = 1.0 if sums[i, 0, j] > 0 else 0.0
                totals[0, j] += seen * e00
                totals[1, j] += seen * e11
                totals[2, j] += seen * e01
                fitted = sums[i, 0, j] * e00 + 2 * sums[i, 1, j] * e01 + sums[i, 2, j] * e11
                totals[3, j] += sums[i, 5, j] - 2 * (level * sums[i, 3, j] + slope * sums[i, 4, j]) + fitted
        for k in range(4):
            for j in range(d):
                if start[1, j] > 0:
                    count = counts[k // 3, j] + PRIOR_SUBJECTS
                    variances[k, j] = (totals[k, j] + PRIOR_SUBJECTS * start[k, j]) / count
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
