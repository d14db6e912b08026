"""The lasso on a given Hessian: coordinate descent, with Newton steps where that is slow."""

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.simd import add_scaled

MAX_SWEEPS = 2000
RELAXATION = 1.4  # going this far past each coordinate's minimum takes fewer sweeps where features are correlated
FEWEST_SWEEPS = 4  # between Newton steps
FEATURES_A_SWEEP = 2  # a Newton step costs about one more sweep for each this many features in the model
DAMPING = 1e-5  # of the diagonal: more features than rows leave the Hessian singular


@subroutine
def descend(
    hessian: np.ndarray,
    held: np.ndarray,
    size: int,
    bound: float,
    precision: float,
    share: float,
    tableau: np.ndarray,
    support: np.ndarray,
) -> None:
    """Update the `size` coefficients in `held[0]`, and half the gradient in `held[1]`.

    It ends once no move is above `precision`, or above this `share` of the first sweep's largest. `tableau` and
    `support` are scratch.
    """
    w, gradient, padded, enough, since_newton = held[0], held[1], size + -size % 16, precision * precision, 0
    for sweep in range(MAX_SWEEPS):
        largest, slope, used = 0.0, gradient[0], 0
        for p in range(size):
            old, curvature, following = w[p], hessian[p, p], gradient[p + 1]
            free, inverse = curvature * old - slope, 1 / curvature if curvature > 1e-14 else 0.0
            new = (free - bound if free > bound else free + bound if free < -bound else 0.0) * inverse
            slope = following
            if new != old:
                move = RELAXATION * (new - old)
                move = move if (old + move) * old > 0 else new - old
                w[p], slope = old + move, following + move * hessian[p, p + 1]  # without waiting for the stores below
                add_scaled(gradient, move, hessian[p, :padded])
                largest = curvature * move * move if curvature * move * move > largest else largest
            support[used] = p
            used += w[p] != 0
        if sweep == 0 and share * share * largest > enough:
            enough = share * share * largest
        if largest <= enough:
            return
        since_newton += 1
        if since_newton >= FEWEST_SWEEPS + used // FEATURES_A_SWEEP:
            since_newton = 0
            _newton_step(hessian, w, gradient, padded, bound, support[:used], tableau)


@subroutine
def _newton_step(
    hessian: np.ndarray,
    w: np.ndarray,
    gradient: np.ndarray,
    padded: int,
    bound: float,
    support: np.ndarray,
    tableau: np.ndarray,
) -> None:
    """Go to the minimum over the features in the model. Each that reaches zero on the way stays there.

    Pivoting once on every feature turns the tableau into minus the Hessian's inverse, above the step. Pivoting on a
    feature again takes it out, and leaves the step for the others.
    """
    n = len(support)
    step, reached, width = tableau[n], tableau[n + 1], n + -n % 16
    for j in range(width):
        for i in range(n):
            tableau[i, j] = hessian[support[i], support[j]] * (1 + DAMPING * (i == j)) if j < n else 0.0
        reached[j] = w[support[j]] if j < n else 0.0
        step[j] = -gradient[support[j]] - (bound if reached[j] > 0 else -bound) if j < n else 0.0
    for turn in range(2 * n):
        k = turn if turn < n else _advance(reached[:n], step)
        if k < 0:
            break
        pivot, inverse = tableau[k, :width], 1 / tableau[k, k]
        if turn < n and not inverse > 0:
            return
        pivot[k] -= 1  # so that the same update leaves each row's factor in column k
        for i in range(n + 1):
            if i != k:
                add_scaled(tableau[i], -tableau[i, k] * inverse, pivot)
        for j in range(width):
            pivot[j] *= inverse
        pivot[k] = -inverse
    for j in range(n):
        add_scaled(gradient, reached[j] - w[support[j]], hessian[support[j], :padded])
        w[support[j]] = reached[j]


@subroutine
def _advance(w: np.ndarray, step: np.ndarray) -> int:
    """Take the step until a coefficient reaches zero, and return which; -1 if none does. `step` keeps what is left."""
    first, length = -1, 1.0
    for j in range(len(w)):
        if w[j] * (w[j] + length * step[j]) < 0:
            first, length = j, -w[j] / step[j]
    for j in range(len(w)):
        w[j] = w[j] + length * step[j] if w[j] != 0 and j != first else 0.0
        step[j] *= 1 - length
    return first
