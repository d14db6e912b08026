"""Longitudinal enrichment: each subject's projection, found in the span of their follow-up scans.

One subject's problem is a few dimensions wide: too small for the processor's vector units. So subjects with equally
many scans are solved side by side, and the last axis of every work array, the lane, is the subject.
"""

from typing import NamedTuple

import numpy as np

from longmark.errors import InputError
from longmark.solvers.compiling import kernel, subroutine
from longmark.solvers.jacobi import diagonalize
from longmark.solvers.threads import spread
from longmark.solvers.vectors import add_scaled, dot, writable

MAX_VISITS = 200  # the time grows with their cube
LANES = 72
RANK_TOLERANCE = 1e-12
SMOOTHING = 1e-8  # the paper's delta, relative to the mean squared norm of the scans
OUTSIDE_SPAN = 1e100  # an eigenvalue that sorts a dimension last


class Enrichment(NamedTuple):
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
    if follow_ups.max(initial=0) >= MAX_VISITS:
        raise InputError(f"A subject has {follow_ups.max() + 1:,} scans, and enrichment takes at most {MAX_VISITS}.")
    subjects, features = len(follow_ups), scans.shape[1]
    detailed = subjects if details else 0
    result = Enrichment(
        np.zeros((subjects, features)),
        np.zeros((detailed, n_components, features)),
        np.full((detailed, max_iter), np.nan),
        np.zeros(subjects, dtype=np.int64),
    )
    batches = []
    for count in np.unique(follow_ups[follow_ups >= 0])[::-1]:
        members = np.flatnonzero(follow_ups == count)
        batches += np.array_split(members, -(-len(members) // LANES))
    settings = int(n_components), float(p), float(tol), int(max_iter)
    arrays = writable(scans), writable(offsets, np.int64), writable(mean), 1 / scale
    spread(lambda batch: _solve_batch(*arrays, batch, *settings, *result), batches)
    return result


@kernel
def _solve_batch(
    scans: np.ndarray,
    offsets: np.ndarray,
    mean: np.ndarray,
    inverse_scale: np.ndarray,
    batch: np.ndarray,
    r: int,
    p: float,
    tol: float,
    max_iter: int,
    reconstruction: np.ndarray,
    projections: np.ndarray,
    ratios: np.ndarray,
    steps: np.ndarray,
) -> None:
    n, d, lanes = offsets[batch[0] + 1] - offsets[batch[0]] - 1, scans.shape[1], len(batch)
    dims = min(n, d)
    # frame[k] is direction k: first each scan's coordinate along it, then its own coordinates in `basis`.
    frame, basis = np.zeros((dims, n + dims, lanes)), np.zeros((lanes, dims + 1, d))
    ranks, scratch = np.zeros(lanes), np.zeros((3, d))
    for lane in range(lanes):
        # Gram-Schmidt. A nearly collinear scan goes through it twice, so that the basis stays orthonormal.
        rank, energy, left = 0, 0.0, 0.0
        for i in range(n):
            rest = basis[lane, rank]
            _standardize(scans[offsets[batch[lane]] + 1 + i], mean, inverse_scale, rest)
            norm = dot(rest, rest)
            energy += norm
            for _ in range(2):
                for k in range(rank):
                    along = dot(basis[lane, k], rest)
                    add_scaled(rest, -along, basis[lane, k])
                    frame[k, i, lane] += along
                left = np.sqrt(dot(rest, rest))
                if left * left > 1e-3 * norm:
                    break
            if rank < dims and left > RANK_TOLERANCE * np.sqrt(norm):
                inverse = 1 / left
                for j in range(d):
                    rest[j] *= inverse
                frame[rank, i, lane], frame[rank, n + rank, lane] = left, 1.0
                rank += 1
        ranks[lane] = rank
        for k in range(rank):  # the ratio has no units, so the scans are given a mean squared norm of 1
            for i in range(n):
                frame[k, i, lane] *= np.sqrt(n / energy)

    solved = _minimize_ratio(frame, ranks, batch, r, p, tol, max_iter, ratios, steps)

    baseline, direction = scratch[0], scratch[1]
    for lane in range(lanes):
        subject, rank = batch[lane], int(ranks[lane])
        _standardize(scans[offsets[subject]], mean, inverse_scale, baseline)
        if rank == 0:
            add_scaled(reconstruction[subject], 1.0, baseline)
        for k in range(min(r, rank)):
            lean = 0.0
            for i in range(n):
                lean += solved[k, i, lane]
            for j in range(d):
                direction[j] = 0.0
            for other in range(rank):
                add_scaled(direction, solved[k, n + other, lane], basis[lane, other])
            add_scaled(reconstruction[subject], dot(direction, baseline), direction)
            if len(projections):  # signed so that the follow-ups lie on the positive side
                add_scaled(projections[subject, k], 1.0 if lean >= 0 else -1.0, direction)


@subroutine
def _standardize(scan: np.ndarray, mean: np.ndarray, inverse_scale: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(scan)):
        out[j] = (scan[j] - mean[j]) * inverse_scale[j]


@subroutine
def _minimize_ratio(
    frame: np.ndarray,
    ranks: np.ndarray,
    batch: np.ndarray,
    r: int,
    p: float,
    tol: float,
    max_iter: int,
    ratios: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Rotate each lane's frame until its first r directions minimise the ratio, and return the final frames."""
    dims, width, lanes = frame.shape
    n, live = width - dims, lanes
    solved, M = np.zeros((dims, width, lanes)), np.zeros((dims, dims, lanes))
    # Each [i, j < i] is about a pair of scans. On the diagonal, `gaps` holds the residuals and `affinity` the norms.
    affinity, gaps, powers = np.zeros((n, n, lanes)), np.zeros((n, n, lanes)), np.zeros((n, n, lanes))
    work, weighted = np.zeros((5, lanes)), np.zeros((dims, n, lanes))
    origin, previous, f, g, ratio = work[0], work[1], work[2], work[3], work[4]

    for lane in range(lanes):
        origin[lane] = lane
    _squared_gaps(frame, dims, np.int64(0), live, gaps)  # a literal would compile it again
    for i in range(n):
        _power(gaps[i, i], p, live, affinity[i, i])
        for j in range(i):
            add_scaled(f, 2 / (n * (n - 1)), gaps[i, j])
    for i in range(n):
        for j in range(i):
            for lane in range(live):
                affinity[i, j, lane] = np.exp((SMOOTHING - gaps[i, j, lane]) / (f[lane] - SMOOTHING))
        for k in range(dims):  # the first eigenproblem, of -X'X, gives the singular vectors to start from
            add_scaled(weighted[k, i], -1.0, frame[k, i])

    for step in range(max_iter + 1):
        for k in range(dims):
            for other in range(k + 1):
                entry = M[k, other]
                for lane in range(live):
                    entry[lane] = OUTSIDE_SPAN if other == k and k >= ranks[int(origin[lane])] else 0.0
                for i in range(n):
                    _add_product(entry, 1.0, weighted[k, i], frame[other, i], live)
        diagonalize(M, frame, live)

        _squared_gaps(frame, min(r, dims), r, live, gaps)
        for lane in range(live):
            f[lane], g[lane] = 0.0, 0.0
        for i in range(n):
            for j in range(i + 1):
                _power(gaps[i, j], p, live, powers[i, j])
                if j < i:
                    _add_product(f, 2.0, affinity[i, j], powers[i, j], live)
            add_scaled(g, 1.0, affinity[i, i])
            add_scaled(g, -1.0, powers[i, i])

        for lane in range(live - 1, -1, -1):
            home, now = int(origin[lane]), f[lane] / g[lane]
            done = ranks[home] <= r or step == max_iter
            if not done:
                steps[batch[home]] = step + 1
                if len(ratios):
                    ratios[batch[home], step] = now
                done = step > 0 and not previous[lane] - now > tol * now
                previous[lane] = now
            if done:  # the last live lane takes this one's place
                live -= 1
                _copy_lane(frame, lane, solved, home)
                for array in (frame, affinity, gaps, powers):
                    _copy_lane(array, live, array, lane)
                origin[lane], previous[lane] = origin[live], previous[live]
        if live == 0:
            break

        # weighted = (2 Laplacian - ratio * residual weights) @ scans
        for i in range(n):
            for lane in range(live):
                ratio[lane] = -previous[lane] * powers[i, i, lane] / gaps[i, i, lane]
            for k in range(dims):
                for lane in range(live):
                    weighted[k, i, lane] = ratio[lane] * frame[k, i, lane]
            for j in range(i):
                for lane in range(live):
                    ratio[lane] = 2 * affinity[i, j, lane] * powers[i, j, lane] / gaps[i, j, lane]
                for k in range(dims):
                    for lane in range(live):
                        pull = ratio[lane] * (frame[k, i, lane] - frame[k, j, lane])
                        weighted[k, i, lane] += pull
                        weighted[k, j, lane] -= pull
    return solved


@subroutine
def _squared_gaps(frame: np.ndarray, along: int, residual_from: int, live: int, gaps: np.ndarray) -> None:
    """Smoothed squared distances between scans along the first directions, and residual norms on the diagonal."""
    for i in range(len(gaps)):
        for j in range(i + 1):
            for lane in range(live):
                gaps[i, j, lane] = SMOOTHING
        for j in range(i):
            for k in range(along):
                for lane in range(live):
                    gaps[i, j, lane] += (frame[k, i, lane] - frame[k, j, lane]) ** 2
        for k in range(residual_from, len(frame)):
            _add_product(gaps[i, i], 1.0, frame[k, i], frame[k, i], live)


@subroutine
def _power(squares: np.ndarray, p: float, live: int, out: np.ndarray) -> None:
    """out = squares ** (p / 2). Square roots vectorise and pow does not, so they serve where p is in quarters."""
    eighths = int(4 * p)
    if eighths != 4 * p:
        for lane in range(live):
            out[lane] = squares[lane] ** (p / 2)
        return
    for lane in range(live):
        half = np.sqrt(squares[lane])
        quarter = np.sqrt(half)
        value = squares[lane] if eighths & 8 else 1.0
        value *= half if eighths & 4 else 1.0
        value *= quarter if eighths & 2 else 1.0
        out[lane] = value * np.sqrt(quarter) if eighths & 1 else value


@subroutine
def _add_product(target: np.ndarray, scale: float, x: np.ndarray, y: np.ndarray, live: int) -> None:
    for lane in range(live):
        target[lane] += scale * x[lane] * y[lane]


@subroutine
def _copy_lane(source: np.ndarray, lane: int, target: np.ndarray, target_lane: int) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j, target_lane] = source[i, j, lane]
