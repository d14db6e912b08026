"""The learners that `auto` blends for a time to an event. Events are few, so they favour few features."""

from functools import partial

import numpy as np

from longmark.models.members import CHANGE, FOR_SEVERITY, FOR_VARIANTS, Member, Rows, ridge
from longmark.solvers.trees import Nodes


def adaptive_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """A second ridge, with each feature freed in proportion to its weight in the first."""
    return ridge(rows, freedom, scales=ridge(rows, freedom)[:-1])


def shallow_trees(rows: Rows) -> Nodes:
    """A few boosted trees, for effects that bend or interact."""
    n, d = rows.X.shape
    return rows.trees(
        trees=int(np.clip(rows.target.weight @ rows.target.y / 5, 20, 200)),
        learning_rate=0.2,
        features=int(np.clip(d // 3, 4, 100)),
        min_leaf=max(1, min(10, n // 10)),
        max_depth=2,
        subsample=0.5,
    )


FOR_EVENTS = {
    "adaptive ridge": Member(CHANGE, "level", partial(adaptive_ridge, freedom=0.03), 2),
    "loose adaptive ridge": Member(CHANGE, "level", partial(adaptive_ridge, freedom=0.12), 1.5),
    "boosted trees": Member(CHANGE, "level", shallow_trees, 0.15, joint=False),
    **FOR_SEVERITY,
    **FOR_VARIANTS,
}
