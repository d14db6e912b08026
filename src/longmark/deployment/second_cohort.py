"""The cohort of `--test`: read as a model's new subjects are, and joined to the training cohort."""

from __future__ import annotations

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from longmark.cohort import DEMOGRAPHICS, Cohort, Exclusion, Genotypes, Modality, Sample, Visits
from longmark.cohort.alleles import USABLE, OrientedDosages, align
from longmark.cohort.combining import joined, without
from longmark.deployment.ranges import Ranges
from longmark.errors import InputError
from longmark.options.configuration import Configuration
from longmark.options.reading import ReadOptions
from longmark.outcomes import reading_needs
from longmark.readers import read_for_model, visit_gap
from longmark.solvers.thinning import thinned
from longmark.text import counted, key, listed
from longmark.validation.attributes import chosen, first_values

COMPARED = 300  # subjects, and features of each modality, that show whether two cohorts' ids mean the same people
NEAR = 0.1  # the share of the training subjects who may be more like a test subject than the one with their id

log = logging.getLogger("longmark")


def with_test_cohort(training: Cohort, configuration: Configuration) -> Cohort:
    """The training subjects and then the test subjects, less any who are in both."""
    try:
        test = chosen(_read(training, configuration), configuration.training.where, strict=False)
        _check_units(training, test)
        training, test = _with_shared_variants(training, test, configuration)
    except InputError as error:
        raise InputError(f"--test: {error}") from error
    shared = training.subjects.index.intersection(test.subjects.index)
    both = joined(_renamed(training, shared), _with_demographics(test, training))
    groups, reasons = both.groups, np.full(len(both), "", dtype=object)
    if groups is not None:
        is_linked = np.isin(groups[len(training) :], groups[: len(training)])
        reasons[len(training) :][is_linked] = (
            "in the test cohort, but shares a visit or a --group with the training one"
        )
    if _are_alike(both, training.subjects.index.get_indexer(shared), both.subjects.index.get_indexer(shared)):
        reasons[both.subjects.index.isin(shared)] = "in the test cohort, but also in the training one"
    elif len(shared):
        note = f"The cohorts share {counted(len(shared), 'id')}, with unlike measures, so they count as other people."
        both = replace(both, notes=(*both.notes, note))
    if (overlap := int((reasons != "").sum())) == len(test):
        raise InputError("--test: all its subjects are in the training data, or share a --group with it. Give others.")
    if overlap:
        note = f"{overlap:,} of the {len(test):,} test subjects overlap with the training cohort, and are not tested."
        both = replace(both, notes=(*both.notes, note))
    return without(both, reasons)


def _read(training: Cohort, configuration: Configuration) -> Cohort:
    """With the features that the study uses, which must all be there unless their whole modality is not."""
    needs, reading, test = reading_needs(configuration.training), training.reading, configuration.test
    if isinstance(test, Cohort):
        return test
    study, own = configuration.study, (source for _, source, _ in configuration.estimators)
    words = re.findall(r"[\w-]+", " ".join([study.methods or "", study.reference or "", *own]).lower())
    features, scores = training.features, [key(name) for name in needs.get("scores", ())]
    is_named = features["modality"].isin(words) & features.index.isin(training.with_features().features.index)
    is_named &= features["modality"] != DEMOGRAPHICS
    used = features[(features["use"] == "default") | is_named | features.index.map(key).isin(scores)]
    return read_for_model(
        test,
        configuration.test_genotypes if training.genotypes else None,
        ReadOptions(
            decimal=reading.decimal, encoding=reading.encoding, sheet=reading.sheet, time_unit=reading.time_unit
        ),
        reading,
        {str(name): list(table.index) for name, table in used.groupby("modality")},
        training.genotypes.variants if training.genotypes else None,
        attributes=list(training.attributes),
        events=bool(needs.get("events")),
        trained_gap=visit_gap(training),
    )


