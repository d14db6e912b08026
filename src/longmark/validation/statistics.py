"""Intervals and tests for scores from overlapping folds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr, stdtrit

LEVEL = 0.95


class Estimate(NamedTuple):
    """A mean, its interval, and the two-sided p-value of its being 0."""

    mean: float
    low: float = np.nan
    high: float = np.nan
    p: float = np.nan


def corrected_mean(scores: np.ndarray, folds: int, least_error: float = 0.0) -> Estimate:
    """The mean of per-fold scores.

    Folds share training subjects, so the variance is that of Nadeau and Bengio (2003). A few folds can agree by
    chance, so the interval is never narrower than a known `least_error` allows.
    """
    if len(scores) < 2:
        return Estimate(float(scores[0]) if len(scores) else np.nan)
    error = np.sqrt(np.var(scores, ddof=1) * (1 / len(scores) + 1 / (folds - 1)))
    return _estimate(np.mean(scores), error, len(scores) - 1, least_error)


def weighted_mean(scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
    """The mean of the scores of one round of unequal folds, weighted by their sizes.

    The variance is the sandwich estimate, and the degrees of freedom are those of as many equal folds as the weights
    are worth. For equal folds it is `corrected_mean`.
    """
    known = ~np.isnan(scores)
    if known.sum() < 2:
        return Estimate(float(scores[known][0]) if known.any() else np.nan)
    weights = sizes[known] / sizes[known].sum()
    mean = weights @ scores[known]
    variance = ((weights * (scores[known] - mean)) ** 2 / (1 - weights)).sum() * _overlap(len(weights))
    return _estimate(mean, np.sqrt(variance), max(1 / (weights @ weights) - 1, 1), least_error)


def resampled_mean(scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
    """The same mean, with its error from bootstrap samples of each fold. Their scores follow the folds' own."""
    scores = scores.reshape(-1, len(sizes))
    weights = sizes * ~np.isnan(scores)
    scored = weights.any(axis=1)
    means = (np.nan_to_num(scores) * weights).sum(axis=1)[scored] / weights.sum(axis=1)[scored]
    if not scored[0] or len(means) < 3:
        return Estimate(float(means[0]) if scored[0] else np.nan)
    error = means[1:].std(ddof=1) * np.sqrt(_overlap(int((weights[0] > 0).sum())))
    return _estimate(means[0], error, min(len(means) - 2, max(weights[0].sum() - 1, 1)), least_error)


def _overlap(folds: int) -> float:
    """Nadeau and Bengio's factor on the variance of a mean over one round of folds."""
    return 1 + folds / (folds - 1) if folds > 1 else 1.0


def _estimate(mean: float, error: float, degrees: float, least_error: float) -> Estimate:
    half_width = max(stdtrit(degrees, (1 + LEVEL) / 2) * error, ndtri((1 + LEVEL) / 2) * least_error)
    p = 2 * max(stdtr(degrees, -abs(mean) / max(error, 1e-12)), ndtr(-abs(mean) / max(least_error, 1e-12)))
    return Estimate(float(mean), float(mean - half_width), float(mean + half_width), float(p))


def draws_for(subjects: int, folds: int = 1) -> int:
    """How many bootstrap samples to take. Fifty give a standard error to within a tenth."""
    return int(np.clip(min(10**6 // subjects, 400 // folds), 50, 200))


def sampling_error(share: float, subjects: int) -> float:
    """The standard error of a share of this many subjects, by Agresti and Coull's rule, which holds at 0 and 1 too."""
    share = (share * subjects + 2) / (subjects + 4)
    return float(np.sqrt(share * (1 - share) / (subjects + 4)))


def resamples(cases: pd.DataFrame, strata: np.ndarray, count: int) -> Iterator[dict[str, np.ndarray]]:
    """Bootstrap samples, as columns, of a table's subjects within their strata. One who is drawn twice counts as two.

    Tables of the same subjects get the same samples, so that their scores are paired.
    """
    if not count:
        return
    cases = cases.sort_values("subject", kind="stable")
    subjects, starts, sizes = np.unique(cases["subject"], return_index=True, return_counts=True)
    members = [np.flatnonzero(strata[subjects] == stratum) for stratum in np.unique(strata[subjects])]
    random, columns = np.random.default_rng(subjects[0]), {name: cases[name].to_numpy() for name in cases}
    for _ in range(count):
        drawn = np.concatenate([own[random.integers(len(own), size=len(own))] for own in members])
        copy = np.repeat(np.arange(len(drawn)), sizes[drawn])
        rows = (starts[drawn] - np.cumsum(sizes[drawn]) + sizes[drawn])[copy] + np.arange(len(copy))
        yield {name: column[rows] for name, column in columns.items()} | {"subject": copy}


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them stays below the level. NaN is no test."""
    order, adjusted = np.argsort(p)[: np.isfinite(p).sum()], np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
