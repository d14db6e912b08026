"""Reading a cohort, for a study or for a trained model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.cohort import Cohort
from longmark.cohort.genotype_table import GenotypeTable
from longmark.cohort.sessions import planned_month
from longmark.errors import InputError
from longmark.options.keywords import known_keywords
from longmark.options.reading import ReadOptions, join_names, with_modalities
from longmark.readers.columns.choice import Choice, find_columns
from longmark.readers.columns.features import choose
from longmark.readers.columns.model_features import absent_features, choose_for_model
from longmark.readers.columns.roles import NAMED_ROLES
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import lacks_unit, split_by_times, with_assumed_unit
from longmark.readers.genotypes import Attached, allele_pair_columns, attach, from_allele_pairs, read_genotypes
from longmark.readers.join.assembly import assemble
from longmark.readers.join.diagnoses import with_best_labels
from longmark.readers.join.ids import require_shared_subjects, unify_subjects
from longmark.readers.join.pool import Pool, subject_ids
from longmark.readers.layouts import reconciled
from longmark.readers.sheets.sheet import no_such_column
from longmark.readers.sources import Data, Inputs, read_inputs

# How a file was saved is no guide to the next file, so `decimal`, `encoding` and `sheet` do not carry over.
CARRIED_OVER = (*NAMED_ROLES, "covariates", "window", "date_order", "missing", "cdr_half", "long_stream")
# Years read as months are 12 times too close, and days 30 times too far apart.
FARTHEST_SCALE = 5
# Times with no unit that lie this long after those of every other table are no months.
LONGEST_GAP_MONTHS = 240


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
    events: bool = False,
) -> Cohort:
    """A study's cohort.

    `scores` are the columns that its tasks predict, and `attributes` those that choose or group its subjects. `events`
    says that a task needs the event columns, so that their faults are errors.
    """
    inputs = _with_unit(_understood(data, options, named=options), None)
    choice, attached = _with_genotypes(choose(inputs.tables, options, scores, events), inputs, genotypes, options, None)
    pool = Pool.of(choice.tables, options.window)
    known = _known_demographics(pool, attached)
    if by_age := [table.roles["age"] for table in pool.tables if table.roles.get("age", "") == table.roles.get("time")]:
        # A few new subjects could not show that their ages are their times, so a model remembers it.
        options = replace(options, time=options.time or by_age[0])
    choice = replace(choice, demographics={role: use for role, use in choice.demographics.items() if role in known})
    cohort = assemble(
        pool, choice, options, apoe4=attached.apoe4 if attached else None, attributes=attributes, events=events
    )
    notes = inputs.notes
    del inputs, choice, pool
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
    unset = [name for name in CARRIED_OVER if (value := getattr(options, name)) is None or value is False]
    merged = replace(options, **{name: getattr(trained_with, name) for name in unset})
    unit = trained_with.time_unit if options.time_unit is None and merged.time == trained_with.time else None
    features = join_names(name for names in modalities.values() for name in names)
    merged = replace(merged, features=features, modality=None, variants=None)
    inputs = _understood(data, merged, named=options)
    unitless = [table for table in inputs.tables if lacks_unit(table) or _has_only_visit_numbers(table)]
    inputs = _with_unit(inputs, unit)
    choice = choose_for_model(inputs.tables, merged, modalities, scores)
    choice, attached = _with_genotypes(choice, inputs, genotypes, merged, variants, in_tables=variants is not None)
    pool = Pool.of(choice.tables, merged.window)
    given = _known_demographics(pool, attached).union(*(table.roles for table in choice.tables))
    absent = [role for role in choice.demographics if role not in given]
    if "age" in absent and (ages := find_columns(choice.tables, "age")):
        index, column = min(ages.items())
        raise InputError(f"{choice.tables[index].sheet.name}: column {column!r} must hold ages in years. Convert it.")
    if absent and (len(absent) < len(choice.demographics) or not (choice.modalities or attached)):
        raise absent_features(choice.tables, absent, sum(map(len, modalities.values())))
    cohort = assemble(
        pool,
        choice,
        merged,
        apoe4=attached.apoe4 if attached else None,
        attributes=attributes,
        events=events,
        one_clock=one_clock,
    )
    gap = visit_gap(cohort)
    if unitless and gap and trained_gap and not 1 / FARTHEST_SCALE < gap / trained_gap < FARTHEST_SCALE:
        column = unitless[0].roles.get("time") or unitless[0].roles["session"]
        raise InputError(
            f"{unitless[0].sheet.name}: by {column!r}, visits are {gap:.3g} months apart, but the model learned from"
            f" visits {trained_gap:.3g} months apart. Give true times, and their unit with --time-unit."
        )
    return _finished(cohort, inputs.notes, attached)


def visit_gap(cohort: Cohort) -> float | None:
    """The median months between a subject's successive visits of one modality, or None if nobody has two."""
    gaps = [np.diff(own.visits.months)[np.diff(own.visits.owners) == 0] for own in cohort.modalities.values()]
    return float(np.median(np.concatenate(gaps))) if any(map(len, gaps)) else None


