"""Extremely randomised trees, averaged or boosted, held as plain arrays.

scikit-learn's forests spend most of their time in Python at the size of a cohort, and only pickle can store them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.losses import Target, evaluate, prepared
from longmark.solvers.vectors import writable

MAX_ROWS = 4000  # a tree; bounds the time and the size of a model
LEAF = -1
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
    `uncertainty`, shaped like X, holds standard deviations: the trees then learn from normal draws around X.
    """
    boosted, cox = learning_rate > 0, datafit.loss == Loss.COX
    target, constant, unit = prepared(datafit if boosted or cox else replace(datafit, loss=Loss.SQUARED))
    n, random = len(X), np.random.default_rng(seed)
    rows = min(max(int(subsample * n), 2), MAX_ROWS, n)
    room = trees * min(2 ** (max_depth + 1), 2 * rows // min_leaf + 1)
    links, numbers = np.empty((2, room), dtype=np.int32), np.empty((2, room), dtype=np.float32)
    nodes = Nodes(np.empty(trees, dtype=np.int32), links[0], numbers[0], links[1], numbers[1])
    state, order = random.integers(2**63, size=1, dtype=np.uint64), np.arange(n, dtype=np.uint32)
    noise = random.standard_normal(0 if uncertainty is None else 2 * n + 4096, np.float32)
    columns, spreads = (
        writable(X.T, np.float32),
        writable((X[:0] if uncertainty is None else uncertainty).T, np.float32),
    )
    score = np.full(n, constant if target.loss in (Loss.LOGISTIC, Loss.HINGE) else 0.0)
    learning_rate *= 2 if target.loss == Loss.ABSOLUTE else 1  # its curvature is a bound, twice the typical one
    ridge = 1.0 if boosted or cox else 1e-9
    settings = rows, min(features, X.shape[1]), min_leaf, max_depth, float(learning_rate), ridge
    used = _grow(columns, spreads, noise, target, score, *settings, state, order, *nodes)
    roots, feature, threshold, child, value = nodes.roots, *(array[:used].copy() for array in nodes[1:])
    value = np.log1p(value) if cox and not boosted else value
    value *= unit * (learning_rate if boosted else 1 / trees)
    value[: roots[1] if trees > 1 else used] += constant
    return Nodes(roots, feature, threshold, child, value)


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
    _walk(writable(X, np.float32), spreads, shocks, *nodes, scores, credit)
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


@subroutine
def _uniform(state: np.ndarray) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@subroutine
def _drawn(columns: np.ndarray, spreads: np.ndarray, noise: np.ndarray, shift: np.ndarray, j: int, row: int) -> float:
    return columns[j, row] + spreads[j, row] * noise[int(shift[j]) + row] if len(noise) else columns[j, row]


@kernel
def _grow(
    columns: np.ndarray,
    spreads: np.ndarray,
    noise: np.ndarray,
    target: Target,
    score: np.ndarray,
    rows: int,
    features: int,
    min_leaf: int,
    max_depth: int,
    rate: float,
    ridge: float,
    state: np.ndarray,
    order: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
) -> int:
    d, n = columns.shape
    terms, gradient, hessian, x = np.zeros((4, n)), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    pending, pool, shift, used = np.zeros((max_depth + 2, 4)), np.zeros(d), np.zeros(d), 0
    for j in range(d):
        pool[j] = j

    for tree in range(len(roots)):
        if rate > 0 or tree == 0:
            evaluate(target, score, terms)
        for j in range(d if len(noise) else 0):
            shift[j] = _uniform(state) * (len(noise) - n)
        for i in range(rows):
            swap = i + int(_uniform(state) * (n - i))
            order[i], order[swap] = order[swap], order[i]
            gradient[i], hessian[i] = -terms[0, order[i]], terms[1, order[i]]
        roots[tree], waiting = used, 1
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = used, 0, rows, 0
        used += 1
        while waiting:
            waiting -= 1
            node, low, high = int(pending[waiting, 0]), int(pending[waiting, 1]), int(pending[waiting, 2])
            depth, members, g, h = pending[waiting, 3], order[low:high], gradient[low:high], hessian[low:high]
            G, H, size, mixed = 0.0, ridge, high - low, rate > 0 or len(target.order) > 0
            for i in range(size):
                G, H = G + g[i], H + h[i]
                mixed |= target.y[members[i]] != target.y[members[0]]
            feature[node], threshold[node], child[node], value[node] = LEAF, 0.0, 0, G / H
            if depth >= max_depth or size < 2 * min_leaf or not mixed:
                continue

            best = -1.0
            for tried in range(d):
                if tried >= features and (best >= 0 or tried >= 3 * features):
                    break
                swap = tried + int(_uniform(state) * (d - tried))
                pool[tried], pool[swap] = pool[swap], pool[tried]
                j, least, most = int(pool[tried]), np.inf, -np.inf
                for i in range(size):
                    x[i] = _drawn(columns, spreads, noise, shift, j, members[i])
                    least, most = min(least, x[i]), max(most, x[i])
                cut = np.float32(least + _uniform(state) * (most - least))
                left, left_g, left_h = 0.0, 0.0, 0.0
                for i in range(size):
                    goes = 1.0 if x[i] <= cut else 0.0
                    left, left_g, left_h = left + goes, left_g + goes * g[i], left_h + goes * h[i]
                if min_leaf <= left <= size - min_leaf:
                    gain = left_g**2 / (left_h + ridge) + (G - left_g) ** 2 / (H - left_h)
                    if gain > best:
                        best, feature[node], threshold[node] = gain, j, cut
            if best < 0:
                continue

            split = 0
            for i in range(size):
                if _drawn(columns, spreads, noise, shift, feature[node], members[i]) <= threshold[node]:
                    members[i], members[split] = members[split], members[i]
                    g[i], g[split], h[i], h[split] = g[split], g[i], h[split], h[i]
                    split += 1
            child[node] = used
            for start, stop in ((low, low + split), (low + split, high)):
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = used, start, stop
                pending[waiting, 3] = depth + 1
                used, waiting = used + 1, waiting + 1

        for row in range(n if rate > 0 else 0):
            at = roots[tree]
            while feature[at] != LEAF:
                at = child[at] + np.int32(_drawn(columns, spreads, noise, shift, feature[at], row) > threshold[at])
            score[row] += rate * value[at]
    return used


@kernel
def _walk(
    X: np.ndarray,
    spreads: np.ndarray,
    shocks: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
    scores: np.ndarray,
    credit: np.ndarray,
) -> None:
    draws, walk, met = 2 if len(spreads) else 1, 0, np.zeros((X.shape[1], 2))
    for first in range(0, len(X), 256):  # a block of rows and one tree fit in cache together
        for root in roots:
            for row in range(first, min(first + 256, len(X))):
                for draw in range(draws):
                    at, walk = np.int64(root), walk + 1
                    while feature[at] != LEAF:
                        j = feature[at]
                        x = X[row, j]
                        if draws > 1:
                            if met[j, 0] != walk:
                                met[j, 0], met[j, 1] = walk, -shocks[at] if draw else shocks[at]
                            x = np.float32(x + spreads[row, j] * met[j, 1])
                        to = np.int64(child[at]) + (x > threshold[at])
                        if len(credit):
                            credit[row, j] += (value[to] - value[at]) / draws
                        at = to
                    scores[row] += value[at] / draws
