"""One level of ss-HMFSS: alternate a lasso in the coefficients w with a quadratic programme in the weights a.

    mean(a² ((t - Xw - b)² + smoothing)) + manifold · u'Lu / M² + sparsity · |w|₁,    u = â ∘ (X̂w)

Labels, hard or soft, take k + 1 values, the groups. The affinity of two rows depends on their groups alone, so the
Laplacian L is never formed: it acts through the sum of u over each group.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.descent import descend
from longmark.solvers.simd import (
    LANES,
    add_scaled,
    aligned,
    dot,
    load,
    narrowed,
    pack,
    packs,
    sqrt,
    store,
    total,
    where,
)
from longmark.solvers.vectors import writable
from longmark.solvers.working_set import add_gram, extend_working_set

MAX_ROUNDS = 500
MAX_DRIFT = 0.3  # an older Hessian still gives descent while no weight has moved by more than this share
INEXACT = 0.1  # a lasso step that is not the last ends once its moves have shrunk to this share
ROOM = 500  # features in the working set, at first
# What the kernel keeps for each row, and then each group's indicator. SHARE is 1 / n for a labelled row.
TARGET, SHARE, DEGREE, WEIGHT, HESSIAN_WEIGHT, SCORE, GRADIENT, PRODUCT, SCRATCH, GROUPS = range(10)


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
    groups, (affinity, confidence) = np.concatenate([k * y, votes]), _soft_labels(k)
    settings = float(sparsity), float(smoothing), float(tol), float(precision)
    affinity = manifold / len(groups) ** 2 * affinity
    return _solve(columns, 2.0 * y - 1, confidence[groups], groups, affinity, start, max_iter, settings)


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
    a, groups = np.ones(len(y)) if weight is None else np.sqrt(weight), np.zeros(len(y), np.int64)
    settings = sparsity / unit, 1.0, 0.0, float(precision)
    return unit * _solve(columns, target / unit, a, groups, np.zeros((1, 1)), start / unit, 1, settings).coef


@cache
def _soft_labels(k: int) -> tuple[np.ndarray, np.ndarray]:
    """The affinity of each two groups, and each group's weight."""
    labels = np.arange(k + 1) / k
    return 1 - np.abs(labels[:, None] - labels), np.abs(1 - 2 * labels)


