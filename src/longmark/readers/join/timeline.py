"""One clock for each subject: every row's month since baseline, from dates, numbers or visit codes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import planned_month, visit_number
from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns.measures import modality_of_file
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import of_visits
from longmark.readers.join.pool import Pool
from longmark.readers.names import SAMPLE, says
from longmark.readers.sheets.dates import DAYS_A_YEAR, compact_date

DAY = MONTHS_PER_UNIT["days"]
# The ranks of rows that hold MRI, and of those that hold any other measure.
SCANNED, MEASURED = 2, 1
LONGEST_SCREENING_MONTHS = 6
# Times that start further from 0 count from a birth or an epoch, and not from a baseline.
FARTHEST_START_MONTHS = 240


def with_months(pool: Pool, ranks: pd.Series) -> Pool:
    """With each row's `month`, NaN if it describes its subject at all times, and `origin`, the date of month 0.

    Where only dates are given, month 0 is a subject's first row of the highest rank.
    Numeric times keep their own zero, less a `shift` if they start far from it.
    """
    rows = _with_borrowed_times(pool.rows)
    planned = of_visits(rows["session"], planned_month)
    # A visit may be named by its date, as `ses-20190423` is.
    rows = rows.assign(date=rows["date"].fillna(of_visits(rows["session"], compact_date).where(rows["month"].isna())))
    pool, measured = replace(pool, rows=rows), ranks >= MEASURED
    _require_common_clock(pool, planned, measured)
    origins = _origins(rows, planned, ranks)
    stated = ((rows["date"] - origins) * DAY).fillna(rows["month"])
    months = _with_screening_as_baseline(pool, stated.fillna(planned), planned)
    starts = months.groupby(rows["owner"]).transform("min")
    shifts = starts.where((starts.abs() > FARTHEST_START_MONTHS) & origins.isna(), 0.0)
    # Adding 0 turns -0 into 0.
    pool = replace(pool, rows=rows.assign(month=(months - shifts).round(9) + 0.0, origin=origins, shift=shifts))
    if months.notna().all():
        return pool
    unclocked = stated.isna().groupby(rows["owner"]).transform("all")
    return _without_untimed(_with_numbered_visits(_with_sample_ages(pool), unclocked), measured)


def _in_a_study(pool: Pool) -> pd.Series:
    """Whether each row is from a table of ADNI or AIBL."""
    return pool.of_tables([table.layout.study is not None for table in pool.tables])


def _with_screening_as_baseline(pool: Pool, months: pd.Series, planned: pd.Series) -> pd.Series:
    """The months, with 0 for a study's screening or baseline row if it is its subject's only one in that table."""
    screening = _in_a_study(pool) & (planned == 0)
    if not screening.any():
        return months
    screening &= screening.groupby([pool.rows["table"], pool.rows["owner"]]).transform("sum") == 1
    return months.mask(screening & (months.abs() <= LONGEST_SCREENING_MONTHS), 0.0)


def _with_borrowed_times(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with a missing date or month taken from another row of the same scan or visit."""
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
    """Refuse a subject with dates in one table and months in another, if no row anywhere has both.

    A date on a table of one row a subject and no measures, such as that of enrolment, needs no tie.
    """
    rows = pool.rows
    dated, numbered = rows["date"].notna(), rows["month"].notna() | planned.notna()
    if not dated.any() or not numbered.any() or (dated & numbered).any():
        return
    matters = (measured | rows.duplicated(["table", "owner"])).groupby(rows["table"]).transform("any")
    adrift = rows[dated & matters & rows["owner"].isin(rows["owner"][numbered])]
    if len(adrift):
        other = rows[numbered & (rows["owner"] == adrift["owner"].iloc[0])]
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
    # The best clue has a true month and no planned one, is nearest to month 0, and has a diagnosis.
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
    """With each sample that has an age and no time placed by that age, where another table gives the age at month 0."""
    rows = pool.rows
    is_sample = pool.of_tables(list(map(_holds_samples, pool.tables)))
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


def _holds_samples(table: Table) -> bool:
    """Whether a table's name, or that of its ages, says that it holds fluids or PET."""
    return bool(modality_of_file(table.sheet.file_name) or says(table.roles.get("age", ""), SAMPLE))


def _with_numbered_visits(pool: Pool, unclocked: pd.Series) -> Pool:
    """With the visits' numbers, from the first, as the months of the `unclocked` subjects, who have only an order."""
    rows = pool.rows
    months, owners = rows["month"], rows["owner"]
    numbered = unclocked & months.isna() & rows["session"].notna() & ~(months > 0).groupby(owners).transform("any")
    if not numbered.any():
        return pool
    months = months.mask(numbered, of_visits(rows["session"].where(numbered), visit_number))
    shifted = numbered.groupby(owners).transform("any") & ~(months == 0).groupby(owners).transform("any")
    months = months - months.groupby(owners).transform("min").where(shifted, 0.0)
    ordered = numbered & (rows["session"].groupby(owners).transform("nunique") > 1)
    # Numbers say nothing of how near two visits are, so no diagnosis carries from one to another.
    windows = np.where(np.isin(np.arange(len(pool.ids)), owners[ordered]), 0.0, pool.windows)
    return replace(pool, rows=rows.assign(month=months), windows=windows).noting(
        "Some visits have an order but no time, so their numbers stand in for months. Slopes, --landmark and"
        " --horizon need true times: name their column with --time.",
        ordered.any(),
    )


def _without_untimed(pool: Pool, measured: pd.Series) -> Pool:
    """Without the rows that lack a time and need one. A subject's only row needs none, but one among visits does."""
    rows = pool.rows
    timed, owners = rows["month"].notna(), rows["owner"]
    in_timed_table = timed.groupby(rows["table"]).transform("any")
    beside_timed = timed.groupby([rows["table"], owners]).transform("any")
    unplaced = (rows["session"].notna() | measured) & timed.groupby(owners).transform("any")
    lost = (~timed & in_timed_table & (beside_timed | unplaced | _in_a_study(pool))).to_numpy()
    return replace(pool.excluding(lost, "no date or time"), rows=rows[~lost].reset_index(drop=True))


def ages(rows: pd.DataFrame) -> pd.Series:
    """Each subject's age at month 0, as each row gives it."""
    # A year of birth is best taken at its middle.
    from_birth = rows["date"] / DAYS_A_YEAR + 1 - (rows["born"] + 0.5)
    return rows["baseline_age"].fillna(rows["age"].fillna(from_birth) - np.nan_to_num(rows["month"]) / 12)
