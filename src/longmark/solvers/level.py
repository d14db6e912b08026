"""One level of ss-HMFSS: alternate a lasso in the coefficients w with a quadratic programme in the weights a.

    mean(a² ((t - Xw - b)² + smoothing)) + manifold · u'Lu / M² + sparsity · |w|₁,    u = â ∘ (X̂w)

Labels, hard or soft, take k + 1 values, the groups. The affinity of two rows depends on their groups alone, so the
Laplacian L is never formed: it acts through the sum of u over each group.
"""

from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.vectors import add_scaled, dot, writable
from longmark.solvers.working_set import descend, extend_hessian, extend_working_set

MAX_ROUNDS = 500
MAX_DRIFT = 0.3  # an older Hessian still gives descent while no weight has moved by more than this share


class Level(NamedTuple):
    """The solution of one level, over the features and labelled rows that reached it."""

    coef: np.ndarray
    intercept: float
    sample_weight: np.ndarray
    objective: np.ndarray


def solve_level(
    columns: np.ndarray,
    y: np.ndarray,
    votes: np.ndarray,
    k: int,
    start: np.ndarray,
    *,
    sparsity: float,
    manifold: float,
    smoothing: float = 1.0,
    tol: float = 1e-6,
    max_iter: int = 100,
    precision: float = 1e-5,
) -> Level:
    """Solve one level from the coefficients `start`.

    `columns` is features x rows: the rows of the boolean `y`, then the unlabelled ones. `votes` counts the positives
    among each unlabelled row's k neighbours. `precision` is that of the lasso steps.
    """
    groups = np.concatenate([k * y, votes]).astype(np.int64)
    labels = np.arange(k + 1) / k
    affinity = manifold / len(groups) ** 2 * (1 - np.abs(labels[:, None] - labels))
    degree = affinity @ np.bincount(groups, minlength=k + 1)
    w, a, objective = start.copy(), np.abs(1 - 2 * labels)[groups], np.empty(max_iter)
    settings = float(sparsity), float(smoothing), float(tol), float(precision)
    columns, target = writable(columns), 2.0 * y - 1
    steps, intercept = _alternate(columns, target, groups, affinity, degree, w, a, objective, *settings)
    return Level(w, intercept, a[: len(y)], objective[:steps])


