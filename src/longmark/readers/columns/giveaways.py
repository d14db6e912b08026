"""Columns that are no measures, and would give the answer away as features."""

from __future__ import annotations

from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, fits, key, says

# A bare "time" can be a measure, such as a reaction time.
LIKE_A_ROLE = (*ROLES["subject"], *ROLES["scan"], *ROLES["session"], *ROLES["label"], *ROLES["time"][:-1])
DEMOGRAPHIC_NAMES = tuple(pattern for role in DEMOGRAPHIC_ROLES for pattern in ROLES[role])


def why_no_measure(table: Table, column: str) -> str | None:
    """What a column is by its name, if that is no measure."""
    if ROW_NUMBERS.fullmatch(key(column)) and _numbers_rows(table, column):
        return "row numbers"
    if fits(column, LIKE_A_ROLE) or IDENTIFIER.search(column):
        return "more ids, times or labels"
    if says(column, "cdr|sumbox"):
        return "the Clinical Dementia Rating, which defines the diagnosis"
    if fits(column, DEMOGRAPHIC_NAMES) and table.sheet.is_numeric(column):
        return "more demographics"
    return "not a feature, by its name" if table.name_of(column).startswith("meta_") else None


def _numbers_rows(table: Table, column: str) -> bool:
    """Whether a column with no name, or R's or pandas' name for one, holds row numbers."""
    is_first = column == next(iter(table.sheet.columns))
    counts = is_first and table.sheet.share(column, str.isdecimal) == 1 and table.sheet.text(column).is_unique
    return counts or key(column) not in ("", "x", "1", "index", "row")
