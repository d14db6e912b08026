"""Reading a column of times, as dates or as months."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.date_columns import free_dates, holds_dates, with_any_date
from longmark.readers.columns.measures import known_modality, modality_of_date
from longmark.readers.columns.table import Table
from longmark.readers.names import FOLLOW_UP, OWN_TIME, ROLES, best_match, fits, says, says_date, time_unit
from longmark.readers.sheets.dates import DAYS_A_YEAR
from longmark.text import key

LONGEST_STUDY_MONTHS = 600
FEWEST_FOLLOWED = 5


def with_times(table: Table, alone: bool) -> Table:
    """With the `date` or `month` of each row, or its `session` if the column of times holds visit codes."""
    table = with_any_date(_with_follow_up(_with_event_time(table), alone), alone)
    table = _with_ages_as_times(table) if alone else table
    if (column := table.roles.get("time")) is None:
        return table
    sheet = table.sheet
    if not (says_date(column) or sheet.is_numeric(column) or holds_dates(sheet, column)):
        return table.with_rows(session=sheet.text(column, visit_key))
    field, values = read_times(table, column, _stated_unit(table))
    return table.with_rows(**{field: values})


def _with_event_time(table: Table) -> Table:
    """Beside an event, one length of follow-up a subject is its time, or the time of those who have no other."""
    roles, sheet = table.roles, table.sheet
    if "event" not in roles or not table.is_tidy:
        return table
    visits = roles.get("time")
    is_open = visits and not (table.options.time or says_date(visits) or holds_dates(sheet, visits))
    ends = [*(name for name in table.free_columns if fits(name, FOLLOW_UP)), *([str(visits)] if is_open else [])]
    ends = [name for name in ends if sheet.is_numeric(name) or holds_dates(sheet, name)]
    column = best_match((name for name in ends if _is_one_a_subject(table, name)), (*FOLLOW_UP, ".*"))
    if column and "event_time" not in roles and not table.options.event_time:
        return table.with_roles(event_time=column, time=None if column == visits else visits)
    is_needed = "event_time" in roles and sheet.text(roles["event_time"]).isna().any()
    is_clear = column and column != visits and key(column) not in ("time", "duration")
    return table.with_roles(censoring_time=column) if is_needed and is_clear else table


def _with_follow_up(table: Table, alone: bool) -> Table:
    """One time a subject, in a table that joins no other, is the length of follow-up and no visit's."""
    column = table.roles.get("time")
    if not table.is_tidy or column is None or table.options.time or "event_time" in table.roles:
        return table
    is_visit = says_date(column) or fits(column, ROLES["time"][:1]) or not (alone or says(column, r"follow|fu\b"))
    if is_visit or not table.sheet.is_numeric(column) or not _is_one_a_subject(table, column):
        return table
    return table.with_roles(time=None).keeping_out([column], "the length of follow-up, which tells the outcome")


def _is_one_a_subject(table: Table, column: str) -> bool:
    cells = table.sheet.text(column)[table.rows.index]
    return cells.nunique() > 1 and cells.groupby(table.rows["subject"]).nunique().max() == 1


def _with_ages_as_times(table: Table) -> Table:
    """Where many subjects have several rows and only their ages tell them apart, the ages are the times."""
    column, subjects = table.roles.get("age"), table.rows["subject"]
    if column is None or {"time", "session"} & {*table.roles, *table.layout.roles} or table.rows["session"].count():
        return table
    ages, repeated = table.sheet.text(column)[subjects.index], subjects[subjects.duplicated()].nunique()
    if repeated < max(FEWEST_FOLLOWED, subjects.nunique() / 4) or not table.sheet.is_numeric(column):
        return table
    if pd.concat([subjects, ages], axis=1).dropna().duplicated().any():
        return table
    return table.with_roles(time=column).noting(f"The ages in {column!r} are taken as the times of the visits.")


def _stated_unit(table: Table) -> str | None:
    column, options = table.roles["time"], table.options
    is_meant = column == table.sheet.find(options.time) if options.time else table.is_tidy
    return (options.time_unit if is_meant else None) or time_unit(column)


