"""One clock for each subject: every row's month since baseline, from dates, numbers or visit codes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.coding import planned_month, visit_number
from longmark.readers.pool import Pool
from longmark.readers.sheets.dates import compact_date

DAY = MONTHS_PER_UNIT["days"]
LONGEST_SCREENING_MONTHS = 6


def set_months(pool: Pool) -> None:
    """Fill `month`. It stays NaN for a row that describes its subject at all times."""
    rows = pool.rows
    planned = _of_visits(rows["session"], planned_month)
    _borrow_times(rows)
    rows["date"] = rows["date"].fillna(_of_visits(rows["session"], compact_date).where(rows["month"].isna()))
    _require_common_clock(pool, planned)
    months = ((rows["date"] - _baseline_dates(rows, planned)) * DAY).fillna(rows["month"])
    unclocked = months.isna().groupby(rows["owner"]).transform("all")
    months = months.fillna(planned)
    screening = pool.of_tables([table.layout.study is not None for table in pool.tables]) & (planned == 0)
    screening &= screening.groupby([rows["table"], rows["owner"]]).transform("sum") == 1
    months = months.mask(screening & (months.abs() <= LONGEST_SCREENING_MONTHS), 0.0)
    months = _number_visits(pool, months, unclocked)

    has_baseline = pool.of_tables([table.layout.own_baseline for table in pool.tables]) & months.notna()
    has_baseline = (has_baseline | (months == 0)).groupby(rows["owner"]).transform("any")
    start = months.groupby(rows["owner"]).transform("min").mask(has_baseline, 0.0)
    rows["month"] = (months - start).round(9) + 0.0
    _drop_untimed(pool)


def _of_visits(sessions: pd.Series, convert: Callable[[str], float | None]) -> pd.Series:
    return sessions.map({visit: convert(visit) for visit in sessions.dropna().unique()}).astype(float)


def _borrow_times(rows: pd.DataFrame) -> None:
    """A row without a date or month takes that of the same scan or visit in another row."""
    for same in ("scan", "session"):
        if rows[same].notna().any():
            visits = rows.groupby(["owner", same])
            timeless = rows["date"].isna() & rows["month"].isna()
            dates, months = visits["date"].transform("min"), visits["month"].transform("min")
            # A code that stands for several times, such as "unscheduled", names no one visit.
            times = rows["date"].fillna(rows["month"]).groupby([rows["owner"], rows[same], rows["table"]])
            vague = (times.transform("nunique") > 1).groupby([rows["owner"], rows[same]]).transform("max").eq(True)
            rows["date"] = rows["date"].fillna(dates.mask(vague))
            rows["month"] = rows["month"].mask(timeless & ~vague, months)


def _require_common_clock(pool: Pool, planned: pd.Series) -> None:
    rows = pool.rows
    dated, numbered = rows["date"].notna(), rows["month"].notna() | planned.notna()
    by_date, by_number = rows[dated & ~numbered], rows[numbered & ~dated]
    adrift = by_date[
        by_date["owner"].isin(by_number["owner"]) & ~by_date["owner"].isin(rows["owner"][dated & numbered])
    ]
    if len(adrift) and not (dated & numbered).any():
        other = by_number[by_number["owner"] == adrift["owner"].iloc[0]]
        first, second = (pool.tables[part["table"].iloc[0]].sheet.name for part in (adrift, other))
        raise InputError(
            f"{first} has dates and {second} has times since baseline, and nothing ties the two together."
            " Give both a column of the same kind, and name it with --time."
        )


def _baseline_dates(rows: pd.DataFrame, planned: pd.Series) -> pd.Series:
    """Each row's baseline: counted back from a row that has both a date and a month, else the earliest date."""
    if rows["date"].isna().all():
        return rows["date"]
    stated = rows["month"].fillna(planned)
    clues = pd.DataFrame(
        {
            "owner": rows["owner"],
            "planned": rows["month"].isna(),
            "distance": stated.abs(),
            "undiagnosed": rows["label"].isna(),
            "date": rows["date"] - (stated / DAY).round(),
        }
    ).dropna()
    best = clues.sort_values(list(clues)).drop_duplicates("owner").set_index("owner")["date"]
    return rows["owner"].map(best).fillna(rows.groupby("owner")["date"].transform("min"))


def _number_visits(pool: Pool, months: pd.Series, unclocked: pd.Series) -> pd.Series:
    """Where a subject's visits have an order but no times, their numbers stand in for months."""
    rows = pool.rows
    if months.notna().all():
        return months
    numbered = (
        unclocked & months.isna() & rows["session"].notna() & ~(months > 0).groupby(rows["owner"]).transform("any")
    )
    several = rows["session"].groupby(rows["owner"]).transform("nunique") > 1
    if (numbered & several).any():
        pool.windows[rows["owner"][numbered & several]] = 0
        pool.notes.append(
            "Some visits have an order but no time, so their numbers stand in for months. Slopes, --landmark and"
            " --horizon need true times: name their column with --time."
        )
    return months.mask(numbered, _of_visits(rows["session"].where(numbered), visit_number))


def _drop_untimed(pool: Pool) -> None:
    """A subject's only row needs no time. One among several visits does."""
    rows = pool.rows
    timed = rows["month"].notna()
    if timed.all():
        return
    in_timed_table = timed.groupby(rows["table"]).transform("any")
    beside_timed = timed.groupby([rows["table"], rows["owner"]]).transform("any")
    unplaced_visit = rows["session"].notna() & timed.groupby(rows["owner"]).transform("any")
    always_dated = pool.of_tables([table.layout.study is not None for table in pool.tables])
    lost = ~timed & in_timed_table & (beside_timed | unplaced_visit | always_dated)
    pool.account("row", rows.index[lost], "no date or time")
    pool.rows = rows[~lost].copy()


def ages(rows: pd.DataFrame) -> pd.Series:
    """Each row's opinion of its subject's age at month 0."""
    # A year of birth is best taken at its middle.
    from_birth = rows["date"] / 365.2425 + 1 - (rows["born"] + 0.5)
    return rows["baseline_age"].fillna(rows["age"].fillna(from_birth) - np.nan_to_num(rows["month"]) / 12)
