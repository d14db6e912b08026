"""Intervals and tests for scores from overlapping folds."""

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

LEVEL = 0.95


def corrected_mean(scores: np.ndarray, folds: int, least_error: float = 0.0) -> tuple[float, float, float, float]:
    """The mean of per-fold scores, its interval, and the two-sided p-value of its being 0.

    Folds share training subjects, so the variance is that of Nadeau and Bengio (2003). A few folds can agree by
    chance, so the interval is never narrower than a known `least_error` allows.
    """
    mean, degrees = float(np.mean(scores)), len(scores) - 1
    error = float(np.sqrt(np.var(scores, ddof=1) * (1 / len(scores) + 1 / (folds - 1))))
    half_width = float(max(stdtrit(degrees, (1 + LEVEL) / 2) * error, ndtri((1 + LEVEL) / 2) * least_error))
    p = float(2 * stdtr(degrees, -abs(mean) / max(error, 1e-12)))
    return mean, mean - half_width, mean + half_width, p


def sampling_error(share: float, subjects: int) -> float:
    """The standard error of a share of this many subjects, by Agresti and Coull's rule, which holds at 0 and 1 too."""
    share = (share * subjects + 2) / (subjects + 4)
    return float(np.sqrt(share * (1 - share) / (subjects + 4)))


def holm(p: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them stays below the level."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
