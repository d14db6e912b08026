"""DXSUM, ADNI's table of diagnoses, and its forerunner DXSUM_PDXCONV, which has a column for each phase's coding."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from longmark.readers.columns.coding import plain
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions
from longmark.readers.layouts.adni.conventions import diagnosis
from longmark.readers.layouts.shared_rules import with_other_dementias
from longmark.readers.sheets import Sheet
from longmark.text import key

# The diagnosis that each code of DXCHANGE ends in.
CHANGES = {**dict.fromkeys("179", "CN"), **dict.fromkeys("248", "MCI"), **dict.fromkeys("356", "AD")}


def _is_dxsum(sheet: Sheet) -> bool:
    column = sheet.find("DIAGNOSIS")
    if column is None or not conventions.has_visits(sheet) or sheet.has("DXCHANGE"):
        return False
    is_coded = sheet.share(column, diagnosis) > 0.5
    is_bare = all(re.match("rid|ptid|viscode|examdate|diagnosis", key(name)) for name in sheet.columns)
    return conventions.is_download(sheet) or (is_coded and (is_bare or "dxsum" in sheet.name.lower()))


def _refine(table: Table) -> Table:
    table = conventions.with_visits(table)
    if not table.reads_own_label("DIAGNOSIS", "DXCURREN", "DXCHANGE"):
        return table
    cells = table.text("DXCHANGE")
    labels = table.text("DXCHANGE", lambda text: CHANGES.get(plain(text)) or diagnosis(text))
    for name in ("DXCURREN", "DIAGNOSIS"):
        cells, labels = table.text(name).combine_first(cells), table.text(name, diagnosis).combine_first(labels)
    table = with_other_dementias(conventions.with_labels(table, cells, labels), _has_other_cause(table))
    merits = [labels.notna(), pd.Series(range(len(labels)))]
    reason = "a second diagnosis on one day (the last is kept)"
    return _without_screening(table).keeping_best(["subject", "date"], merits, reason)


def _has_other_cause(table: Table) -> pd.Series:
    """Whose dementia is not Alzheimer's. ADNI1 ticks DXAD or DXOTHDEM, and later phases give the cause in DXDDUE."""
    alzheimers, other = (table.text(name, plain).isin(("1", "Yes")) for name in ("DXAD", "DXOTHDEM"))
    due_to_other = table.text("DXDDUE", lambda text: plain(text) == "2" or "other" in text.casefold()).eq(True)
    return due_to_other | (other & ~alzheimers)


def _without_screening(table: Table) -> Table:
    """Without the screening rows of the subjects who have a diagnosis at baseline."""
    rows, screening = table.rows, table.text("VISCODE", key).isin(conventions.SCREENING)
    diagnosed = rows["subject"][(rows["session"] == "m0") & ~screening & rows["label"].notna()]
    replaced = screening & rows["subject"].isin(diagnosed)
    return table.without(replaced, "a screening diagnosis, which the baseline's replaces")


DXSUM = Layout(
    name="ADNI DXSUM",
    matches=_is_dxsum,
    roles={**conventions.ADNI_ROLES, "label": ("diagnosis", "dxcurren", "dxchange")},
    is_feature=conventions.is_volume_at_visit,
    refine=_refine,
    study="ADNI",
    trust=2,
    missing=conventions.MISSING_CODES,
)
OLD_DXSUM = replace(
    DXSUM,
    name="ADNI DXSUM_PDXCONV",
    matches=lambda sheet: conventions.has_visits(sheet) and sheet.has_any("DXCHANGE", "DXCURREN"),
    trust=1,
)
