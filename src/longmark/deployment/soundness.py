"""Whether the parts of a stored model fit together. A checksum shows damage, but not a file that was edited."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Visits
from longmark.options.reading import ReadOptions, split_names
from longmark.options.settings import NOT_NEGATIVE, TEXT, check_settings, whole
from longmark.options.study import TrainingOptions
from longmark.solvers.trees import is_walkable
from longmark.study.pipeline import Measures
from longmark.study.predictors import Additive
from longmark.study.sample import Sample
from longmark.study.steps.controls import DEMOGRAPHICS
from longmark.study.steps.representations import Enriched

if TYPE_CHECKING:
    from longmark.study.saved import TrainedModel


def is_sound(model: TrainedModel) -> bool:
    try:
        with np.errstate(all="ignore"):
            return _is_described(model) and _is_safe_for_kernels(model) and _scores_a_subject(model)
    except (ArithmeticError, AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
        return False


def _is_described(model: TrainedModel) -> bool:
    repr(model)
    TrainingOptions(**model.training)
    reading = vars(ReadOptions(**model.reading))
    names = [*model.classes, *model.features, *model.pipeline.sources]
    names += [value for name, value in reading.items() if value is not None and name not in ("window", "long_stream")]
    if model.variants is not None:
        names += list(model.variants[["id", "chromosome", "allele", "other_allele"]].fillna("").to_numpy().ravel())
        model.variants["position"].astype(float)
    for name in names:
        check_settings({"name": name}, {"name": TEXT})
    if model.landmark is not None:
        check_settings({"landmark": model.landmark}, {"landmark": NOT_NEGATIVE})
    check_settings({"classes": len(set(model.classes))}, {"classes": whole(2, len(model.classes))})
    lists = model.classes, model.features, model.pipeline.sources
    has_every_option = None not in (value for name, value in model.training.items() if name not in ("task", "landmark"))
    return has_every_option and isinstance(model.progression, bool) and all(isinstance(x, tuple) for x in lists)


def _is_safe_for_kernels(model: TrainedModel) -> bool:
    """Kernels check no index and no size."""
    source, predictor, width = model.pipeline.source, model.pipeline.predictor, len(model.pipeline.sources)
    if isinstance(source, Measures) and isinstance(source.representation, Enriched):
        check_settings({"p": source.representation.p, "n_components": source.representation.n_components})
    return (
        isinstance(predictor, Additive)
        and predictor.linear.shape == (1 if len(model.classes) == 2 else len(model.classes), width + 1)
        and all(is_walkable(nodes, width) for nodes in predictor.forests)
    )


def _scores_a_subject(model: TrainedModel) -> bool:
    pipeline, cohort = model.pipeline, _average_subject(model)
    counts = None if model.variants is None else np.zeros((1, len(model.variants)))
    columns = pipeline.columns(Sample.of(cohort), counts)
    probabilities = pipeline.probabilities(columns)
    pipeline.contributions(columns, 0)
    pipeline.calibration.decide(probabilities)
    if model.preparation:
        str(model.preparation.schedule)
        if model.ranges.names != model.features:
            return False
    for ranges in (model.ranges, model.head_size_range, model.covariate_ranges):
        if ranges is not None:
            ranges.outside(np.ones((1, len(ranges.names))))
            parts = ranges.mean, ranges.spread, ranges.magnitude, ranges.reach
            if np.ndim(ranges.overall_reach) or any(np.shape(part) != np.shape(ranges.names) for part in parts):
                return False
    if not set(model.covariate_ranges.names) <= set(cohort.covariates):
        return False
    return probabilities.shape == (1, len(model.classes)) and bool(np.isfinite(probabilities).all())


def _covariates(model: TrainedModel) -> list[str]:
    regression = model.preparation.covariates if model.preparation else None
    return list(dict.fromkeys(regression.columns)) if regression and split_names(model.reading["covariates"]) else []


def _average_subject(model: TrainedModel) -> Cohort:
    """One subject with two scans, and every column that the model asks the readers for."""
    values = np.tile(model.ranges.mean if model.preparation else np.zeros(len(model.features)), (2, 1))
    combat = model.preparation.combat if model.preparation else None
    return Cohort(
        subjects=pd.DataFrame(np.nan, ["subject"], list(DEMOGRAPHICS)),
        features=pd.DataFrame(index=list(model.features)),
        visits=Visits(values, np.array([0.0, 12.0]), np.array([0, 2])),
        scans=pd.DataFrame({"head_size": [np.nan] * 2, "site": combat.sites[-1] if combat and combat.sites else ""}),
        covariates=pd.DataFrame(np.nan, range(2), _covariates(model)),
        diagnoses=pd.DataFrame(),
    )
