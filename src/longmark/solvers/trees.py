"""Extremely randomised trees, averaged or boosted, held as plain arrays.

scikit-learn's forests spend most of their time in Python at the size of a cohort, and only pickle can store them.
"""

from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.vectors import writable

MAX_ROWS = 4000  # a tree; bounds the time and the size of a model
LEAF = -1


class Nodes(NamedTuple):
    """Trees whose leaf values add up to a score. A row goes to `child` if at most `threshold`, else to `child + 1`."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    value: np.ndarray


def grow_trees(
    X: np.ndarray,
    y: np.ndarray,
    *,
    trees: int,
    features: int,
    min_leaf: int,
    seed: int,
    max_depth: int = 40,
    subsample: float = 1.0,
    learning_rate: float = 0.0,
) -> Nodes:
    """Fit a boolean y, with both classes given equal total weight, trying `features` random cuts a node.

    With a learning rate the trees are boosted and the score is in log odds; without, it is their mean probability.
    """
    rows = min(max(int(subsample * len(y)), 2), MAX_ROWS)
    room = trees * min(2 ** (max_depth + 1), 2 * rows // min_leaf + 1)
    links, numbers = np.empty((2, room), dtype=np.int32), np.empty((2, room), dtype=np.float32)
    nodes = Nodes(np.empty(trees, dtype=np.int32), links[0], numbers[0], links[1], numbers[1])
    weight = 0.5 / np.where(y, y.mean(), 1 - y.mean())
    state = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    columns, order = writable(X.T, np.float32), np.arange(len(y), dtype=np.uint32)
    settings = rows, min(features, X.shape[1]), min_leaf, max_depth, float(learning_rate)
    used = _grow(columns, y.astype(np.float64), weight, *settings, state, order, *nodes)
    return Nodes(nodes.roots, *(array[:used].copy() for array in nodes[1:]))


def tree_scores(nodes: Nodes, X: np.ndarray, contributions: np.ndarray | None = None) -> np.ndarray:
    """Each row's score. `contributions`, shaped like X, is credited with what each feature's cuts added to it."""
    scores = np.zeros(len(X))
    credit = np.zeros((0, 0)) if contributions is None else contributions
    _walk(writable(X, np.float32), *nodes, scores, credit)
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


@kernel
def _grow(
    columns: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    rows: int,
    features: int,
    min_leaf: int,
    max_depth: int,
    rate: float,
    state: np.ndarray,
    order: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
) -> int:
    d, n = columns.shape
    score, gradient, hessian, x = np.zeros(n), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    pending, pool = np.zeros((max_depth + 2, 4)), np.zeros(d)
    for j in range(d):
        pool[j] = j
    ridge, shrink, used = (1.0, rate, 0) if rate > 0 else (0.0, 1 / len(roots), 0)

    for tree in range(len(roots)):
        for i in range(rows):
            swap = i + int(_uniform(state) * (n - i))
            order[i], order[swap] = order[swap], order[i]
            row = order[i]
            p = 1 / (1 + np.exp(-score[row])) if rate > 0 else 0.0
            gradient[i], hessian[i] = weight[row] * (y[row] - p), weight[row] * (p * (1 - p) if rate > 0 else 1.0)
        roots[tree], waiting = used, 1
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = used, 0, rows, 0
        used += 1
        while waiting:
            waiting -= 1
            node, low, high = int(pending[waiting, 0]), int(pending[waiting, 1]), int(pending[waiting, 2])
            depth, members, g, h = pending[waiting, 3], order[low:high], gradient[low:high], hessian[low:high]
            G, H, size, mixed = 0.0, ridge, high - low, rate > 0
            for i in range(size):
                G, H = G + g[i], H + h[i]
                mixed |= y[members[i]] != y[members[0]]
            feature[node], threshold[node], child[node], value[node] = LEAF, 0.0, 0, shrink * G / H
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
                    x[i] = columns[j, members[i]]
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
                if columns[feature[node], members[i]] <= threshold[node]:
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
                at = child[at] + np.int32(columns[feature[at], row] > threshold[at])
            score[row] += value[at]
    return used


@kernel
def _walk(
    X: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    value: np.ndarray,
    scores: np.ndarray,
    credit: np.ndarray,
) -> None:
    for first in range(0, len(X), 256):  # a block of rows and one tree fit in cache together
        for root in roots:
            for row in range(first, min(first + 256, len(X))):
                at = np.int64(root)
                while feature[at] != LEAF:
                    to = np.int64(child[at]) + (X[row, feature[at]] > threshold[at])
                    if len(credit):
                        credit[row, feature[at]] += value[to] - value[at]
                    at = to
                scores[row] += value[at]
