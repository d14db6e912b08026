"""Each subject's event and death, on the subject's clock."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.coding import plain
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import read_times
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import DAY
from longmark.readers.names import time_unit

EVENT_CODES = {"0": 0, "no": 0, "false": 0, "censored": 0, "1": 1, "yes": 1, "true": 1, "2": 2}
LONGEST_FOLLOW_UP_MONTHS = 1500


def endpoints(pool: Pool, required: bool) -> pd.DataFrame:
    """`event`, `event_month` and `death_month`, where tables give them. Their faults matter only if `required`."""
    found: dict[str, pd.Series] = {}
    for read in (_events, _deaths):
        try:
            found |= read(pool)
        except InputError:
            if required:
                raise
    return pd.DataFrame(found, range(len(pool.ids)))


def _events(pool: Pool) -> dict[str, pd.Series]:
    codes, times = _holders(pool, "event"), _holders(pool, "event_time")
    if not codes or not times:
        return {}
    events = _once_each(pool, pool.of_sheets({index: _codes(table) for index, table in codes.items()}), "event")
    return {"event": events, "event_month": _once_each(pool, _months(pool, "event_time"), "time of event")}


def _deaths(pool: Pool) -> dict[str, pd.Series]:
    return {"death_month": _once_each(pool, _months(pool, "death"), "time of death")} if _holders(pool, "death") else {}


def _holders(pool: Pool, role: str) -> dict[int, Table]:
    return {index: table for index, table in enumerate(pool.tables) if role in table.roles}


def _codes(table: Table) -> pd.Series:
    column = table.roles["event"]
    codes = table.sheet.text(column, lambda text: EVENT_CODES.get(plain(text).casefold(), -1)).astype(float)
    if (odd := codes[table.rows.index] < 0).any():
        problem = "an event is 0 (censored), 1, or 2 (a competing event). Recode it, or name another with --event."
        raise table.sheet.error(odd.idxmax(), column, problem)
    return codes


def _months(pool: Pool, role: str) -> pd.Series:
    parts = []
    for index, table in _holders(pool, role).items():
        column = table.roles[role]
        unit = time_unit(column) or table.options.time_unit or time_unit(table.roles.get("time", ""))
        field, values = read_times(table, column, unit)
        months = pool.of_sheets({index: values})
        if field == "date":
            origins = pool.rows["origin"][months.index]
            if origins.isna().all() and months.notna().any():
                raise InputError(
                    f"{table.sheet.name}: {column!r} holds dates or ages, but the visits have none."
                    " Give it as months since baseline."
                )
            months = (months - origins) * DAY
        elif (months := months - pool.rows["shift"][months.index]).max() > LONGEST_FOLLOW_UP_MONTHS and unit is None:
            raise InputError(f"{table.sheet.name}: column {column!r} spans too long for months. Give --time-unit.")
        parts.append(months.round(9))
    return pd.concat(parts)


def _once_each(pool: Pool, values: pd.Series, what: str) -> pd.Series:
    values = values.dropna()
    by_subject = values.groupby(pool.rows["owner"])
    if (differs := ~np.isclose(values, by_subject.transform("first"))).any():
        row = values.index[differs.argmax()]
        raise InputError(
            f"{pool.place(row)}: subject {pool.rows.at[row, 'subject']!r} has more than one {what}."
            " Give the same on each of a subject's rows, or on only one."
        )
    return by_subject.min()
