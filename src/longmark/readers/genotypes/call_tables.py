"""Genotypes in a table with one column a variant, as allele pairs (AG) or as counts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.allele_pairs import NOT_VARIANTS, VARIANT_NAME, allele_pair_columns, count_pairs
from longmark.readers.genotypes.storage import HeldDosages, compact
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_lists import VariantChoice
from longmark.readers.genotypes.variant_tables import from_names, left_out, with_unique_ids
from longmark.readers.names import ROLES, best_match
from longmark.readers.sheets import Sheet

# Narrower than in a .raw, where every name has an allele: SNP_1 is a whole id.
COUNTED = re.compile(r"(.+)[_ ]([ACGT]+)(?:\(/(.+)\))?")


def from_allele_pairs(
    table: pd.DataFrame, variants: VariantChoice = None, wanted: pd.DataFrame | None = None, source: str = "The table"
) -> GenotypeTable:
    """Read columns of allele pairs, indexed by subject. A subject may have several rows, if they agree."""
    choose = VariantFilter.of(variants, wanted)
    return choose.checked(_read_pairs(table, choose, source), source)


def read_table(sheet: Sheet, choose: VariantFilter) -> GenotypeTable:
    """Read a table of genotypes whose columns have yet to be told apart."""
    table, source = _by_subject(sheet), sheet.name
    names, read = allele_pair_columns(table, choose.wanted), _read_pairs
    if not names:
        names, read = [name for name in table if _holds_counts(table[name])], _read_counts
    if not names:
        raise InputError(
            f"{source} has no genotypes. Give one row a subject and one column a variant, "
            "named like rs429358, with allele pairs (AG) or counts (0 to 2)."
        )
    genotypes = read(table[names], choose, source)
    others = left_out(table.columns.difference(names, sort=False), "not genotypes", source, "column")
    return replace(genotypes, exclusions=genotypes.exclusions + others, sources=sheet.paths)


def subject_column(names: Iterable[str]) -> str | None:
    return best_match(names, (*ROLES["subject"], "sample(name)?"))


def _by_subject(sheet: Sheet) -> pd.DataFrame:
    """The cells, indexed by the column of ids: one with a usual name, or else the first."""
    first = next(iter(sheet.columns))
    subject = subject_column(sheet.columns) or (None if VARIANT_NAME.fullmatch(first) else first)
    if subject is None:
        raise InputError(f"{sheet.name} has no column of subject ids. Name it 'subject'.")
    ids = sheet.text(subject)
    if ids.isna().any():
        raise sheet.error(int(ids.isna().argmax()), subject, "the id is empty. Add it, or delete the row.")
    others = (name for name in sheet.columns if name != subject)
    table = pd.DataFrame(
        {name: sheet.numbers(name) if sheet.holds_floats(name) else sheet.text(name) for name in others}, ids.index
    )
    return table.set_axis(pd.Index(ids))


def _holds_counts(cells: pd.Series) -> bool:
    """A label or sex coded 0 and 1 must not pass for a variant, so the name has to hold a digit."""
    if VARIANT_NAME.fullmatch(str(cells.name)):
        return True
    return not NOT_VARIANTS.fullmatch(str(cells.name)) and bool(_as_counts(cells)[1].all())


def _read_pairs(table: pd.DataFrame, choose: VariantFilter, source: str) -> GenotypeTable:
    variants = choose(from_names(map(str, table.columns), None))
    variants, counts, exclusions = count_pairs(table, variants, choose.wanted, source)
    return replace(_one_row_a_subject(table.index, variants, counts, source), exclusions=exclusions)


def _read_counts(table: pd.DataFrame, choose: VariantFilter, source: str) -> GenotypeTable:
    variants = choose(from_names(table.columns, COUNTED))
    counts = np.empty((len(variants), len(table)), dtype=np.float32)
    for row, column in enumerate(variants.index):
        cells = table.iloc[:, column]
        counts[row], valid = _as_counts(cells)
        if not valid.all():
            raise InputError(
                f"{source}, column {cells.name}, subject {cells.index[valid.argmin()]}: "
                f"{str(cells.iloc[valid.argmin()])!r} is not a count from 0 to 2. Correct it, or leave it empty."
            )
    return _one_row_a_subject(table.index, variants, counts, source)


def _as_counts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The counts, and which cells are a count or missing."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    counted = (numbers >= 0) & (numbers <= 2)
    return np.where(counted, numbers, np.nan), counted | (numbers == -9) | cells.isna().to_numpy()


def _one_row_a_subject(subjects: pd.Index, variants: pd.DataFrame, counts: np.ndarray, source: str) -> GenotypeTable:
    """The genotypes in variants x rows of `counts`, with the rows of each subject merged."""
    subjects = subjects.map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    if (subjects == "").any():
        raise InputError(f"{source}: row {np.argmax(subjects == '') + 1} below the header has no subject id. Add it.")
    if subjects.has_duplicates:
        by_subject = pd.DataFrame(counts.T, subjects).groupby(level=0, sort=False)
        lowest = by_subject.min()
        if len(conflicts := np.argwhere((lowest < by_subject.max()).to_numpy())):
            row, column = conflicts[0]
            raise InputError(
                f"{source}, column {variants['id'].iloc[column]}: subject {lowest.index[row]} has two different "
                "genotypes. Correct one."
            )
        subjects, counts = lowest.index, lowest.to_numpy().T
    return GenotypeTable(subjects, with_unique_ids(variants), HeldDosages(compact(counts)))
