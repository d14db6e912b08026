"""Longitudinal enrichment: each subject's projection, found in the span of their follow-up scans."""

from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.ratio import LONG_HISTORY, minimize_ratio
from longmark.solvers.simd import LANES, add_scaled, dot, load, store
from longmark.solvers.thinning import thinned
from longmark.solvers.threads import serial_blas, spread
from longmark.solvers.vectors import writable

BATCH = 2000  # follow-ups, for one thread
RANK_TOLERANCE = 1e-12


class Enrichment(NamedTuple):
    """The solutions of some subjects."""

    reconstruction: np.ndarray  # (subjects, features): W W' x; x itself without follow-ups
    projections: np.ndarray  # (subjects, components, features), if asked for
    ratios: np.ndarray  # (subjects, max_iter), if asked for; NaN after the last step
    steps: np.ndarray


def enrich(
    scans: np.ndarray,
    offsets: np.ndarray,
    mean: np.ndarray,
    scale: np.ndarray,
    *,
    n_components: int = 3,
    p: float = 0.5,
    tol: float = 1e-8,
    max_iter: int = 200,
    details: bool = False,
) -> Enrichment:
    """Solve every subject of `(scans - mean) / scale`; subject i owns rows `offsets[i]:offsets[i + 1]`."""
    follow_ups = np.diff(offsets) - 1
    subjects, features = len(follow_ups), scans.shape[1]
    detailed = subjects if details else 0
    result = Enrichment(
        np.zeros((subjects, features)),
        np.zeros((detailed, n_components, features)),
        np.full((detailed, max_iter), np.nan),
        np.zeros(subjects, dtype=np.int64),
    )
    # A power of two changes no digit, and keeps the squares of values such as 1e160 in range.
    sizes = np.abs((thinned(scans, 20) - mean) / scale).max(axis=1, initial=0)
    unit = 2.0 ** np.frexp(min(sizes[sizes > 0], default=1.0))[1]
    scans, inverse_scale, batches = writable(scans), 1 / scale / unit, []
    for count in np.unique(follow_ups[follow_ups >= 0])[::-1]:
        members = np.flatnonzero(follow_ups == count)
        size = BATCH // (1 + count if count <= LONG_HISTORY else count * count // 4) + 1
        parts = 1 if len(members) <= size else 2 * -(-len(members) // (2 * size))  # an even number shares out evenly
        batches += np.array_split(members, min(parts, len(members)))

    settings = int(n_components), float(p), float(tol), int(max_iter), details

    def solve(batch: np.ndarray) -> None:
        n, first = follow_ups[batch[0]], writable(offsets[batch], np.int64)
        dims = min(n, features) + 1
        basis, X = np.zeros((len(batch), dims, features)), np.zeros((len(batch), dims, n + 1))
        ranks = np.zeros(len(batch), dtype=np.int64)
        _orthonormalize(scans, first, writable(mean), inverse_scale, basis, X, ranks)
        W = np.eye(n_components, dims) * (np.arange(dims) < ranks[:, None, None])
        for rank in set(ranks[ranks > n_components].tolist()):
            alike = ranks == rank
            W[alike, :, :rank], steps, ratios = minimize_ratio(X[alike, :rank, :n], *settings)
            result.steps[batch[alike]] = steps
            if details:
                result.ratios[batch[alike]] = np.where(np.arange(max_iter) < steps[:, None], ratios, np.nan)
        result.reconstruction[batch] = (np.einsum("skj,sj->sk", W, unit * X[:, :, n])[:, None] @ W @ basis)[:, 0]
        result.reconstruction[batch[ranks == 0]] = (scans[first[ranks == 0]] - mean) / scale
        if details:  # signed so that the follow-ups lie on the positive side
            result.projections[batch] = np.where(W @ X[:, :, :n].sum(axis=2, keepdims=True) < 0, -W, W) @ basis

    with serial_blas():
        spread(solve, batches)
    return result


@kernel
def _orthonormalize(
    scans: np.ndarray,
    first: np.ndarray,
    mean: np.ndarray,
    inverse_scale: np.ndarray,
    basis: np.ndarray,
    X: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Gram-Schmidt on each subject's standardised follow-ups. X gets their coordinates, and last the baseline's."""
    n, d = X.shape[2] - 1, len(mean)
    for subject in range(len(first)):
        rank = 0
        for i in range(n + 1):
            rest, scan = basis[subject, rank], scans[first[subject] + (i + 1) % (n + 1)]
            for j in range(0, d, LANES):
                store(rest, j, (load(scan, j) - load(mean, j)) * load(inverse_scale, j))
            norm = left = dot(rest, rest)
            for _ in range(2):  # a nearly collinear scan needs a second pass
                for k in range(rank):
                    along = dot(rest, basis[subject, k])
                    add_scaled(rest, -along, basis[subject, k])
                    X[subject, k, i] += along
                left = dot(rest, rest)
                if left > 1e-3 * norm:
                    break
            if i < n and rank < d and left > RANK_TOLERANCE**2 * norm:
                X[subject, rank, i] = np.sqrt(left)
                for j in range(0, d, LANES):
                    store(rest, j, load(rest, j) * (1 / np.sqrt(left)))
                rank += 1
        ranks[subject] = rank
