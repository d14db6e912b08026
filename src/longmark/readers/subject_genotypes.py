"""The genotypes of the tables' subjects, from files and from the tables' own columns of allele pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from longmark.cohort import Cohort
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.choice import Choice
from longmark.readers.columns.table import Table
from longmark.readers.genotypes import Attached, allele_pair_columns, attach, from_allele_pairs, read_genotypes
from longmark.readers.join.pool import subject_ids
from longmark.readers.sources import Data


def allele_pairs_apart(choice: Choice, wanted: pd.DataFrame | None) -> tuple[Choice, list[GenotypeTable]]:
    """The choice with the tidy tables' columns of allele pairs set aside, and the genotypes in those columns.

    `wanted` holds a model's variants.
    """
    tables, calls = [], []
    for index, table in enumerate(choice.tables):
        covariates = {columns.get(index) for columns in choice.covariates.values()}
        free = [name for name in table.free_columns if name not in covariates] if table.is_tidy else []
        texts = filter(table.sheet.may_hold_words, free)
        cells = pd.DataFrame({name: table.text(name) for name in texts}, table.rows.index)
        pairs = allele_pair_columns(cells, wanted)
        # For a model, empty columns are its variants with every call missing.
        if pairs and (wanted is not None or cells[pairs].notna().any(axis=None)):
            by_subject = cells[pairs].set_axis(pd.Index(table.rows["subject"]))
            calls.append(from_allele_pairs(by_subject, table.options.variants, wanted, table.sheet.name))
            table = table.with_roles(**{f"genotypes {column}": column for column in pairs})
        tables.append(table)
    return replace(choice, tables=tables), calls


def subjects_genotypes(
    tables: Sequence[Table],
    in_tables: Sequence[GenotypeTable],
    genotypes: Data | None,
    filesets: Sequence[Path],
    options: ReadOptions,
    wanted: pd.DataFrame | None,
) -> Attached | None:
    """The calls `in_tables`, with those in `genotypes` or else in the `filesets` that were given as data."""
    calls = list(in_tables)
    if genotypes is not None and not (isinstance(genotypes, list | tuple) and not genotypes):
        if nameless := [table.sheet.name for table in tables if "subject" not in table.roles]:
            raise InputError(f"{nameless[0]} has no ids to match genotypes by. Name their column with --subject.")
        calls.append(read_genotypes(genotypes, options.variants, wanted, options.encoding))
    elif filesets:
        calls.append(read_genotypes(filesets, options.variants, wanted))
    elif options.variants and not calls:
        raise InputError("--variants needs genotypes. Give them with --genotypes.")
    return attach(calls, subject_ids(tables)) if calls else None


def with_genotypes(cohort: Cohort, attached: Attached) -> Cohort:
    return replace(
        cohort,
        genotypes=attached.genotypes,
        exclusions=cohort.exclusions + attached.exclusions,
        sources=tuple(dict.fromkeys(cohort.sources + attached.sources)),
        notes=cohort.notes + attached.notes,
    )
