"""ADNIMERGE and TADPOLE: one row a visit, with copies of many other tables' columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longmark.cohort import COGNITION
from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import CSF, known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions, ucsf
from longmark.readers.layouts.adni.single_tables import OTHER
from longmark.readers.names import COGNITIVE
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import split_off
from longmark.text import key

MRI_SUMMARIES = ("ventricles", "hippocampus", "wholebrain", "entorhinal", "fusiform", "midtemp")
SCAN_COLUMNS = "|".join((".*ucsffs.*|icv|fldstreng|fsversion|imageuid", *MRI_SUMMARIES))
NOT_MEASURES = re.compile(r"pt[a-z]+|.*(id|bl)|age|apoe4|d[12]|m|month|fldstreng|icv")
BASELINE_COPY = re.compile(r"[\W_]bl$", re.I)


def _is_imaging(column: str) -> bool:
    return key(column) in MRI_SUMMARIES or bool(ucsf.ST_COLUMN.match(column))


def _has_imaging(sheet: Sheet) -> bool:
    return any(map(_is_imaging, sheet.columns))


def _is_adnimerge(sheet: Sheet) -> bool:
    return conventions.has_visits(sheet) and (sheet.has("DX_bl") or (sheet.has("DX") and _has_imaging(sheet)))


def _is_tadpole(sheet: Sheet) -> bool:
    has_scan_dates = bool(sheet.matching("examdateucsffs.*"))
    return _is_adnimerge(sheet) and (has_scan_dates or (sheet.has("D1", "D2") and _has_imaging(sheet)))


def _split_by_source(sheet: Sheet, options: ReadOptions) -> list[Sheet]:
    """TADPOLE's scans and CSF as sheets of their own, dated by the EXAMDATE that has their source's suffix."""
    visit_date = sheet.find("EXAMDATE")
    if visit_date is None or options.time:
        return [sheet]
    sources = {
        "MRI": (SCAN_COLUMNS, "examdateucsffsl.*" if options.long_stream else "examdateucsffsx.*"),
        "CSF": (".*upennbiomk.*", "examdateupennbiomk.*"),
    }
    groups = {name: sheet.matching(columns) for name, (columns, date) in sources.items() if sheet.matching(date)}
    main, *parts = split_off(sheet, sheet.matching("rid|ptid|viscode|site|examdate"), groups)

    def with_own_dates(part: Sheet) -> Sheet:
        own_date = part.matching("|".join(date for _, date in sources.values()))[0]
        return part.with_columns({visit_date: part.text(own_date).combine_first(part.text(visit_date))})

    return [main, *map(with_own_dates, parts)]


def _refine(table: Table) -> Table:
    table = conventions.with_conventions(table).barring(table.sheet.matching(conventions.DIAGNOSIS_COLUMNS))
    if table.reads_own_label("DX"):
        table = conventions.with_labels(table, table.text("DX"), table.text("DX", conventions.diagnosis))
    table = table.keeping_out(filter(BASELINE_COPY.search, table.sheet.columns), "a copy of the baseline's value")
    table = _with_ages(_with_months(table))
    return _with_one_code_a_day(ucsf.with_quality_flags(ucsf.with_region_names(table)))


def _refine_adnimerge(table: Table) -> Table:
    """Where the user has put other measures in the place of ADNI's scans, those are the features."""
    table = _refine(table)
    if _has_imaging(table.sheet):
        return table
    return replace(table, layout=replace(table.layout, is_feature=_is_users_measure, modality=None))


def _is_users_measure(column: str) -> bool:
    return not (NOT_MEASURES.fullmatch(key(column)) or COGNITIVE.match(key(column)))


def _with_months(table: Table) -> Table:
    """`Month_bl` and `Years_bl` are the time since baseline, and no copies of a baseline value."""
    if table.options.time:
        return table
    for name, months in (("Month_bl", 1), ("Years_bl", 12)):
        if column := table.sheet.find(name):
            table = table.with_rows(month=table.sheet.numbers(column) * months).barring([column])
    return table


def _with_ages(table: Table) -> Table:
    """AGE is the age at baseline on every row. As a covariate, it becomes the age at each visit."""
    if key(column := table.roles.get("age", "")) != "age":
        return table
    rows, sheet = table.rows, table.sheet
    if rows["month"].notna().any() and not table.options.time:
        sheet = sheet.with_columns({column: (rows["age"] + rows["month"] / 12).reindex(range(len(sheet)))})
    return replace(table, sheet=sheet).with_rows(baseline_age=rows["age"], age=np.nan)


def _with_one_code_a_day(table: Table) -> Table:
    """Where two visit codes share a date, the row that has a scan is kept."""
    lacks_scan = table.text("ICV").isna()[table.rows.index]
    rows = table.rows.loc[lacks_scan.sort_values(kind="stable").index]
    same_day = rows["date"].notna() & rows.duplicated(["subject", "date"])
    return table.without(same_day & ~rows.duplicated(["subject", "date", "session"]), "a second visit code on one day")


def without_copies(tables: Sequence[Table]) -> list[Table]:
    """The tables, with those of ADNIMERGE's columns kept out whose source table is also given."""
    sources = [table for table in tables if table.layout.name in (ucsf.UCSF.name, OTHER.name)]
    has_scans = any(table.layout.name == ucsf.UCSF.name for table in sources)
    names = {key(table.name_of(column)) for table in sources for column in table.sheet.columns}
    measures = {name for name in names if known_modality(name) in (CSF, COGNITION)}

    def is_copy(column: str) -> bool:
        return key(column) in measures or (has_scans and _is_imaging(column))

    reason = "a copy of what another of ADNI's tables gives in full"
    return [
        table.keeping_out(filter(is_copy, table.sheet.columns), reason)
        if table.layout.name in (ADNIMERGE.name, TADPOLE.name)
        else table
        for table in tables
    ]


ADNIMERGE = Layout(
    name="ADNIMERGE",
    matches=_is_adnimerge,
    roles={**conventions.ADNI_ROLES, "label": ("dx",), "head_size": ("icv", "st10cv.*ucsffsx.*", "st10cv.*")},
    is_feature=_is_imaging,
    refine=_refine_adnimerge,
    study="ADNI",
)
TADPOLE = replace(ADNIMERGE, name="TADPOLE", matches=_is_tadpole, split=_split_by_source, refine=_refine)
