"""Extremely randomised trees for any outcome: averaged, as `forest`, or boosted."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from longmark.models.predictors import Additive
from longmark.models.problem import Model, Problem, Settings, combinations
from longmark.solvers.trees import grow_trees


def _ensemble(grid: list[Settings], fixed: Callable[[int], dict[str, Any]]) -> Model:
    """Trees that tune the grid's settings. `fixed` gives the others, from the number of columns."""

    def fit(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
        width = problem.X.shape[1]
        shared: Settings = fixed(width) | {"seed": problem.seed, "uncertainty": problem.columns.uncertainty}
        return [
            Additive.of_forests(
                [grow_trees(problem.X, target.balanced(), **shared, **candidate) for target in problem.targets], width
            )
            for candidate in candidates
        ]

    return Model(lambda _: grid, fit, tuple(grid[0]), linear=False)


FOREST = _ensemble(combinations(min_leaf=(10, 3)), lambda d: {"trees": 200, "features": round(d**0.6)})
SMALL_FOREST = _ensemble(combinations(min_leaf=(10,)), lambda d: {"trees": 60, "features": d})  # for a few columns
BOOSTING = _ensemble(
    combinations(max_depth=(2, 4)),
    lambda d: {
        "trees": 200,
        "learning_rate": 0.04,
        "features": int(np.clip(d // 4, 3, 150)),
        "min_leaf": 5,
        "subsample": 0.6,
    },
)
