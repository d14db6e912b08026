"""Whether the parts of a stored model fit together. A checksum shows damage, but not a file that was edited."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Modality, Sample, Visits
from longmark.deployment.flagging import flags_of
from longmark.deployment.norms import NORM
from longmark.deployment.ranges import Ranges
from longmark.models.predictors import Additive
from longmark.options.reading import ReadOptions
from longmark.options.study import TrainingOptions
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.controls import DEMOGRAPHIC_FACTS
from longmark.preprocessing.variants import Variants
from longmark.solvers.trees import is_walkable

if TYPE_CHECKING:
    from longmark.deployment.trained import TrainedModel


def is_sound(model: TrainedModel) -> bool:
    """Whether a model describes itself, is safe for the kernels, and scores an invented subject.

    A part of the wrong type or shape raises an error in these checks, which counts as failing them.
    """
    try:
        with np.errstate(all="ignore"):
            return _is_described(model) and _is_safe(model.pipeline) and _scores(model, _average_subject(model))
    except (ArithmeticError, AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
        return False


def _is_described(model: TrainedModel) -> bool:
    """Whether the options, names and tables beside the pipeline are well formed."""
    model._repr_html_()
    TrainingOptions(**model.training)
    ReadOptions(**model.reading)
    names = [model.task, *model.classes, *model.features, *model.importance, *model.pipeline.layout["feature"]]
    ranges = [own for limits in model.limits.values() for own in vars(limits).values() if own is not None]
    return (
        _are_texts(names)
        and all(map(_is_ranges, ranges))
        and all(_is_variants(block.table) for block in model.pipeline.blocks if isinstance(block, Variants))
        and (model.norms is None or model.norms.set_index("feature")[NORM].astype(float).index.is_unique)
        and (model.seen is None or _is_bytes(model.seen.bits))
    )


def _are_texts(names: Iterable[object]) -> bool:
    return all(isinstance(name, str) for name in names)


def _is_bytes(bits: np.ndarray) -> bool:
    return bits.dtype == np.uint8 and bits.ndim == 1 and bits.size > 0


def _is_ranges(ranges: Ranges) -> bool:
    parts = np.array(ranges.names), ranges.mean, ranges.spread, ranges.magnitude, ranges.reach
    are_aligned = all(part.shape == (len(ranges.names),) for part in parts)
    return are_aligned and _are_texts(ranges.names) and isinstance(ranges.overall_reach, float)


def _is_variants(table: pd.DataFrame) -> bool:
    table["position"].astype(float)
    texts = table[["id", "chromosome", "allele", "other_allele"]].fillna({"chromosome": ""})
    return table["id"].is_unique and _are_texts(texts.to_numpy().ravel())


def _is_safe(pipeline: Pipeline) -> bool:
    """Whether the predictors stay within their columns. The kernels check no index."""
    width = len(pipeline.layout)
    predictors = [pipeline.predictor, *([pipeline.first_visit.predictor] if pipeline.first_visit else [])]
    return all(
        isinstance(predictor, Additive)
        and predictor.linear.shape[1:] == (width + 1,)
        and all(is_walkable(nodes, width) for nodes in predictor.forests)
        for predictor in predictors
    )


def _scores(model: TrainedModel, sample: Sample) -> bool:
    """Whether every step of `predict` runs on a sample, and gives finite numbers."""
    pipeline = model.pipeline
    cases, reasons = pipeline.link.ask(sample, TrainingOptions())
    columns = pipeline.columns(cases)
    predictions = pipeline.predict(cases, columns)
    if pipeline.first_visit:
        pipeline.first_visit.predict(cases, columns)
    for target in pipeline.link.effects():
        pipeline.contributions(cases, columns, target)
    flags_of(pipeline, model.limits, sample, reasons)
    for block in pipeline.blocks:
        if isinstance(block, Measures):
            if block.features != tuple(model.modalities[block.modality]):
                return False
            model.limits[block.modality].refuse_other_units(sample.history(block.modality))
    return len(predictions) == len(cases) and bool(np.isfinite(predictions.select_dtypes("number")).all(axis=None))


def _average_subject(model: TrainedModel) -> Sample:
    """One subject with two visits, and every column that the model asks the readers for."""
    blocks, limits = model.pipeline.blocks, model.limits
    preparations = {block.modality: block.preparation for block in blocks if isinstance(block, Measures)}
    regressions = [own.covariates for own in preparations.values()]
    sites = {name: own.combat.sites[-1] for name, own in preparations.items() if own.combat and own.combat.sites}
    covariates = pd.DataFrame(np.nan, range(2), list({name for one in regressions if one for name in one.columns}))
    invented = {}
    for name, features in model.modalities.items():
        values = np.tile(limits[name].values.mean if name in limits else np.ones(len(features)), (2, 1))
        table = pd.DataFrame({"kind": "other", "use": "default"}, list(features))
        visits = Visits(values.astype(float), np.array([0.0, 12.0]), np.array([0, 2]))
        context = pd.DataFrame({"head_size": [np.nan] * 2, "site": sites.get(name)})
        invented[name] = Modality(table, visits, context, covariates)
    subjects = pd.DataFrame(np.nan, ["subject"], list(DEMOGRAPHIC_FACTS))
    diagnoses = pd.DataFrame({"subject": np.zeros(0, int), "month": np.zeros(0), "label": np.zeros(0, object)})
    return Sample.of(Cohort(subjects, invented, diagnoses))