def lacks_unit(table: Table) -> bool:
    """Whether a table's times are numbers whose unit neither their name nor an option states."""
    is_numbers = table.rows["month"].notna().any() and table.rows["date"].isna().all()
    return bool(is_numbers and "time" in table.roles and not says_date(table.roles["time"]) and not _stated_unit(table))


def with_assumed_unit(table: Table, unit: str | None, latest: float) -> Table:
    """With times that state no unit taken in this one, or else as months. None may be after the `latest` month."""
    if not lacks_unit(table):
        return replace(table, options=replace(table.options, time_unit=unit)) if unit else table
    column, months = table.roles["time"], table.rows["month"] * MONTHS_PER_UNIT[unit or "months"]
    if months.max() > latest:
        raise InputError(
            f"{table.sheet.name}: as {unit or 'months'}, the times in {column!r} are decades after those of the other"
            " tables. Give the column a name that states its unit, such as 'days'."
        )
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
    if says_date(column) or not sheet.is_numeric(column) or holds_dates(sheet, column):
        return "date", sheet.dates(column, table.options.date_order or table.layout.date_order)
    values = sheet.numbers(column)
    if (absurd := np.abs(values) > 1e7).any():
        raise sheet.error(int(absurd.argmax()), column, "too large for a time. Give dates, days, months or years.")
    months = values * MONTHS_PER_UNIT[unit or "months"]
    if unit in ("years", None) and pd.Series(values).dropna().between(1900, 2100).all():
        # A whole year is best taken at its middle.
        return "date", (values - (1 if (values % 1 > 0).any() else 0.5)) * DAYS_A_YEAR
    return ("date", months / MONTHS_PER_UNIT["days"]) if is_age(column) else ("month", months)


def is_age(column: str) -> bool:
    return fits(column, ROLES["age"]) or key(column).startswith("age")


def of_visits(sessions: pd.Series, convert: Callable[[str], float | None]) -> pd.Series:
    """A number for each row's visit key."""
    return sessions.map({visit: convert(visit) for visit in sessions.dropna().unique()}).astype(float)


def split_by_times(table: Table) -> list[Table]:
    """Where a time names a modality, as `LP_date` and `csf_month` do, its columns become a table of their own."""
    if not table.is_tidy:
        return [table]
    sheet, parts, is_dated = table.sheet, [], table.rows["date"].notna().any()
    numbers = (name for name in table.free_columns if fits(name, OWN_TIME) and sheet.is_numeric(name))
    named = {column: modality_of_date(column) for column in (free_dates(table) if is_dated else numbers)}
    timed = [modality_of_date(table.roles.get("time", "")), *named.values()]
    for time, modality in named.items():
        if modality is None or timed.count(modality) > 1:
            continue
        own = [name for name in table.free_columns if name not in named and _taken_at(name, time, timed) == modality]
        own = list(filter(sheet.is_numeric, own))
        field, times = read_times(table, time, time_unit(time)) if own else ("", np.zeros(0))
        if field != ("date" if is_dated else "month"):
            continue
        roles = {role: column for role, column in table.roles.items() if role == "subject"} | {"time": time}
        columns = {name: sheet.columns[name] for name in (*roles.values(), *own)}
        rows = table.rows[["subject"]].reindex(columns=table.rows.columns).astype(table.rows.dtypes)
        measured = np.any([~np.isnan(sheet.numbers(name)) for name in own], axis=0)
        cells = replace(sheet, name=f"{sheet.name} ({time})", columns=columns, paths=())
        part = replace(table, sheet=cells, roles=roles, rows=rows[measured[rows.index]], log=())
        parts.append(part.with_modality(own, str(modality)).with_rows(**{field: times}))
        table = replace(table, sheet=table.sheet.without([time, *own]))
    return [table, *parts]


def _taken_at(column: str, time: str, timed: Collection[str | None]) -> str | None:
    """A column's modality beside a time. `ptau` goes with a date of blood only where there is no date of CSF."""
    usual = known_modality(column)
    return usual if usual and usual in timed else known_modality(column, time)
