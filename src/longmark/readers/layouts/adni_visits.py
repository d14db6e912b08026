"""What all of ADNI's tables share: their keys, visit codes and codes for missing values."""

from __future__ import annotations

import re

from longmark.cohort.sessions import visit_key
from longmark.readers.columns.table import Table
from longmark.readers.sheets import Sheet
from longmark.text import key

ADNI_ROLES = {
    "subject": ("rid", "ptid"),
    "scan": (),
    "session": ("viscode2", "viscode"),
    "time": ("examdate", "visdate", "scandate|drawda?te"),
    "label": (),
    "site": ("site",),
}
MISSING_CODES = ("-4", "-1")
FIRST_VISIT = ("bl", "sc", "scmri", "f", "v01", "v02", "v03", "4sc", "4bl")


def is_adni(sheet: Sheet, dated: bool = True) -> bool:
    has_visits = sheet.has_any("VISCODE", "VISCODE2", "EXAMDATE")
    return sheet.has_any("RID", "PTID") and (has_visits or not dated)


def with_visits(table: Table) -> Table:
    """With visits, years of birth and sites. Screening and baseline are one visit."""
    translated, raw = (table.text(name, _visit) for name in ("VISCODE2", "VISCODE"))
    table = table.with_rows(session=translated.where(translated.notna(), raw))
    if born := table.sheet.find("PTDOBYY") or table.sheet.find("PTDOB"):
        years = table.text(born, lambda text: (year := re.search(r"\d{4}", text)) and year[0])
        table = table.with_role("born", born, years.astype(float))
    if "site" in table.roles or table.options.site:
        return table
    return table.with_rows(site=table.text("PTID", lambda ptid: ptid.partition("_")[0]))


def _visit(code: str) -> str | None:
    """Codes other than `m06` and its kin do not say when a visit was."""
    return "m0" if key(code) in FIRST_VISIT else visit_key(code) if re.fullmatch(r"m\d+", key(code)) else None
