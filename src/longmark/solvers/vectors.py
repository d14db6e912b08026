"""Arrays on their way into the kernels: their form, their columns' moments, and standardisation."""

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.simd import LANES, load, store, where

TILE = 32  # rows


def writable(X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """X in the one form that the kernels are compiled for: any other, even read-only, would compile them again."""
    X = np.ascontiguousarray(X, dtype)
    return X if X.flags.writeable else X.copy()


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, ignoring NaN. A column that never varies gets an infinite one."""
    sums = np.zeros((5, X.shape[1]))
    sums[3], sums[4] = np.inf, -np.inf
    _moments(writable(X), sums)
    return sums[0], sums[1]


def standardized_columns(tables: list[np.ndarray], mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The tables stacked, standardised and turned to features x rows, in one pass."""
    columns, first = np.empty((len(mean), sum(map(len, tables)))), 0
    for table in tables:
        _transpose(writable(table), mean, 1 / scale, first, columns)
        first += len(table)
    return columns


@subroutine
def four_from(first: int, end: int) -> tuple[int, int, int, int]:
    """The next four positions, with the first again in place of any from `end` on."""
    left = end - first
    return first, first + (left > 1), first + 2 * (left > 2), first + 3 * (left > 3)


@kernel
def _transpose(X: np.ndarray, mean: np.ndarray, inverse_scale: np.ndarray, first: int, columns: np.ndarray) -> None:
    for low in range(0, len(X), TILE):
        tile = X[low : low + TILE]
        for j in range(X.shape[1]):
            column, centre, inverse = columns[j, first + low :], mean[j], inverse_scale[j]
            for i in range(len(tile)):
                column[i] = (tile[i, j] - centre) * inverse


@kernel
def _moments(X: np.ndarray, sums: np.ndarray) -> None:
    """The means and deviations, from sums about the middle of each range and in its units: no square overflows."""
    (n, d), totals, squares, counts, lows, highs = X.shape, sums[0], sums[1], sums[2], sums[3], sums[4]
    for first in range(0, n, TILE):
        for j in range(0, d, LANES):
            low, high = load(lows, j), load(highs, j)
            for row in X[first : first + TILE]:
                x = load(row, j)
                low, high = where(x < low, x, low), where(high < x, x, high)
            store(lows, j, low)
            store(highs, j, high)
    middles, inverses = lows, highs
    for j in range(d):
        half = highs[j] / 2 - lows[j] / 2
        middles[j], inverses[j] = lows[j] + half if half >= 0 else 0.0, 1 / half if half > 1e-307 else 1e307
    for first in range(0, n, TILE):
        for j in range(0, d, LANES):
            middle, inverse = load(middles, j), load(inverses, j)
            total, square, count = load(totals, j), load(squares, j), load(counts, j)
            for row in X[first : first + TILE]:
                x = load(row, j)
                deviation = where(x <= x, (x - middle) * inverse, 0)
                total, square, count = total + deviation, square + deviation * deviation, count + where(x <= x, 1, 0)
            store(totals, j, total)
            store(squares, j, square)
            store(counts, j, count)
    for j in range(d):
        shift = totals[j] / counts[j] if counts[j] else 0.0
        mean, spread = middles[j] + shift / inverses[j], np.sqrt(squares[j] / counts[j] - shift * shift) / inverses[j]
        sums[0, j], sums[1, j] = mean, spread if spread > 1e-12 * abs(mean) else np.inf
