"""The lasso step of a level, on a working set: the features that are in the model or about to enter."""

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.vectors import add_scaled, dot

NEAR_ENTRY = 0.85  # features this close to entering join early, which saves rebuilding the set
MAX_SWEEPS = 2000
TILE = 1024  # rows at a time, so that the working set stays in cache


@subroutine
def extend_working_set(
    w: np.ndarray, slope: np.ndarray, bound: float, member: np.ndarray, working: np.ndarray, known: int
) -> tuple[int, bool]:
    """Add to the `known` features of the set. Returns its size, and whether it was too crowded to take every candidate.

    Correlated features all look useful until the best are in, so the set only about doubles.
    """
    room, steepest, cut, crowded = known + 40, 0.0, NEAR_ENTRY * bound, False
    for j in range(len(w)):
        room += 2 * (w[j] != 0) - int(member[j] != 0 and w[j] != 0)
        steepest = max(steepest, abs(slope[j]) * (w[j] == 0 and member[j] == 0))
    while True:
        size = known
        for j in range(len(w)):
            if member[j] == 0 and (w[j] != 0 or abs(slope[j]) >= cut):
                working[size] = j
                size += 1
        if size <= room or steepest - cut <= 1e-9 * steepest:
            break
        cut, crowded = cut + (steepest - cut) / 8, True
    for p in range(size):
        member[working[p]] = 1
    return size, crowded


@subroutine
def extend_hessian(
    columns: np.ndarray,
    working: np.ndarray,
    known: int,
    a: np.ndarray,
    n: int,
    groups: np.ndarray,
    degree: np.ndarray,
    affinity: np.ndarray,
    sums: np.ndarray,
    before: np.ndarray,
) -> np.ndarray:
    """Half the Hessian over `working`, with the intercept solved out. Its first `known` rows are those of `before`.

    `sums` keeps each feature's sum of u over every group and, last, its weighted sum over the labelled rows.
    """
    size, last = len(working), len(degree) - 1
    hessian, weights, mass = np.zeros((size, size)), np.zeros((last + 3, len(a))), 0.0
    for i in range(len(a)):
        square = a[i] * a[i] if i < n else 0.0
        weights[groups[i], i], weights[last + 1, i] = a[i], square
        weights[last + 2, i] = square / n + a[i] * a[i] * degree[groups[i]]
        mass += square
    _gram(columns, working, known, weights[last + 2], hessian)
    for p in range(known, size):
        for group in range(last + 2):
            sums[group, p] = dot(weights[group], columns[working[p]])
        lower = hessian[p, : p + 1]
        add_scaled(lower, -sums[last + 1, p] / (mass * n), sums[last + 1, : p + 1])
        for group in range(last + 1):
            coupling = 0.0
            for other in range(last + 1):
                coupling += affinity[group, other] * sums[other, p]
            add_scaled(lower, -coupling, sums[group, : p + 1])
    for p in range(size):
        for q in range(p + 1):
            hessian[p, q] = hessian[q, p] = before[p, q] if p < known else hessian[p, q]
    return hessian


@subroutine
def _gram(columns: np.ndarray, working: np.ndarray, first: int, weights: np.ndarray, gram: np.ndarray) -> None:
    """The lower triangle of X' diag(weights) X from row `first` on, two by four entries at a time."""
    size = len(gram)
    scaled, block = np.zeros((2, min(TILE, len(weights)))), np.zeros((2, 4))
    for low in range(0, len(weights), TILE):
        high = min(low + TILE, len(weights))
        tile = weights[low:high]
        for p in range(first, size, 2):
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
