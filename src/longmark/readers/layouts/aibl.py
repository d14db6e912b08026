"""AIBL, whose tables copy ADNI's column names for other people."""

from __future__ import annotations

from dataclasses import replace

from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts import adni
from longmark.readers.layouts.adni_visits import ADNI_ROLES, MISSING_CODES, with_visits
from longmark.readers.sheets import Sheet


def _is_aibl(sheet: Sheet) -> bool:
    """AIBL's files start with its name. Renamed, they still lack the phase and record number that ADNI's have."""
    like_adni = any(map(sheet.has, ("PHASE", "COLPROT", "PTID", "ID", "VISCODE2", "label")))
    return sheet.has("RID", "VISCODE") and (
        sheet.name.lower().startswith("aibl") or (sheet.has("SITEID") and not like_adni)
    )


def _refine(table: Table) -> Table:
    table = adni.with_usual_names(with_visits(table))
    if not table.reads_own_label("DXCURREN"):
        return table
    return adni.with_states(table, table.text("DXCURREN"), table.text("DXCURREN", adni.state))


LAYOUTS = (
    replace(
        adni.APOERES, name="AIBL", matches=lambda sheet: _is_aibl(sheet) and adni.is_apoe_table(sheet), study="AIBL"
    ),
    Layout(
        name="AIBL",
        matches=_is_aibl,
        roles={**ADNI_ROLES, "label": ("dxcurren",), "site": ("siteid",)},
        is_feature=adni.OTHER.is_feature,
        refine=_refine,
        study="AIBL",
        date_order="mdy",
        missing=MISSING_CODES,
    ),
)
