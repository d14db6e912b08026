"""The tables of models, and of the methods that are one word."""

from __future__ import annotations

from typing import NamedTuple

from longmark.models import auto, classifiers, ensembles, hmfss_grid, ridges, selectors
from longmark.models.problem import Model, Settings
from longmark.outcomes import Task
from longmark.preprocessing.representations import REPRESENTATIONS, Representation

MODELS: dict[str, Model] = {
    "ss-hmfss": hmfss_grid.SS_HMFSS,
    "hmfss": hmfss_grid.HMFSS,
    "lasso": selectors.LASSO,
    "laplacian": selectors.LAPLACIAN,
    "svm": ridges.SVM,
    "logistic": ridges.LOGISTIC,
    "cox": ridges.COX,
    "ridge": ridges.RIDGE,
    "forest": ensembles.FOREST,
    "boosting": ensembles.BOOSTING,
    "tree": classifiers.TREE,
    "bayes": classifiers.BAYES,
    "mlp": classifiers.MLP,
    "knn": classifiers.KNN,
}


class Whole(NamedTuple):
    """A method that is one word. Without a representation it is a control, and `CONTROLS` gives its columns, if any."""

    model: Model
    representation: type[Representation] | None = None
    link_settings: Settings = {}  # noqa: RUF012 (never changed)


WHOLE: dict[str, Whole] = {
    "auto": Whole(auto.AUTO, REPRESENTATIONS["trajectory"]),
    "visits": Whole(ensembles.SMALL_FOREST),
    "missing": Whole(ridges.ridge_model((0.01, 1.0), None)),
    "demographics": Whole(ridges.ridge_model((1e-3, 0.01, 0.1, 1.0, 10.0), None)),
    "carry-forward": Whole(Model(lambda _: [{}], ridges.zero_scores, (), ("scores",)), None, {"carry_forward": True}),
}


def takes(model: Model, task: Task) -> bool:
    return model.outcomes is None or task.kind in model.outcomes
