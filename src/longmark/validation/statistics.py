"""Intervals and tests for scores from overlapping folds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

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
    mean, degrees = float(np.mean(scores)), len(scores) - 1
    error = float(np.sqrt(np.var(scores, ddof=1) * (1 / len(scores) + 1 / (folds - 1))))
    half_width = float(max(stdtrit(degrees, (1 + LEVEL) / 2) * error, ndtri((1 + LEVEL) / 2) * least_error))
    p = float(2 * stdtr(degrees, -abs(mean) / max(error, 1e-12)))
    return Estimate(mean, mean - half_width, mean + half_width, p)


def sampling_error(share: float, subjects: int) -> float:
    """The standard error of a share of this many subjects, by Agresti and Coull's rule, which holds at 0 and 1 too."""
    share = (share * subjects + 2) / (subjects + 4)
    return float(np.sqrt(share * (1 - share) / (subjects + 4)))


def resamples(cases: pd.DataFrame, strata: np.ndarray, count: int) -> Iterator[pd.DataFrame]:
    """Bootstrap samples of a table's subjects within their strata. A subject who is drawn twice counts as two."""
    cases, random = cases.sort_values("subject", kind="stable"), np.random.default_rng(0)
    subjects, starts, sizes = np.unique(cases["subject"], return_index=True, return_counts=True)
    members = [np.flatnonzero(strata[subjects] == stratum) for stratum in np.unique(strata[subjects])]
    for _ in range(count):
        drawn = np.concatenate([random.choice(own, len(own)) for own in members])
        copy = np.repeat(np.arange(len(drawn)), sizes[drawn])
        rows = (starts[drawn] - np.cumsum(sizes[drawn]) + sizes[drawn])[copy] + np.arange(len(copy))
        yield cases.iloc[rows].assign(subject=copy).reset_index(drop=True)


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them stays below the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
