"""A trained model on new subjects: predictions, their explanations, and external validation."""

from __future__ import annotations

import logging
from collections import Counter

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.cohort.alleles import USABLE, Aligned, align
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.solvers.threads import serial_blas, spread
from longmark.study.metrics import calibration_slope, measure
from longmark.study.ranges import Ranges
from longmark.study.sample import Sample
from longmark.study.saved import TrainedModel
from longmark.study.spelling import positions_in
from longmark.study.steps.regression import numbers
from longmark.study.tasks import UNLABELLED, label_subjects, until

BLOCK_VALUES = 2_000_000
EXPLAINED = 15  # features for each subject; the rest are summed
OTHERS = "(all others)"

log = logging.getLogger("longmark")


def score(
    model: TrainedModel, cohort: Cohort, *, same_strand: bool, explain: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predictions, and their explanations if asked for. Each subject's depend on that subject alone."""
    sample = until(cohort, model.landmark)
    _check_units(model, sample)
    _name_empty_features(model, cohort)
    aligned = _aligned(model, cohort, same_strand)
    size = BLOCK_VALUES // max(cohort.visits.values.size // len(cohort), len(model.pipeline.sources)) + 1

    def score_block(first: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        members = np.arange(first, min(first + size, len(sample)))
        block, counts = sample.take(members), None
        if model.variants is not None:
            counts = aligned.take(members).counts if aligned else np.full((len(block), len(model.variants)), np.nan)
        columns = model.pipeline.columns(block, counts)
        predictions = _predictions(model, block, columns, counts)
        return predictions, _explanations(model, predictions, columns) if explain else pd.DataFrame()

    with serial_blas():
        predictions, explanations = zip(*spread(score_block, range(0, len(sample), size)), strict=True)
    if late := len(cohort.visits.months) - len(sample.scans.months):
        log.warning(
            "%d scans are not used: the model predicts from month %g, and they come later.", late, model.landmark
        )
    if model.preparation and (
        cut := len(sample.scans.months) - len(model.preparation.schedule.apply(sample.scans).months)
    ):
        log.warning("%d scans are not used: as in training, the model takes %s.", cut, model.preparation.schedule)
    return pd.concat(predictions, ignore_index=True), pd.concat(explanations, ignore_index=True)


def validate(model: TrainedModel, cohort: Cohort, predictions: pd.DataFrame) -> pd.DataFrame | None:
    """Each metric on the subjects whose class is known, with a bootstrap interval. None without all the classes."""
    if cohort.diagnoses.empty:
        return None
    task = label_subjects(cohort, model.classes, TrainingOptions(**model.training), progression=model.progression)
    probabilities = predictions[[f"p_{name}" for name in model.classes]].to_numpy()
    # A prediction that used a scan from after the diagnosis says nothing of that diagnosis.
    in_time = task.sample.scans.counts == until(cohort, model.landmark).scans.counts
    known = (task.y != UNLABELLED) & in_time & ~np.isnan(probabilities[:, 0])
    y, probabilities = task.y[known], probabilities[known]
    if len(np.unique(y)) < len(model.classes):
        log.info("No external validation: the labels do not cover each of %s.", ", ".join(model.classes))
        return None
    predicted, random = model.pipeline.calibration.decide(probabilities), np.random.default_rng(0)
    members = [np.flatnonzero(y == label) for label in range(len(model.classes))]
    draws = (
        np.concatenate([random.choice(rows, len(rows)) for rows in members])
        for _ in range(np.clip(2 * 10**6 // len(y), 20, 500))
    )
    resampled = pd.DataFrame(measure(y[rows], probabilities[rows], predicted[rows]) for rows in draws)
    observed = measure(y, probabilities, predicted) | {
        "calibration_slope": calibration_slope(y == 0, probabilities[:, 0])
    }
    table = pd.DataFrame({"value": observed, "low": resampled.quantile(0.025), "high": resampled.quantile(0.975)})
    return table.loc[list(observed)].reset_index(names="metric").assign(subjects=len(y))


def _check_units(model: TrainedModel, sample: Sample) -> None:
    if model.ranges.names:
        model.ranges.refuse_other_units(sample.cohort.visits.values)
    if model.head_size_range:
        if "head_size" not in sample.cohort.scans and sample.scans.counts.any():
            raise InputError("The model adjusts for head size, and the data has none. Add it as a column named icv.")
        model.head_size_range.refuse_other_units(sample.head_sizes[:, None])
    if model.covariate_ranges.names:
        model.covariate_ranges.refuse_other_units(_numeric_covariates(model, sample))


def _numeric_covariates(model: TrainedModel, sample: Sample) -> np.ndarray:
    table = sample.cohort.covariates.iloc[sample.scans.values]
    return np.column_stack([numbers(table[name]) for name in model.covariate_ranges.names])


def _name_empty_features(model: TrainedModel, cohort: Cohort) -> None:
    if model.preparation and len(cohort.visits.values):
        empty = np.isnan(cohort.visits.values).all(axis=0) & np.isfinite(model.preparation.scale)
        if names := list(cohort.features.index[empty]):
            others = f" and {len(names) - 1:,} other features" if len(names) > 1 else ""
            log.warning("No subject has a value for %r%s, so the training mean stands in.", names[0], others)


def _aligned(model: TrainedModel, cohort: Cohort, same_strand: bool) -> Aligned | None:
    if model.variants is None or cohort.genotypes is None:
        return None
    aligned = align(model.variants, cohort.genotypes, same_strand)
    status = aligned.status
    if np.mean(status == "ambiguous") > 0.5 and not same_strand:
        raise InputError(
            "The strand of most of the model's variants cannot be told from these files. Give genotypes that name "
            "both alleles, or add --same-strand if they are on the training strand."
        )
    log.info("Variants: %s.", ", ".join(f"{count} {name}" for name, count in Counter(status).most_common()))
    if unusable := int((~np.isin(status, USABLE)).sum()):
        advice = " If these genotypes are on the training strand, add --same-strand." if "ambiguous" in status else ""
        log.warning("%d of %d variants are unusable and count as the training mean.%s", unusable, len(status), advice)
    return aligned


def _predictions(model: TrainedModel, sample: Sample, columns: np.ndarray, counts: np.ndarray | None) -> pd.DataFrame:
    probabilities, flags = model.pipeline.probabilities(columns), _flags(model, sample, counts)
    predicted = np.array(model.classes, dtype=object)[model.pipeline.calibration.decide(probabilities)]
    has_data = np.full(len(sample), model.pipeline.source is not None and not model.features)
    has_data |= (sample.scans.counts > 0) & bool(model.features)
    if counts is not None:
        has_data |= ~np.isnan(counts).all(axis=1)
    probabilities[~has_data], predicted[~has_data] = np.nan, None
    by_class = {f"p_{name}": column for name, column in zip(model.classes, probabilities.T, strict=True)}
    subjects = sample.cohort.subjects.index[sample.subjects]
    return pd.DataFrame({"subject": subjects, "predicted": predicted} | by_class | {"flags": flags})


def _flags(model: TrainedModel, sample: Sample, counts: np.ndarray | None) -> np.ndarray:
    """Why each subject's prediction deserves less trust, if it does."""
    flags, scans, cohort = np.full(len(sample), "", dtype=object), sample.scans, sample.cohort

    def flag(subjects: np.ndarray, text: str | np.ndarray) -> None:
        flags[subjects] = np.where(flags[subjects] == "", "", flags[subjects] + "; ") + text

    def flag_outside(ranges: Ranges, values: np.ndarray) -> None:
        outside = ranges.outside(values)
        subjects, first = np.unique(scans.owners[outside >= 0], return_index=True)
        flag(subjects, "out of range: " + np.array(ranges.names, dtype=object)[outside[outside >= 0][first]])

    if preparation := model.preparation:
        scanned, values = scans.counts > 0, cohort.visits.values[scans.values]
        flag(~scanned, "no scan")
        flag_outside(model.ranges, values)
        never_measured = (scans.sums(~np.isnan(values)) == 0) & scanned[:, None]
        missing = (never_measured & np.isfinite(preparation.scale)).sum(axis=1)
        flag(missing > 0, "features imputed: " + missing[missing > 0].astype(str).astype(object))
        if model.head_size_range:
            flag(scanned & np.isnan(sample.head_sizes), "no head size")
            flag(model.head_size_range.outside(sample.head_sizes[:, None]) >= 0, "out of range: head size")
        if preparation.covariates:
            imputed = preparation.covariates.unknown(cohort.covariates.iloc[scans.values])
            flag(scans.sums(imputed) > 0, "covariate imputed")
        if model.covariate_ranges.names:
            flag_outside(model.covariate_ranges, _numeric_covariates(model, sample))
        if preparation.combat and preparation.combat.sites:
            sites = cohort.scans.reindex(columns=["site"])["site"].iloc[scans.values]
            flag(scans.sums(positions_in(preparation.combat.sites, sites) < 0) > 0, "new site, not harmonised")
    if counts is not None:
        unknown = np.isnan(counts).mean(axis=1)
        flag(unknown == 1, "no genotypes")
        flag((unknown > 0.25) & (unknown < 1), "many variants imputed")
    return flags


def _explanations(model: TrainedModel, predictions: pd.DataFrame, columns: np.ndarray) -> pd.DataFrame:
    """What moved the log odds of the positive class or, with more than two, the score of the predicted one."""
    predicted = pd.Index(model.classes).get_indexer(predictions["predicted"])
    targets, tables = np.minimum(predicted, 0) if len(model.classes) == 2 else predicted, []
    for target in np.unique(targets[targets >= 0]):
        rows = np.flatnonzero(targets == target)
        moves = model.pipeline.contributions(columns[rows], target)
        leading = np.argsort(-moves.abs().to_numpy(), axis=1, kind="stable")[:, :EXPLAINED]
        sizes = np.take_along_axis(moves.to_numpy(), leading, axis=1)
        sizes = np.column_stack([sizes, moves.sum(axis=1) - sizes.sum(axis=1)])
        names = np.column_stack([moves.columns.to_numpy(object)[leading], np.full(len(rows), OTHERS, dtype=object)])
        rows = np.repeat(rows, sizes.shape[1])
        table = {"subject": predictions["subject"].to_numpy()[rows], "towards": model.classes[target]}
        tables.append(pd.DataFrame(table | {"feature": names.ravel(), "contribution": sizes.ravel()}, index=rows))
    if not tables:
        return pd.DataFrame(columns=["subject", "towards", "feature", "contribution"])
    explanations = pd.concat(tables).sort_index(kind="stable")
    return explanations[explanations["contribution"].abs() > 1e-9]
