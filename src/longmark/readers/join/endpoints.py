"""Each subject's event and death, on the subject's clock."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.coding import UNKNOWN_EVENT, event_code
from longmark.readers.columns.date_columns import holds_dates
from longmark.readers.columns.table import Table
from longmark.readers.columns.time_units import LONGEST_STUDY_MONTHS, assumed_unit_note
from longmark.readers.columns.times import read_times
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import DAY
from longmark.readers.names import ROLES, fits, is_age, time_unit

# Under these names, 1 means that there was no event.
CENSORED = ("(is|was)?censored|cnsr",)
FEWEST_SUBJECTS = 20
# Day numbers below this are ages, and no dates.
OLDEST_DAYS = 60_000


def endpoints(pool: Pool, subjects: pd.DataFrame, required: bool) -> tuple[Pool, pd.DataFrame]:
    """The subjects with `event`, `event_month` and `death_month`, where given. Faults matter only if `required`."""
    ages = subjects.reindex(columns=["age"])["age"]
    for read in (_events, _deaths):
        try:
            noted, found = read(pool, ages)
        except InputError:
            if required:
                raise
        else:
            pool, subjects = noted if required else pool, subjects.assign(**found)
    return pool, subjects


def _events(pool: Pool, ages: pd.Series) -> tuple[Pool, dict[str, pd.Series]]:
    codes, times = _holders(pool, "event"), _holders(pool, "event_time")
    if not codes or not times:
        return pool, {}
    events = _once_each(pool, pool.of_sheets({index: _codes(table) for index, table in codes.items()}), "event")
    months = _once_each(pool, _months(pool, "event_time", ages), "time of event").reindex(events.index)
    censored = events == 0
    if _holders(pool, "censoring_time"):
        contacts = _once_each(pool, _months(pool, "censoring_time", ages), "last contact")
        months = months.fillna(contacts.reindex(events.index).where(censored))
    if censored.any() and months[censored].isna().all():
        # Without these subjects, everyone would have the event.
        last = pool.rows["month"].groupby(pool.rows["owner"]).max().reindex(events.index)
        if not (last[censored] > 0).any():
            table = next(iter(times.values()))
            raise InputError(
                f"{table.sheet.name}: {table.roles['event_time']!r} is empty for everyone without the event."
                " Give them the time of their last contact."
            )
        months = months.mask(censored, last)
        pool = pool.noting("Subjects without the event have no time, so they are censored at their last visit.")
    return _noting_assumptions(pool), {"event": events, "event_month": months}


def _noting_assumptions(pool: Pool) -> Pool:
    for table in _holders(pool, "event").values():
        column = table.roles["event"]
        pool = pool.noting(f"In {column!r}, 1 is taken as censored and 0 as the event.", fits(column, CENSORED))
    for table in _holders(pool, "event_time").values():
        column = table.roles["event_time"]
        is_stated = time_unit(column) or table.options.time_unit or holds_dates(table.sheet, column)
        pool = pool.noting(assumed_unit_note(column, _unit(pool, table, column) or "months"), not is_stated)
    return pool


def _deaths(pool: Pool, ages: pd.Series) -> tuple[Pool, dict[str, pd.Series]]:
    if not _holders(pool, "death"):
        return pool, {}
    return pool, {"death_month": _once_each(pool, _months(pool, "death", ages), "time of death")}


def _holders(pool: Pool, role: str) -> dict[int, Table]:
    """The tables that have a column in a role, by position."""
    return {index: table for index, table in enumerate(pool.tables) if role in table.roles}


def _codes(table: Table) -> pd.Series:
    """Each row's event: 0 for censored, 1, or 2 for a competing one."""
    column = table.roles["event"]
    codes = table.text(column, event_code).astype(float)
    if (odd := codes[table.rows.index] == UNKNOWN_EVENT).any():
        problem = "an event is 0 (censored), 1, or 2 (a competing event). Recode it, or name another with --event."
        raise table.sheet.error(odd.idxmax(), column, problem)
    if set(codes.dropna()) == {1, 2} and codes.count() >= FEWEST_SUBJECTS and not fits(column, ROLES["event"]):
        raise InputError(
            f"{table.sheet.name}: {column!r} holds only 1 and 2. If 1 means censored, as in R, recode it as 0 and 1."
            " If 2 is a competing event and nobody is censored, name the column 'event'."
        )
    is_flag = table.sheet.is_numeric(column) and fits(column, CENSORED)
    return (codes == 0).astype(float).where(codes.notna()) if is_flag else codes


def _unit(pool: Pool, table: Table, column: str) -> str | None:
    """The unit that a column's name or an option states, or else that of the visits' numeric times."""
    visits = [own.roles["time"] for own in (table, *pool.tables) if "time" in own.roles and own.rows["month"].count()]
    return time_unit(column) or table.options.time_unit or time_unit(visits[0] if visits else "")


def _months(pool: Pool, role: str, ages: pd.Series) -> pd.Series:
    """The times in a role's columns, at the pool's rows and on their subjects' clocks."""
    parts = []
    for index, table in _holders(pool, role).items():
        column = table.roles[role]
        unit = _unit(pool, table, column)
        field, values = read_times(table, column, unit)
        times = pool.of_sheets({index: values})
        rows = pool.rows.loc[times.index]
        if field == "date":
            origins = _origins(rows, ages, is_age(column))
            if origins.isna().all() and times.notna().any():
                raise InputError(
                    f"{table.sheet.name}: {column!r} holds {'ages' if is_age(column) else 'dates'}, but the visits have"
                    " none. Give it as months since baseline."
                )
            months = (times - origins) * DAY
        else:
            months = times - rows["shift"]
            if unit is None and months.max() > LONGEST_STUDY_MONTHS:
                raise InputError(
                    f"{table.sheet.name}: column {column!r} spans too long for months: it reaches {times.max():g}."
                    " Give its unit with --time-unit, or --missing if that is a code."
                )
        parts.append(months.round(9))
    return pd.concat(parts)


def _origins(rows: pd.DataFrame, ages: pd.Series, as_age: bool) -> pd.Series:
    """Month 0 of each row's subject in days: as an age, or else as a date. It is NaN where it is not known so."""
    origins = rows["origin"]
    if as_age:
        return origins.where(origins < OLDEST_DAYS).fillna(rows["owner"].map(ages) * 12 / DAY)
    return origins.where(origins >= OLDEST_DAYS)


def _once_each(pool: Pool, values: pd.Series, what: str) -> pd.Series:
    """Each subject's one value among those of their rows."""
    values = values.dropna()
    by_subject = values.groupby(pool.rows["owner"])
    if (differs := ~np.isclose(values, by_subject.transform("first"))).any():
        row = values.index[differs.argmax()]
        raise InputError(
            f"{pool.place(row)}: subject {pool.subject(row)!r} has more than one {what}."
            " Give the same on each of a subject's rows, or on only one."
        )
    return by_subject.min()
