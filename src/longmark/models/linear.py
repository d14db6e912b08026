"""The linear SVM and ridge logistic regression."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from longmark.solvers.linear import fit_linear
from longmark.study.models.problem import Model, Problem, Settings, combinations, linear_predictors
from longmark.study.predictors import Additive

TOLERANCE = 1e-3


def penalty_path(X: np.ndarray, y: np.ndarray, penalties: Sequence[float], *, hinge: bool) -> list[np.ndarray]:
    """Coefficients for each C, each started from the one before."""
    path: list[np.ndarray] = []
    for C in penalties:
        path.append(fit_linear(X, y, C, hinge=hinge, start=path[-1] if path else None, tol=TOLERANCE))
    return path


def _fit(problem: Problem, candidates: Sequence[Settings], *, hinge: bool) -> list[Additive]:
    penalties = [candidate["C"] for candidate in candidates]
    return linear_predictors([penalty_path(problem.X, y, penalties, hinge=hinge) for y in problem.targets])


SVM = Model(lambda _: combinations(C=(1e-4, 1e-3, 0.01, 0.1, 1.0)), partial(_fit, hinge=True), ("C",))
LOGISTIC = Model(lambda _: combinations(C=(1e-3, 0.01, 0.1, 1.0, 10.0)), partial(_fit, hinge=False), ("C",))
