"""Soft labels: how many of an unlabelled row's nearest labelled rows are positive."""

from typing import Any

import numpy as np

from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.simd import LANES, aligned, load, pack, packs, store, where
from longmark.solvers.threads import spread
from longmark.solvers.vectors import four_from, writable

EXACT_UP_TO = 2000  # labelled rows; beyond this a sample is searched, which keeps the time linear
SAMPLE = 1000
PRODUCTS = 5_000_000  # worth a thread


def positive_votes(columns: np.ndarray, y: np.ndarray, k: int) -> np.ndarray:
    """The votes for each unlabelled row. Of equally near rows, the first counts.

    `columns` is features x rows: the rows of the boolean `y`, then the unlabelled ones.
    """
    d, n = len(columns), len(y)
    if columns.shape[1] == n:
        return np.zeros(0, dtype=np.int64)
    known = columns = writable(columns)
    norms, votes = np.einsum("ji,ji->i", columns[:, :n], columns[:, :n]), np.empty(columns.shape[1] - n)
    if n > EXACT_UP_TO:
        # Even steps through each class, ranked by norm: a sample that the order of the rows does not change.
        sample = np.lexsort((norms, y))[np.linspace(0, n - 1, max(SAMPLE, k)).astype(int)]
        known, y, norms = columns.take(sample, axis=1), y[sample], norms[sample]
    block, labels = (PRODUCTS // (d * len(y)) // 16 + 4) * 16, y.astype(float)

    def search(first: int) -> None:
        _vote(known, norms, labels, columns, n + first, aligned(d + 2 * k, 2, LANES), votes[first : first + block])

    spread(search, range(0, len(votes), block))
    return votes.astype(np.int64)


@kernel
def _vote(
    known: np.ndarray,
    norms: np.ndarray,
    y: np.ndarray,
    columns: np.ndarray,
    start: int,
    work: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Count the votes for the rows of `columns` from `start` on, two packs of them and four known rows at a time."""
    d, held = len(columns), packs(work)
    k = (len(held) - d) // 2
    nearest, labels = held[d:], held[d + k :]
    for first in range(0, len(votes), 2 * LANES):
        for half in range(2):
            for j in range(d):
                held[j, half] = load(columns[j], start + first + half * LANES)
            for place in range(k):
                nearest[place, half] = pack(np.inf)
        for other in range(0, len(y), 4):
            a, b, c, e = four_from(other, len(y))
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = pack(0.0)
            for j in range(d):
                s, t, x = held[j, 0], held[j, 1], known[j]
                s0, s1, s2, s3 = s0 + s * x[a], s1 + s * x[b], s2 + s * x[c], s3 + s * x[e]
                t0, t1, t2, t3 = t0 + t * x[a], t1 + t * x[b], t2 + t * x[c], t3 + t * x[e]
            for at, product in enumerate((s0, t0, s1, t1, s2, t2, s3, t3)):
                row = other + at // 2
                if row < len(y):
                    _insert(norms[row] / 2 - product, pack(y[row]), nearest[:k], labels, at % 2)
        for half in range(2):
            count = pack(0.0)
            for place in range(k):
                count += labels[place, half]
            store(votes, first + half * LANES, count)


@subroutine
def _insert(new: Any, label: Any, nearest: np.ndarray, labels: np.ndarray, half: int) -> None:
    """Put a distance and its label into each lane's sorted list, from which the farthest drops."""
    distance = new
    for place in range(len(nearest)):
        before, its_label = nearest[place, half], labels[place, half]
        nearer = new < before
        nearest[place, half], labels[place, half] = where(nearer, distance, before), where(nearer, label, its_label)
        distance, label = where(nearer, before, distance), where(nearer, its_label, label)
