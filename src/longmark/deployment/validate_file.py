"""Whether the parts of a stored model fit together. A checksum shows damage, but not a file that was edited."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Modality, Sample, Visits
from longmark.deployment.ranges import Limits
from longmark.models.predictors import Additive
from longmark.options.study import TrainingOptions
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.controls import DEMOGRAPHIC_FACTS
from longmark.preprocessing.variants import Variants
from longmark.solvers.trees import is_walkable


def is_sound(pipeline: Pipeline, modalities: Mapping[str, tuple[str, ...]], limits: Mapping[str, Limits]) -> bool:
    """Whether the pipeline is safe for the kernels, which check no index, and scores an invented subject."""
    try:
        with np.errstate(all="ignore"):
            return _is_safe(pipeline, limits) and _scores(
                pipeline, _average_subject(pipeline, modalities, limits), limits
            )
    except (ArithmeticError, AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
        return False


def _is_safe(pipeline: Pipeline, limits: Mapping[str, Limits]) -> bool:
    names, width = list(pipeline.layout["feature"]), len(pipeline.layout)
    predictors = [pipeline.predictor, *([pipeline.first_visit.predictor] if pipeline.first_visit else [])]
    for table in (block.table for block in pipeline.blocks if isinstance(block, Variants)):
        if not table["id"].is_unique:
            return False
        names += list(
            table[["id", "chromosome", "allele", "other_allele"]].fillna({"chromosome": ""}).to_numpy().ravel()
        )
        table["position"].astype(float)
    for ranges in (own for limit in limits.values() for own in vars(limit).values() if own is not None):
        parts = np.array(ranges.names), ranges.mean, ranges.spread, ranges.magnitude, ranges.reach
        if {part.shape for part in parts} != {(len(ranges.names),)} or not isinstance(ranges.overall_reach, float):
            return False
        names += ranges.names
    return all(isinstance(name, str) for name in names) and all(
        isinstance(predictor, Additive)
        and predictor.linear.shape[1:] == (width + 1,)
        and all(is_walkable(nodes, width) for nodes in predictor.forests)
        for predictor in predictors
    )


def _scores(pipeline: Pipeline, sample: Sample, limits: Mapping[str, Limits]) -> bool:
    cases, _ = pipeline.link.ask(sample, TrainingOptions())
    columns = pipeline.columns(cases)
    predictions = pipeline.predict(cases, columns)
    if pipeline.first_visit:
        pipeline.first_visit.predict(cases, columns)
    for target in pipeline.link.effects():
        pipeline.contributions(cases, columns, target)
    for block in pipeline.blocks:
        if isinstance(block, Measures):
            if block.features != tuple(sample.cohort.modalities[block.modality].features.index):
                return False
            list(limits[block.modality].flags(block, sample.history(block.modality), np.ones(1, int)))
            limits[block.modality].refuse_other_units(sample.history(block.modality))
    return len(predictions) == len(cases) and bool(np.isfinite(predictions.select_dtypes("number")).all(axis=None))


def _average_subject(
    pipeline: Pipeline, modalities: Mapping[str, tuple[str, ...]], limits: Mapping[str, Limits]
) -> Sample:
    """One subject with two visits, and every column that the model asks the readers for."""
    preparations = {block.modality: block.preparation for block in pipeline.blocks if isinstance(block, Measures)}
    regressions = [own.covariates for own in preparations.values()]
    sites = {name: own.combat.sites[-1] for name, own in preparations.items() if own.combat and own.combat.sites}
    covariates = pd.DataFrame(np.nan, range(2), list({name for one in regressions if one for name in one.columns}))
    invented = {}
    for name, features in modalities.items():
        values = np.tile(limits[name].values.mean if name in limits else np.ones(len(features)), (2, 1))
        table = pd.DataFrame({"kind": "other", "use": "default"}, list(features))
        visits = Visits(values.astype(float), np.array([0.0, 12.0]), np.array([0, 2]))
        context = pd.DataFrame({"head_size": [np.nan] * 2, "site": sites.get(name)})
        invented[name] = Modality(table, visits, context, covariates)
    subjects = pd.DataFrame(np.nan, ["subject"], list(DEMOGRAPHIC_FACTS))
    diagnoses = pd.DataFrame({"subject": np.zeros(0, int), "month": np.zeros(0), "label": np.zeros(0, object)})
    return Sample.of(Cohort(subjects, invented, diagnoses))
