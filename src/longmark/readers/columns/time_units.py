"""The unit of a table's numeric times: that which is stated, or else one that is assumed and checked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from longmark.cohort.sessions import planned_month
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.table import Table
from longmark.readers.names import says_date, time_unit

LONGEST_STUDY_MONTHS = 600
# Times with no unit that lie this long after those of every other table are no months.
LONGEST_GAP_MONTHS = 240
# Years read as months are 12 times too close, and days 30 times too far apart.
FARTHEST_SCALE = 5


def stated_unit(table: Table) -> str | None:
    """The unit that `--time-unit` or the column's name gives a table's times."""
    column, options = table.roles["time"], table.options
    option_applies = column == table.sheet.find(options.time) if options.time else table.is_tidy
    return (options.time_unit if option_applies else None) or time_unit(column)


def with_assumed_units(tables: Sequence[Table], unit: str | None = None) -> list[Table]:
    """The tables with the times that state no unit taken in this one, or else as months."""
    ends = pd.Series([table.rows["month"].max() for table in tables if not _lacks_unit(table)], dtype=float)
    latest = ends.max() + LONGEST_GAP_MONTHS
    tables = [_in_unit(table, unit or "months", latest) if _lacks_unit(table) else table for table in tables]
    # The times of events take it too.
    return [replace(table, options=replace(table.options, time_unit=unit)) if unit else table for table in tables]


def _lacks_unit(table: Table) -> bool:
    if "time" not in table.roles or says_date(table.roles["time"]) or stated_unit(table):
        return False
    return bool(table.rows["month"].notna().any() and table.rows["date"].isna().all())


def _in_unit(table: Table, unit: str, latest_month: float) -> Table:
    name, column = table.sheet.name, table.roles["time"]
    months = table.rows["month"] * MONTHS_PER_UNIT[unit]
    if months.max() > latest_month:
        raise InputError(
            f"{name}: as {unit}, the times in {column!r} are decades after those of the other tables."
            " Give the column a name that states its unit, such as 'days'."
        )
    by_subject = months.groupby(table.rows["subject"])
    if (by_subject.max() - by_subject.min()).max() > LONGEST_STUDY_MONTHS:
        raise InputError(f"{name}: column {column!r} spans too long for {unit}. Give --time-unit.")
    return table.with_rows(month=months).noting(assumed_unit_note(column, unit))


def assumed_unit_note(column: str, unit: str) -> str:
    return f"The times in {column!r} are taken as {unit}. --time-unit says otherwise."


def require_trained_scale(tables: Sequence[Table], gap: float | None, trained_gap: float | None) -> None:
    """Refuse times that state no unit, if the months between visits are far from those that a model learned from."""
    if not gap or not trained_gap or 1 / FARTHEST_SCALE < gap / trained_gap < FARTHEST_SCALE:
        return
    for table in tables:
        if _lacks_unit(table) or _has_only_visit_numbers(table):
            column = table.roles.get("time") or table.roles["session"]
            raise InputError(
                f"{table.sheet.name}: by {column!r}, visits are {gap:.3g} months apart, but the model learned from"
                f" visits {trained_gap:.3g} months apart. Give true times, and their unit with --time-unit."
            )


def _has_only_visit_numbers(table: Table) -> bool:
    rows = table.rows
    is_numbered = "session" in table.roles and None in map(planned_month, rows["session"].dropna().unique())
    return bool(is_numbered and rows[["date", "month"]].isna().all(axis=None))
