"""The working set of a lasso step: the features that are in the model or about to enter, and their Gram matrix."""

from typing import Any

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.simd import lane_of, pack, totals

NEAR_ENTRY = 0.85  # features this close to entering join early, which saves rebuilding the set
NEWCOMERS = 20
TILE = 128  # packs of rows at a time, so that the working set stays in cache


@subroutine
def extend_working_set(
    w: np.ndarray, slope: np.ndarray, bound: float, outside: np.ndarray, working: np.ndarray, known: int
) -> tuple[int, bool]:
    """Add to the `known` features of the set. Returns its size, and whether it was too crowded to take every candidate.

    Correlated features all look useful until the best are in, so the set only about doubles.
    """
    room, steepest, cut, crowded = known + NEWCOMERS, 0.0, NEAR_ENTRY * bound, False
    for j in range(len(w)):
        if w[j] != 0:
            room += 2 if outside[j] else 1
        elif outside[j] * abs(slope[j]) > steepest:
            steepest = abs(slope[j])
    while True:
        size = known
        for j in range(len(w)):
            working[size] = j
            size += (outside[j] != 0) & ((w[j] != 0) | (abs(slope[j]) >= cut))
        if size <= room or steepest - cut <= 1e-9 * steepest:
            break
        cut, crowded = cut + (steepest - cut) / 8, True
    for p in range(known, size):
        outside[working[p]] = 0
    return size, crowded


@subroutine
def add_gram(Z: np.ndarray, first: int, size: int, extra: int, gram: np.ndarray) -> None:
    """Add Z Z' to the lower triangle's rows from `first` on, four by four entries at a time.

    Z is a matrix of packs of floats. Both must reach three places beyond `size`. The last `extra` columns of `gram`, a
    multiple of four, get the products with the last rows of Z.
    """
    zero = pack(np.float32(0))
    for low in range(0, Z.shape[1], TILE):
        for p in range(first, size, 4):
            for q in range(-extra, size if size < p + 4 else p + 4, 4):
                r = s = t = u = (zero, zero, zero, zero)
                for i in range(low, low + TILE if low + TILE < Z.shape[1] else Z.shape[1]):
                    x = Z[q, i], Z[q + 1, i], Z[q + 2, i], Z[q + 3, i]
                    r, s = _plus_scaled(r, Z[p, i], x), _plus_scaled(s, Z[p + 1, i], x)
                    t, u = _plus_scaled(t, Z[p + 2, i], x), _plus_scaled(u, Z[p + 3, i], x)
                sums = totals(r + s + t + u)
                for place in range(4):
                    block = gram[p + place, q:]
                    block[0] += lane_of(sums, 4 * place)
                    block[1] += lane_of(sums, 4 * place + 1)
                    block[2] += lane_of(sums, 4 * place + 2)
                    block[3] += lane_of(sums, 4 * place + 3)


@subroutine
def _plus_scaled(sums: Any, scale: Any, x: Any) -> Any:
    return sums[0] + scale * x[0], sums[1] + scale * x[1], sums[2] + scale * x[2], sums[3] + scale * x[3]
