"""The lasso step of a level, on a working set: the features that are in the model or about to enter."""

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.vectors import add_scaled, dot

NEAR_ENTRY = 0.85  # features this close to entering join early, which saves rebuilding the set
MAX_SWEEPS = 2000
TILE = 1024  # rows at a time, so that the working set stays in cache


@subroutine
def choose_working_set(
    w: np.ndarray, slope: np.ndarray, bound: float, member: np.ndarray, working: np.ndarray
) -> tuple[int, bool]:
    """Fill `member` and `working`. Returns the set's size, and whether it was too crowded to take every candidate.

    Correlated features all look useful until the best are in, so the set only about doubles.
    """
    room, steepest, cut, crowded = 40, 0.0, NEAR_ENTRY * bound, False
    for j in range(len(w)):
        room += 2 * (w[j] != 0)
        steepest = max(steepest, abs(slope[j]) * (w[j] == 0))
    while True:
        size = 0
        for j in range(len(w)):
            member[j] = w[j] != 0 or abs(slope[j]) >= cut
            working[size] = j
            size += int(member[j])
        if size <= room or steepest - cut <= 1e-9 * steepest:
            return size, crowded
        cut, crowded = cut + (steepest - cut) / 8, True


@subroutine
def working_hessian(
    columns: np.ndarray,
    working: np.ndarray,
    a: np.ndarray,
    target: np.ndarray,
    degree: np.ndarray,
    affinity: np.ndarray,
    fixed: np.ndarray,
    fixed_sums: np.ndarray,
) -> np.ndarray:
    """Half the Hessian in the working set's coefficients, with the intercept solved out."""
    size, n, last = len(fixed), len(target), len(degree) - 1
    hessian, sums, weights = np.zeros((size, size)), np.zeros((last + 2, size)), np.zeros((4, n))
    for i in range(n):
        weights[int(target[i] > 0), i] = a[i]
        weights[2, i] = a[i] * a[i]
        weights[3, i] = a[i] * a[i] * (1 / n + degree[last if target[i] > 0 else 0])
    add_gram(columns, working, weights[3], np.int64(0), n, hessian)  # a literal would compile it again
    mass = dot(weights[0], weights[0]) + dot(weights[1], weights[1])
    for p in range(size):
        for weighting, row in enumerate((0, last, last + 1)):
            sums[row, p] = dot(weights[weighting], columns[working[p]])
    for group in range(last + 1):
        add_scaled(sums[group], 1.0, fixed_sums[group])
    for p in range(size):
        lower = hessian[p, : p + 1]
        add_scaled(lower, 1.0, fixed[p, : p + 1])
        add_scaled(lower, -sums[last + 1, p] / (mass * n), sums[last + 1, : p + 1])
        for group in range(last + 1):
            coupling = 0.0
            for other in range(last + 1):
                coupling += affinity[group, other] * sums[other, p]
            add_scaled(lower, -coupling, sums[group, : p + 1])
    for p in range(size):
        for q in range(p):
            hessian[q, p] = hessian[p, q]
    return hessian


@subroutine
def add_gram(
    columns: np.ndarray, working: np.ndarray, weights: np.ndarray, first: int, stop: int, gram: np.ndarray
) -> None:
    """Add X' diag(weights) X over rows `first:stop` to the lower triangle, two by four entries at a time."""
    size = len(gram)
    scaled, block = np.zeros((2, min(TILE, stop - first))), np.zeros((2, 4))
    for low in range(first, stop, TILE):
        high = min(low + TILE, stop)
        tile = weights[low:high]
        for p in range(0, size, 2):
            for row in range(2):
                x = columns[working[min(p + row, size - 1)], low:high]
                for i in range(len(x)):
                    scaled[row, i] = tile[i] * x[i]
            for q in range(0, p + 2, 4):
                x0, x1 = columns[working[min(q, size - 1)], low:high], columns[working[min(q + 1, size - 1)], low:high]
                x2 = columns[working[min(q + 2, size - 1)], low:high]
                x3 = columns[working[min(q + 3, size - 1)], low:high]
                s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
                for i in range(len(x0)):
                    s, t = scaled[0, i], scaled[1, i]
                    s0, s1, s2, s3 = s0 + s * x0[i], s1 + s * x1[i], s2 + s * x2[i], s3 + s * x3[i]
                    t0, t1, t2, t3 = t0 + t * x0[i], t1 + t * x1[i], t2 + t * x2[i], t3 + t * x3[i]
                block[0, 0], block[0, 1], block[0, 2], block[0, 3] = s0, s1, s2, s3
                block[1, 0], block[1, 1], block[1, 2], block[1, 3] = t0, t1, t2, t3
                for row in range(min(2, size - p)):
                    for column in range(min(4, size - q)):
                        gram[p + row, q + column] += block[row, column]


@subroutine
def descend(
    hessian: np.ndarray, working: np.ndarray, slope: np.ndarray, w: np.ndarray, bound: float, precision: float
) -> np.ndarray:
    """Coordinate descent on the working set. Updates w and returns its change."""
    size = len(hessian)
    gradient, inverse, change = np.zeros(size), np.zeros(size), np.zeros(size)
    for p in range(size):
        gradient[p] = slope[working[p]]
        inverse[p] = 1 / hessian[p, p] if hessian[p, p] > 1e-14 else 0.0
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for p in range(size):
            old = w[working[p]]
            free = hessian[p, p] * old - gradient[p]
            new = (free - min(max(free, -bound), bound)) * inverse[p]
            if new != old:
                move = new - old
                for q in range(size):
                    gradient[q] += move * hessian[p, q]
                w[working[p]] = new
                change[p] += move
                largest = max(largest, hessian[p, p] * move * move)
        if largest <= precision * precision:
            break
    return change
