"""The learners that `auto` blends for classes."""

from dataclasses import replace
from functools import partial

import numpy as np

from longmark.models.members import (
    CHANGE,
    FOR_SEVERITY,
    FOR_VARIANTS,
    LEVEL,
    Member,
    Rows,
    lasso,
    ridge,
    standard_score,
    weighted_ridge,
)
from longmark.solvers.principal_axes import principal_axes
from longmark.solvers.thinning import thinned
from longmark.solvers.trees import Nodes

FACTORS = 8
FACTOR_ROWS = 2000
VARIANCE_FLOOR = 0.15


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
    return standard_score(X, difference / own - scaled.T @ np.linalg.solve(inner, scaled @ difference))


def leading_features(rows: Rows) -> np.ndarray:
    """Each feature by the evidence that it alone carries the signal."""
    residual = rows.target.y - rows.target.y.mean()
    correlation = residual @ rows.X / residual.std() / len(residual)
    evidence = len(residual) * correlation**2 / 4
    return standard_score(rows.X, np.sign(correlation) * np.exp(evidence - evidence.max()))


def extra_trees(rows: Rows) -> Nodes:
    """Averaged trees. Each cut is the best of d ** 0.7 random ones: the usual root of d misses interactions."""
    n, d = rows.X.shape
    for_few_columns = min(48 // d, n // 30)  # on these, trees with small leaves all learn the same noise
    return replace(rows, seed=rows.seed + 2).trees(  # other draws than the boosted trees'
        trees=int(np.clip(30_000 / n, 60, 100)),  # large cohorts' trees vary less, and cost more
        features=round(d**0.7),
        min_leaf=max(1, min(2, n // 10), min(n, 4000) // 500, for_few_columns),
    )


def boosted_trees(rows: Rows) -> Nodes:
    """Shallow trees, each fitted to what those before it left."""
    n, d = rows.X.shape
    pace = float(np.clip(np.sqrt(n / 300), 1, 3))  # more subjects bear more steps
    return rows.trees(
        trees=round(85 * pace**1.5),
        learning_rate=0.085 * np.sqrt(pace),
        features=int(np.clip(d // 5, 2, 150)),
        min_leaf=max(1, min(5, n // 10)),
        max_depth=3,
        subsample=0.6,
    )


FOR_CLASSES = {
    "ridge": Member(CHANGE, "level", partial(ridge, freedom=0.05), 4),
    "weighted ridge": Member(CHANGE, "level", partial(weighted_ridge, freedom=0.15), 1, joint=False),
    "lasso": Member(CHANGE, "level", partial(lasso, penalty=0.3), 1),
    "extra trees": Member(CHANGE, "level", extra_trees, 1.4, joint=False),
    "boosted trees": Member(CHANGE, "level", boosted_trees, 0.5, joint=False),
    "loose ridge": Member(LEVEL, "level", partial(ridge, freedom=4.0), 0.4, joint=False),
    **FOR_SEVERITY,
    **FOR_VARIANTS,
    "discriminant": Member(LEVEL, "level", discriminant, 0.3, joint=False),
    "leading features": Member(LEVEL, "level", leading_features, 0.6, joint=False),
}
