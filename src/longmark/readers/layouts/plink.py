"""PLINK's tables of subjects: .fam and .psam, and the phenotype and covariate files that start with FID and IID."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.table import Layout, Table
from longmark.readers.genotypes.fam import CASE_CONTROL, is_case_control
from longmark.readers.sheets import Sheet
from longmark.text import key

SUFFIXES = (".pheno", ".phe", ".cov", ".covar")
PEDIGREE = ("fid", "iid", "sid", "pat", "mat", "fidiid")
PHENOTYPE = re.compile(r"pheno(type)?\d*")
MOST_CLASSES = 10


def _refine_fam(table: Table) -> Table:
    """Without a label, if the first phenotype is a measurement."""
    if table.options.label or table.rows["label"].nunique() <= MOST_CLASSES:
        return table
    phenotypes = [column for column in table.sheet.columns if column.startswith("phenotype")]
    classes = [column for column in phenotypes if 1 < table.sheet.text(column).nunique() <= MOST_CLASSES]
    example = f", as in --label {classes[0]}" if classes else ""
    return table.with_role("label", None, None).noting(
        f"The first phenotype of the .fam file is a measurement, so --label must name the classes{example}."
    )


def _is_phenotypes(sheet: Sheet) -> bool:
    return sheet.has("FID", "IID") or "#IID" in sheet.columns or sheet.name.endswith(SUFFIXES)


def _with_ids(sheet: Sheet, options: ReadOptions) -> Sheet:
    """The id is the IID, or FID_IID if families share an IID, as for a .fam file. A sex of 0 is unknown beside 2."""
    if not (sheet.has("IID") or sheet.has(options.subject or "subject")):
        raise InputError(f"{sheet.name} has no header. Add a first line that names its columns, such as 'FID IID AD'.")
    if (sex := sheet.find("sex")) and sheet.is_numeric(sex) and 2 in sheet.numbers(sex):
        sheet = sheet.with_columns({sex: np.where(sheet.numbers(sex) == 0, np.nan, sheet.numbers(sex))})
    if not sheet.has("FID", "IID"):
        return sheet
    families, people = sheet.text("FID"), sheet.text("IID")
    is_shared = families.groupby(people).nunique().max() > 1
    return sheet.with_columns({"FID_IID": families + "_" + people}) if is_shared else sheet


def _refine_phenotypes(table: Table) -> Table:
    label = table.roles.get("label") or (None if table.options.label else _first_phenotype(table))
    if label and table.sheet.is_numeric(label):
        table = _with_cases(table, label)
    free = table.free_columns
    table = table.keeping_out((column for column in free if key(column) in PEDIGREE), "ids of the family")
    return table.keeping_out((column for column in free if PHENOTYPE.fullmatch(key(column))), "another outcome")


def _first_phenotype(table: Table) -> str | None:
    """The column that PLINK would analyse: the first after the ids, unless the file holds covariates."""
    values = [column for column in table.sheet.columns if key(column) not in PEDIGREE]
    first = [] if re.search("cov|eigenvec", table.sheet.file_name, re.I) else values[:1]
    return next((column for column in table.free_columns if column in first or PHENOTYPE.fullmatch(key(column))), None)


def _with_cases(table: Table, label: str) -> Table:
    """With a column as the label, in words, if it holds PLINK's codes for cases and controls."""
    numbers = pd.Series(table.sheet.numbers(label))
    codes = set(numbers[table.rows.index].dropna())
    # Under a name such as `diagnosis`, 0, 1 and 2 could be three diagnoses.
    is_plinks = PHENOTYPE.fullmatch(key(label)) or table.sheet.name.endswith(SUFFIXES) or "label" not in table.roles
    if not is_case_control(codes) or (0 in codes and not is_plinks):
        return table
    return table.with_role("label", label, numbers.map(CASE_CONTROL).astype(object)).noting(
        f"In {label!r}, 2 is a case and 1 a control, and 0 or -9 is missing, as in PLINK."
    )


FAM = Layout(
    name="PLINK .fam", matches=lambda sheet: sheet.name.endswith((".fam", ".psam")), refine=_refine_fam, trust=-1
)
PHENOTYPES = Layout(
    name="PLINK phenotypes",
    matches=_is_phenotypes,
    prepare=_with_ids,
    roles={"subject": ("fidiid", "iid", "subject")},
    is_feature=None,
    refine=_refine_phenotypes,
    missing=("-9",),
)
