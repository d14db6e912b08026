"""Ridge-penalised linear models by Newton steps, each solved by conjugate gradients, so any shape of X suits."""

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.datafits import Datafit
from longmark.solvers.losses import ABSOLUTE, COX, HINGE, SQUARED, Target, couple, evaluate, prepared
from longmark.solvers.simd import LANES, add_scaled, dot, load, store
from longmark.solvers.vectors import writable

MAX_STEPS = 100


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
    _newton(writable(X), target, ridge, float(tol), w, np.zeros((7, len(X))), np.zeros((5, len(w))))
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
) -> None:
    """`terms` is scratch for each row, as `evaluate` takes it, and `by_column` for each coefficient."""
    n, d = X.shape
    score, along = terms[5], terms[6]
    residual, diagonal, step, search, product = by_column[0], by_column[1], by_column[2], by_column[3], by_column[4]
    floor = 0.0
    for i in range(n):
        score[i] = dot(X[i], w) + w[d]
        floor += 1e-2 * target.weight[i]
    value = evaluate(target, score, terms)
    for j in range(d + 1):
        value += ridge[j] * w[j] * w[j] / 2

    for _ in range(MAX_STEPS):
        for j in range(d + 1):
            residual[j], diagonal[j], step[j], search[j] = -ridge[j] * w[j], ridge[j], 0.0, 0.0
        for i in range(n):
            gradient, curvature = terms[0, i], terms[1, i]
            if curvature > 0:
                for j in range(0, d, LANES):
                    x = load(X[i], j)
                    store(residual, j, load(residual, j) - gradient * x)
                    store(diagonal, j, load(diagonal, j) + curvature * x * x)
                residual[d] -= gradient
                diagonal[d] += curvature

        first, before, decrement = 0.0, np.inf, 0.0
        for iteration in range(2 * d + 10):
            size = 0.0
            for j in range(d + 1):
                size += residual[j] * residual[j] / diagonal[j]
            if iteration == 0:
                first = size
            if size <= 1e-2 * first:
                break
            for j in range(d + 1):
                search[j] = residual[j] / diagonal[j] + size / before * search[j]
                product[j] = ridge[j] * search[j]
            if target.loss == COX:
                for i in range(n):
                    along[i] = dot(X[i], search)
                couple(target, terms, along)
            for i in range(n):
                if terms[1, i] > 0:
                    bend = along[i] if target.loss == COX else terms[1, i] * (dot(X[i], search) + search[d])
                    add_scaled(product, bend, X[i])
                    product[d] += bend
            length, before = size / dot(search, product), size
            add_scaled(step, length, search)
            add_scaled(residual, -length, product)
            decrement += length * size

        for i in range(n):
            along[i] = dot(X[i], step) + step[d]
        length, move, previous = 1.0, 1.0, value
        while True:
            add_scaled(w, move, step)
            add_scaled(score, move, along)
            value = evaluate(target, score, terms)
            for j in range(d + 1):
                value += ridge[j] * w[j] * w[j] / 2
            if value <= previous - 1e-4 * length * decrement or length < 1e-10:
                break
            length, move = length / 2, -length / 2
        if decrement <= tol * tol * (abs(value) + floor) or length < 1e-10:
            return
