"""The cohort of `--test`: read as a model's new subjects are, and joined to the training cohort."""

from __future__ import annotations

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Exclusion, Genotypes, History, Modality, Sample, Visits
from longmark.cohort.alignment import OrientedDosages, align
from longmark.cohort.alleles import USABLE
from longmark.cohort.combining import joined, without
from longmark.deployment.ranges import Limits
from longmark.errors import InputError
from longmark.options.configuration import Configuration
from longmark.options.reading import ReadOptions
from longmark.outcomes import reading_needs
from longmark.readers import read_for_model, visit_gap
from longmark.solvers.thinning import thinned
from longmark.text import counted, key, listed
from longmark.validation.attributes import first_values
from longmark.validation.where import chosen

COMPARED = 300  # subjects, and features of each modality, that show whether two cohorts' ids mean the same people
NEAR = 0.1  # the share of the training subjects who may be more like a test subject than the one with their id

log = logging.getLogger("longmark")


def with_test_cohort(training: Cohort, configuration: Configuration) -> Cohort:
    """The training subjects and then the test subjects, less any who are in both."""
    try:
        test = chosen(_read(training, configuration), configuration.training.where, strict=False)
        _check_units(training, test, configuration.training.adjust_head_size)
        training, test = _with_shared_variants(training, test, configuration)
    except InputError as error:
        raise InputError(f"--test: {error}") from error
    shared = training.subjects.index.intersection(test.subjects.index)
    both = joined(_renamed(training, shared), _with_demographics(test, training))
    reasons, notes = np.full(len(both), "", dtype=object), list(both.notes)
    if (groups := both.groups) is not None:
        linked = len(training) + np.flatnonzero(np.isin(groups[len(training) :], groups[: len(training)]))
        reasons[linked] = "in the test cohort, but shares a visit or a --group with the training one"
    if len(shared):
        trained, tested = training.subjects.index.get_indexer(shared), both.subjects.index.get_indexer(shared)
        if _are_alike(both, trained, tested):
            reasons[tested] = "in the test cohort, but also in the training one"
        else:
            ids = counted(len(shared), "id")
            notes.append(f"The cohorts share {ids}, with unlike measures, so they count as other people.")
    if (overlap := int((reasons != "").sum())) == len(test):
        raise InputError("--test: all its subjects are in the training data, or share a --group with it. Give others.")
    if overlap:
        notes.append(
            f"{overlap:,} of the {len(test):,} test subjects overlap with the training cohort, and are not tested."
        )
    return without(replace(both, notes=tuple(notes)), reasons)


def _read(training: Cohort, configuration: Configuration) -> Cohort:
    """With the features that the study uses, which must all be there unless their whole modality is not."""
    needs, reading, test = reading_needs(configuration.training), training.reading, configuration.test
    if isinstance(test, Cohort):
        return test
    used = _used_features(training, configuration, needs.get("scores", ()))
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


def _used_features(training: Cohort, configuration: Configuration, scores: tuple[str, ...]) -> pd.DataFrame:
    """The default features, the scores to predict, and those of any modality that a method or `--reference` names."""
    study, features = configuration.study, training.features
    texts = [study.methods or "", study.reference or "", *(source for _, source, _ in configuration.estimators)]
    named = set(re.findall(r"[\w-]+", " ".join(texts).lower())) - {DEMOGRAPHICS}
    is_named = features["modality"].isin(named) & features.index.isin(training.with_features().features.index)
    is_score = features.index.map(key).isin([key(name) for name in scores])
    return features[(features["use"] == "default") | is_named | is_score]


def _check_units(training: Cohort, test: Cohort, adjust_head_size: bool) -> None:
    """Refuse what `predict` would refuse, and name the modalities that the test cohort lacks."""
    for name in sorted(training.modalities.keys() & test.modalities.keys()):
        if shared := list(training.modalities[name].features.index.intersection(test.modalities[name].features.index)):
            own, other = (_history(cohort, name, shared) for cohort in (training, test))
            has_volumes = (training.modalities[name].features["kind"] == "volume").any()
            adjusts = adjust_head_size and has_volumes and "head_size" in own.modality.context
            Limits.fit(own, adjusts).refuse_other_units(other)
    measured = [name for name, modality in test.modalities.items() if len(modality.visits.months)]
    if absent := [name for name in training.modalities if name in training.default_modalities and name not in measured]:
        log.warning("No test subject has %s, so the training means stand in.", listed(absent))


def _history(cohort: Cohort, modality: str, features: list[str]) -> History:
    """Every visit of some features of a modality."""
    return Sample.of(replace(cohort, modalities={modality: cohort.modalities[modality].select(features)})).history(
        modality
    )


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
    training = replace(training, genotypes=first, exclusions=(*training.exclusions, *exclusions))
    return training, replace(test, genotypes=second)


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
    """With other ids in place of those that the test cohort has too."""
    names = {name: f"{name} (training)" for name in shared}
    return replace(training, subjects=training.subjects.rename(names), attributes=training.attributes.rename(names))


def _are_alike(both: Cohort, trained: np.ndarray, tested: np.ndarray) -> bool:
    """Whether these pairs are the same people. Cohorts that merely number their subjects alike make random pairs."""
    if not both.modalities:
        return True
    from scipy.spatial.distance import cdist  # slow to import, and most studies have no shared ids

    tables = [first_values(modality).to_numpy() for modality in both.modalities.values()]
    values = pd.DataFrame(np.hstack([thinned(table.T, COMPARED).T for table in tables]))
    standard = ((values - values.mean()) / values.std()).fillna(0).to_numpy()
    trained, tested = thinned(trained, COMPARED), thinned(tested, COMPARED)
    others = thinned(np.setdiff1d(np.arange(len(both)), tested), COMPARED)
    own = ((standard[trained] - standard[tested]) ** 2).sum(axis=1)
    distances = np.where(others == trained[:, None], np.inf, cdist(standard[tested], standard[others], "sqeuclidean"))
    return bool(np.mean(own == 0) > 1 - NEAR or np.median((distances <= own[:, None] + 1e-9).mean(axis=1)) <= NEAR)
