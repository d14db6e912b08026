"""The lasso and the Laplacian score: each selects features, and a linear SVM follows."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from longmark.models.predictors import Additive
from longmark.models.problem import CLASSES, Model, Problem, Settings, combinations, linear_predictors
from longmark.models.ridges import penalty_path
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.level import solve_lasso
from longmark.solvers.thinning import thinned

PENALTIES = (0.003, 0.03, 0.3)
GRAPH_ROWS = 2000
GRAPH_NEIGHBORS = 5


def noise_penalty(y: np.ndarray, columns: int) -> float:
    """The L1 penalty that just keeps standardised noise out."""
    return float(4 * y.std() * np.sqrt(2 * np.log(columns + 1) / len(y)))


def sparsities(problem: Problem) -> list[float]:
    highest = min(noise_penalty(y, problem.X.shape[1]) for y in problem.memberships)
    return [float(f"{highest * share:.2g}") for share in (1, 0.5, 0.25, 0.125)]


def _svms(problem: Problem, y: np.ndarray, kept: np.ndarray, candidates: Sequence[Settings]) -> list[np.ndarray]:
    kept = kept if len(kept) else np.arange(problem.X.shape[1])
    coefficients = np.zeros((len(candidates), problem.X.shape[1] + 1))
    coefficients[:, [*kept, -1]] = penalty_path(problem.X.take(kept, axis=1), Datafit.of(Loss.HINGE, y), candidates)
    return list(coefficients)


def _fit_lasso(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    def path(y: np.ndarray) -> list[np.ndarray]:
        w, svms = np.zeros(problem.X.shape[1]), []
        for sparsity, group in groupby(candidates, lambda candidate: candidate["sparsity"]):
            w = solve_lasso(problem.transposed, y, w, sparsity, precision=1e-4)
            svms += _svms(problem, y, np.flatnonzero(w), list(group))
        return svms

    return linear_predictors([path(y) for y in problem.memberships])


def laplacian_scores(X: np.ndarray) -> np.ndarray:
    """He, Cai and Niyogi (2005): low for features that vary little between neighbouring subjects."""
    from sklearn.neighbors import kneighbors_graph

    X = thinned(X, GRAPH_ROWS)
    graph = kneighbors_graph(X, min(GRAPH_NEIGHBORS, len(X) - 1), mode="distance")
    graph.data = np.exp(-(graph.data**2) / max(np.mean(graph.data**2), 1e-12))
    graph = graph.maximum(graph.T)
    degree = graph @ np.ones(len(X))
    centred = X - degree @ X / degree.sum()
    spread = degree @ centred**2
    smooth = (centred * (graph @ centred)).sum(axis=0)
    return np.where(spread > 1e-12, 1 - smooth / np.maximum(spread, 1e-12), np.inf)


def _fit_laplacian(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    ranked = np.argsort(laplacian_scores(problem.X), kind="stable")

    def path(y: np.ndarray) -> list[np.ndarray]:
        svms = []
        for keep, group in groupby(candidates, lambda candidate: candidate["keep"]):
            svms += _svms(problem, y, ranked[: int(np.ceil(keep * len(ranked)))], list(group))
        return svms

    return linear_predictors([path(y) for y in problem.memberships])


LASSO = Model(
    lambda problem: combinations(sparsity=sparsities(problem), C=PENALTIES),
    _fit_lasso,
    ("sparsity", "C"),
    CLASSES,
    selects=True,
)
LAPLACIAN = Model(
    lambda _: combinations(keep=(0.1, 0.25, 0.5, 0.75), C=PENALTIES),
    _fit_laplacian,
    ("keep", "C"),
    CLASSES,
    selects=True,
)
