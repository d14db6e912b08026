"""Reading a column of times, as dates or as months."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.table import Table
from longmark.readers.names import ROLES, fits, key, time_unit
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.dates import compact_date, date_readings

LONGEST_STUDY_MONTHS = 600
DAYS_A_YEAR = 365.25


def holds_dates(sheet: Sheet, column: str) -> bool:
    return not sheet.is_numeric(column) and sheet.share(column, lambda text: any(date_readings(text))) >= 0.5


def with_times(table: Table) -> Table:
    """With the `date` or `month` of each row, or its `session` if the column of times holds visit codes."""
    if (column := table.roles.get("time")) is None:
        return table
    sheet, options = table.sheet, table.options
    if not (_says_date(column) or sheet.is_numeric(column) or holds_dates(sheet, column)):
        return table.with_rows(session=sheet.text(column, visit_key))
    is_meant = column == sheet.find(options.time) if options.time else table.is_tidy
    unit = (options.time_unit if is_meant else None) or time_unit(column)
    field, values = read_times(table, column, unit)
    if field == "month" and unit is None:
        spans = pd.Series(values).groupby(table.rows["subject"])
        if (spans.max() - spans.min()).max() > LONGEST_STUDY_MONTHS:
            raise InputError(f"{sheet.name}: column {column!r} spans too long for months. Give --time-unit.")
        table = table.noting(f"The times in {column!r} are taken as months. --time-unit says otherwise.")
    return table.with_rows(**{field: values})


def read_times(table: Table, column: str, unit: str | None) -> tuple[str, np.ndarray]:
    """A column as ("date", day numbers) or ("month", months). Ages and calendar years have no baseline, like dates."""
    sheet = table.sheet
    if _says_date(column) or not sheet.is_numeric(column) or (not unit and sheet.share(column, compact_date) == 1):
        return "date", sheet.dates(column, table.options.date_order or table.layout.date_order)
    values = sheet.numbers(column)
    if (absurd := np.abs(values) > 1e7).any():
        raise sheet.error(int(absurd.argmax()), column, "too large for a time. Give dates, days, months or years.")
    months = values * MONTHS_PER_UNIT[unit or "months"]
    if unit == "years" and pd.Series(values).median() > 1800:
        return "date", (values - 1) * DAYS_A_YEAR
    is_age = fits(column, ROLES["age"]) or key(column).startswith("age")
    return ("date", months / MONTHS_PER_UNIT["days"]) if is_age else ("month", months)


def _says_date(column: str) -> bool:
    return re.search("date|datum|acqtime", key(column)) is not None
