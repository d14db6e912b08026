"""The levels of ss-HMFSS: solve, drop weak features and doubtful subjects, rescale, and solve again."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.level import Level, solve_level
from longmark.solvers.linear import fit_linear
from longmark.solvers.neighbors import positive_votes


class Selection(NamedTuple):
    """What is left after a level: these features, multiplied by `scales`, and these labelled rows."""

    features: np.ndarray
    scales: np.ndarray
    rows: np.ndarray

    @classmethod
    def everything(cls, features: int, rows: int) -> "Selection":
        return cls(np.arange(features), np.ones(features), np.arange(rows))


def descend_levels(
    columns: np.ndarray,
    y: np.ndarray,
    *,
    n_levels: int,
    n_neighbors: int,
    discard: float = 0.05,
    threshold: float = 1e-3,
    first_votes: np.ndarray | None = None,
    start: np.ndarray | None = None,
    **settings: float,
) -> Iterator[tuple[Level, Selection]]:
    """Yield each level's solution and what it leaves. One that would leave no feature changes nothing and is the last.

    `columns` is standardised features x rows: the rows of the boolean `y`, then the unlabelled ones. A grid may pass
    the first level's soft labels and starting coefficients, which its members share. `settings` go to `solve_level`.
    """
    kept = Selection.everything(len(columns), len(y))
    votes, start = first_votes, np.zeros(len(columns)) if start is None else start
    for depth in range(1, n_levels + 1):
        k = min(n_neighbors, len(y))
        if votes is None:
            votes = positive_votes(columns, y, k)
        level = solve_level(columns, y, votes, k, start, **settings)  # type: ignore[arg-type]
        strong = (np.abs(level.coef) >= threshold).nonzero()[0]
        if not len(strong):
            yield level, kept
            return
        coef, trusted = level.coef[strong], _trusted(level.sample_weight, y, discard)
        size = math.sqrt((coef * coef).sum() / len(coef))
        scales = coef / size
        kept = Selection(kept.features[strong], kept.scales[strong] * scales, kept.rows[trusted])
        yield level, kept
        if depth < n_levels:
            columns = columns[strong].compress(np.concatenate([trusted, np.ones(len(votes), dtype=bool)]), axis=1)
            columns *= scales[:, None]
            y, votes, start = y[trusted], None, np.full(len(strong), size)


def final_svms(
    columns: np.ndarray, y: np.ndarray, kept: Selection, penalties: Sequence[float], tol: float = 1e-4
) -> np.ndarray:
    """A linear SVM on what was kept for each C, as a coefficient for every feature and then the intercept."""
    X, datafit = columns[kept.features].T[kept.rows] * kept.scales, Datafit.of(Loss.HINGE, y[kept.rows]).balanced()
    coefficients, svm = np.zeros((len(penalties), len(columns) + 1)), None
    for own, C in zip(coefficients, penalties, strict=True):
        svm = fit_linear(X, datafit, C, start=svm, tol=tol)
        own[kept.features], own[-1] = svm[:-1] * kept.scales, svm[-1]
    return coefficients


def _trusted(weights: np.ndarray, y: np.ndarray, discard: float) -> np.ndarray:
    """All rows but the share of each class with the least weight."""
    trusted, ranked = np.ones(len(y), dtype=bool), weights.argsort(kind="stable")
    for members in (ranked[y[ranked]], ranked[~y[ranked]]):
        trusted[members[: int(discard * len(members))]] = False
    return trusted
