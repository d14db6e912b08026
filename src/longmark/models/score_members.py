"""The learners that `auto` blends for a score. Each aims at the median, which the absolute error rewards."""

from dataclasses import replace

import numpy as np

from longmark.models.members import CHANGE, FOR_VARIANTS, Member, Rows, lasso
from longmark.solvers.linear import fit_linear
from longmark.solvers.trees import Nodes

FREEDOM = 0.05
REACH = 1.25  # median distances from the median, beyond which a value pulls no further
TOLERANCE = 0.03


def median_ridge(rows: Rows) -> np.ndarray:
    """A ridge, which is fitted again more loosely if it explains much."""
    X, target = rows.X, rows.target
    C = FREEDOM / np.sqrt(X.shape[1])
    w = fit_linear(X, target, C, tol=TOLERANCE)
    gain = np.abs(target.y - np.median(target.y)).sum() / (np.abs(target.y - X @ w[:-1] - w[-1]).sum() + 1e-9)
    return w if gain < 1.25 else fit_linear(X, target, C * min(gain, 2) ** 5, start=w, tol=TOLERANCE / 3)


def robust_lasso(rows: Rows) -> np.ndarray:
    """A lasso on clipped values, for a few features among many."""
    return lasso(_clipped(rows), penalty=0.5)


def robust_trees(rows: Rows) -> Nodes:
    """Averaged trees on clipped values."""
    n, d = rows.X.shape
    return _clipped(rows).trees(
        trees=int(np.clip(10_000 / n, 16, 60)),
        features=max(3, round(d**0.7)),
        min_leaf=int(np.clip(n // 60, 2, 12)),
        subsample=float(np.clip(600 / n, 0.2, 0.7)),
    )


def _clipped(rows: Rows) -> Rows:
    """A mean of clipped values is close to a median, and far cheaper."""
    middle = np.median(rows.target.y)
    distances = np.abs(rows.target.y - middle)
    reach = REACH * max(np.median(distances), distances.mean() / 3)  # most values may be one and the same
    return replace(rows, target=replace(rows.target, y=middle + REACH * (rows.target.y - middle).clip(-reach, reach)))


FOR_SCORES = {
    "ridge": Member(CHANGE, "level", median_ridge, 1),
    "lasso": Member(CHANGE, "level", robust_lasso, 1),
    "extra trees": Member(CHANGE, "level", robust_trees, 1, joint=False),
    **FOR_VARIANTS,
}
