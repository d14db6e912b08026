"""Drawing each column halfway towards a normal distribution."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from longmark.solvers.compiling import kernel
from longmark.solvers.vectors import moments, writable

QUANTILES = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
CLIP = 4.0  # standard deviations


@dataclass(frozen=True)
class QuantileMap:
    """A value's normal score plus its clipped standard score. Skewed features and outliers then weigh less.

    Attributes
    ----------
    knots : ndarray of shape (quantiles, columns)
    spread : ndarray of shape (columns,)
        Standard deviations; infinite for a column that never varies.
    """

    knots: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> QuantileMap:
        """Learn from rows in which NaN is a missing value."""
        ordered = np.nan_to_num(np.sort(X, axis=0)) if len(X) else np.zeros((1, X.shape[1]))
        last = np.maximum((~np.isnan(X)).sum(axis=0) - 1, 0)
        position = QUANTILES[:, None] * last
        low, high = (np.take_along_axis(ordered, end(position).astype(int), axis=0) for end in (np.floor, np.ceil))
        return cls(low + position % 1 * (high - low), moments(X)[1])

    def apply(self, X: np.ndarray) -> np.ndarray:
        """A new array, with NaN where X has it."""
        knots, spread = self.knots.reshape(len(QUANTILES), X.shape[1]), self.spread.reshape(X.shape[1])
        widths, result = np.diff(knots, axis=0), np.empty(X.shape)
        slopes = np.diff(ndtri(QUANTILES))[:, None] / np.where(widths > 1e-6 * spread, widths, np.inf)
        _map(writable(X), writable(knots), slopes, 1 / spread, result)
        return result


@kernel
def _map(X: np.ndarray, knots: np.ndarray, slopes: np.ndarray, inverse_spread: np.ndarray, result: np.ndarray) -> None:
    median = knots[len(knots) // 2]
    for i in range(len(X)):
        for j in range(X.shape[1]):
            score = min(max((X[i, j] - median[j]) * inverse_spread[j], -CLIP), CLIP)
            result[i, j] = np.nan if np.isnan(X[i, j]) else score
        for k in range(len(slopes)):
            for j in range(X.shape[1]):
                result[i, j] += (min(max(X[i, j], knots[k, j]), knots[k + 1, j]) - knots[k, j]) * slopes[k, j]
