"""The learners that `auto` blends. Each gives coefficients that end in the intercept, or trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from longmark.models.selectors import noise_penalty
from longmark.solvers.coordinates import principal_axes
from longmark.solvers.datafits import Datafit
from longmark.solvers.level import solve_lasso
from longmark.solvers.linear import fit_linear
from longmark.solvers.thinning import thinned
from longmark.solvers.trees import Nodes, grow_trees

FACTORS = 8
FACTOR_ROWS = 2000
VARIANCE_FLOOR = 0.15


@dataclass(frozen=True)
class Rows:
    """One target on some of the columns. `related` gives a related target's rows, by name, on the same columns."""

    X: np.ndarray
    uncertainty: np.ndarray | None
    target: Datafit
    related: Callable[[str], "Rows"]
    seed: int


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


def ridge(rows: Rows, freedom: float) -> np.ndarray:
    """A ridge, for signal spread over many features."""
    return _ridge(rows.X, rows.target, freedom)


def weighted_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """The same, with each feature freed in proportion to its own association."""
    association = np.abs(_covariances(rows))
    scales = association / max(np.sqrt(np.mean(association**2)), 1e-12)
    return _ridge(rows.X * scales, rows.target, freedom) * np.append(scales, 1)


def severity_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """The direction in which the disease progresses, from the diagnoses of all training subjects."""
    stages = rows.related("severity")
    w = _ridge(stages.X, stages.target, freedom)[:-1]
    return _standard_score(rows.X, w * np.sign(_covariances(rows) @ w))


def discriminant(rows: Rows) -> np.ndarray:
    """Fisher's discriminant under a covariance of a few factors: it discounts what all regions have in common."""
    X, y = rows.X, rows.target.y > 0
    means = np.array([X[~y].mean(axis=0), X[y].mean(axis=0)])
    within = thinned(X, FACTOR_ROWS) - means[thinned(y, FACTOR_ROWS).astype(int)]
    axes = principal_axes(within, min(FACTORS, max(1, X.shape[1] // 3)))
    factors = within @ axes.T
    own = (within - factors @ axes).var(axis=0) + VARIANCE_FLOOR
    # Woodbury's identity inverts diag(own) + axes' diag(shared) axes.
    scaled, difference = axes / own, means[1] - means[0]
    inner = np.diag(1 / (factors.var(axis=0) + 1e-9)) + scaled @ axes.T
    return _standard_score(X, difference / own - scaled.T @ np.linalg.solve(inner, scaled @ difference))


def leading_features(rows: Rows) -> np.ndarray:
    """Each feature by the evidence that it alone carries the signal."""
    residual = rows.target.y - rows.target.y.mean()
    correlation = residual @ rows.X / residual.std() / len(residual)
    evidence = len(residual) * correlation**2 / 4
    return _standard_score(rows.X, np.sign(correlation) * np.exp(evidence - evidence.max()))


def lasso(rows: Rows, penalty: float) -> np.ndarray:
    """Least squares on the residuals, for signal in a few features."""
    y, d = rows.target.residual(), rows.X.shape[1]
    columns = np.ascontiguousarray(rows.X.T)
    w = solve_lasso(columns, y, np.zeros(d), penalty * noise_penalty(y, d) / 2, precision=1e-3)
    return np.append(w, -rows.X.mean(axis=0) @ w)


def extra_trees(rows: Rows, min_leaf: int, power: float) -> Nodes:
    """Averaged trees, in which each cut is the best of d ** power random ones."""
    n, d = rows.X.shape
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=int(np.clip(40_000 / n, 60, 120)),  # large cohorts' trees vary less, and cost more
        features=max(1, round(d**power)),
        min_leaf=max(1, min(min_leaf, n // 10), min_leaf * min(n, 4000) // 1000),
        seed=rows.seed + min_leaf,
    )


def boosted_trees(rows: Rows) -> Nodes:
    """Shallow trees, each fitted to what those before it left."""
    n, d = rows.X.shape
    pace = float(np.clip(np.sqrt(n / 300), 1, 3))  # more subjects bear more steps
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=round(85 * pace**1.5),
        learning_rate=0.085 * np.sqrt(pace),
        features=int(np.clip(d // 5, 2, 150)),
        min_leaf=max(1, min(5, n // 10)),
        max_depth=3,
        subsample=0.6,
        seed=rows.seed,
    )


def _covariances(rows: Rows) -> np.ndarray:
    return (rows.target.residual() * rows.target.weight) @ rows.X


def _standard_score(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Scaled alike in every fold, as the blend's weights assume."""
    scores = X @ w
    return np.append(w, -scores.mean()) / max(scores.std(), 1e-9)


def _ridge(X: np.ndarray, target: Datafit, freedom: float) -> np.ndarray:
    return fit_linear(X, target, freedom / np.sqrt(X.shape[1]), tol=1e-2)


LEVEL, CHANGE, VARIANTS = ("level",), ("level", "slope"), ("variants",)

FOR_ANY = {
    "ridge": Member(CHANGE, "level", partial(ridge, freedom=0.05), 4),
    "weighted ridge": Member(CHANGE, "level", partial(weighted_ridge, freedom=0.15), 1, joint=False),
    "lasso": Member(CHANGE, "level", partial(lasso, penalty=0.3), 1),
    "extra trees": Member(CHANGE, "level", partial(extra_trees, min_leaf=2, power=0.5), 1.4, joint=False),
    "boosted trees": Member(CHANGE, "level", boosted_trees, 0.5, joint=False),
    "loose ridge": Member(LEVEL, "level", partial(ridge, freedom=4.0), 0.4, joint=False),
    "severity": Member(LEVEL, "severity", partial(severity_ridge, freedom=0.05), 5),
    "few variants": Member(VARIANTS, "variants", partial(lasso, penalty=1.2), 1),
    "more variants": Member(VARIANTS, "variants", partial(lasso, penalty=0.8), 1),
    "all variants": Member(VARIANTS, "variants", partial(weighted_ridge, freedom=0.015), 1),
}
FOR_CLASSES = FOR_ANY | {
    "discriminant": Member(LEVEL, "level", discriminant, 0.3, joint=False),
    "leading features": Member(LEVEL, "level", leading_features, 0.6, joint=False),
}