def _check_units(training: Cohort, test: Cohort) -> None:
    for name in training.modalities.keys() & test.modalities.keys():
        own, other = training.modalities[name], test.modalities[name]
        names = list(own.features.index.intersection(other.features.index))
        values = (one.visits.values[:, one.features.index.get_indexer(pd.Index(names))] for one in (own, other))
        Ranges.fit(tuple(names), next(values)).refuse_other_units(next(values))
        if "head_size" in own.context and (own.features["kind"] == "volume").any() and len(other.visits.months):
            if "head_size" not in other.context:
                raise InputError("The training volumes are adjusted for head size. Add it as a column named icv.")
            sizes = (Sample.of(cohort).history(name).head_sizes[:, None] for cohort in (training, test))
            Ranges.fit(("head size",), next(sizes)).refuse_other_units(next(sizes))
    measured = [name for name, modality in test.modalities.items() if len(modality.visits.months)]
    if absent := [name for name in training.modalities if name in training.default_modalities and name not in measured]:
        log.warning("No test subject has %s, so the training means stand in.", listed(absent))


def _with_shared_variants(training: Cohort, test: Cohort, configuration: Configuration) -> tuple[Cohort, Cohort]:
    """Both cohorts with the variants that both have, counted as in training."""
    own, other = training.genotypes, test.genotypes
    if own is None:
        if configuration.test_genotypes is not None:
            raise InputError("--test-genotypes needs --genotypes to train on.")
        return training, test
    if other is None:
        note = "The test cohort has no genotypes, so none are used. Give them with --test-genotypes."
        return replace(training, genotypes=None, notes=(*training.notes, note)), test
    matches = align(own.variants, other, configuration.study.same_strand).matches
    usable = matches[matches["status"].isin(USABLE)]
    if usable.empty:
        raise InputError("None of the training variants is in its genotypes with alleles that can be matched.")
    variants, kept = own.variants.iloc[usable.index].reset_index(drop=True), usable.index.to_numpy()
    lost = matches["status"].drop(usable.index).value_counts()
    exclusions = (Exclusion("variant", count, f"{status} in the test cohort") for status, count in lost.items())
    if "ambiguous" in lost:
        log.warning(
            "The strand of %s is unknown. If it is training's, add --same-strand.",
            counted(lost["ambiguous"], "variant"),
        )
    first = Genotypes(variants, own.samples, OrientedDosages(own.dosages, kept, np.zeros(len(kept), bool), {}))
    second = Genotypes(variants, other.samples, OrientedDosages.of(other.dosages, other.variants, usable))
    return replace(training, genotypes=first, exclusions=(*training.exclusions, *exclusions)), replace(
        test, genotypes=second
    )


def _with_demographics(test: Cohort, training: Cohort) -> Cohort:
    """With those of the training cohort's demographics that it has, whether or not they are default features."""
    if (own := training.modalities.get(DEMOGRAPHICS)) is None:
        return test
    values = test.subjects.reindex(columns=own.features.index).to_numpy(float)
    visits = Visits(values, np.zeros(len(test)), np.arange(len(test) + 1)).where(~np.isnan(values).all(axis=1))
    tables = [pd.DataFrame(index=range(len(visits.months)))] * 2
    if read := test.modalities.get(DEMOGRAPHICS):
        tables = [
            table.set_axis(pd.Index(read.visits.owners)).reindex(visits.owners).reset_index(drop=True)
            for table in (read.context, read.covariates)
        ]
    return replace(test, modalities=test.modalities | {DEMOGRAPHICS: Modality(own.features, visits, *tables)})


def _renamed(training: Cohort, shared: pd.Index) -> Cohort:
    names = {name: f"{name} (training)" for name in shared}
    return replace(training, subjects=training.subjects.rename(names), attributes=training.attributes.rename(names))


def _are_alike(both: Cohort, trained: np.ndarray, tested: np.ndarray) -> bool:
    """Whether these pairs are the same people. Cohorts that merely number their subjects alike make random pairs."""
    if not len(trained) or not both.modalities:
        return bool(len(trained))
    tables = [first_values(modality).to_numpy() for modality in both.modalities.values()]
    values = pd.DataFrame(np.hstack([thinned(table.T, COMPARED).T for table in tables]))
    standard = ((values - values.mean()) / values.std()).fillna(0).to_numpy()
    trained, tested = thinned(trained, COMPARED), thinned(tested, COMPARED)
    others = thinned(np.setdiff1d(np.arange(len(both)), tested), COMPARED)
    own = ((standard[trained] - standard[tested]) ** 2).sum(axis=1)
    distances = np.where(others == trained[:, None], np.inf, cdist(standard[tested], standard[others], "sqeuclidean"))
    return bool(np.mean(own == 0) > 1 - NEAR or np.median((distances <= own[:, None] + 1e-9).mean(axis=1)) <= NEAR)
