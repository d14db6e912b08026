"""Soft labels: how many of an unlabelled row's nearest labelled rows are positive."""

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.simd import LANES, aligned, load, pack, packs, store, where
from longmark.solvers.threads import spread
from longmark.solvers.vectors import writable

EXACT_UP_TO = 2000  # labelled rows; beyond this a sample is searched, which keeps the time linear
SAMPLE = 1000
PRODUCTS = 5_000_000  # worth a thread


def positive_votes(labelled: np.ndarray, y: np.ndarray, unlabelled: np.ndarray, k: int) -> np.ndarray:
    """The votes for each unlabelled row. Both tables are features x rows. Of equally near rows, the first counts."""
    d, rows = unlabelled.shape
    if not rows:
        return np.zeros(0, dtype=np.int64)
    norms = np.einsum("ji,ji->i", labelled, labelled)
    if len(y) > EXACT_UP_TO:
        # Even steps through each class, ranked by norm: a sample that the order of the rows does not change.
        sample = np.lexsort((norms, y))[np.linspace(0, len(y) - 1, max(SAMPLE, k)).astype(int)]
        labelled, y, norms = labelled[:, sample], y[sample], norms[sample]
    known, votes = np.zeros((d + 2, len(y) + -len(y) % 4)), np.empty(rows)
    known[d], known[d + 1, : len(y)] = np.inf, y
    known[:d, : len(y)], known[d, : len(y)] = labelled, norms / 2
    block = (PRODUCTS // known.size // 16 + 4) * 16

    def search(first: int) -> None:
        _vote(
            known,
            writable(unlabelled[:, first : first + block]),
            aligned(d + 2 * k, 2, LANES),
            votes[first : first + block],
        )

    spread(search, range(0, rows, block))
    return votes.astype(np.int64)


@kernel
def _vote(known: np.ndarray, unlabelled: np.ndarray, work: np.ndarray, votes: np.ndarray) -> None:
    """Count the votes, for two packs of unlabelled rows and four labelled ones at a time.

    `known` holds the labelled rows' features, then half their squared norms, then their labels.
    """
    d, held = len(unlabelled), packs(work)
    k = (len(held) - d) // 2
    nearest, labels = held[d:], held[d + k :]
    for first in range(0, len(votes), 2 * LANES):
        for half in range(2):
            for j in range(d):
                held[j, half] = load(unlabelled[j], first + half * LANES)
            for place in range(k):
                nearest[place, half] = pack(np.inf)
        for other in range(0, known.shape[1], 4):
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = pack(0.0)
            for j in range(d):
                s, t, x0, x1, x2, x3 = (
                    held[j, 0],
                    held[j, 1],
                    known[j, other],
                    known[j, other + 1],
                    known[j, other + 2],
                    known[j, other + 3],
                )
                s0, s1, s2, s3 = s0 + s * x0, s1 + s * x1, s2 + s * x2, s3 + s * x3
                t0, t1, t2, t3 = t0 + t * x0, t1 + t * x1, t2 + t * x2, t3 + t * x3
            for at, product in enumerate((s0, t0, s1, t1, s2, t2, s3, t3)):
                half, new, label = at % 2, known[d, other + at // 2] - product, pack(known[d + 1, other + at // 2])
                distance = new
                for place in range(k):
                    before, its_label = nearest[place, half], labels[place, half]
                    nearer = new < before
                    nearest[place, half], labels[place, half] = (
                        where(nearer, distance, before),
                        where(nearer, label, its_label),
                    )
                    distance, label = where(nearer, before, distance), where(nearer, its_label, label)
        for half in range(2):
            count = pack(0.0)
            for place in range(k):
                count += labels[place, half]
            store(votes, first + half * LANES, count)
