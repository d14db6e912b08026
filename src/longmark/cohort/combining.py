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
    """The cohort with nothing left of the subjects whose reason is not "", but their count."""
    kept, ids = reasons == "", cohort.subjects.index
    if kept.all():
        return cohort
    positions, diagnoses = np.flatnonzero(kept), cohort.diagnoses[kept[cohort.diagnoses["subject"]]]

    def part(modality: Modality) -> Modality:
        rows = kept[modality.visits.owners]
        context, covariates = (table[rows].reset_index(drop=True) for table in (modality.context, modality.covariates))
        return Modality(modality.features, modality.visits.take(positions), context, covariates)

    left_out = {reason: tuple(ids[reasons == reason]) for reason in dict.fromkeys(reasons[~kept])}
    return replace(
        cohort,
        subjects=cohort.subjects[kept].dropna(axis=1, how="all"),
        modalities={name: own for name, all_ in cohort.modalities.items() if len((own := part(all_)).context.index)},
        diagnoses=diagnoses.assign(subject=np.searchsorted(positions, diagnoses["subject"])).reset_index(drop=True),
        genotypes=cohort.genotypes and cohort.genotypes.take(positions),
        attributes=cohort.attributes.reindex(ids[kept]),
        exclusions=(
            *cohort.exclusions,
            *(Exclusion("subject", len(own), why, "", own) for why, own in left_out.items()),
        ),
    )


def joined(first: Cohort, second: Cohort) -> Cohort:
    """The subjects of one cohort and then those of another, with the first's features.

    Their ids must differ. If the first has genotypes, the second must have the same variants, counted alike.
    """
    modalities = {}
    for name, own in first.modalities.items():
        nothing = Visits(own.visits.values[:0], np.zeros(0), np.zeros(len(second) + 1, np.int64))
        other = second.modalities.get(name, Modality(own.features, nothing, own.context[:0], own.covariates[:0]))
        values = pd.DataFrame(other.visits.values, columns=other.features.index).reindex(columns=own.features.index)
        visits = Visits(
            np.ascontiguousarray(np.vstack([own.visits.values, values])),
            np.append(own.visits.months, other.visits.months),
            offsets_of(np.append(own.visits.counts, other.visits.counts)),
        )
        context, covariates = _stacked(own.context, other.context), _stacked(own.covariates, other.covariates)
        modalities[name] = Modality(own.features, visits, context, covariates)
    genotypes, ids = None, first.subjects.index.append(second.subjects.index)
    if (one := first.genotypes) and (two := second.genotypes):
        start = int(one.samples.max()) + 1
        samples = np.append(one.samples, np.where(two.present, two.samples + start, -1))
        genotypes = Genotypes(one.variants, samples, StackedDosages(one.dosages, two.dosages, start))
    return replace(
        first,
        subjects=_stacked(first.subjects, second.subjects).set_axis(ids),
        modalities=modalities,
        diagnoses=_stacked(first.diagnoses, second.diagnoses.assign(subject=second.diagnoses["subject"] + len(first))),
        genotypes=genotypes,
        attributes=_stacked(*(own.attributes.reindex(own.subjects.index) for own in (first, second))).set_axis(ids),
        exclusions=first.exclusions + second.exclusions,
        layouts=tuple(dict.fromkeys(first.layouts + second.layouts)),
        sources=tuple(dict.fromkeys(first.sources + second.sources)),
        notes=tuple(dict.fromkeys(first.notes + second.notes)),
        tables=first.tables + second.tables,
    )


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
