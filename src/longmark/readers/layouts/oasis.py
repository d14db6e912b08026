"""OASIS-1, OASIS-2 and OASIS-3. Their diagnosis is the Clinical Dementia Rating (CDR)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_number
from longmark.options.reading import ReadOptions
from longmark.readers.columns.table import Layout, Table
from longmark.readers.columns.times import of_visits
from longmark.readers.join.ids import split_scan_id, split_scan_ids, without_rescans
from longmark.readers.layouts.freesurfer_names import is_measure, without_absent_regions
from longmark.readers.sheets import Sheet
from longmark.text import key

SESSION_COLUMNS = ("mrsession", "fsfsdataid", "adrcadrcclinicaldataid", "oasissessionlabel")
YOUNGEST_PATIENT = 60


def _with_cdr(table: Table, half: str) -> Table:
    """With the diagnosis that each CDR stands for. `half` is that of 0.5, unless the user chose another."""
    table = table.barring(table.sheet.matching(r"group|cdr(tot)?|dx\d"))
    if not table.reads_own_label("CDR", "CDRTOT"):
        return table
    half = table.options.cdr_half or half
    column = table.roles["label"]
    cdr = table.sheet.numbers(column)
    labels = {0: "CN", 0.5: half, 1: "AD", 2: "AD", 3: "AD"}
    if (odd := ~np.isin(cdr, list(labels)) & ~np.isnan(cdr)).any():
        raise table.sheet.error(int(odd.argmax()), column, "a CDR is 0, 0.5, 1, 2 or 3. Correct it or leave it empty.")
    table = table.with_rows(label=pd.Series(cdr).map(labels).astype(object))
    return table.noting(f"CDR 0 is CN, 0.5 is {half} (--cdr-half chooses), and 1 or more is AD.")


def _refine_oasis1(table: Table) -> Table:
    table = _with_cdr(table, half="AD")
    young = int(((table.rows["label"] == "CN") & (table.rows["age"] < YOUNGEST_PATIENT)).sum())
    return table.noting(
        f"{young:,} controls are under {YOUNGEST_PATIENT}, and OASIS-1 has no patients so young.", young
    )


def without_converted_scans(tables: Sequence[Table]) -> list[Table]:
    """OASIS-2's label `Converted` tells the future, so nothing from the conversion onwards may predict it."""
    source = next(
        (table for table in tables if table.layout.name == "OASIS-2" and table.reads_own_label("Group")), None
    )
    if source is None:
        return list(tables)

    def clocks(rows: pd.DataFrame) -> pd.DataFrame:
        """Each row's month and visit number, since a table may have either."""
        return rows[["month"]].assign(visit=of_visits(rows["session"], visit_number))

    rows = source.rows
    is_impaired = pd.Series(source.sheet.numbers("CDR"))[rows.index] > 0
    converted = rows[is_impaired & rows["label"].map(key, na_action="ignore").eq("converted")]
    conversions = clocks(converted).groupby(converted["subject"]).min()

    def before_conversion(table: Table) -> Table:
        limits = conversions.reindex(table.rows["subject"]).set_axis(table.rows.index)
        late = (clocks(table.rows) >= limits - 1e-6).any(axis=1)
        table = replace(table, rowless=table.rowless.union(table.rows["subject"][late]))
        return table.without(
            late, "a converter's visit at or after the conversion, which the label Converted foretells"
        )

    return [before_conversion(split_scan_ids(table)) for table in tables]


def _with_death(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With the time of death in years from entry, which is where OASIS-3 starts its clock."""
    entry, death = sheet.find("AgeatEntry"), sheet.find("AgeatDeath")
    if not (entry and death):
        return sheet
    return sheet.with_columns({"years to death": sheet.numbers(death) - sheet.numbers(entry)})


def _refine_oasis3(table: Table) -> Table:
    table = without_absent_regions(_with_cdr(table, half="MCI"))
    if "scan" not in table.roles or "time" in table.roles:
        return table
    # An id such as OAS30001_MR_d0129 ends in the days since entry.
    sessions = table.text(table.roles["scan"], lambda text: (scan := split_scan_id(text)) and scan.session)
    table = table.with_rows(session=sessions)
    if run := table.sheet.find("FS_FSDATA ID"):
        table = table.with_rows(scan=table.text(run))
    return without_rescans(table, table.rows["session"].notna())


def _has_ids(sheet: Sheet, prefix: str, *names: str) -> bool:
    """Whether most cells in one of these columns start with the prefix."""
    columns = filter(None, map(sheet.find, names))
    return any(sheet.share(column, lambda text: text.upper().startswith(prefix)) > 0.5 for column in columns)


def _is_oasis3(sheet: Sheet) -> bool:
    own_columns = sheet.has_any("OASISID", *SESSION_COLUMNS)
    return own_columns and not sheet.has("label") and _has_ids(sheet, "OAS3", "OASISID", "Subject", *SESSION_COLUMNS)


def _is_feature(column: str) -> bool:
    return key(column) in ("etiv", "nwbv") or is_measure(column)


LAYOUTS = (
    Layout(
        name="OASIS-1",
        matches=lambda sheet: sheet.has("CDR") and not sheet.has("label") and _has_ids(sheet, "OAS1_", "ID"),
        roles={"subject": ("id",), "label": ("cdr",), "time": (), "session": ()},
        is_feature=_is_feature,
        head_size_is_feature=True,
        refine=_refine_oasis1,
    ),
    Layout(
        name="OASIS-2",
        matches=lambda sheet: sheet.has("Subject ID", "MR Delay", "CDR") and not sheet.has("label"),
        roles={"label": ("cdr",), "time": ("mrdelay",)},
        is_feature=_is_feature,
        head_size_is_feature=True,
        refine=lambda table: _with_cdr(table, half="AD"),
    ),
    Layout(
        name="OASIS-3",
        matches=_is_oasis3,
        prepare=_with_death,
        roles={
            "subject": ("oasisid", "subject"),
            "scan": SESSION_COLUMNS,
            "session": (),
            "time": ("daystovisit",),
            "label": ("cdrtot", "cdr"),
            "death": ("yearstodeath",),
        },
        is_feature=is_measure,
        refine=_refine_oasis3,
        window=12,
    ),
)
