"""Reading a column of times, as dates or as months."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.date_columns import holds_dates, with_any_date
from longmark.readers.columns.table import Table
from longmark.readers.names import ROLES, fits, key, says, says_date, time_unit
from longmark.readers.sheets.dates import compact_date

LONGEST_STUDY_MONTHS = 600
DAYS_A_YEAR = 365.25
FOLLOW_UP = "the length of follow-up, which tells the outcome"


def with_times(table: Table, alone: bool) -> Table:
    """With the `date` or `month` of each row, or its `session` if the column of times holds visit codes."""
    table = with_any_date(_with_follow_up(table, alone), alone)
    if (column := table.roles.get("time")) is None:
        return table
    sheet = table.sheet
    if not (says_date(column) or sheet.is_numeric(column) or holds_dates(sheet, column)):
        return table.with_rows(session=sheet.text(column, visit_key))
    field, values = read_times(table, column, _stated_unit(table))
    return table.with_rows(**{field: values})


def _with_follow_up(table: Table, alone: bool) -> Table:
    """One time a subject is no visit's: beside an event it is the event's, and otherwise the length of follow-up."""
    sheet, roles = table.sheet, table.roles
    lacks_end = "event" in roles and "event_time" not in roles and not table.options.event_time
    column = sheet.find("time") if lacks_end and sheet.has("time") else roles.get("time")
    is_chosen = table.options.time and column == sheet.find(table.options.time)
    if not table.is_tidy or column is None or is_chosen or says_date(column) or not sheet.is_numeric(column):
        return table
    times = pd.Series(sheet.numbers(column))[table.rows.index]
    if times.groupby(table.rows["subject"]).nunique().max() > 1 or times.nunique() < 2:
        return table
    untimed = table.with_roles(time=None) if column == roles.get("time") else table
    if lacks_end:
        return untimed.with_roles(event_time=column)
    is_visit = fits(column, ROLES["time"][:1]) or "event_time" in roles or not (alone or says(column, r"follow|fu\b"))
    return table if is_visit else untimed.keeping_out([column], FOLLOW_UP)


def _stated_unit(table: Table) -> str | None:
    column, options = table.roles["time"], table.options
    is_meant = column == table.sheet.find(options.time) if options.time else table.is_tidy
    return (options.time_unit if is_meant else None) or time_unit(column)


def lacks_unit(table: Table) -> bool:
    """Whether a table's times are numbers whose unit neither their name nor an option states."""
    is_numbers = table.rows["month"].notna().any() and table.rows["date"].isna().all()
    return bool(is_numbers and "time" in table.roles and not says_date(table.roles["time"]) and not _stated_unit(table))


def with_assumed_unit(table: Table, unit: str | None) -> Table:
    """With times that state no unit taken in this one, or else as months."""
    if not lacks_unit(table):
        return replace(table, options=replace(table.options, time_unit=unit)) if unit else table
    column, months = table.roles["time"], table.rows["month"] * MONTHS_PER_UNIT[unit or "months"]
    spans = months.groupby(table.rows["subject"])
    if (spans.max() - spans.min()).max() > LONGEST_STUDY_MONTHS:
        raise InputError(
            f"{table.sheet.name}: column {column!r} spans too long for {unit or 'months'}. Give --time-unit."
        )
    table = replace(table, options=replace(table.options, time_unit=unit or table.options.time_unit))
    note = f"The times in {column!r} are taken as {unit or 'months'}. --time-unit says otherwise."
    return table.with_rows(month=months).noting(note)


def read_times(table: Table, column: str, unit: str | None) -> tuple[str, np.ndarray]:
    """A column as ("date", day numbers) or ("month", months). Ages and calendar years have no baseline, like dates."""
    sheet = table.sheet
    if says_date(column) or not sheet.is_numeric(column) or (not unit and sheet.share(column, compact_date) == 1):
        return "date", sheet.dates(column, table.options.date_order or table.layout.date_order)
    values = sheet.numbers(column)
    if (absurd := np.abs(values) > 1e7).any():
        raise sheet.error(int(absurd.argmax()), column, "too large for a time. Give dates, days, months or years.")
    months = values * MONTHS_PER_UNIT[unit or "months"]
    if unit in ("years", None) and pd.Series(values).dropna().between(1900, 2100).all():
        return "date", (values - 1) * DAYS_A_YEAR
    is_age = fits(column, ROLES["age"]) or key(column).startswith("age")
    return ("date", months / MONTHS_PER_UNIT["days"]) if is_age else ("month", months)
