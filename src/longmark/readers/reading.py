"""Reading a cohort, for a study or for a trained model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.cohort import Cohort
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, join_names
from longmark.readers.assembly import assemble
from longmark.readers.diagnoses import choose_label_columns
from longmark.readers.genotypes import allele_pair_columns, attach, from_allele_pairs, read_genotypes
from longmark.readers.ids import require_shared_subjects, unify_subjects
from longmark.readers.roles import NAMED_ROLES
from longmark.readers.selection import account_for_columns, choose_covariates, choose_features, require_features
from longmark.readers.sheets.sheet import no_such_column
from longmark.readers.sources import Data, read_inputs
from longmark.readers.table import Table

# How a file was saved is no guide to the next file, so `decimal`, `encoding` and `sheet` do not carry over.
CARRIED_OVER = (*NAMED_ROLES, "covariates", "window", "date_order", "missing", "cdr_half", "long_stream")


def read_cohort(data: Data, genotypes: Data | None = None, **options: Any) -> Cohort:
    """Read tables, and genotypes if there are any, into one cohort.

    Parameters
    ----------
    data
        A table (CSV, TSV, Excel or Parquet), a folder (BIDS, Clinica, FreeSurfer or tables), a PLINK fileset or a
        DataFrame; or a list of these, which are joined by subject and time.
    genotypes
        A genotype file or DataFrame, or a list of them.
    **options
        The fields of `ReadOptions`.
    """
    chosen = ReadOptions(**options)
    return _read(data, genotypes, chosen, named=chosen)


def read_for_model(
    data: Data,
    genotypes: Data | None,
    options: ReadOptions,
    trained_with: ReadOptions,
    features: Sequence[str],
    variants: pd.DataFrame | None,
) -> Cohort:
    """Read new subjects, with exactly a model's features and only its variants.

    `options` win over those that the model was `trained_with`, whose columns apply only where a table has them.
    """
    unset = [name for name in CARRIED_OVER if (value := getattr(options, name)) is None or value is False]
    carried = {name: getattr(trained_with, name) for name in unset}
    merged = replace(options, **carried)
    if options.time_unit is None and merged.time == trained_with.time:
        merged = replace(merged, time_unit=trained_with.time_unit)
    return _read(
        data, genotypes, replace(merged, features=join_names(features), variants=None), options, features, variants
    )


def _read(
    data: Data,
    genotypes: Data | None,
    options: ReadOptions,
    named: ReadOptions,
    features: Sequence[str] | None = None,
    wanted: pd.DataFrame | None = None,
) -> Cohort:
    """`named` holds the columns that must exist. `features` and `wanted` are a model's."""
    inputs = read_inputs(data, options)
    tables = inputs.tables
    for role in NAMED_ROLES:
        if (name := getattr(named, role)) and not any(table.sheet.has(name) for table in tables):
            raise no_such_column(role, name, [table.sheet for table in tables])
    unify_subjects(tables)
    choose_label_columns(tables)
    covariates = choose_covariates(tables, options)
    calls = [found for table in tables if (found := _allele_pairs(table, wanted, is_model=features is not None))]
    if features is None:
        features = choose_features(tables, options)
    else:
        require_features(tables, features)
    require_shared_subjects(tables)
    for table in tables:
        account_for_columns(table)
    cohort = assemble(tables, features, covariates, options)
    cohort = replace(cohort, notes=(*inputs.notes, *cohort.notes), reading=options)

    if genotypes is not None and len(genotypes if isinstance(genotypes, list | tuple) else [genotypes]):
        if any("subject" not in table.roles for table in tables):
            raise InputError(
                f"{tables[0].sheet.name} has no ids to match genotypes by. Name their column with --subject."
            )
        calls.append(read_genotypes(genotypes, options.variants, wanted, options.encoding))
    elif inputs.filesets:
        calls.append(read_genotypes(inputs.filesets, options.variants, wanted))
    elif options.variants and not calls:
        raise InputError("--variants needs genotypes. Give them with --genotypes.")

    # Arrow keeps freed memory for its next table, and there is none.
    del inputs, tables, table
    pa.default_memory_pool().release_unused()
    return _with_genotypes(cohort, calls) if calls else cohort


def _allele_pairs(table: Table, wanted: pd.DataFrame | None, is_model: bool) -> GenotypeTable | None:
    """The genotypes in a tidy table's columns of allele pairs."""
    if not table.is_tidy:
        return None
    sheet, taken = table.sheet, {*table.roles.values(), *table.covariates.values()}
    columns = [name for name in sheet.columns if name not in taken and sheet.may_hold_words(name)]
    cells = pd.DataFrame({name: sheet.text(name) for name in columns}, table.rows.index)
    table.genotypes = allele_pair_columns(cells)
    if cells[table.genotypes].isna().all(axis=None) and wanted is None:
        table.genotypes = []
    if not table.genotypes or (is_model and wanted is None):
        return None
    by_subject = cells[table.genotypes].set_axis(pd.Index(table.rows["subject"]))
    return from_allele_pairs(by_subject, table.options.variants, wanted, sheet.name)


def _with_genotypes(cohort: Cohort, calls: list[GenotypeTable]) -> Cohort:
    attached = attach(calls, cohort.subjects.index)
    subjects = cohort.subjects
    if attached.apoe4 is not None:
        typed = subjects.reindex(columns=["apoe4"])["apoe4"]
        subjects = subjects.assign(apoe4=np.where(typed.isna(), attached.apoe4, typed))
    return replace(
        cohort,
        subjects=subjects,
        genotypes=attached.genotypes,
        exclusions=cohort.exclusions + attached.exclusions,
        sources=tuple(dict.fromkeys(cohort.sources + attached.sources)),
        notes=cohort.notes + attached.notes,
    )
