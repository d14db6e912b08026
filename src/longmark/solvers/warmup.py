"""Compiling, into the shared cache, the kernels that a first study needs last. A second process does it meanwhile."""

import numpy as np

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.enrichment import enrich
from longmark.solvers.linear import fit_linear
from longmark.solvers.neighbors import positive_votes
from longmark.solvers.trees import grow_trees, tree_scores


def compile_kernels() -> None:
    """Run the linear solver, the trees, the neighbour search and enrichment on a few invented rows."""
    X, datafit = np.eye(6), Datafit.of(Loss.LOGISTIC, np.arange(6) % 2)
    fit_linear(X, datafit, 1.0)
    tree_scores(grow_trees(X, datafit, trees=1, features=1, min_leaf=1, seed=0), X)
    positive_votes(X, datafit.y[:3] > 0, 1)
    enrich(X, np.array([0, 6]), np.zeros(6), np.ones(6))
