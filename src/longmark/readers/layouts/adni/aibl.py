"""AIBL's tables, which use ADNI's columns and RIDs for other people."""

from __future__ import annotations

from dataclasses import replace

from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions
from longmark.readers.layouts.adni.single_tables import APOERES
from longmark.readers.sheets import Sheet


def _is_aibl(sheet: Sheet) -> bool:
    """AIBL's files start with its name. Renamed, they still lack the phase and record number that ADNI's have."""
    is_named = sheet.file_name.lower().startswith("aibl")
    is_like_adni = sheet.has_any("PHASE", "COLPROT", "PTID", "ID", "VISCODE2", "label")
    return sheet.has("RID", "VISCODE") and (is_named or (sheet.has("SITEID") and not is_like_adni))


def _refine(table: Table) -> Table:
    table = conventions.with_measure_names(conventions.with_visits(table))
    if not table.reads_own_label("DXCURREN"):
        return table
    return conventions.with_labels(table, table.text("DXCURREN"), table.text("DXCURREN", conventions.diagnosis))


AIBL = Layout(
    name="AIBL",
    matches=_is_aibl,
    roles={**conventions.ADNI_ROLES, "label": ("dxcurren",), "site": ("siteid",)},
    is_feature=conventions.is_volume_at_visit,
    refine=_refine,
    study="AIBL",
    date_order="mdy",
    missing=conventions.MISSING_CODES,
)
AIBL_APOERES = replace(
    APOERES, name="AIBL", matches=lambda sheet: _is_aibl(sheet) and APOERES.matches(sheet), study="AIBL"
)
