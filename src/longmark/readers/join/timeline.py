"""One clock for each subject: every row's month since baseline, from dates, numbers or visit codes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import planned_month, visit_number
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.measures import modality_of_file
from longmark.readers.columns.times import of_visits
from longmark.readers.join.pool import Pool
from longmark.readers.names import SAMPLE, says
from longmark.readers.sheets.dates import DAYS_A_YEAR, compact_date

DAY = MONTHS_PER_UNIT["days"]
LONGEST_SCREENING_MONTHS = 6
# Times that start further from 0 count from a birth or an epoch, and not from a baseline.
FARTHEST_START_MONTHS = 240


def with_months(pool: Pool, ranks: pd.Series) -> Pool:
    """With each row's `month`, NaN if it describes its subject at all times, and `origin`, the date of month 0.

    Where only dates are given, month 0 is a subject's first row of the best rank: 2 for MRI, 1 for any other measure.
    Numeric times keep their own zero, less a `shift` if they start far from it.
    """
    rows = _with_borrowed_times(pool.rows)
    planned = of_visits(rows["session"], planned_month)
    rows = rows.assign(date=rows["date"].fillna(of_visits(rows["session"], compact_date).where(rows["month"].isna())))
    _require_common_clock(replace(pool, rows=rows), planned, ranks > 0)
    origins = _origins(rows, planned, ranks)
    months = ((rows["date"] - origins) * DAY).fillna(rows["month"])
    unclocked = months.isna().groupby(rows["owner"]).transform("all")
    months = months.fillna(planned)
    screening = pool.of_tables([table.layout.study is not None for table in pool.tables]) & (planned == 0)
    screening &= screening.groupby([rows["table"], rows["owner"]]).transform("sum") == 1
    months = months.mask(screening & (months.abs() <= LONGEST_SCREENING_MONTHS), 0.0)
    starts = months.groupby(rows["owner"]).transform("min")
    shifts = starts.where((starts.abs() > FARTHEST_START_MONTHS) & origins.isna(), 0.0)
    pool = replace(pool, rows=rows.assign(month=(months - shifts).round(9) + 0.0, origin=origins, shift=shifts))
    if months.notna().all():
        return pool
    return _without_untimed(_with_numbered_visits(_with_sample_ages(pool), unclocked), ranks > 0)


def _with_borrowed_times(rows: pd.DataFrame) -> pd.DataFrame:
    """A row without a date or month takes that of the same scan or visit in another row."""
    for same in ("scan", "session"):
        if rows[same].notna().any():
            visits = rows.groupby(["owner", same])
            timeless = rows["date"].isna() & rows["month"].isna()
            dates, months = visits["date"].transform("min"), visits["month"].transform("min")
            # A code that stands for several times, such as "unscheduled", names no one visit.
            times = rows["date"].fillna(rows["month"]).groupby([rows["owner"], rows[same], rows["table"]])
            vague = (times.transform("nunique") > 1).groupby([rows["owner"], rows[same]]).transform("max").eq(True)
            rows = rows.assign(
                date=rows["date"].fillna(dates.mask(vague)), month=rows["month"].mask(timeless & ~vague, months)
            )
    return rows


def _require_common_clock(pool: Pool, planned: pd.Series, measured: pd.Series) -> None:
    """A date on a table of one row a subject and no measures, such as that of enrolment, needs no tie."""
    rows = pool.rows
    dated, numbered = rows["date"].notna(), rows["month"].notna() | planned.notna()
    matters = (measured | rows.duplicated(["table", "owner"])).groupby(rows["table"]).transform("any")
    by_date, by_number = rows[dated & ~numbered & matters], rows[numbered & ~dated]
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


def _origins(rows: pd.DataFrame, planned: pd.Series, ranks: pd.Series) -> pd.Series:
    """Each row's date of month 0, counted back from a row that has both a date and a month if there is one."""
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
    ranks = ranks.where(rows["date"].notna())
    firsts = rows["date"].where(ranks == ranks.groupby(rows["owner"]).transform("max")).groupby(rows["owner"])
    return rows["owner"].map(best).fillna(firsts.transform("min"))


def _with_sample_ages(pool: Pool) -> Pool:
    """A sample with an age and no time is placed by that age, where another table gives the age at month 0."""
    rows = pool.rows
    is_sample = pool.of_tables(
        [
            bool(modality_of_file(table.sheet.file_name) or says(table.roles.get("age", ""), SAMPLE))
            for table in pool.tables
        ]
    )
    untimed = is_sample & rows["month"].isna() & rows["session"].isna() & rows["age"].notna()
    if not untimed.any():
        return pool
    starts = ages(rows).mask(untimed).groupby(rows["owner"]).transform("median")
    years = (rows["age"] - starts).where(untimed)
    # Ages in whole years can differ by up to one on the same day.
    is_rounded = (rows["age"][untimed] % 1 == 0).all() or (starts.dropna() % 1 == 0).all()
    years = years.mask(years.abs() < (1 if is_rounded else 0.1), 0.0)
    if not years.fillna(0).any():
        return pool
    return replace(pool, rows=rows.assign(month=rows["month"].fillna((12 * years).round(9)))).noting(
        "Samples with no time are placed by the subject's age at each."
    )


def _with_numbered_visits(pool: Pool, unclocked: pd.Series) -> Pool:
    """Where a subject's visits have an order but no times, their numbers, from the first, stand in for months."""
    rows = pool.rows
    months, owners = rows["month"], rows["owner"]
    numbered = unclocked & months.isna() & rows["session"].notna() & ~(months > 0).groupby(owners).transform("any")
    if not numbered.any():
        return pool
    months = months.mask(numbered, of_visits(rows["session"].where(numbered), visit_number))
    shifted = numbered.groupby(owners).transform("any") & ~(months == 0).groupby(owners).transform("any")
    months = months - months.groupby(owners).transform("min").where(shifted, 0.0)
    ordered = numbered & (rows["session"].groupby(owners).transform("nunique") > 1)
    windows = np.where(np.isin(np.arange(len(pool.ids)), owners[ordered]), 0.0, pool.windows)
    return replace(pool, rows=rows.assign(month=months), windows=windows).noting(
        "Some visits have an order but no time, so their numbers stand in for months. Slopes, --landmark and"
        " --horizon need true times: name their column with --time.",
        ordered.any(),
    )


def _without_untimed(pool: Pool, measured: pd.Series) -> Pool:
    """A subject's only row needs no time. One among several visits does."""
    rows = pool.rows
    timed, owners = rows["month"].notna(), rows["owner"]
    in_timed_table = timed.groupby(rows["table"]).transform("any")
    beside_timed = timed.groupby([rows["table"], owners]).transform("any")
    unplaced = (rows["session"].notna() | measured) & timed.groupby(owners).transform("any")
    always_dated = pool.of_tables([table.layout.study is not None for table in pool.tables])
    lost = ~timed & in_timed_table & (beside_timed | unplaced | always_dated)
    return replace(pool.excluding(rows.index[lost], "no date or time"), rows=rows[~lost].reset_index(drop=True))


def ages(rows: pd.DataFrame) -> pd.Series:
    """Each row's opinion of its subject's age at month 0."""
    # A year of birth is best taken at its middle.
    from_birth = rows["date"] / DAYS_A_YEAR + 1 - (rows["born"] + 0.5)
    return rows["baseline_age"].fillna(rows["age"].fillna(from_birth) - np.nan_to_num(rows["month"]) / 12)
