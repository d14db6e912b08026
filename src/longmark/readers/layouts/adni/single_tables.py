"""ADNI's tables of one form or assay each: APOE, fluids, PET, test scores and the rest."""

from __future__ import annotations

import pandas as pd

from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions
from longmark.readers.layouts.shared_rules import with_tracer
from longmark.readers.sheets import Sheet
from longmark.text import key


def _is_apoeres(sheet: Sheet) -> bool:
    return conventions.has_subjects(sheet) and (sheet.has("GENOTYPE") or sheet.has("APGEN1", "APGEN2"))


def _is_other(sheet: Sheet) -> bool:
    return conventions.has_visits(sheet) and conventions.is_download(sheet) and not sheet.has("label")


def _refine_other(table: Table) -> Table:
    table = with_tracer(conventions.with_conventions(table))
    return _with_one_assay_a_sample(table) if table.sheet.has("BATCH") else table


def _with_one_assay_a_sample(table: Table) -> Table:
    run_dates = pd.to_datetime(table.text("RUNDATE"), errors="coerce", format="ISO8601")
    merits = [table.text("BATCH", key).eq("median"), run_dates, table.text("BATCH")]
    for same in ("session", "date"):
        table = table.keeping_best(["subject", same], merits, "a sample's second assay (the median or last is kept)")
    return table


APOERES = Layout(
    name="ADNI APOERES",
    matches=_is_apoeres,
    roles={**conventions.ADNI_ROLES, "session": (), "time": (), "apoe4": ("genotype",)},
    study="ADNI",
    missing=conventions.MISSING_CODES,
)
OTHER = Layout(
    name="ADNI table",
    matches=_is_other,
    roles=conventions.ADNI_ROLES,
    is_feature=conventions.is_volume_at_visit,
    refine=_refine_other,
    study="ADNI",
)
