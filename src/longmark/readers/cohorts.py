"""Reading a cohort, for a study or for a trained model."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.keywords import known_keywords
from longmark.options.reading import ReadOptions, join_names, with_modalities
from longmark.readers.columns.choice import Choice
from longmark.readers.columns.event_columns import require_event_time
from longmark.readers.columns.features import choose
from longmark.readers.columns.lookup import find_columns
from longmark.readers.columns.modality_times import split_by_times
from longmark.readers.columns.model_features import absent_features, choose_for_model
from longmark.readers.columns.roles import NAMED_ROLES
from longmark.readers.columns.table import Table
from longmark.readers.columns.time_units import require_trained_scale, with_assumed_units
from longmark.readers.genotypes import Attached
from longmark.readers.join.assembly import assemble
from longmark.readers.join.diagnoses import with_best_labels
from longmark.readers.join.facts import known_demographics
from longmark.readers.join.ids import require_shared_subjects, unify_subjects
from longmark.readers.layouts import reconciled
from longmark.readers.sheets.sheet import no_such_column
from longmark.readers.sources import Data, read_inputs
from longmark.readers.subject_genotypes import allele_pairs_apart, subjects_genotypes, with_genotypes

# How a file was saved is no guide to the next file, so `decimal`, `encoding` and `sheet` do not carry over.
CARRIED_OVER = (*NAMED_ROLES, "covariates", "window", "date_order", "missing", "cdr_half", "long_stream")


@known_keywords(ReadOptions)
def read_cohort(data: Data, genotypes: Data | None = None, **options: Any) -> Cohort:
    """Read tables, and genotypes if there are any, into one cohort.

    Parameters
    ----------
    data : path, DataFrame or list of them
        A table (CSV, TSV, Excel, Parquet, Stata, SPSS or SAS), a folder (BIDS, Clinica, FreeSurfer or tables) or a
        PLINK fileset. Several are joined by subject.
    genotypes : path, DataFrame or list of them, optional
        PLINK filesets, VCFs or tables of allele pairs.
    **options
        The fields of `ReadOptions`, and `modalities`: a dict from a modality's name to its columns or patterns.

    Returns
    -------
    Cohort
    """
    return read(data, genotypes, ReadOptions(**with_modalities(options)))


def read(
    data: Data,
    genotypes: Data | None,
    options: ReadOptions,
    *,
    scores: Iterable[str] = (),
    attributes: Iterable[str] = (),
    events: Collection[str] = (),
) -> Cohort:
    """A study's cohort.

    `scores` are the columns that its tasks predict, and `attributes` those that choose or group its subjects. `events`
    are what its tasks predict the time to: a diagnosis, or "event" for the column of events. With any, a fault in the
    times of events or deaths is an error.
    """
    needs_event = "event" in map(str.casefold, events)
    tables, options, filesets, notes = read_inputs(data, options, find_event=needs_event)
    tables = with_assumed_units(_joinable(tables, named=options))
    if needs_event:
        require_event_time(tables)
    choice = choose(tables, options, scores, bool(events))
    require_shared_subjects(choice)
    choice, calls = allele_pairs_apart(choice, None)
    attached = subjects_genotypes(choice.tables, calls, genotypes, filesets, options, None)
    apoe4 = attached.apoe4 if attached else None
    known = _known_demographics(choice, apoe4)
    choice = replace(choice, demographics={role: use for role, use in choice.demographics.items() if role in known})
    options = _with_age_as_time(options, tables)
    cohort = assemble(choice, options, apoe4=apoe4, attributes=attributes, events=bool(events))
    del tables, choice  # so that their memory can be released
    return _finished(cohort, notes, attached)


def read_for_model(
    data: Data,
    genotypes: Data | None,
    options: ReadOptions,
    trained_with: ReadOptions,
    modalities: Mapping[str, Sequence[str]],
    variants: pd.DataFrame | None,
    *,
    scores: Iterable[str] = (),
    attributes: Iterable[str] = (),
    events: bool = False,
    trained_gap: float | None = None,
    one_clock: bool = False,
) -> Cohort:
    """New subjects, with exactly a model's modalities and features, and only its variants.

    `options` win over those that the model was `trained_with`, whose columns apply only where a table has them.
    Times that state no unit are refused if their `visit_gap` is far from `trained_gap`. A version 1 model asks for
    `one_clock`.
    """
    merged = _with_training_options(options, trained_with, modalities)
    tables, _, filesets, notes = read_inputs(data, merged)
    tables = _joinable(tables, named=options)
    trained_unit = trained_with.time_unit if options.time_unit is None and merged.time == trained_with.time else None
    choice = choose_for_model(with_assumed_units(tables, trained_unit), merged, modalities, scores)
    require_shared_subjects(choice)
    choice, calls = allele_pairs_apart(choice, variants) if variants is not None else (choice, [])
    attached = subjects_genotypes(choice.tables, calls, genotypes, filesets, merged, variants)
    _require_demographics(choice, attached, needed=sum(map(len, modalities.values())))
    apoe4 = attached.apoe4 if attached else None
    cohort = assemble(choice, merged, apoe4=apoe4, attributes=attributes, events=events, one_clock=one_clock)
    require_trained_scale(tables, visit_gap(cohort), trained_gap)
    return _finished(cohort, notes, attached)


def visit_gap(cohort: Cohort) -> float | None:
    """The median months between a subject's successive visits of one modality, or None if nobody has two."""
    gaps = [np.diff(own.visits.months)[np.diff(own.visits.owners) == 0] for own in cohort.modalities.values()]
    return float(np.median(np.concatenate(gaps))) if any(map(len, gaps)) else None