def _has_only_visit_numbers(table: Table) -> bool:
    rows = table.rows
    is_numbered = rows["session"].dropna().map(planned_month).isna().any() and "session" in table.roles
    return bool(is_numbered and rows[["date", "month"]].isna().all(axis=None))


def _with_unit(inputs: Inputs, unit: str | None) -> Inputs:
    ends = pd.Series([table.rows["month"].max() for table in inputs.tables if not lacks_unit(table)], dtype=float)
    latest = ends.max() + LONGEST_GAP_MONTHS
    return replace(inputs, tables=[with_assumed_unit(table, unit, latest) for table in inputs.tables])


def _understood(data: Data, options: ReadOptions, named: ReadOptions) -> Inputs:
    """The tables, with one id a subject and one source of labels. `named` holds the columns that must exist."""
    inputs = read_inputs(data, options)
    sheets = [table.sheet for table in inputs.tables]
    for role in NAMED_ROLES:
        if (name := getattr(named, role)) and not any(sheet.has(name) for sheet in sheets):
            raise no_such_column(role, name, sheets)
    tables = [part for table in unify_subjects(reconciled(inputs.tables)) for part in split_by_times(table)]
    return replace(inputs, tables=with_best_labels(tables))


def _known_demographics(pool: Pool, attached: Attached | None) -> set[str]:
    rows = pool.rows
    known = set(rows.columns[rows.notna().any()])
    if "baseline_age" in known or {"born", "date"} <= known:
        known.add("age")
    return known | {"apoe4"} if attached and attached.apoe4 is not None else known


def _with_genotypes(
    choice: Choice,
    inputs: Inputs,
    genotypes: Data | None,
    options: ReadOptions,
    wanted: pd.DataFrame | None,
    in_tables: bool = True,
) -> tuple[Choice, Attached | None]:
    """The choice with the columns of allele pairs set aside, and the subjects' genotypes from every source."""
    require_shared_subjects(choice.tables, [choice.features_of(index) for index in range(len(choice.tables))])
    tables, calls = [], []
    for index, table in enumerate(choice.tables):
        taken = {*table.roles.values(), *(columns.get(index) for columns in choice.covariates.values())}
        table, found = _allele_pairs(table, taken, wanted) if table.is_tidy and in_tables else (table, None)
        tables.append(table)
        calls += [found] if found else []
    if genotypes is not None and len(genotypes if isinstance(genotypes, list | tuple) else [genotypes]):
        if nameless := [table.sheet.name for table in tables if "subject" not in table.roles]:
            raise InputError(f"{nameless[0]} has no ids to match genotypes by. Name their column with --subject.")
        calls.append(read_genotypes(genotypes, options.variants, wanted, options.encoding))
    elif inputs.filesets:
        calls.append(read_genotypes(inputs.filesets, options.variants, wanted))
    elif options.variants and not calls:
        raise InputError("--variants needs genotypes. Give them with --genotypes.")
    return replace(choice, tables=tables), attach(calls, subject_ids(tables)) if calls else None


def _allele_pairs(
    table: Table, taken: set[str | None], wanted: pd.DataFrame | None
) -> tuple[Table, GenotypeTable | None]:
    sheet = table.sheet
    columns = [name for name in sheet.columns if name not in taken and sheet.may_hold_words(name)]
    cells = pd.DataFrame({name: sheet.text(name) for name in columns}, table.rows.index)
    pairs = allele_pair_columns(cells)
    if not pairs or (cells[pairs].isna().all(axis=None) and wanted is None):
        return table, None
    by_subject = cells[pairs].set_axis(pd.Index(table.rows["subject"]))
    table = table.with_roles(**{f"genotypes {column}": column for column in pairs})
    return table, from_allele_pairs(by_subject, table.options.variants, wanted, sheet.name)


def _finished(cohort: Cohort, notes: Sequence[str], attached: Attached | None) -> Cohort:
    # Arrow keeps freed memory for its next table, and there is none.
    pa.default_memory_pool().release_unused()
    cohort = replace(cohort, notes=(*notes, *cohort.notes))
    if attached is None:
        return cohort
    return replace(
        cohort,
        genotypes=attached.genotypes,
        exclusions=cohort.exclusions + attached.exclusions,
        sources=tuple(dict.fromkeys(cohort.sources + attached.sources)),
        notes=cohort.notes + attached.notes,
    )
