"""Reading the time of each row, as a date or as months."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.date_columns import holds_dates, with_any_date
from longmark.readers.columns.event_columns import with_event_time, without_follow_up
from longmark.readers.columns.table import Table
from longmark.readers.columns.time_units import stated_unit
from longmark.readers.names import is_age, says_date
from longmark.readers.sheets.dates import DAYS_A_YEAR

FEWEST_FOLLOWED = 5


def with_times(table: Table, alone: bool) -> Table:
    """With the `date` or `month` of each row, or its `session` if the column of times holds visit codes."""
    table = without_follow_up(with_event_time(table), alone)
    table = with_any_date(table, alone)
    if alone:
        table = _with_ages_as_times(table)
    if (column := table.roles.get("time")) is None:
        return table
    if not (says_date(column) or table.sheet.is_numeric(column) or holds_dates(table.sheet, column)):
        return table.with_rows(session=table.text(column, visit_key))
    field, values = read_times(table, column, stated_unit(table))
    return table.with_rows(**{field: values})


def _with_ages_as_times(table: Table) -> Table:
    """With the ages as the times, where many subjects have several rows and nothing else tells them apart."""
    column, subjects = table.roles.get("age"), table.rows["subject"]
    if column is None or table.expects_visits or table.rows["session"].count() or not table.sheet.is_numeric(column):
        return table
    followed = subjects[subjects.duplicated()].nunique()
    if followed < max(FEWEST_FOLLOWED, subjects.nunique() / 4):
        return table
    if subjects.to_frame().assign(age=table.text(column)).dropna().duplicated().any():
        return table
    return table.with_roles(time=column).noting(f"The ages in {column!r} are taken as the times of the visits.")


def read_times(table: Table, column: str, unit: str | None) -> tuple[str, np.ndarray]:
    """A column as ("date", day numbers) or ("month", months). Ages and calendar years have no baseline, like dates."""
    sheet = table.sheet
    if says_date(column) or not sheet.is_numeric(column) or holds_dates(sheet, column):
        return "date", sheet.dates(column, table.options.date_order or table.layout.date_order)
    values = sheet.numbers(column)
    if (absurd := np.abs(values) > 1e7).any():
        raise sheet.error(int(absurd.argmax()), column, "too large for a time. Give dates, days, months or years.")
    if unit in ("years", None) and not ((values < 1900) | (values > 2100)).any():
        # Day numbers start in the year 1. A whole year is best taken at its middle.
        middle = 0 if (values % 1 > 0).any() else 0.5
        return "date", (values - 1 + middle) * DAYS_A_YEAR
    months = values * MONTHS_PER_UNIT[unit or "months"]
    return ("date", months / MONTHS_PER_UNIT["days"]) if is_age(column) else ("month", months)


def of_visits(sessions: pd.Series, convert: Callable[[str], float | None]) -> pd.Series:
    """What `convert` makes of each row's visit key, or NaN where the row has none."""
    codes, visits = pd.factorize(sessions)
    return pd.Series(np.array([*map(convert, visits), None], dtype=float)[codes], sessions.index)
