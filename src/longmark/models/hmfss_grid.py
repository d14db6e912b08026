"""ss-HMFSS over a grid. Candidates share soft labels and starting points, and every depth comes with the deepest."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np

from longmark.models.predictors import Additive
from longmark.models.problem import CLASSES, Model, Problem, Settings, combinations, linear_predictors
from longmark.models.ridges import TOLERANCE
from longmark.models.selectors import sparsities
from longmark.solvers.hierarchy import descend_levels, final_svms
from longmark.solvers.neighbors import positive_votes

SETTINGS = ("sparsity", "manifold", "n_neighbors", "n_levels", "C", "discard", "smoothing", "threshold")


def _grid(problem: Problem, *, semi_supervised: bool) -> list[Settings]:
    """A stronger manifold term leans more on the soft labels, so it takes them from more neighbours."""
    many = 15 if semi_supervised and len(problem.unlabelled()) else 5
    return [
        {"sparsity": sparsity, "manifold": manifold, "n_neighbors": neighbors} | last
        for sparsity in sparsities(problem)
        for manifold, neighbors in ((0.1, 5), (1.0, many))
        for last in combinations(n_levels=(1, 2, 3), C=(0.03, 1.0))
    ]


def _fit(problem: Problem, candidates: Sequence[Settings], *, semi_supervised: bool) -> list[Additive]:
    n = len(problem.X)
    columns = np.hstack([problem.transposed, problem.unlabelled().T]) if semi_supervised else problem.transposed
    columns = np.ascontiguousarray(columns)

    def path(y: np.ndarray) -> list[np.ndarray]:
        neighbors = {candidate["n_neighbors"] for candidate in candidates}
        votes = {k: positive_votes(columns, y, min(k, n)) for k in neighbors}
        start, svms = None, []
        for shared, group in groupby(candidates, _without_depth_and_svm):
            members = list(group)
            deepest = max(member["n_levels"] for member in members)
            first_votes = votes[shared["n_neighbors"]]
            levels = list(descend_levels(columns, y, n_levels=deepest, first_votes=first_votes, start=start, **shared))
            start = levels[0][0].coef
            for depth, alike in groupby(members, lambda member: member["n_levels"]):
                penalties = [member["C"] for member in alike]
                svms += list(final_svms(columns, y, levels[:depth][-1][1], penalties, TOLERANCE))
        return svms

    return linear_predictors([path(y) for y in problem.memberships])


def _without_depth_and_svm(candidate: Settings) -> Settings:
    return {name: value for name, value in candidate.items() if name not in ("n_levels", "C")}


SS_HMFSS, HMFSS = (
    Model(
        partial(_grid, semi_supervised=semi),
        partial(_fit, semi_supervised=semi),
        SETTINGS,
        CLASSES,
        selects=True,
        semi_supervised=semi,
    )
    for semi in (True, False)
)
