"""The inner loop: score every candidate on subjects that it did not see, and keep the best or a blend."""

from typing import NamedTuple

import numpy as np

from longmark.solvers.threads import spread
from longmark.study.design import Design, Targets
from longmark.study.methods import Method
from longmark.study.metrics import auc
from longmark.study.models.problem import Settings


class Choice(NamedTuple):
    """The candidates to keep, their weights, and their combined scores and AUC on the validated subjects."""

    design: Design
    candidates: list[Settings]
    weights: np.ndarray
    scores: np.ndarray
    auc: float


def tune(method: Method, design: Design, targets: Targets) -> Choice:
    model, validated = method.model, targets.fold_of >= 0
    grid = (candidate | method.model_settings for candidate in model.grid(design.problem(targets)))
    candidates = list({tuple(candidate.items()): candidate for candidate in grid}.values())
    y, fold_of = targets.y[validated], targets.fold_of[validated]
    scores = np.empty((len(candidates), len(y), 1 if targets.classes == 2 else targets.classes))

    def validate(fold: int) -> None:
        predictors = model.fit(design.problem(targets, fold), candidates)
        held_out = design.rows(np.flatnonzero(targets.fold_of == fold), fold)
        scores[:, fold_of == fold] = [predictor.scores(held_out) for predictor in predictors]

    spread(validate, range(fold_of.max() + 1))
    if model.combine:
        weights = model.combine(candidates, scores, y)
    else:
        weights = np.eye(len(candidates))[_mean_auc(scores, y, fold_of).round(12).argmax()]
    kept, combined = np.flatnonzero(weights), np.tensordot(weights, scores, axes=1)
    return Choice(
        design, [candidates[i] for i in kept], weights[kept], combined, float(_mean_auc(combined, y, fold_of))
    )


def _mean_auc(scores: np.ndarray, y: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """Over the folds that hold every class, or of all subjects together if none does."""
    folds = [fold_of == fold for fold in np.unique(fold_of)]
    complete = [rows for rows in folds if len(np.unique(y[rows])) == y.max() + 1] or [np.full(len(y), True)]
    return np.mean([auc(y[rows], scores[..., rows, :]) for rows in complete], axis=0)
