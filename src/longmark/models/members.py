"""The learners that `auto` blends. Each gives coefficients that end in the intercept, or trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from longmark.models.selectors import noise_penalty
from longmark.solvers.coordinates import principal_axes
from longmark.solvers.datafits import Datafit
from longmark.solvers.level import solve_lasso, solve_level
from longmark.solvers.linear import fit_linear
from longmark.solvers.neighbors import positive_votes
from longmark.solvers.thinning import thinned
from longmark.solvers.trees import Nodes, grow_trees

COMPONENTS = 10
COMPONENT_ROWS = 2000
FACTORS = 8
VARIANCE_FLOOR = 0.15
BAGS = 12
BAG_ROWS = 5000
NEIGHBORS = 5


@dataclass(frozen=True)
class Rows:
    """One target on some of the columns."""

    X: np.ndarray
    uncertainty: np.ndarray | None
    target: Datafit
    unlabelled: np.ndarray
    seed: int

    @cached_property
    def y(self) -> np.ndarray:
        """A target that is a class, as booleans."""
        return self.target.y > 0

    @cached_property
    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.X.T)


class Member(NamedTuple):
    """A learner, the parts of the columns that it takes, the part that it needs, and its weight before any evidence."""

    parts: tuple[str, ...]
    needs: str
    learn: Callable[[Rows], np.ndarray | Nodes]
    prior: float


def ridge(rows: Rows, freedom: float) -> np.ndarray:
    """Logistic regression, for signal spread over many features."""
    return _ridge(rows.X, rows.target, freedom)


def weighted_ridge(rows: Rows, freedom: float) -> np.ndarray:
    """The same, with each feature freed in proportion to its own association."""
    association = np.abs(rows.target.residual() @ rows.X)
    scales = association / max(np.sqrt(np.mean(association**2)), 1e-12)
    return _ridge(rows.X * scales, rows.target, freedom) * np.append(scales, 1)


def components(rows: Rows, freedom: float) -> np.ndarray:
    """The same on the leading principal components, which the unlabelled subjects help to find."""
    everyone = np.vstack([thinned(rows.X, COMPONENT_ROWS), rows.unlabelled[:COMPONENT_ROWS]])
    axes = principal_axes(everyone, COMPONENTS)
    w = _ridge(rows.X @ axes.T, rows.target, freedom)
    return np.append(w[:-1] @ axes, w[-1])


def discriminant(rows: Rows) -> np.ndarray:
    """Fisher's discriminant under a covariance of a few factors: it discounts what all regions have in common."""
    X, y = rows.X, rows.y
    means = np.array([X[~y].mean(axis=0), X[y].mean(axis=0)])
    within = thinned(X, COMPONENT_ROWS) - means[thinned(y, COMPONENT_ROWS).astype(int)]
    axes = principal_axes(within, min(FACTORS, max(1, X.shape[1] // 3)))
    factors = within @ axes.T
    own = (within - factors @ axes).var(axis=0) + VARIANCE_FLOOR
    # Woodbury's identity inverts diag(own) + axes' diag(shared) axes.
    scaled, difference = axes / own, means[1] - means[0]
    inner = np.diag(1 / (factors.var(axis=0) + 1e-9)) + scaled @ axes.T
    return _standard_score(X, difference / own - scaled.T @ np.linalg.solve(inner, scaled @ difference))


def leading_features(rows: Rows) -> np.ndarray:
    """Each feature by the evidence that it alone carries the signal."""
    correlation = (rows.y - rows.y.mean()) @ rows.X / rows.y.std() / len(rows.y)
    evidence = len(rows.y) * correlation**2 / 4
    return _standard_score(rows.X, np.sign(correlation) * np.exp(evidence - evidence.max()))


def lasso(rows: Rows, penalty: float) -> np.ndarray:
    d = rows.X.shape[1]
    y = rows.target.residual()
    w = solve_lasso(rows.columns, y, np.zeros(d), penalty * noise_penalty(y, d) / 2, precision=1e-3)
    return np.append(w, -rows.X.mean(axis=0) @ w)


def bagged_hmfss(rows: Rows, penalty: float, share: float) -> np.ndarray:
    """One level of ss-HMFSS, averaged over samples of the subjects and a `share` of the features."""
    (n, d), random = rows.X.shape, np.random.default_rng(rows.seed)
    others, k = rows.unlabelled[:n].T, min(NEIGHBORS, n)
    votes, total = positive_votes(rows.columns, rows.y, others, k), np.zeros(d + 1)
    portion = min(0.7, BAG_ROWS / n)
    for _ in range(BAGS):
        members = np.concatenate(
            [
                random.permutation(np.flatnonzero(side))[: int(np.ceil(portion * side.sum()))]
                for side in (rows.y, ~rows.y)
            ]
        )
        features = np.sort(random.permutation(d)[: max(3, round(share * d))])
        columns, y = np.hstack([rows.columns[features].take(members, axis=1), others[features]]), rows.y[members]
        settings = {"sparsity": penalty * noise_penalty(rows.y, d), "manifold": 0.1, "precision": 1e-3}
        level = solve_level(columns, y, votes, k, np.zeros(len(features)), max_iter=2, **settings)
        total[[*features, -1]] += np.append(level.coef, level.intercept) / BAGS
    return total


def extra_trees(rows: Rows, min_leaf: int, power: float) -> Nodes:
    """Each cut is the best of d ** power random ones."""
    n, d = rows.X.shape
    leaf = max(1, min(min_leaf, n // 10), min_leaf * min(n, 4000) // 1000)
    trees = int(np.clip(75_000 / n, 60, 250))  # large cohorts' trees vary less, and cost more
    cuts = max(1, round(d**power))
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=trees,
        features=cuts,
        min_leaf=leaf,
        seed=rows.seed + min_leaf,
    )


def boosted_trees(rows: Rows) -> Nodes:
    n, d = rows.X.shape
    pace = float(np.clip(np.sqrt(n / 300), 1, 3))  # more subjects bear more, and larger, steps
    return grow_trees(
        rows.X,
        rows.target,
        uncertainty=rows.uncertainty,
        trees=round(150 * pace),
        learning_rate=0.05 * pace,
        features=int(np.clip(d // 5, 2, 150)),
        min_leaf=max(1, min(5, n // 10)),
        max_depth=3,
        subsample=0.6,
        seed=rows.seed,
    )


def _standard_score(X: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Scaled alike in every fold, as the blend's weights assume."""
    scores = X @ w
    return np.append(w, -scores.mean()) / max(scores.std(), 1e-9)


def _ridge(X: np.ndarray, target: Datafit, freedom: float) -> np.ndarray:
    return fit_linear(X, target, freedom / np.sqrt(X.shape[1]), tol=1e-2)


LEVEL, CHANGE, VARIANTS = ("level",), ("level", "slope"), ("variants",)

FOR_ANY = {
    "ridge": Member(LEVEL, "level", partial(ridge, freedom=0.05), 0.5),
    "looser ridge": Member(LEVEL, "level", partial(ridge, freedom=1.0), 0.5),
    "weighted ridge": Member(LEVEL, "level", partial(weighted_ridge, freedom=0.015), 0.5),
    "components": Member(LEVEL, "level", partial(components, freedom=0.15), 0.5),
    "shallow trees": Member(CHANGE, "level", partial(extra_trees, min_leaf=6, power=0.7), 1),
    "boosted trees": Member(CHANGE, "level", boosted_trees, 0.5),
    "ridge on change": Member(CHANGE, "slope", partial(ridge, freedom=0.05), 0.7),
    "weighted ridge on change": Member(CHANGE, "slope", partial(weighted_ridge, freedom=0.015), 0.5),
    "few variants": Member(VARIANTS, "variants", partial(lasso, penalty=1.2), 1),
    "more variants": Member(VARIANTS, "variants", partial(lasso, penalty=0.8), 1),
    "all variants": Member(VARIANTS, "variants", partial(weighted_ridge, freedom=0.015), 1),
}
FOR_CLASSES = FOR_ANY | {
    "loosest ridge": Member(LEVEL, "level", partial(ridge, freedom=15.0), 0.3),
    "discriminant": Member(LEVEL, "level", discriminant, 0.3),
    "leading features": Member(LEVEL, "level", leading_features, 0.7),
    "dense ss-HMFSS": Member(LEVEL, "level", partial(bagged_hmfss, penalty=0.12, share=0.5), 0.5),
    "sparse ss-HMFSS": Member(LEVEL, "level", partial(bagged_hmfss, penalty=0.25, share=0.85), 1),
    "deep trees": Member(CHANGE, "level", partial(extra_trees, min_leaf=2, power=0.5), 0.7),
    "components of change": Member(CHANGE, "slope", partial(components, freedom=0.15), 0.5),
    "discriminant of change": Member(CHANGE, "slope", discriminant, 0.3),
}
