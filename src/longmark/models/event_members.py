"""The learners that `auto` blends for a time to an event. Events are few, so they favour few features."""

from functools import partial

import numpy as np

from longmark.models.members import CHANGE, FOR_ANY, Member, Rows, ridge
from longmark.solvers.linear import fit_linear
from longmark.solvers.trees import Nodes, grow_trees


def adaptive_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """A second ridge, with each feature freed in proportion to its weight in the first."""
    sizes = np.abs(ridge(rows, freedom)[:-1])
    scales = sizes / max(np.sqrt(np.mean(sizes**2)), 1e-12)
    return fit_linear(rows.X * scales, rows.target, freedom / np.sqrt(len(scales)), tol=1e-2) * np.append(scales, 1)


def shallow_trees(rows: Rows) -> Nodes:
    """A few boosted trees, for effects that bend or interact."""
    n, d = rows.X.shape
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=int(np.clip(rows.target.weight @ rows.target.y / 5, 20, 200)),
        learning_rate=0.2,
        features=int(np.clip(d // 3, 4, 100)),
        min_leaf=max(1, min(10, n // 10)),
        max_depth=2,
        subsample=0.5,
        seed=rows.seed,
    )


FOR_EVENTS = {
    "adaptive ridge": Member(CHANGE, "level", partial(adaptive_ridge, freedom=0.03), 2),
    "loose adaptive ridge": Member(CHANGE, "level", partial(adaptive_ridge, freedom=0.12), 1.5),
    "boosted trees": Member(CHANGE, "level", shallow_trees, 0.15, joint=False),
} | {name: member for name, member in FOR_ANY.items() if member.needs != "level"}
