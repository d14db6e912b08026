"""Part of a cohort as a cohort of its own, and two cohorts as one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort.cohort import Cohort, Exclusion
from longmark.cohort.genotypes import Dosages, Genotypes
from longmark.cohort.modality import Modality
from longmark.cohort.visits import Visits, offsets_of


def without(cohort: Cohort, reasons: np.ndarray) -> Cohort:
    """The cohort less the subjects who have a reason other than "", with an exclusion for each reason."""
    kept, ids = reasons == "", cohort.subjects.index
    if kept.all():
        return cohort
    positions = np.flatnonzero(kept)
    modalities = {}
    for name, modality in cohort.modalities.items():
        if (rows := kept[modality.visits.owners]).any():
            context, covariates = (own[rows].reset_index(drop=True) for own in (modality.context, modality.covariates))
            modalities[name] = Modality(modality.features, modality.visits.take(positions), context, covariates)
    diagnoses = cohort.diagnoses[kept[cohort.diagnoses["subject"]]].reset_index(drop=True)
    left_out = {reason: tuple(ids[reasons == reason]) for reason in dict.fromkeys(reasons[~kept])}
    exclusions = (Exclusion("subject", len(items), reason, items=items) for reason, items in left_out.items())
    return replace(
        cohort,
        subjects=cohort.subjects[kept].dropna(axis=1, how="all"),
        modalities=modalities,
        diagnoses=diagnoses.assign(subject=np.searchsorted(positions, diagnoses["subject"])),
        genotypes=cohort.genotypes and cohort.genotypes.take(positions),
        attributes=cohort.attributes.reindex(ids[kept]),
        exclusions=(*cohort.exclusions, *exclusions),
    )


def joined(first: Cohort, second: Cohort) -> Cohort:
    """The subjects of one cohort and then those of another, with the first's features.

    Their ids must differ. If the first has genotypes, the second must have the same variants, counted alike.
    """
    ids = first.subjects.index.append(second.subjects.index)
    modalities = {
        name: _joined_modality(modality, second.modalities.get(name) or _unmeasured(modality, len(second)))
        for name, modality in first.modalities.items()
    }
    return replace(
        first,
        subjects=_stacked(first.subjects, second.subjects).set_axis(ids),
        modalities=modalities,
        diagnoses=_stacked(first.diagnoses, second.diagnoses.assign(subject=second.diagnoses["subject"] + len(first))),
        genotypes=first.genotypes and second.genotypes and _joined_genotypes(first.genotypes, second.genotypes),
        attributes=_stacked(*(own.attributes.reindex(own.subjects.index) for own in (first, second))).set_axis(ids),
        exclusions=first.exclusions + second.exclusions,
        layouts=tuple(dict.fromkeys(first.layouts + second.layouts)),
        sources=tuple(dict.fromkeys(first.sources + second.sources)),
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        tables=first.tables + second.tables,
    )


def _unmeasured(modality: Modality, subjects: int) -> Modality:
    """The same features, for this many subjects who have no visits."""
    visits = Visits(modality.visits.values[:0], np.zeros(0), np.zeros(subjects + 1, np.int64))
    return Modality(modality.features, visits, modality.context[:0], modality.covariates[:0])


def _joined_modality(first: Modality, second: Modality) -> Modality:
    values = pd.DataFrame(second.visits.values, columns=second.features.index).reindex(columns=first.features.index)
    visits = Visits(
        np.ascontiguousarray(np.vstack([first.visits.values, values])),
        np.append(first.visits.months, second.visits.months),
        offsets_of(np.append(first.visits.counts, second.visits.counts)),
    )
    context, covariates = _stacked(first.context, second.context), _stacked(first.covariates, second.covariates)
    return Modality(first.features, visits, context, covariates)


def _joined_genotypes(first: Genotypes, second: Genotypes) -> Genotypes:
    start = int(first.samples.max()) + 1
    samples = np.append(first.samples, np.where(second.present, second.samples + start, -1))
    return Genotypes(first.variants, samples, StackedDosages(first.dosages, second.dosages, start))


@dataclass(frozen=True)
class StackedDosages:
    """Two matrices of the same variants. The samples of the second are numbered from `start`."""

    first: Dosages
    second: Dosages
    start: int

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        later = samples >= self.start
        if not later.any():
            return self.first.read(samples, variants)
        block = np.empty((len(samples), len(variants)), dtype=np.float32, order="F")
        block[later] = self.second.read(samples[later] - self.start, variants)
        if not later.all():
            block[~later] = self.first.read(samples[~later], variants)
        return block


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """One table below another. An empty column takes the type of the other table's."""
    return pd.concat([first, second.dropna(axis=1, how="all")], ignore_index=True)
