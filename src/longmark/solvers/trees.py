"""Extremely randomised trees, averaged or boosted, held as plain arrays.

scikit-learn's forests spend most of their time in Python at the size of a cohort, and only pickle can store them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from longmark.solvers.compiling import kernel
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.growing import BLOCK, LEAF, Shape, deal, grow, random_pools
from longmark.solvers.losses import prepared
from longmark.solvers.simd import aligned
from longmark.solvers.vectors import writable

MAX_ROWS = 4000  # a tree; bounds the time and the size of a model
TREES_A_DEAL = 32  # trees' worth of rows before the features are dealt into new blocks
ROWS = 256  # that walk together: they and one tree fit in cache
SHOCKS = ndtri((np.arange(256) + 0.5) / 256).astype(np.float32)  # stored models rely on these


class Nodes(NamedTuple):
    """Trees whose leaf values add up to a score. A row goes to `child` if at most `threshold`, else to `child + 1`."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    value: np.ndarray


def grow_trees(
    X: np.ndarray,
    datafit: Datafit,
    *,
    trees: int,
    features: int,
    min_leaf: int,
    seed: int,
    max_depth: int = 40,
    subsample: float = 1.0,
    learning_rate: float = 0.0,
    uncertainty: np.ndarray | None = None,
) -> Nodes:
    """Fit trees that try `features` random cuts a node.

    With a learning rate the trees are boosted, by Newton steps from the best constant. Without, they are averaged: a
    leaf holds the mean of y or, for the Cox loss, log((observed events + 1) / (expected events + 1)).
    `uncertainty`, shaped like X, holds standard deviations: each tree then learns from its own normal draw around X.
    """
    boosted, cox = learning_rate > 0, datafit.loss == Loss.COX
    target, constant, unit = prepared(datafit if boosted or cox else replace(datafit, loss=Loss.SQUARED))
    (n, d), random = X.shape, np.random.default_rng(seed)
    rows, blocks = min(max(int(subsample * n), 2), MAX_ROWS, n), -(-d // BLOCK)
    shape = Shape(*map(int, (rows, -(-d // blocks), min(features, d), min(3 * features, d), min_leaf, max_depth)))
    rate = float(learning_rate) * (2 if target.loss == Loss.ABSOLUTE else 1)  # its curvature is twice the typical one
    ridge = 1.0 if boosted or cox else 1e-9

    room = trees * min(2 ** (max_depth + 1), 2 * rows // min_leaf + 1)
    roots, links, numbers = np.empty(trees, np.int32), np.empty((2, room), np.int32), np.empty((2, room), np.float32)
    given = [writable(X, np.float32 if X.dtype == np.float32 else np.float64)]
    given += [] if uncertainty is None else [writable(uncertainty, np.float32)]
    table, terms, used = aligned(len(given) * blocks, n, BLOCK, dtype=np.float32), np.zeros((5, n)), 0
    terms[4] = constant if target.loss in (Loss.LOGISTIC, Loss.HINGE) else 0.0
    order, pending = np.arange(n, dtype=np.uint32), np.zeros((max_depth + 2, 4), np.int64)
    problem = table, blocks, random_pools(shape.width), target, terms, shape, rate, ridge
    for some in np.array_split(roots, max(1, trees * rows // (TREES_A_DEAL * n))):
        columns = np.resize(random.permutation(d), (blocks, shape.width)).take(range(BLOCK), axis=1, mode="clip")
        for source, part in zip(given, np.split(table, len(given)), strict=True):
            deal(source, columns, part)
        first, state = used, int(random.integers(2**63))
        used = grow(*problem, state, order, pending, some, links, numbers, used)
        links[0, first:used] = np.append(columns, LEAF)[links[0, first:used]]

    value = np.log1p(numbers[1, :used]) if cox and not boosted else numbers[1, :used]
    value = value * np.float32(unit * (rate if boosted else 1 / trees))
    value[: roots[1] if trees > 1 else used] += constant
    return Nodes(roots, links[0, :used].copy(), numbers[0, :used].copy(), links[1, :used].copy(), value)


def tree_scores(
    nodes: Nodes, X: np.ndarray, contributions: np.ndarray | None = None, uncertainty: np.ndarray | None = None
) -> np.ndarray:
    """Each row's score. `contributions`, shaped like X, is credited with what each feature's cuts added to it.

    With `uncertainty`, the standard deviations of X, each tree scores a normal draw and its mirror image. A column's
    shock comes from the bits of the first threshold that it meets, so it depends on no row, column number or seed.
    """
    scores = np.zeros(len(X))
    credit = np.zeros((0, 0)) if contributions is None else contributions
    spreads = writable(X[:0] if uncertainty is None else uncertainty, np.float32)
    shocks = SHOCKS[(nodes.threshold[: None if len(spreads) else 0].view(np.uint32) * np.uint32(2654435761)) >> 24]
    parents, walkers = np.full(len(shocks), -1, dtype=np.int32), np.zeros((2, ROWS), dtype=np.uint32)
    _walk(writable(X, np.float32), spreads, shocks, parents, *nodes, scores, credit, *walkers)
    return scores


def join_trees(forests: list[Nodes], weights: list[float]) -> Nodes:
    """One forest whose score is the weighted sum of these."""
    starts = np.cumsum([0, *(len(nodes.value) for nodes in forests[:-1])], dtype=np.int32)
    moved = [
        nodes._replace(roots=nodes.roots + start, child=nodes.child + start, value=nodes.value * np.float32(weight))
        for nodes, start, weight in zip(forests, starts, weights, strict=True)
    ]
    return Nodes(*map(np.concatenate, zip(*moved, strict=True)))


def is_walkable(nodes: Nodes, columns: int) -> bool:
    """Whether every path ends in a leaf and reads only these columns. The kernel itself checks no index."""
    size, kinds = len(nodes.value), (np.int32, np.int32, np.float32, np.int32, np.float32)
    if [(array.dtype, array.ndim) for array in nodes] != [(kind, 1) for kind in kinds]:
        return False
    if any(len(array) != size for array in nodes[1:]):
        return False
    forward = (nodes.child > np.arange(size)) & (nodes.child < size - 1)
    sound = (nodes.feature == LEAF) | (forward & (nodes.feature >= 0) & (nodes.feature < columns))
    return bool(sound.all() and ((nodes.roots >= 0) & (nodes.roots < size)).all())


@kernel
def _walk(
    X: np.ndarray,
    spreads: np.ndarray,
    shocks: np.ndarray,
    parents: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
    scores: np.ndarray,
    credit: np.ndarray,
    place: np.ndarray,
    walking: np.ndarray,
) -> None:
    """The rows descend a level at a time, which leaves the processor no branch to guess."""
    for node in range(len(shocks)):
        if feature[node] != LEAF:
            parents[child[node]] = parents[child[node] + 1] = node
            above = parents[node]
            while above >= 0 and feature[above] != feature[node]:
                above = parents[above]
            shocks[node] = shocks[above if above >= 0 else node]
    draws = 2 if len(spreads) else 1
    for first in range(0, len(X), ROWS):
        rows = len(X) - first if len(X) - first < ROWS else ROWS
        for walk in range(draws * len(roots)):
            root, sign = roots[walk // draws], np.float32(1 - walk % draws * 2)
            for i in range(rows):
                place[i], walking[i] = root, i
            count = rows if feature[root] != LEAF else 0
            while count:
                level, count = walking[:count], 0
                for i in level:
                    row, at = np.uint64(first + i), place[i]
                    j = np.uint32(feature[at])
                    x = X[row, j] + spreads[row, j] * (sign * shocks[at]) if draws > 1 else X[row, j]
                    to = np.uint32(child[at] + (x > threshold[at]))
                    if len(credit):
                        credit[row, j] += (value[to] - value[at]) / draws
                    place[i], walking[np.uint64(count)] = to, i
                    count += feature[to] != LEAF
            for i in range(rows):
                scores[first + i] += value[place[i]] * (1 / draws)
