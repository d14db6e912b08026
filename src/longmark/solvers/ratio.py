"""The projection that minimises a subject's p-order ratio, by one reweighted eigenproblem a step.

A short history is too small a problem for the processor's vector units, so subjects are solved side by side, one a
lane, in matrices of packs. The same code solves a long history alone, in matrices of numbers.
"""

from typing import Any

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.eigen import lowest_eigenvectors
from longmark.solvers.simd import LANES, aligned, dot, lane_of, load, pack, packs, sqrt, store, stride
from longmark.solvers.vectors import writable

LONG_HISTORY = 36  # follow-ups
SMOOTHING = 1e-8  # the paper's delta, relative to the mean squared norm of the scans


def minimize_ratio(
    X: np.ndarray, r: int, p: float, tol: float, max_iter: int, traced: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each subject's r directions, as rows, their number of steps, and if `traced` their ratio at each of those.

    X is subjects x dimensions x scans, with more than r dimensions; scan i is zero beyond dimension i.
    """
    subjects, dims, n = X.shape
    problems = np.empty((subjects, dims + n, n))
    _pose(writable(X), problems)
    np.exp(problems[:, dims:], out=problems[:, dims:])
    W, steps = np.zeros((subjects, r, dims)), np.zeros(subjects, np.int64)
    ratios = np.empty((subjects, max_iter if traced else 1))
    lanes, rows = LANES if n <= LONG_HISTORY else 1, 3 * dims + 2 * n + 2 * r + 6
    odd_packs = n // LANES + 1 | 1  # an odd stride suits the cache
    work = aligned(rows, n, lanes) if lanes > 1 else aligned(rows, odd_packs * LANES)
    _minimize(
        problems, p, tol, max_iter, W, steps, ratios, work, work.reshape(rows, -1, lanes), np.full((lanes, 2), -1)
    )
    return W, steps, ratios


@kernel
def _pose(X: np.ndarray, problems: np.ndarray) -> None:
    """Each subject's scans, of unit mean squared norm, above the logarithm of their heat-kernel affinity."""
    dims, n = X.shape[1], X.shape[2]
    for subject in range(len(X)):
        scans, gaps, norms, total = X[subject], problems[subject, dims:], 0.0, 0.0
        for i in range(n):
            row = gaps[i]
            for j in range(0, n, LANES):
                gap = pack(0.0)
                for k in range(dims):
                    apart = scans[k, i] - load(scans[k], j)
                    gap += apart * apart
                store(row, j, gap)
            for j in range(n):
                total += row[j]
        for k in range(dims):
            norms += dot(scans[k], scans[k])
        for i in range(dims + n):
            source, scale = (scans[i], np.sqrt(n / norms)) if i < dims else (gaps[i - dims], -n * (n - 1) / total)
            for j in range(0, n, LANES):
                store(problems[subject, i], j, scale * load(source, j))


@kernel
def _minimize(
    problems: np.ndarray,
    p: float,
    tol: float,
    max_iter: int,
    found: np.ndarray,
    steps: np.ndarray,
    ratios: np.ndarray,
    work: np.ndarray,
    by_lane: np.ndarray,
    progress: np.ndarray,
) -> None:
    """Solve each problem: a subject's X above their affinity. A lane that is free takes the next.

    `work` holds all the matrices, one above another, and `by_lane` is a view of it. `progress` holds each lane's
    subject and step.
    """
    subjects, r, dims = found.shape
    n, kept, waiting, rows = problems.shape[2], ratios.shape[1], 0, packs(work)
    given = dims + n
    X, affinity, K, M = rows[:dims], rows[dims:], rows[given:], rows[given + n :]
    W, Y, scratch = rows[2 * given : 2 * given + r], rows[2 * given + r :], rows[2 * given + 2 * r :]
    product = scratch[6:]
    while True:
        live = 0
        for lane in range(len(progress)):
            if progress[lane, 0] < 0 and waiting < subjects:
                for i in range(given + n):  # with K = -I the first step finds the leading singular vectors
                    for j in range(n):
                        by_lane[i, j, lane] = problems[waiting, i, j] if i < given else -1.0 * (i - given == j)
                progress[lane, 0], progress[lane, 1] = waiting, 0
                waiting += 1
            live += progress[lane, 0] >= 0
        if not live:
            return

        for i in range(n):  # M = X K X'
            for j in range(min(i + 1, dims)):
                product[j, i] = dot(X[j, j:n], K[i, j:])
        for i in range(dims):
            for j in range(i + 1):
                M[i, j] = M[j, i] = dot(X[i, i:n], product[j, i:])
        lowest_eigenvectors(M, dims, W, scratch)
        ratio = _reweigh(X, n, affinity, W, p, Y, K, scratch)

        for lane in range(len(progress)):
            subject, step, now = progress[lane, 0], progress[lane, 1], lane_of(ratio, lane)
            if subject < 0:
                continue
            progress[lane, 1] = step + 1
            if step < max_iter:
                before = ratios[subject, (step - 1) % kept]
                steps[subject], ratios[subject, step % kept] = step + 1, now
                if step == 0 or before - now > tol * now:
                    continue
            progress[lane, 0] = -1
            for k in range(r):
                for j in range(dims):
                    found[subject, k, j] = by_lane[2 * given + k, j, lane]


@subroutine
def _reweigh(
    X: np.ndarray,
    n: int,
    affinity: np.ndarray,
    W: np.ndarray,
    p: float,
    Y: np.ndarray,
    K: np.ndarray,
    scratch: np.ndarray,
) -> Any:
    """The ratio at W. K becomes the Laplacian of the pairs' weights, less half the ratio times the scans' weights."""
    spread = kept = zero = scratch[0, 0]
    gaps, terms, weights, smoothing = scratch[3], scratch[4, :n], scratch[5], pack(SMOOTHING)
    for i in range(0, n, stride(gaps)):
        norm = smoothing
        for j in range(len(X)):
            norm += load(X[j], i) * load(X[j], i)
        residual = norm
        for k in range(len(W)):
            y = pack(0.0)
            for j in range(len(X)):
                y += W[k, j] * load(X[j], i)
            store(Y[k], i, y)
            residual -= y * y
        lost = _power(residual, p / 2)
        store(terms, i, _power(norm, p / 2) - lost)
        store(weights, i, lost / residual)
    for i in range(n):
        row, degree = K[i], zero
        for j in range(0, i, stride(row)):
            gap = smoothing
            for k in range(len(W)):
                apart = Y[k, i] - load(Y[k], j)
                gap += apart * apart
            store(gaps, j, gap)
            store(row, j, 0 - load(affinity[i], j) * _power(gap, p / 2) / gap)
        for j in range(i):
            weight = K[j, i] = row[j]
            K[j, j] -= weight
            degree, spread = degree - weight, spread - weight * gaps[j]
        row[i], kept = degree, kept + terms[i]
    for i in range(n):
        K[i, i] -= spread / kept * weights[i]
    return 2 * spread / kept


@subroutine
def _power(x: Any, exponent: float) -> Any:
    """x ** exponent, from 24 binary digits of an exponent up to 1: square roots vectorise, and pow does not."""
    digits, result = np.int64(exponent * 2.0**24), pack(1.0)
    while True:
        if digits & 2**24:
            result *= x
        digits = (digits & 2**24 - 1) << 1
        if not digits:
            return result
        x = sqrt(x)