def _with_training_options(
    options: ReadOptions, trained_with: ReadOptions, modalities: Mapping[str, Sequence[str]]
) -> ReadOptions:
    """The options, with a model's features, and with its options where these are not set."""
    unset = [name for name in CARRIED_OVER if (value := getattr(options, name)) is None or value is False]
    carried = {name: getattr(trained_with, name) for name in unset}
    features = join_names(name for names in modalities.values() for name in names)
    return replace(options, **carried, features=features, modality=None, variants=None)


def _with_age_as_time(options: ReadOptions, tables: Sequence[Table]) -> ReadOptions:
    """The options with `time` set, if ages were taken as the times. A model's few new subjects could not show that."""
    ages = [table.roles["age"] for table in tables if table.roles.get("age", "") == table.roles.get("time")]
    return replace(options, time=ages[0]) if ages and not options.time else options


def _joinable(tables: Sequence[Table], named: ReadOptions) -> list[Table]:
    """The tables with one id a subject, one time a row and one source of labels. The columns `named` must exist."""
    sheets = [table.sheet for table in tables]
    for role in NAMED_ROLES:
        if (name := getattr(named, role)) and not any(sheet.has(name) for sheet in sheets):
            raise no_such_column(role, name, sheets)
    return with_best_labels([part for table in unify_subjects(reconciled(tables)) for part in split_by_times(table)])


def _known_demographics(choice: Choice, apoe4: np.ndarray | None) -> set[str]:
    return known_demographics(choice.tables) | ({"apoe4"} if apoe4 is not None else set())


def _require_demographics(choice: Choice, attached: Attached | None, needed: int) -> None:
    """Refuse new data that lacks some of a model's demographics. It may lack them all, if it has anything else."""
    given = _known_demographics(choice, attached.apoe4 if attached else None)
    given.update(*(table.roles for table in choice.tables))
    absent = [role for role in choice.demographics if role not in given]
    if "age" in absent and (ages := find_columns(choice.tables, "age")):
        index, column = min(ages.items())
        raise InputError(f"{choice.tables[index].sheet.name}: column {column!r} must hold ages in years. Convert it.")
    if absent and (len(absent) < len(choice.demographics) or not (choice.modalities or attached)):
        raise absent_features(choice.tables, absent, needed)


def _finished(cohort: Cohort, notes: Sequence[str], attached: Attached | None) -> Cohort:
    # Arrow keeps freed memory for its next table, and there is none.
    pa.default_memory_pool().release_unused()
    cohort = replace(cohort, notes=(*notes, *cohort.notes))
    return with_genotypes(cohort, attached) if attached else cohort
