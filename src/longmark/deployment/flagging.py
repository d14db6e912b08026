"""The flags of predictions: why a subject is not scored, or deserves less trust."""

from collections.abc import Iterator, Mapping

import numpy as np

from longmark.cohort import MRI, History, Sample
from longmark.cohort.spelling import positions_in
from longmark.deployment.ranges import Limits
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.preprocessing.variants import Variants

MANY_IMPUTED = 0.25  # of the model's variants


def flags_of(pipeline: Pipeline, limits: Mapping[str, Limits], sample: Sample, reasons: np.ndarray) -> np.ndarray:
    """Each member's flags, joined by semicolons: first their reason for not being scored, if they have one."""
    measures = (block for block in pipeline.blocks if isinstance(block, Measures))
    imputed = np.sum([_imputed(block, sample.history(block.modality)) for block in measures], axis=0)
    columns = [reasons]  # each has one flag, or "", a member
    for block in pipeline.blocks:
        if isinstance(block, Measures):
            absent = "no scan" if block.modality in (MRI, "measures") else f"no {block.modality}"
            columns.append(_flag(~block.measured(sample), absent))
            columns += _of_measures(block, limits[block.modality], sample.history(block.modality), imputed)
        elif isinstance(block, Variants):
            unknown = np.isnan(block.counts(sample)).mean(axis=1)
            columns.append(_flag(unknown == 1, "no genotypes"))
            columns.append(_flag((unknown > MANY_IMPUTED) & (unknown < 1), "many variants imputed"))
    # Modalities share some flags, and each is given once.
    return np.array(["; ".join(dict.fromkeys(filter(None, own))) for own in zip(*columns, strict=True)], dtype=object)


def _of_measures(block: Measures, limits: Limits, history: History, imputed: np.ndarray) -> Iterator[np.ndarray]:
    """The columns of flags about one modality. `imputed` counts each member's missing features, over all of them."""
    preparation, rows = block.preparation, history.rows
    yield _out_of_range(history, limits.values.outside(history.visits().values))
    yield _out_of_range(history, limits.covariates.outside(limits.numeric_covariates(history)))
    yield np.array([f"features imputed: {count}" if count else "" for count in imputed.tolist()], dtype=object)
    if limits.head_size:
        sizes = history.head_sizes
        yield _flag((rows.counts > 0) & np.isnan(sizes), "no head size")
        yield _flag(limits.head_size.outside(sizes[:, None]) != "", "out of range: head size")
    if preparation.covariates:
        yield _flag(rows.sums(preparation.covariates.unknown(history.covariates)) > 0, "covariate imputed")
    if preparation.combat and preparation.combat.sites:
        is_new = positions_in(preparation.combat.sites, history.context("site")) < 0
        yield _flag(rows.sums(is_new) > 0, "new site, not harmonised")


def _flag(members: np.ndarray, text: str) -> np.ndarray:
    return np.array(["", text], dtype=object)[members.astype(int)]


def _out_of_range(history: History, names: np.ndarray) -> np.ndarray:
    """From the column that is out of range at each visit, if any, the flag of each member's first such visit."""
    flags, visits = np.full(len(history), "", dtype=object), np.flatnonzero(names != "")
    members, first = np.unique(history.rows.owners[visits], return_index=True)
    flags[members] = "out of range: " + names[visits[first]]
    return flags


def _imputed(block: Measures, history: History) -> np.ndarray:
    """How many of a block's features each member lacks, if they have its modality at all."""
    lacking = history.rows.sums(~np.isnan(history.visits().values)) == 0
    return (lacking & np.isfinite(block.preparation.scale)).sum(axis=1) * (history.rows.counts > 0)
