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


def standardization(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation; 1 for a constant column. NaN or infinity in X shows in the mean."""
    sums = np.zeros((2, X.shape[1]))
    _shifted_sums(writable(X), sums[0], sums[1])
    shift = sums[0] / len(X)
    mean, spread = X[0] + shift, np.sqrt(np.maximum(sums[1] / len(X) - shift**2, 0))
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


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
def _shifted_sums(X: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    # Measuring from the first row avoids cancellation without a second pass.
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            deviation = X[i, j] - X[0, j]
            sums[j] += deviation
            squares[j] += deviation * deviation
