"""Linear models with a ridge penalty, one for each loss, and the model that learns nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longmark.models.predictors import Additive
from longmark.models.problem import CLASSES, Model, Problem, Settings, combinations, linear_predictors
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear

TOLERANCE = 1e-2


def penalty_path(X: np.ndarray, target: Datafit, candidates: Sequence[Settings]) -> list[np.ndarray]:
    """Coefficients for each candidate's C, each started from the one before."""
    path: list[np.ndarray] = []
    for candidate in candidates:
        path.append(fit_linear(X, target.balanced(), candidate["C"], start=path[-1] if path else None, tol=TOLERANCE))
    return path


def ridge_model(penalties: Sequence[float], outcomes: tuple[str, ...] | None, loss: Loss | None = None) -> Model:
    """A linear model that tunes C, with the targets' own loss unless another is given."""

    def fit(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
        targets = (target if loss is None else replace(target, loss=loss) for target in problem.targets)
        return linear_predictors([penalty_path(problem.X, target, candidates) for target in targets])

    return Model(lambda _: combinations(C=penalties), fit, ("C",), outcomes)


def zero_scores(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    """The fit of a method whose link does all the predicting."""
    return [Additive(np.zeros((len(problem.targets), problem.X.shape[1] + 1)))]


SVM = ridge_model((1e-4, 1e-3, 0.01, 0.1, 1.0), CLASSES, Loss.HINGE)
LOGISTIC = ridge_model((1e-3, 0.01, 0.1, 1.0, 10.0), CLASSES)
COX = ridge_model((1e-3, 0.003, 0.01, 0.03, 0.1, 1.0), ("events",))
RIDGE = ridge_model((1e-4, 1e-3, 0.01, 0.1, 1.0), ("scores",))
