"""The learners that `auto` blends for any outcome. Each gives coefficients that end in the intercept, or trees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from longmark.models.selectors import noise_penalty
from longmark.solvers.datafits import Datafit
from longmark.solvers.level import solve_lasso
from longmark.solvers.linear import fit_linear
from longmark.solvers.trees import Nodes, grow_trees


@dataclass(frozen=True)
class Rows:
    """One target on some of the columns. `related` gives a related target's rows, by name, on the same columns."""

    X: np.ndarray
    uncertainty: np.ndarray | None
    target: Datafit
    related: Callable[[str], "Rows"]
    seed: int

    def trees(self, **shape: Any) -> Nodes:
        """Trees on these rows. `shape` goes to `grow_trees`."""
        return grow_trees(self.X, self.target, uncertainty=self.uncertainty, seed=self.seed, **shape)


class Member(NamedTuple):
    """A learner of the blend.

    Attributes
    ----------
    parts : those of the columns that it takes.
    needs : the part, or the related target, without which it is left out.
    learn : fits it.
    prior : its weight before any evidence.
    joint : whether it is also fitted on several modalities together. Every subset pays for that, so it must be cheap.
    """

    parts: tuple[str, ...]
    needs: str
    learn: Callable[[Rows], np.ndarray | Nodes]
    prior: float
    joint: bool = True


def ridge(rows: Rows, freedom: float, scales: np.ndarray | None = None) -> np.ndarray:
    """A ridge, for signal spread over many features. `scales` frees each feature in proportion to its own."""
    if scales is None:
        return fit_linear(rows.X, rows.target, freedom / np.sqrt(rows.X.shape[1]), tol=1e-2)
    scales = np.abs(scales) / max(np.sqrt(np.mean(scales**2)), 1e-12)
    return ridge(replace(rows, X=rows.X * scales), freedom) * np.append(scales, 1)


def weighted_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """A ridge that frees each feature by its own association."""
    return ridge(rows, freedom, _covariances(rows))


def severity_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """The direction in which the disease progresses, from the diagnoses of all training subjects."""
    w = ridge(rows.related("severity"), freedom)[:-1]
    return standard_score(rows.X, w * np.sign(_covariances(rows) @ w))


def lasso(rows: Rows, penalty: float) -> np.ndarray:
    """Least squares on the residuals, for signal in a few features."""
    y, d = rows.target.residual(), rows.X.shape[1]
    w = solve_lasso(rows.X.T, y, np.zeros(d), penalty * noise_penalty(y, d) / 2, precision=1e-3)
    return np.append(w, -rows.X.mean(axis=0) @ w)


def standard_score(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The coefficients of `X @ w` standardised, and so scaled alike in every fold, as the blend's weights assume."""
    scores = X @ w
    return np.append(w, -scores.mean()) / max(scores.std(), 1e-9)


def _covariances(rows: Rows) -> np.ndarray:
    return (rows.target.residual() * rows.target.weight) @ rows.X


LEVEL, CHANGE, VARIANTS = ("level",), ("level", "slope"), ("variants",)

FOR_SEVERITY = {"severity": Member(LEVEL, "severity", partial(severity_ridge, freedom=0.05), 5)}
FOR_VARIANTS = {
    "few variants": Member(VARIANTS, "variants", partial(lasso, penalty=1.2), 1),
    "more variants": Member(VARIANTS, "variants", partial(lasso, penalty=0.8), 1),
    "all variants": Member(VARIANTS, "variants", partial(weighted_ridge, freedom=0.015), 1),
}
