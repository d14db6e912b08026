"""Ridge-penalised linear classifiers by Newton steps, each solved by conjugate gradients, so any shape of X suits."""

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.vectors import add_scaled, dot, writable

MAX_STEPS = 100


def fit_linear(
    X: np.ndarray,
    y: np.ndarray,
    C: float,
    *,
    hinge: bool,
    balanced: bool = True,
    start: np.ndarray | None = None,
    tol: float = 1e-4,
) -> np.ndarray:
    """The coefficients, then the intercept, for a boolean y. `balanced` gives both classes equal total weight.

    With `hinge` this is scikit-learn's `LinearSVC`, else its `LogisticRegression`.
    """
    share = y.mean() if balanced else 0.5
    cost = C / 2 / np.where(y, share, 1 - share)
    w = np.zeros(X.shape[1] + 1) if start is None else start.copy()
    _newton(writable(X), 2.0 * y - 1, cost, hinge, float(tol), w)
    return w


@kernel
def _newton(X: np.ndarray, target: np.ndarray, cost: np.ndarray, hinge: bool, tol: float, w: np.ndarray) -> None:
    n, d = X.shape
    by_row, by_column = np.zeros((4, n)), np.zeros((6, d + 1))
    margin, slope, curvature, along = by_row[0], by_row[1], by_row[2], by_row[3]
    ridge, residual, diagonal, step = by_column[0], by_column[1], by_column[2], by_column[3]
    search, product = by_column[4], by_column[5]
    for j in range(d + 1):
        ridge[j] = 1.0 if j < d or hinge else 1e-9  # liblinear's SVM penalises the intercept too
    floor = 0.0
    for i in range(n):
        margin[i] = dot(X[i], w) + w[d]
        floor += 1e-2 * tol * tol * cost[i]

    for _ in range(MAX_STEPS):
        value = _loss(margin, along, 0.0, target, cost, hinge, slope, curvature)
        for j in range(d + 1):
            residual[j], diagonal[j], step[j], search[j] = -ridge[j] * w[j], ridge[j], 0.0, 0.0
            value += ridge[j] * w[j] * w[j] / 2
        for i in range(n):
            if curvature[i] > 0:
                for j in range(d):
                    residual[j] -= slope[i] * X[i, j]
                    diagonal[j] += curvature[i] * X[i, j] * X[i, j]
                residual[d] -= slope[i]
                diagonal[d] += curvature[i]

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
            for i in range(n):
                if curvature[i] > 0:
                    push = curvature[i] * (dot(X[i], search) + search[d])
                    add_scaled(product, push, X[i])
                    product[d] += push
            length, before = size / dot(search, product), size
            add_scaled(step, length, search)
            add_scaled(residual, -length, product)
            decrement += length * size

        for i in range(n):
            along[i] = dot(X[i], step) + step[d]
        length = 1.0
        while length > 1e-10:
            trial = _loss(margin, along, length, target, cost, hinge, slope, curvature)
            for j in range(d + 1):
                trial += ridge[j] * (w[j] + length * step[j]) ** 2 / 2
            if trial <= value - 1e-4 * length * decrement:
                break
            length /= 2
        add_scaled(w, length, step)
        add_scaled(margin, length, along)
        if decrement <= tol * tol * value + floor:
            return


@subroutine
def _loss(
    margin: np.ndarray,
    along: np.ndarray,
    length: float,
    target: np.ndarray,
    cost: np.ndarray,
    hinge: bool,
    slope: np.ndarray,
    curvature: np.ndarray,
) -> float:
    """The loss at `margin + length * along`, and each row's first and second derivative there."""
    total = 0.0
    for i in range(len(margin)):
        signed = target[i] * (margin[i] + length * along[i])
        if hinge:
            short = max(0.0, 1 - signed)
            loss, first, second = short * short, 2 * short, 2.0 if short > 0 else 0.0
        else:
            odds = np.exp(-abs(signed))
            loss = np.log1p(odds) + max(0.0, -signed)
            first, second = (odds if signed > 0 else 1.0) / (1 + odds), max(odds / (1 + odds) ** 2, 1e-300)
        total += cost[i] * loss
        slope[i], curvature[i] = -cost[i] * target[i] * first, cost[i] * second
    return total
