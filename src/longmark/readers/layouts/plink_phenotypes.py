"""PLINK's phenotype and covariate files, whose first columns are FID and IID."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.table import Layout, Table
from longmark.readers.sheets import Sheet
from longmark.text import key

SUFFIXES = (".pheno", ".phe", ".cov", ".covar")
PEDIGREE = ("fid", "iid", "sid", "pat", "mat", "fidiid")
PHENOTYPE = re.compile(r"pheno(type)?\d*")


def _has_header(sheet: Sheet) -> bool:
    return sheet.has("FID", "IID") or "#IID" in sheet.columns


def _with_ids(sheet: Sheet, options: ReadOptions) -> Sheet:
    """The id is the IID, or FID_IID if families share an IID, as for a .fam file. A sex of 0 is unknown beside 2."""
    if not (sheet.has("IID") or sheet.has(options.subject or "subject")):
        raise InputError(f"{sheet.name} has no header. Add a first line that names its columns, such as 'FID IID AD'.")
    if (sex := sheet.find("sex")) and sheet.is_numeric(sex) and 2 in sheet.numbers(sex):
        sheet = sheet.with_columns({sex: np.where(sheet.numbers(sex) == 0, np.nan, sheet.numbers(sex))})
    if not sheet.has("FID", "IID"):
        return sheet
    families, people = (sheet.text(name) for name in ("FID", "IID"))
    is_shared = families.groupby(people).nunique().max() > 1
    return sheet.with_columns({"FID_IID": families + "_" + people}) if is_shared else sheet


def _refine(table: Table) -> Table:
    sheet = table.sheet
    own = [column for column in sheet.columns if key(column) not in PEDIGREE]
    free = [column for column in own if column not in table.roles.values()]
    is_covariates = re.search("cov|eigenvec", sheet.file_name, re.I)
    # PLINK's own choice is the first phenotype.
    unnamed = [
        column for column in free if PHENOTYPE.fullmatch(key(column)) or (column == own[0] and not is_covariates)
    ]
    label = table.roles.get("label") or (None if table.options.label else next(iter(unnamed), None))
    if label and sheet.is_numeric(label):
        codes = set(pd.Series(sheet.numbers(label))[table.rows.index].dropna())
        # Under another name, 0, 1 and 2 could be three diagnoses.
        is_plinks = PHENOTYPE.fullmatch(key(label)) or sheet.name.endswith(SUFFIXES) or "label" not in table.roles
        if codes and codes <= ({0, 1, 2} if is_plinks and codes != {0, 1} else {1, 2}):
            states = pd.Series(sheet.numbers(label)).map({1: "control", 2: "case"}).astype(object)
            table = table.with_role("label", label, states)
            table = table.noting(f"In {label!r}, 2 is a case and 1 a control, and 0 or -9 is missing, as in PLINK.")
    others = set(table.free_columns)
    table = table.keeping_out(others.difference(own), "ids of the family")
    return table.keeping_out(others.intersection(sheet.matching(PHENOTYPE)), "another outcome")


PHENOTYPES = Layout(
    name="PLINK phenotypes",
    matches=lambda sheet: _has_header(sheet) or sheet.name.endswith(SUFFIXES),
    prepare=_with_ids,
    roles={"subject": ("fidiid", "iid", "subject")},
    is_feature=None,
    refine=_refine,
    missing=("-9",),
)
