"""The learners that `auto` blends for a score. Each aims at the median, which the absolute error rewards."""

from dataclasses import replace
from functools import partial

import numpy as np

from longmark.models.members import CHANGE, FOR_ANY, VARIANTS, Member, Rows, ridge
from longmark.solvers.trees import Nodes, grow_trees

REACH = 1.5  # median distances from the median, beyond which a value pulls a tree no further


def robust_trees(rows: Rows) -> Nodes:
    """Averaged trees on clipped values."""
    (n, d), y = rows.X.shape, rows.target.y
    reach = REACH * np.median(np.abs(y - np.median(y)))
    return grow_trees(
        rows.X,
        replace(rows.target, y=REACH * (y - np.median(y)).clip(-reach, reach) + np.median(y)),
        uncertainty=rows.uncertainty,
        trees=40,
        features=max(3, round(d**0.7)),
        min_leaf=int(np.clip(n // 30, 2, 15)),
        subsample=0.4,
        seed=rows.seed,
    )


def median_trees(rows: Rows) -> Nodes:
    """Boosted trees."""
    n, d = rows.X.shape
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=60,
        learning_rate=0.05,
        features=int(np.clip(d // 4, 3, 40)),
        min_leaf=int(np.clip(n // 25, 2, 20)),
        max_depth=3,
        subsample=0.4,
        seed=rows.seed,
    )


FOR_SCORES = {name: member for name, member in FOR_ANY.items() if member.parts == VARIANTS} | {
    "ridge": Member(CHANGE, "level", partial(ridge, freedom=0.06), 1),
    "extra trees": Member(CHANGE, "level", robust_trees, 1),
    "boosted trees": Member(CHANGE, "level", median_trees, 1),
}
