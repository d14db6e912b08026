"""Compiling, into the shared cache, the kernels that a first study needs later. A worker does it meanwhile."""

import numpy as np

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.enrichment import enrich
from longmark.solvers.level import solve_lasso
from longmark.solvers.trees import grow_trees, tree_scores


def compile_kernels() -> None:
    """Run the lasso, the trees and enrichment on a few invented rows: about half of all that a study compiles."""
    X, y = np.eye(6), np.arange(6) % 2 == 0
    solve_lasso(X, y, np.zeros(6), 0.1, 1e-3)
    tree_scores(grow_trees(X, Datafit.of(Loss.LOGISTIC, y), trees=1, features=1, min_leaf=1, seed=0), X)
    enrich(X, np.array([0, 6]), np.zeros(6), np.ones(6))
