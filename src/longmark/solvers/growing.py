"""The kernels that grow trees.

The features are dealt at random into blocks of one pack, and a node tries a cut in every lane of a block at once.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.losses import COX, Target, evaluate
from longmark.solvers.simd import aligned, lane_of, pack, packs, where

LEAF = -1
BLOCK = 16  # features
POOL = 1024  # packs of random numbers
NOISE, FRACTIONS, RANKS = range(3)


class Shape(NamedTuple):
    """The sizes that govern each tree."""

    rows: int
    width: int  # lanes of a block that hold a feature
    cuts: int
    most_cuts: int  # tried while none is valid
    min_leaf: int
    max_depth: int


@cache
def random_pools(width: int) -> np.ndarray:
    """Normal noise, where in its range a feature is cut, and the order in which lanes are tried."""
    random, pools = np.random.default_rng(0), aligned(3, POOL, BLOCK, dtype=np.float32)
    pools[NOISE] = random.normal(size=(POOL, BLOCK))
    pools[FRACTIONS] = random.random((POOL, BLOCK))
    pools[RANKS] = np.inf
    pools[RANKS, :, :width] = random.random((POOL, width)).argsort(axis=1)
    return pools


@kernel
def deal(X: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    """Fill a table of blocks x rows x lanes with these columns of X."""
    for i in range(len(X)):
        for block in range(len(columns)):
            for lane in range(BLOCK):
                table[block, i, lane] = X[i, np.uint64(columns[block, lane])]


@kernel
def grow(
    dealt: np.ndarray,
    blocks: int,
    random_numbers: np.ndarray,
    target: Target,
    terms: np.ndarray,
    shape: Shape,
    rate: float,
    ridge: float,
    state: int,
    order: np.ndarray,
    pending: np.ndarray,
    roots: np.ndarray,
    links: np.ndarray,
    numbers: np.ndarray,
    used: int,
) -> int:
    """Grow a tree for each root, from node `used` on, and return the next free node.

    `links` gets each node's place in the table and its child, `numbers` its threshold and Newton step. The last row of
    `terms` holds the scores, and `pending` is a stack of nodes: each with its range in `order`, and its depth.
    """
    table, pools, n, score = packs(dealt), packs(random_numbers), len(order), terms[4]
    feature, child, threshold, value = links[0], links[1], numbers[0], numbers[1]
    for tree in range(len(roots)):
        if rate > 0 or used == 0:
            evaluate(target, score, terms)
        for i in range(shape.rows if shape.rows < n else 0):  # a sample of the rows
            state, swap = _random(state, n - i)
            order[i], order[i + swap] = order[i + swap], order[i]
        state, draw = _random(state, 2**30)
        _put(pending[0], used, 0, shape.rows, 0)
        roots[tree], used, waiting = used, used + 1, 1
        while waiting:
            waiting -= 1
            node, low, high, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2], pending[waiting, 3]
            members, G, H, mixed = order[low:high], 0.0, ridge, rate > 0 or target.loss == COX
            for row in members:
                G, H = G + terms[0, row], H + terms[1, row]
                mixed |= target.y[row] != target.y[members[0]]
            feature[node], child[node], threshold[node], value[node] = LEAF, 0, 0.0, -G / H
            if depth >= shape.max_depth or high - low < 2 * shape.min_leaf or not mixed:
                continue

            # The best of some random cuts, block after block.
            best, tried = -1.0, 0
            state, block = _random(state, blocks)
            while tried < (shape.cuts if best >= 0 else shape.most_cuts):
                quota = shape.cuts - tried % shape.cuts
                state, pick = _random(state, POOL * POOL)
                cuts, gains = _try_cuts(
                    table, blocks, pools, draw, block, members, pick, terms, G, H, ridge, shape.min_leaf
                )
                gains = where(pools[RANKS, pick // POOL] < quota, gains, -1)
                for lane in range(BLOCK):
                    if lane_of(gains, lane) > best:
                        best = lane_of(gains, lane)
                        feature[node], threshold[node] = block * BLOCK + lane, lane_of(cuts, lane)
                block = block + 1 if block + 1 < blocks else 0
                tried += quota if quota < shape.width else shape.width
            if best < 0:
                continue

            # The rows that go left move to the front.
            split, place, cut = 0, feature[node], threshold[node]
            for i in range(high - low):
                row = members[i]
                members[i], members[split] = members[split], row
                split += not lane_of(_drawn(table, blocks, pools, draw, place // BLOCK, row), place % BLOCK) > cut
            _put(pending[waiting], used, low, low + split, depth + 1)
            _put(pending[waiting + 1], used + 1, low + split, high, depth + 1)
            child[node], used, waiting = used, used + 2, waiting + 2

        # A boosted tree adds to every row's score.
        for i in range(n if rate > 0 else 0):
            at = roots[tree]
            while feature[at] != LEAF:
                x = lane_of(_drawn(table, blocks, pools, draw, feature[at] // BLOCK, np.uint32(i)), feature[at] % BLOCK)
                at = child[at] + (x > threshold[at])
            score[i] += rate * value[at]
    return used


@subroutine
def _put(entry: np.ndarray, node: int, low: int, high: int, depth: int) -> None:
    entry[0], entry[1], entry[2], entry[3] = node, low, high, depth


@subroutine
def _try_cuts(
    table: np.ndarray,
    blocks: int,
    pools: np.ndarray,
    draw: int,
    block: int,
    members: np.ndarray,
    pick: int,
    terms: np.ndarray,
    G: float,
    H: float,
    ridge: float,
    min_leaf: int,
) -> tuple[Any, Any]:
    """A random cut in each of a block's features, and its gain: -1 if it leaves too few rows on a side."""
    low, high = pack(np.float32(np.inf)), pack(np.float32(-np.inf))
    for row in members:
        x = _drawn(table, blocks, pools, draw, block, row)
        low, high = where(x < low, x, low), where(high < x, x, high)
    cuts = low + pools[FRACTIONS, pick % POOL] * (high - low)
    count = g = h = pack(np.float32(0))
    for row in members:
        right = cuts < _drawn(table, blocks, pools, draw, block, row)
        count = where(right, count + 1, count)
        g, h = where(right, g + terms[0, row], g), where(right, h + terms[1, row], h)
    gains = g * g / (h + ridge) + (G - g) * (G - g) / (H - h)
    return cuts, where(count < min_leaf, -1, where(len(members) - min_leaf < count, -1, gains))


@subroutine
def _drawn(table: np.ndarray, blocks: int, pools: np.ndarray, draw: int, block: int, row: int) -> Any:
    """A row's values in a block. Standard deviations, if any, are the table's later blocks."""
    if len(table) == blocks:
        return table[block, row]
    return table[block, row] + table[blocks + block, row] * pools[NOISE, (draw * (2 * block + 1) // POOL + row) % POOL]


@subroutine
def _random(state: int, below: int) -> tuple[int, int]:
    """The next state of a linear congruential generator, and a whole number from its high bits."""
    after: Any = np.int64(np.uint64(state) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))
    return after, (after >> 32 & 0xFFFFFFFF) * below >> 32
