"""The noise that keeps a model from telling drawn values from measured ones.

Draws are independent and normal, and measured values are correlated, skewed or coded. Where one class has more of a
column drawn, a model that is not linear could read the class from that.
"""

import numpy as np

from longmark.preprocessing.columns import Columns

PROBES = 32
BLUR_PER_GAP = 10.0  # enough that nearest neighbours cannot see how well a class was measured
MOST_BLUR = 3.0  # times a column's own variance, for its shape
FULL_GAP = 0.03  # between a stratum's and everyone's share of a column that is drawn


def blur_variances(columns: Columns, strata: np.ndarray) -> np.ndarray | None:
    """The variance to add to each standardised column, so that its draws look alike in every stratum; None if none."""
    if columns.uncertainty is None or len(np.unique(strata)) < 2:
        return None
    X, drawn = columns.values, columns.uncertainty.astype(float) ** 2
    gap = _gap(drawn, strata).clip(0)
    blur = _for_shape(X, drawn) * np.minimum(gap / FULL_GAP, 1) + BLUR_PER_GAP * gap * _redundancy(X)
    return blur if blur.any() else None


def _gap(drawn: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The most by which a stratum differs from everyone in how much of each column is drawn, less a standard error."""
    members = strata == np.unique(strata)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    return (np.abs(members @ drawn / sizes - drawn.mean(axis=0)) - drawn.std(axis=0) / np.sqrt(sizes)).max(axis=0)


def _for_shape(X: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The variance that hides each column's skewness and kurtosis, judged by the values that were measured."""
    known = 1 / (1 + 100 * drawn)
    squares = known / known.sum(axis=0) * X**2
    second, third, fourth = (powers.sum(axis=0) + 1e-12 for powers in (squares, squares * X, squares * X * X))
    non_normality = third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4
    return second * np.minimum(2 * non_normality, MOST_BLUR)


def _redundancy(X: np.ndarray) -> np.ndarray:
    """Each centred column's sum of squared correlations with all, beyond chance. Random probes keep the cost linear."""
    X = X / np.linalg.norm(X, axis=0).clip(1e-12)
    probes = np.random.default_rng(0).normal(size=(X.shape[1], PROBES))
    return np.maximum(np.mean((X.T @ (X @ probes)) ** 2, axis=1) - X.shape[1] / len(X), 1)
