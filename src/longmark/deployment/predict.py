"""A trained model on new subjects: predictions, their flags and their explanations."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, ArrayDosages, Cohort, Genotypes, Sample
from longmark.cohort.alignment import align
from longmark.cohort.alleles import USABLE
from longmark.deployment.explain import explanations_of
from longmark.deployment.flagging import flags_of
from longmark.deployment.trained import TrainedModel
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes import Cases
from longmark.solvers.threads import serial_blas, spread
from longmark.text import counted, listed

BLOCK_VALUES = 2_000_000

log = logging.getLogger("longmark")


def conformed(model: TrainedModel, cohort: Cohort, *, same_strand: bool) -> Cohort:
    """The cohort with its genotypes counted as the model's are. Values in other units are refused."""
    everyone = Sample.of(cohort)
    for name, limits in model.limits.items():
        limits.refuse_other_units(everyone.history(name))
        values = cohort.modalities[name].visits.values
        empty = np.isnan(values).all(axis=0) & np.isfinite(limits.values.spread)
        if len(values) and empty.any():
            names = listed(cohort.modalities[name].features.index[empty])
            log.warning("No subject has a value for %s, so the training mean stands in.", names)
    if model.variants is None or cohort.genotypes is None:
        return replace(cohort, genotypes=None)
    return replace(cohort, genotypes=_aligned(model.variants, cohort.genotypes, same_strand))


def predict_cohort(
    model: TrainedModel, cohort: Cohort, options: TrainingOptions, *, explain: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A `conformed` cohort's predictions, and their explanations if asked for. Each depends on that subject alone."""
    everyone, pipeline = Sample.of(cohort), model.pipeline.asked(options)
    asked, reasons = pipeline.link.ask(everyone, options)
    if not _has_data(model, asked.sample).any():
        flags = flags_of(pipeline, model.limits, asked.sample.take(np.arange(1)), reasons[:1])[0]
        raise InputError(f"No subject has anything that the model uses ({flags}). Check the files and the landmark.")
    values = sum(modality.visits.values.size for modality in cohort.modalities.values())
    # The subjects in a block, by the larger of their measures and their columns.
    size = BLOCK_VALUES * len(cohort) // max(values, len(pipeline.layout) * len(asked), 1) + 1

    def predict_block(first: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        members = np.arange(first, min(first + size, len(cohort)))
        cases = asked.take(np.flatnonzero((asked.members >= first) & (asked.members <= members[-1])))
        cases = Cases(asked.sample.take(members), cases.members - first, cases.table)
        columns = pipeline.columns(cases)
        scored = ((reasons[members] == "") & _has_data(model, cases.sample))[cases.members]
        predictions = pipeline.predict(cases, columns).where(pd.Series(scored), axis=0)
        table = pd.concat([cases.table, predictions], axis=1)
        table.insert(0, "subject", cohort.subjects.index[cases.subjects])
        table["flags"] = flags_of(pipeline, model.limits, cases.sample, reasons[members])[cases.members]
        if not explain:
            return table, pd.DataFrame()
        rows = np.flatnonzero(scored)
        return table, explanations_of(pipeline, model.norms, cases.take(rows), table.iloc[rows], columns.take(rows))

    with serial_blas():
        predictions, explanations = zip(*spread(predict_block, range(0, len(cohort), size)), strict=True)
    if late := len(everyone.schedule.months) - len(asked.sample.schedule.months):
        log.warning("Not used, since they come after the landmark: %s.", counted(late, "visit"))
    return pd.concat(predictions, ignore_index=True), pd.concat(explanations, ignore_index=True)


def _aligned(variants: pd.DataFrame, genotypes: Genotypes, same_strand: bool) -> Genotypes:
    """The counts of the model's alleles, after saying how its variants were matched."""
    aligned = align(variants, genotypes, same_strand)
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
    counts = aligned.counts
    return Genotypes(variants, np.where(np.isnan(counts).all(axis=1), -1, np.arange(len(counts))), ArrayDosages(counts))


def _has_data(model: TrainedModel, sample: Sample) -> np.ndarray:
    """Who has anything that the model uses. Demographics alone do not count, unless it takes nothing else."""
    blocks = [block for block in model.pipeline.blocks if block.modality != DEMOGRAPHICS] or model.pipeline.blocks
    return np.any([block.measured(sample) for block in blocks], axis=0) | (not blocks)