def solve_lasso(
    columns: np.ndarray,
    y: np.ndarray,
    start: np.ndarray,
    sparsity: float,
    precision: float,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """The coefficients that minimise mean(weight · (t - Xw - b)²) + sparsity · |w|₁: a level's first step.

    t is ±1 for a boolean y, and otherwise y itself. `sparsity` has the units of t: a standardised feature enters once
    twice its covariance with t exceeds it. So a 0/1 target, or its residual, needs half the penalty of a boolean one.
    `precision` is relative to the standard deviation of a real y.
    """
    target, unit = (2.0 * y - 1, 1.0) if y.dtype == bool else (y.astype(float), float(y.std()) or 1.0)
    w, a, groups = start / unit, np.ones(len(y)) if weight is None else np.sqrt(weight), np.zeros(len(y), np.int64)
    settings = sparsity / unit, 1.0, 0.0, float(precision)
    _alternate(writable(columns), target / unit, groups, np.zeros((1, 1)), np.zeros(1), w, a, np.empty(1), *settings)
    return w * unit


@kernel
def _alternate(
    columns: np.ndarray,
    target: np.ndarray,
    groups: np.ndarray,
    affinity: np.ndarray,
    degree: np.ndarray,
    w: np.ndarray,
    a: np.ndarray,
    objective: np.ndarray,
    sparsity: float,
    smoothing: float,
    tol: float,
    precision: float,
) -> tuple[int, float]:
    (d, rows), n, last = columns.shape, len(target), len(degree) - 1
    f, pull, slope, field = np.zeros(rows), np.zeros(rows), np.zeros(d), np.zeros(last + 1)
    working, member, size, intercept, bound = np.empty(d, np.int64), np.zeros(d), np.int64(0), 0.0, sparsity / 2
    hessian, hessian_weights, sums = np.zeros((size, size)), np.zeros(rows), np.zeros((last + 2, d))
    for j in range(d):
        if w[j] != 0:
            add_scaled(f, w[j], columns[j])

    for step in range(len(objective)):
        solved, refining, drift = False, False, 0.0
        for i in range(n):
            drift = max(drift, abs(a[i] - hessian_weights[i]) / (hessian_weights[i] + 1e-12))
        if drift > MAX_DRIFT:
            size, drift = np.int64(0), 0.0
            for j in range(d):
                member[j] = 0
            for i in range(rows):
                hessian_weights[i] = a[i]
        for _ in range(MAX_ROUNDS):
            intercept = _intercept(f, target, a)
            _field(f, a, groups, affinity, field)
            for i in range(rows):
                pull[i] = a[i] * (degree[groups[i]] * a[i] * f[i] - field[groups[i]])
            for i in range(n):
                pull[i] -= a[i] * a[i] * (target[i] - f[i] - intercept) / n
            stale, crowded = False, False
            for j in range(d):
                if refining and member[j] == 0:
                    continue
                slope[j] = dot(columns[j], pull)  # half the gradient
                stale |= member[j] == 0 and (w[j] != 0 or abs(slope[j]) > bound * (1 + 1e-9))
            if solved and not stale:
                break
            if stale or size == 0:
                known = size
                size, crowded = extend_working_set(w, slope, bound, member, working, known)
                hessian = extend_hessian(
                    columns, working[:size], known, hessian_weights, n, groups, degree, affinity, sums, hessian
                )

            change, moved = descend(hessian, working, slope, w, bound, 1e-3 if crowded else precision), 0.0
            for p in range(size):
                if change[p] != 0:
                    add_scaled(f, change[p], columns[working[p]])
                    moved = max(moved, hessian[p, p] * change[p] ** 2)
            solved = not crowded and drift * np.sqrt(moved) <= 10 * precision
            refining = step > 0 and not stale
            if solved and refining:
                intercept = _intercept(f, target, a)
                break  # a feature that has only now begun to matter is found by the next step

        _field(f[n:], a[n:], groups[n:], affinity, field)
        for group in (0, last):
            _reweigh(f, intercept, target, groups, group, degree[group], affinity[0, 0], field[group], smoothing, a)
        _field(f, a, groups, affinity, field)
        value = 0.0
        for i in range(rows):
            value += a[i] * f[i] * (degree[groups[i]] * a[i] * f[i] - field[groups[i]])
        for i in range(n):
            value += a[i] * a[i] * ((target[i] - f[i] - intercept) ** 2 + smoothing) / n
        for j in range(d):
            value += sparsity * abs(w[j])
        objective[step] = value
        if step > 0 and objective[step - 1] - value <= tol * value:
            return step + 1, intercept
    return len(objective), intercept


@subroutine
def _intercept(f: np.ndarray, target: np.ndarray, a: np.ndarray) -> float:
    mass, total = 0.0, 0.0
    for i in range(len(target)):
        mass += a[i] * a[i]
        total += a[i] * a[i] * (target[i] - f[i])
    return total / mass


@subroutine
def _field(f: np.ndarray, a: np.ndarray, groups: np.ndarray, affinity: np.ndarray, out: np.ndarray) -> None:
    """For each group, the affinity-weighted sum of u."""
    totals = np.zeros(len(out))
    for i in range(len(f)):
        totals[groups[i]] += a[i] * f[i]
    for group in range(len(out)):
        out[group] = dot(affinity[group], totals)


@subroutine
def _reweigh(
    f: np.ndarray,
    intercept: float,
    target: np.ndarray,
    groups: np.ndarray,
    group: int,
    degree: float,
    affinity: float,
    unlabelled_field: float,
    smoothing: float,
    a: np.ndarray,
) -> None:
    """One class's best weights, which are at least 0 and average 1.

    They are max(0, (level + field * f) / cost): two unknowns, solved again until the set of zero weights settles.
    """
    n, level, field, kept_before = len(target), 1.0, 0.0, -1
    for _ in range(100):
        members, kept, m0, m1, m2 = 0, 0, 0.0, 0.0, 0.0
        for i in range(n):
            if groups[i] == group:
                members += 1
                a[i] = 1 / (((target[i] - f[i] - intercept) ** 2 + smoothing) / n + degree * f[i] * f[i])
                if level + field * f[i] > 0:
                    kept, m0, m1, m2 = kept + 1, m0 + a[i], m1 + a[i] * f[i], m2 + a[i] * f[i] * f[i]
        if kept == kept_before:
            break
        field = (unlabelled_field + affinity * m1 * members / m0) / (1 - affinity * (m2 - m1 * m1 / m0))
        level, kept_before = (members - field * m1) / m0, kept
    for i in range(n):
        if groups[i] == group:
            a[i] *= max(0.0, level + field * f[i])
