"""Vector operations for the kernels. Unlike BLAS they start no threads, so results never depend on the core count."""

import numpy as np

from longmark.solvers.compiling import kernel, subroutine


@subroutine
def dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@subroutine
def add_scaled(target: np.ndarray, scale: float, x: np.ndarray) -> None:
    for i in range(len(x)):
        target[i] += scale * x[i]


def writable(X: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """X in the one form that the kernels are compiled for: any other, even read-only, would compile them again."""
    return np.require(X, dtype, ["C", "W", "E"])


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, ignoring NaN. A column that never varies gets an infinite one."""
    found = np.zeros((5, X.shape[1]))
    _moments(writable(X), *found)
    return found[0], found[1]


def standardized_columns(tables: list[np.ndarray], mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The tables stacked, standardised and turned to features x rows, in one pass."""
    columns, first = np.empty((len(mean), sum(map(len, tables)))), 0
    for table in tables:
        _transpose(writable(table), mean, 1 / scale, first, columns)
        first += len(table)
    return columns


@kernel
def _transpose(X: np.ndarray, mean: np.ndarray, inverse_scale: np.ndarray, first: int, columns: np.ndarray) -> None:
    for low in range(0, len(X), 32):
        for j in range(X.shape[1]):
            for i in range(low, min(low + 32, len(X))):
                columns[j, first + i] = (X[i, j] - mean[j]) * inverse_scale[j]


@kernel
def _moments(
    X: np.ndarray, mean: np.ndarray, sd: np.ndarray, count: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    for j in range(X.shape[1]):
        low[j], high[j] = np.inf, -np.inf
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            low[j], high[j] = X[i, j] if X[i, j] < low[j] else low[j], X[i, j] if X[i, j] > high[j] else high[j]
    # Sums are taken from the middle of the range and in its units, so no square overflows or vanishes.
    middle, inverse = low, high
    for j in range(X.shape[1]):
        half = high[j] / 2 - low[j] / 2
        middle[j], inverse[j] = low[j] + half if half >= 0 else 0.0, 1 / half if half > 1e-307 else 1e307
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            known = X[i, j] == X[i, j]
            deviation = (X[i, j] - middle[j]) * inverse[j] if known else 0.0
            count[j] += 1.0 if known else 0.0
            mean[j] += deviation
            sd[j] += deviation * deviation
    for j in range(X.shape[1]):
        shift = mean[j] / count[j] if count[j] else 0.0
        mean[j], spread = middle[j] + shift / inverse[j], np.sqrt(sd[j] / count[j] - shift * shift) / inverse[j]
        sd[j] = spread if spread > 1e-12 * abs(mean[j]) else np.inf
