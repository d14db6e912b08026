"""Many small symmetric eigenproblems at once, by Jacobi rotations. The last axis of each array is the problem."""

import numpy as np

from longmark.solvers.compiling import subroutine

ANGLE_TOLERANCE = 1e-8
MAX_SWEEPS = 30


@subroutine
def diagonalize(M: np.ndarray, frame: np.ndarray, live: int) -> None:
    """Rotate the first `live` matrices of M to ascending diagonal form, and `frame`'s rows with them.

    Only M's lower triangle is used. A matrix that needs no rotation gets the exact identity, so no problem's answer
    depends on its neighbours.
    """
    size = len(M)
    turns = np.zeros((2, M.shape[2]))
    for _ in range(MAX_SWEEPS):
        settled = True
        for q in range(1, size):
            for p in range(q):
                moving = 0
                for lane in range(live):
                    moving += _unsettled(M[p, p, lane], M[q, q, lane], M[q, p, lane])
                if moving == 0:
                    continue
                settled = False
                for lane in range(live):
                    low, high, coupling = M[p, p, lane], M[q, q, lane], M[q, p, lane]
                    half_gap = (high - low) / 2
                    reach = np.sqrt(half_gap * half_gap + coupling * coupling) + abs(half_gap)
                    inverse = 1 / np.sqrt(reach * reach + coupling * coupling)
                    rotates = _unsettled(low, high, coupling)
                    # (cos, sin) is the eigenvector of the smaller eigenvalue, which therefore lands in p.
                    turns[0, lane] = (reach if half_gap >= 0 else -coupling) * inverse if rotates else 1.0
                    turns[1, lane] = (-coupling if half_gap >= 0 else reach) * inverse if rotates else 0.0
                for lane in range(live):
                    low, high, coupling = M[p, p, lane], M[q, q, lane], M[q, p, lane]
                    cos, sin = turns[0, lane], turns[1, lane]
                    M[p, p, lane] = cos * cos * low + 2 * cos * sin * coupling + sin * sin * high
                    M[q, q, lane] = sin * sin * low - 2 * cos * sin * coupling + cos * cos * high
                    M[q, p, lane] = coupling if sin == 0 else 0.0
                for k in range(size):
                    if k != p and k != q:
                        _rotate(M, max(k, p), min(k, p), max(k, q), min(k, q), turns, live)
                for k in range(frame.shape[1]):
                    _rotate(frame, p, k, q, k, turns, live)
        if settled:
            return


@subroutine
def _unsettled(low: float, high: float, coupling: float) -> bool:
    return abs(coupling) > ANGLE_TOLERANCE * (high - low)


@subroutine
def _rotate(array: np.ndarray, i: int, j: int, k: int, m: int, turns: np.ndarray, live: int) -> None:
    for lane in range(live):
        x, y = array[i, j, lane], array[k, m, lane]
        array[i, j, lane] = turns[0, lane] * x + turns[1, lane] * y
        array[k, m, lane] = turns[0, lane] * y - turns[1, lane] * x
