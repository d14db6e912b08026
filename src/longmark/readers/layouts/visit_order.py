"""Months for the visits whose names state no time, from the order in which a table lists them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort.sessions import planned_month
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import of_visits


def in_listed_order(table: Table) -> Table:
    """With a month for visits such as `retest`, whose names give no time and no number: just after the row above."""
    rows = table.rows
    is_timed = rows[["date", "month"]].notna().any(axis=1).groupby(rows["subject"]).transform("any")
    visits = rows.loc[rows["session"].notna() & ~is_timed, ["subject", "session"]]
    visits["planned"] = of_visits(visits["session"], planned_month)
    unplanned = visits["planned"].isna()
    # A number orders the visits, unless others among them state a month.
    numberless = ~visits["session"].str.contains(r"\d")
    among_planned = (visits["planned"] > 0).groupby(visits["subject"]).transform("any")
    needs_order = (unplanned & (numberless | among_planned)).groupby(visits["subject"]).transform("any")
    months = rows["month"].copy()
    for _, own in visits[needs_order].groupby("subject"):
        months[own.index] = own["session"].map(_months_in_order(own.drop_duplicates("session")))
    return table.with_rows(month=months).noting(
        "Some visits have no time, so each is placed just after the one that is listed before it. Slopes, --landmark"
        " and --horizon need true times: add a column of dates.",
        (months > 0)[visits.index[unplanned]].any(),
    )


def _months_in_order(visits: pd.DataFrame) -> pd.Series:
    """The month of each of one subject's visits. One without is a month after the last, or halfway to the next."""
    # A baseline comes first wherever it is listed, as `pre` is after `post` in the alphabet.
    visits = visits.sort_values("planned", key=lambda months: ~(months <= 0), kind="stable")
    months = visits["planned"].to_numpy(copy=True)
    months[0] = np.nan_to_num(months[0])
    for at in np.flatnonzero(np.isnan(months)):
        previous = months[at - 1]
        gaps = months[months > previous] - previous
        months[at] = previous + np.min(gaps / 2, initial=1)
    return pd.Series(months, visits["session"])


def with_opening_visits(table: Table, planned: pd.Series) -> Table:
    """With a month for visits such as `enrollment`, which are always listed before those that have a `planned` one."""
    rows = table.rows
    is_late = planned.notna().groupby(rows["subject"]).cummax()
    is_early = ~is_late & is_late.groupby(rows["subject"]).transform("any")
    late = set(rows["session"][is_late])
    opening = [visit for visit in rows["session"][is_early].dropna().unique() if visit not in late]
    first = min(planned.min(), 1) - len(opening)
    months = rows["session"].map({visit: first + place for place, visit in enumerate(opening)})
    return table.with_rows(month=rows["month"].fillna(months.where(rows["date"].isna())))
