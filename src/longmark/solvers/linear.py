"""Ridge-penalised linear models by Newton steps, each solved by conjugate gradients, so any shape of X suits."""

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.datafits import Datafit
from longmark.solvers.losses import ABSOLUTE, COX, HINGE, SQUARED, Target, couple, evaluate, prepared
from longmark.solvers.simd import LANES, add_scaled, aligned, dot, load, pack, store, total
from longmark.solvers.vectors import four_from, writable

MAX_STEPS = 100
TILE = 16  # rows that stay in cache between their two products


def fit_linear(
    X: np.ndarray, datafit: Datafit, C: float, *, start: np.ndarray | None = None, tol: float = 1e-4
) -> np.ndarray:
    """The coefficients, then the intercept, that minimise |w|² / 2 + C · Σ weight · loss.

    The intercept is free, except that the hinge loss penalises it, as `LinearSVC` does, and the Cox loss has none.
    """
    target, constant, unit = prepared(datafit)
    origin = np.zeros(X.shape[1] + 1)
    origin[-1] = constant if target.loss in (SQUARED, ABSOLUTE) else 0.0
    w = np.zeros(len(origin)) if start is None else (start - origin) / unit
    ridge = np.full(len(w), unit / C if target.loss == ABSOLUTE else 1 / C)
    ridge[-1] = {HINGE: 1 / C, COX: 1.0}.get(target.loss, 1e-12)
    terms, by_column, rows = np.zeros((7, len(X))), aligned(5, len(w) + -len(w) % 16), np.zeros(len(X), np.uint32)
    _newton(writable(X), target, ridge, float(tol), w, terms, by_column, rows)
    w[-1] = 0.0 if target.loss == COX else w[-1]
    return origin + unit * w


@kernel
def _newton(
    X: np.ndarray,
    target: Target,
    ridge: np.ndarray,
    tol: float,
    w: np.ndarray,
    terms: np.ndarray,
    by_column: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`terms` is scratch for each row, as `evaluate` takes it, and `by_column` for each coefficient."""
    n, d = X.shape
    score, along = terms[5], terms[6]
    residual, diagonal, step, search, product = by_column[0], by_column[1], by_column[2], by_column[3], by_column[4]
    floor, previous, decrement = 0.0, np.inf, 0.0
    for i in range(n):
        floor += 1e-2 * target.weight[i]
    for j in range(d + 1):  # the first step leads from zero to the start
        step[j], w[j] = w[j], 0.0

    for steps in range(MAX_STEPS):
        for i in range(n):
            rows[i] = i
        _project(X, rows, step, along)
        length, move = 1.0, 1.0
        while True:
            add_scaled(w, move, step[: d + 1])
            add_scaled(score, move, along)
            value = evaluate(target, score, terms)
            for j in range(d + 1):
                value += ridge[j] * w[j] * w[j] / 2
            if value <= previous - 1e-4 * length * decrement or length < 1e-10:
                break
            length, move = length / 2, -length / 2
        if length < 1e-10 or (steps > 0 and decrement <= tol * tol * (abs(value) + floor)):
            return

        active = 0
        for i in range(n):
            rows[active] = i
            active += terms[1, i] > 0
        for j in range(d + 1):
            residual[j], diagonal[j], step[j], search[j] = ridge[j] * w[j], ridge[j], 0.0, 0.0
        used = rows[:active]
        for low in range(0, active, TILE):
            for order in range(2):  # the gradient, then the Hessian's diagonal
                _accumulate(X, used[low : low + TILE], terms[order], order > 0, by_column[order])

        first, before, decrement, previous = 0.0, np.inf, 0.0, value
        for iteration in range(2 * d + 10):
            for j in range(0, d + 1, LANES):
                store(product[: d + 1], j, load(residual, j) / load(diagonal, j))
            size = dot(product, residual)
            if iteration == 0:
                first = size
            if size <= 1e-2 * first:
                break
            for j in range(0, d + 1, LANES):
                store(search, j, size / before * load(search, j) - load(product, j))
                store(product, j, load(ridge, j) * load(search, j))
            tile = n if target.loss == COX else TILE
            for low in range(0, active, tile):
                some = used[low : low + tile]
                _project(X, some, search, along)
                if target.loss == COX:
                    couple(target, terms, along)
                else:
                    for i in some:
                        along[i] *= terms[1, i]
                _accumulate(X, some, along, np.bool_(False), product)
            length, before = size / dot(search, product), size
            add_scaled(step, length, search)
            add_scaled(residual, length, product)
            decrement += length * size


@subroutine
def _project(X: np.ndarray, rows: np.ndarray, w: np.ndarray, scores: np.ndarray) -> None:
    """`scores[rows] = X[rows] @ w[:d] + w[d]`, four rows at a time."""
    for first in range(0, len(rows), 4):
        a, b, c, e = _four(rows, first)
        p = q = r = s = pack(0.0)
        for j in range(0, X.shape[1], LANES):
            v = load(w, j)
            p, q, r, s = p + v * load(X[a], j), q + v * load(X[b], j), r + v * load(X[c], j), s + v * load(X[e], j)
        shift = w[X.shape[1]]
        scores[a], scores[b] = total(p) + shift, total(q) + shift
        scores[c], scores[e] = total(r) + shift, total(s) + shift


@subroutine
def _accumulate(X: np.ndarray, rows: np.ndarray, weights: np.ndarray, squared: bool, sums: np.ndarray) -> None:
    """`sums[:d] += weights[rows] @ X[rows]`, or of its squares, and `sums[d]` gains the weights themselves."""
    mass = 0.0
    for first in range(0, len(rows), 4):
        (a, b, c, e), left = _four(rows, first), len(rows) - first
        p, q, r, s = weights[a], weights[b] * (left > 1), weights[c] * (left > 2), weights[e] * (left > 3)
        for j in range(0, X.shape[1], LANES):
            t, u, v, x = load(X[a], j), load(X[b], j), load(X[c], j), load(X[e], j)
            if squared:
                t, u, v, x = t * t, u * u, v * v, x * x
            store(sums, j, load(sums, j) + (p * t + q * u + r * v + s * x))
        mass += p + q + r + s
    sums[X.shape[1]] += mass


@subroutine
def _four(rows: np.ndarray, first: int) -> tuple[int, int, int, int]:
    a, b, c, e = four_from(first, len(rows))
    return rows[a], rows[b], rows[c], rows[e]
