"""The lowest eigenvectors of a small symmetric matrix of numbers, or of packs: one matrix a lane.

No step branches on a value, so no lane's answer depends on its neighbours.
"""

from typing import Any

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.simd import add_scaled, dot, load, sqrt, store, stride, where

BISECTIONS = 24


@subroutine
def lowest_eigenvectors(M: np.ndarray, size: int, vectors: np.ndarray, scratch: np.ndarray) -> None:
    """Fill the rows of `vectors` from M's first `size` rows and columns, which are overwritten."""
    off, work, brackets, zero = scratch[0], scratch[1], scratch[2], scratch[0, 0]  # off[0] is never written
    # Householder reflections make M tridiagonal. Row i keeps its reflection's vector, of squared length 2.
    for i in range(size - 1, 0, -1):
        u, q = M[i, :i], work[:i]
        square, last = dot(u, u), u[i - 1]
        off[i] = where(last < 0, 1, -1) * sqrt(square)
        u[i - 1], scale = last - off[i], 1 / sqrt(square - last * off[i] + 1e-300)
        for j in range(0, i, stride(u)):
            store(u, j, load(u, j) * scale)
        for j in range(i):
            q[j] = dot(u, M[j])
        add_scaled(q, -0.5 * dot(q, u), u)
        for j in range(i):
            row, along_u, along_q = M[j], u[j], q[j]
            for k in range(0, i, stride(u)):
                store(row, k, load(row, k) - along_u * load(q, k) - along_q * load(u, k))

    # Bisection: the leading minors of M - shift change sign once for each eigenvalue below the shift.
    norm, width = zero, 1.1
    for i in range(size):
        work[i], brackets[i] = off[i] * off[i], zero - 1.03
        norm += M[i, i] * M[i, i] + 2 * work[i]
    norm = sqrt(norm)
    for _ in range(BISECTIONS):
        for k in range(len(vectors)):
            shift, before, minor, below = _shift(brackets[k] + width, norm), zero, zero + 1, zero
            for i in range(size):
                before, minor = minor, (M[i, i] - shift) * minor - work[i] * before
                below = where(before * minor < 0, below + 1, below)
                if i & 7 == 7:  # before they overflow
                    before, minor = before / minor, zero + 1
            brackets[k] += where(below <= k, width, 0)
        width *= 0.5

    # Two steps of inverse iteration, from arbitrary vectors.
    for k in range(len(vectors)):
        v, shift, inverse, least = vectors[k, :size], _shift(brackets[k] + width, norm), zero, 1e-17 * norm
        for i in range(size):
            pivot = M[i, i] - shift - off[i] * off[i] * inverse
            inverse = 1 / where(pivot * pivot < least * least, least, pivot)
            work[i], v[i] = inverse, zero + (((i + 3) * (i + 7 * k + 11) * 7919 & 1023) - 500.5)
        for _ in range(2):
            carried = zero
            for i in range(size):
                v[i] = carried = (v[i] - off[i] * carried) * work[i]
            for i in range(size - 2, -1, -1):
                v[i] = carried = v[i] - off[i + 1] * work[i] * carried
            for other in range(k):
                add_scaled(v, zero - dot(v, vectors[other]), vectors[other, :size])
        scale = 1 / sqrt(dot(v, v))
        for i in range(size):
            v[i] *= scale

    for i in range(1, size):
        u = M[i, :i]
        for k in range(len(vectors)):
            add_scaled(vectors[k], zero - dot(u, vectors[k]), u)


@subroutine
def _shift(position: Any, norm: Any) -> Any:
    """Positions from -1 to 1 span the spectrum, most finely near 0: the lowest eigenvalues may be 1e-9 of the norm."""
    cube = position * position * position
    return cube * cube * (cube * norm)
