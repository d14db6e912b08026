"""OASIS-1, OASIS-2 and OASIS-3. Their diagnosis is the Clinical Dementia Rating (CDR)."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.readers.columns.table import Layout, Table
from longmark.readers.join.ids import split_scan_id, without_rescans
from longmark.readers.layouts.freesurfer import is_measure, without_absent_regions
from longmark.readers.names import key
from longmark.readers.sheets import Sheet

SESSION_COLUMNS = ("mrsession", "fsfsdataid", "adrcadrcclinicaldataid", "oasissessionlabel")
YOUNGEST_PATIENT = 60


def _with_cdr(table: Table, half: str) -> Table:
    table = table.barring(
        column for column in table.sheet.columns if re.fullmatch(r"group|cdr(tot)?|dx\d", key(column))
    )
    if not table.reads_own_label("CDR", "CDRTOT"):
        return table
    half = table.options.cdr_half or half
    column = table.roles["label"]
    cdr = table.sheet.numbers(column)
    if (odd := ~np.isin(cdr, (0, 0.5, 1, 2, 3)) & ~np.isnan(cdr)).any():
        raise table.sheet.error(int(odd.argmax()), column, "a CDR is 0, 0.5, 1, 2 or 3. Correct it or leave it empty.")
    table = table.with_rows(label=pd.Series(cdr).map({0: "CN", 0.5: half, 1: "AD", 2: "AD", 3: "AD"}).astype(object))
    return table.noting(f"CDR 0 is CN, 0.5 is {half} (--cdr-half chooses), and 1 or more is AD.")


def _refine_first(table: Table) -> Table:
    table = _with_cdr(table, half="AD")
    young = int(((table.rows["label"] == "CN") & (table.rows["age"] < YOUNGEST_PATIENT)).sum())
    return table.noting(
        f"{young:,} controls are under {YOUNGEST_PATIENT}, and OASIS-1 has no patients so young.", young
    )


def _refine_third(table: Table) -> Table:
    table = without_absent_regions(_with_cdr(table, half="MCI"))
    if "scan" not in table.roles or "time" in table.roles:
        return table
    table = table.with_rows(
        session=table.text(table.roles["scan"], lambda text: (scan := split_scan_id(text)) and scan.session)
    )
    if run := table.sheet.find("FS_FSDATA ID"):
        table = table.with_rows(scan=table.text(run))
    return without_rescans(table, table.rows["session"].notna())


def _has_ids(prefix: str, *names: str) -> Callable[[Sheet], bool]:
    def matches(sheet: Sheet) -> bool:
        columns = filter(None, map(sheet.find, names))
        return any(sheet.share(column, lambda text: text.upper().startswith(prefix)) > 0.5 for column in columns)

    return matches


def _is_third(sheet: Sheet) -> bool:
    own_columns = any(map(sheet.has, ("OASISID", *SESSION_COLUMNS)))
    return own_columns and not sheet.has("label") and _has_ids("OAS3", "OASISID", "Subject", *SESSION_COLUMNS)(sheet)


def _is_whole_brain(column: str) -> bool:
    return key(column) in ("etiv", "nwbv") or is_measure(column)


LAYOUTS = (
    Layout(
        name="OASIS-1",
        matches=lambda sheet: sheet.has("CDR") and not sheet.has("label") and _has_ids("OAS1_", "ID")(sheet),
        roles={"subject": ("id",), "label": ("cdr",), "time": (), "session": ()},
        is_feature=_is_whole_brain,
        head_size_is_feature=True,
        refine=_refine_first,
    ),
    Layout(
        name="OASIS-2",
        matches=lambda sheet: sheet.has("Subject ID", "MR Delay", "CDR") and not sheet.has("label"),
        roles={"label": ("cdr",), "time": ("mrdelay",)},
        is_feature=_is_whole_brain,
        head_size_is_feature=True,
        refine=lambda table: _with_cdr(table, half="AD"),
    ),
    Layout(
        name="OASIS-3",
        matches=_is_third,
        roles={
            "subject": ("oasisid", "subject"),
            "scan": SESSION_COLUMNS,
            "session": (),
            "time": ("daystovisit",),
            "label": ("cdrtot", "cdr"),
        },
        is_feature=is_measure,
        refine=_refine_third,
        window=12,
    ),
)