def _solve(
    columns: np.ndarray,
    target: np.ndarray,
    a: np.ndarray,
    groups: np.ndarray,
    affinity: np.ndarray,
    start: np.ndarray,
    max_iter: int,
    settings: tuple[float, ...],
) -> Level:
    """Lay out the kernel's memory and run it; again with more room, if the working set outgrows the Hessian."""
    (d, rows), n, room, w, objective = columns.shape, len(target), ROOM, start.copy(), np.empty(max_iter)
    degree, chunks = affinity @ np.bincount(groups, minlength=len(affinity)), -(-rows // (2 * LANES))
    extra = len(affinity) // 4 * 4 + 4  # sums kept for each feature
    while True:
        size = min(d, room) + 4
        width = (size + extra) // 16 * 16 + 40  # an odd number of packs suits the cache
        memory = aligned(GROUPS + len(affinity), 2 * chunks, LANES)
        by_row = memory.reshape(len(memory), -1)
        by_row[TARGET, :n], by_row[SHARE, :n], by_row[WEIGHT, :rows] = target, 1 / n, a
        by_feature, positions = np.zeros((2, d)), np.zeros((2, d + 4), np.int64)
        by_member, by_group = aligned(2 + extra, width), np.zeros((2, len(affinity)))
        hessian, tableau = aligned(2, size, width, allocate=np.empty)
        Z = aligned(size + extra, chunks, 2 * LANES, dtype=np.float32, allocate=np.empty)
        work = memory, by_row, by_feature, positions, by_member, by_group, hessian, tableau, Z
        steps, intercept = _alternate(writable(columns), groups, affinity, degree, w, objective, *settings, *work)
        if steps:
            return Level(w, intercept, by_row[WEIGHT, :n].copy(), objective[:steps])
        room *= 4


@kernel
def _alternate(
    columns: np.ndarray,
    groups: np.ndarray,
    affinity: np.ndarray,
    degree: np.ndarray,
    w: np.ndarray,
    objective: np.ndarray,
    sparsity: float,
    smoothing: float,
    tol: float,
    precision: float,
    memory: np.ndarray,
    by_row: np.ndarray,
    by_feature: np.ndarray,
    positions: np.ndarray,
    by_member: np.ndarray,
    by_group: np.ndarray,
    hessian: np.ndarray,
    tableau: np.ndarray,
    Z: np.ndarray,
) -> tuple[int, float]:
    """The number of steps, or 0 for want of room, and the intercept. `by_row` is a flat view of `memory`."""
    d, bound, R, slope, outside = len(w), sparsity / 2, packs(memory), by_feature[0], by_feature[1]
    working, support = positions[0], positions[1]
    f, gradient, size, step, rounds = by_row[SCORE], by_row[GRADIENT, : len(groups)], np.int64(0), 0, 0
    for i in range(len(groups)):
        by_row[GROUPS + groups[i], i], by_row[DEGREE, i] = 1, degree[groups[i]]
    for j in range(d):
        if w[j] != 0:
            add_scaled(f, w[j], columns[j])

    solved = False
    while True:
        value, intercept, drifted = _evaluate(R, by_row, groups, affinity, smoothing, by_group)
        if rounds == 0 and step > 0:
            for p in range(size):
                value += sparsity * abs(w[working[p]])
            objective[step - 1] = value
            if step == len(objective) or (step > 1 and objective[step - 2] - value <= tol * value):
                return step, intercept
        if drifted:
            size = np.int64(0)
            for j in range(d):
                outside[j] = 1
            for i in range(R.shape[1]):
                R[HESSIAN_WEIGHT, i] = R[WEIGHT, i]

        # The first step looks again for features that should enter. Later ones leave that to the next.
        stale, rounds = False, rounds + 1
        for j in range(0 if solved and step > 0 else d):
            slope[j] = dot(gradient, columns[j])  # half the gradient
            stale |= (outside[j] != 0) & ((w[j] != 0) | (abs(slope[j]) > bound * (1 + 1e-9)))
        if (solved and not stale) or rounds > MAX_ROUNDS:
            for group in (0, len(affinity) - 1):
                _reweigh(R, group, intercept, affinity[0, 0], by_group[1, group], smoothing)
            solved, step, rounds = False, step + 1, 0
            continue

        known, crowded = size, False
        if stale:
            size, crowded = extend_working_set(w, slope, bound, outside, working, known)
            if size + 4 > len(hessian):
                return 0, 0.0
            _extend_hessian(columns, working, known, size, R, affinity, by_member[2:], packs(Z), hessian)
        for p in range(size):
            by_member[0, p], by_member[1, p] = w[working[p]], slope[working[p]]
        share = INEXACT if crowded or step + 1 < len(objective) else 0.0
        descend(hessian, by_member, size, bound, precision, share, tableau, support)
        for p in range(size):
            j = working[p]
            if by_member[0, p] != w[j]:
                add_scaled(f, by_member[0, p] - w[j], columns[j])
                w[j] = by_member[0, p]
        solved = not crowded


@subroutine
def _evaluate(
    R: np.ndarray, by_row: np.ndarray, groups: np.ndarray, affinity: np.ndarray, smoothing: float, by_group: np.ndarray
) -> tuple[float, float, bool]:
    """The objective without its penalty, the best intercept, and whether the weights have drifted from the Hessian's.

    It leaves half the gradient in each row's score, and each group's field: the affinity-weighted sum of u.
    """
    totals, field, u = by_group[0], by_group[1], R[PRODUCT]
    mass = errors = drifted = terms = pack(0.0)
    for i in range(len(u)):
        a, before = R[WEIGHT, i], R[HESSIAN_WEIGHT, i]
        u[i], weight = a * R[SCORE, i], a * a * R[SHARE, i]
        mass, errors = mass + weight, errors + weight * (R[TARGET, i] - R[SCORE, i])
        drifted += where(MAX_DRIFT**2 * before * before < (a - before) * (a - before), 1, 0)
    intercept = total(errors) / total(mass)
    for group in range(len(field)):
        totals[group] = total(dot(u, R[GROUPS + group]))
    for group in range(len(field)):
        field[group] = dot(totals, affinity[group])
    for i in range(len(groups)):
        by_row[GRADIENT, i] = field[np.uint64(groups[i])]
    for i in range(len(u)):
        a, f = R[WEIGHT, i], R[SCORE, i]
        manifold = a * (R[DEGREE, i] * u[i] - R[GRADIENT, i])
        weight, error = a * a * R[SHARE, i], R[TARGET, i] - f - intercept
        R[GRADIENT, i] = manifold - weight * error
        terms += manifold * f + weight * (error * error + smoothing)
    return total(terms), intercept, total(drifted) > 0


@subroutine
def _extend_hessian(
    columns: np.ndarray,
    working: np.ndarray,
    known: int,
    size: int,
    R: np.ndarray,
    affinity: np.ndarray,
    sums: np.ndarray,
    Z: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Half the Hessian over the working set, with the intercept solved out. Its first `known` rows are there already.

    It only guides the steps, whose gradients are exact, so single precision serves for the products over the rows.
    `sums` keeps each feature's sum of u over every group and, last, its weighted sum over the labelled rows.
    """
    a, roots, groups, extra, mass = R[HESSIAN_WEIGHT], R[SCRATCH], len(affinity), len(sums), pack(0.0)
    for i in range(len(a)):
        roots[i], mass = a[i] * sqrt(R[DEGREE, i] + R[SHARE, i]), mass + a[i] * a[i] * R[SHARE, i]
    # The last rows of Z are those whose products with a feature's row give its sums.
    for group in range(0 if known else extra):
        for i in range(len(a)):
            member = R[GROUPS + group, i] if group < groups else a[i] * R[SHARE, i]
            R[PRODUCT, i] = where(roots[i] > 0, member * a[i] / roots[i], 0)
        for i in range(Z.shape[1]):
            Z[group - extra, i] = narrowed(R[PRODUCT, 2 * i], R[PRODUCT, 2 * i + 1])
    for p in range(known, size + 3):
        column, row = columns[working[p]], hessian[p]
        for i in range(Z.shape[1]):
            first, second = load(column, 2 * i * LANES), load(column, (2 * i + 1) * LANES)
            Z[p, i] = narrowed(roots[2 * i] * first, roots[2 * i + 1] * second)
        for q in range(0, size + 3, LANES):
            store(row, q, pack(0.0))
        for q in range(len(row) - extra, len(row), LANES):
            store(row, q, pack(0.0))
    add_gram(Z, known, size, extra, hessian)
    for p in range(known, size):
        own = hessian[p, -extra:]
        for group in range(groups + 1):
            sums[group, p] = own[group]
            coupling = dot(affinity[group], own) if group < groups else own[group] / total(mass)
            add_scaled(hessian[p], -coupling, sums[group, : p + 1])
    for p in range(known, size + -size % 16):  # `descend` reads whole packs
        for q in range(p if p < size else size):
            hessian[q, p] = hessian[p, q] if p < size else 0.0


@subroutine
def _reweigh(
    R: np.ndarray, group: int, intercept: float, affinity: float, whole_field: float, smoothing: float
) -> None:
    """One class's best weights, which are at least 0 and average 1.

    They are max(0, (level + field * f) / cost): two unknowns, solved again until the set of zero weights settles.
    """
    a, f, inverse_cost, level, field, kept_before = R[WEIGHT], R[SCORE], R[SCRATCH], 1.0, 0.0, -1.0
    members = own = pack(0.0)
    for i in range(len(f)):
        member, error = where(R[SHARE, i] > 0, R[GROUPS + group, i], 0), R[TARGET, i] - f[i] - intercept
        cost = (error * error + smoothing) * R[SHARE, i] + R[DEGREE, i] * f[i] * f[i]
        inverse_cost[i], members, own = where(member > 0, 1 / cost, 0), members + member, own + member * a[i] * f[i]
    count, others = total(members), whole_field - affinity * total(own)
    for _ in range(100):
        kept = s0 = s1 = s2 = pack(0.0)
        for i in range(len(f)):
            x = where(level + field * f[i] > 0, inverse_cost[i], 0)
            kept, s0, s1, s2 = kept + where(x > 0, 1, 0), s0 + x, s1 + x * f[i], s2 + x * f[i] * f[i]
        if total(kept) == kept_before:
            break
        m0, m1, m2, kept_before = total(s0), total(s1), total(s2), total(kept)
        field = (others + affinity * m1 * count / m0) / (1 - affinity * (m2 - m1 * m1 / m0))
        level = (count - field * m1) / m0
    for i in range(len(f)):
        weight = inverse_cost[i] * (level + field * f[i])
        a[i] = where(inverse_cost[i] > 0, where(weight > 0, weight, 0), a[i])
