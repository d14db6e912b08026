"""Columns that give the answer away by what they hold: serial numbers, and copies of the outcome or of its time.

A biomarker, however strong, is none of these: it has many values, they overlap between the classes, and whole numbers
among them repeat by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_number
from longmark.errors import InputError
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import read_times
from longmark.readers.names import time_unit
from longmark.solvers.thinning import thinned

FEWEST_SUBJECTS, MOST_SUBJECTS, SMALLEST_CLASS = 20, 1000, 5
MOST_CODES = 12
BLOCK_COLUMNS = 1000
# Sensitivity plus specificity minus 1: of a code with about as many values as there are classes, and of any other.
COPY, EXACT_COPY = 0.85, 0.98
# Rank correlation: with the time of an outcome, and with the row's own time.
SAME_ORDER, SAME_TIME = 0.95, 0.999


def outcomes_of(tables: Sequence[Table]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By subject: the first and last label, whether they differ, and the event; and the times of event and death."""
    classes: dict[str, pd.Series] = {}
    times = {}
    labelled = [_in_order(table) for table in tables if table.rows["label"].notna().any()]
    if labelled:
        labels = pd.concat(labelled).sort_values(["when", "label"]).groupby("subject")["label"]
        first, last = labels.first().str.casefold(), labels.last().str.casefold()
        classes |= {"first": first, "last": last, "changes": first.ne(last).where(first.notna())}
    for index, table in enumerate(tables):
        subjects = table.rows["subject"]
        if column := table.roles.get("event"):
            classes[f"event {index}"] = table.sheet.text(column).groupby(subjects).first()
        for column in filter(None, map(table.roles.get, ("event_time", "death"))):
            with suppress(InputError):
                field, ends = read_times(table, column, time_unit(column))
                starts = table.rows["date"].groupby(subjects).min() if field == "date" else 0
                times[f"{column} {index}"] = pd.Series(ends).groupby(subjects).min() - starts
    return pd.DataFrame(classes), pd.DataFrame(times)


def copies_in(table: Table, columns: Sequence[str], classes: pd.DataFrame, times: pd.DataFrame) -> dict[str, str]:
    """Those of a table's numeric columns that give the answer away, and how."""
    if not columns or table.rows["subject"].nunique() < FEWEST_SUBJECTS:
        return {}
    rows = _in_order(table)
    first, last = (rows.drop_duplicates("subject", keep=end) for end in ("first", "last"))
    first, last = (own.iloc[thinned(np.arange(len(own)), MOST_SUBJECTS)] for own in (first, last))
    span = last["when"].to_numpy() - first["when"].to_numpy()
    ends = [*times.reindex(first["subject"]).to_numpy(float).T, span]
    samples = [(first, ends, SAME_ORDER), (last, [span], SAME_TIME)] if span.any() else [(first, ends, SAME_ORDER)]
    found: dict[str, str] = {}
    for sample, clocks, least in samples:
        outcomes = classes.reindex(sample["subject"]).assign(own=sample["label"].to_numpy())
        codes = [pd.factorize(values)[0] for _, values in outcomes.items() if 1 < values.nunique() <= MOST_CODES]
        for start in range(0, len(columns), BLOCK_COLUMNS):
            block = pd.DataFrame(
                {name: table.values(name)[sample.index] for name in columns[start : start + BLOCK_COLUMNS]}
            )
            found = (
                dict.fromkeys(_times_among(block, clocks, least), "a copy of the outcome's time or of follow-up")
                | found
            )
            found = dict(_codes_among(table, block, codes)) | found
    return found


def _in_order(table: Table) -> pd.DataFrame:
    rows = table.rows
    numbers = rows["session"].map({visit: visit_number(visit) for visit in rows["session"].dropna().unique()})
    when = next((times for times in (rows["date"], rows["month"]) if times.notna().any()), numbers.astype(float))
    return rows[["subject", "label"]].assign(when=when.fillna(when.min()).fillna(0.0)).sort_values(["subject", "when"])


def _times_among(block: pd.DataFrame, clocks: Sequence[np.ndarray], least: float) -> Iterator[str]:
    for clock in map(pd.Series, clocks):
        if clock.count() >= FEWEST_SUBJECTS and clock.nunique() > 2:
            known = block[clock.notna()]
            with np.errstate(all="ignore"):
                # Ranks cost more, so only the columns that pass a looser test are ranked.
                likely = known.loc[:, (known.corrwith(clock).abs() > 0.6) & (known.count() >= FEWEST_SUBJECTS)]
                yield from (
                    name for name, own in likely.items() if abs(own.rank().corr(clock[own.notna()].rank())) > least
                )


def _codes_among(table: Table, block: pd.DataFrame, outcomes: Sequence[np.ndarray]) -> Iterator[tuple[str, str]]:
    for name, values in zip(block, block.to_numpy().T, strict=True):
        known = ~np.isnan(values)
        distinct, levels = np.unique(values[known], return_inverse=True)
        is_code = len(distinct) <= MOST_CODES
        is_serial = len(distinct) >= 0.9 * len(levels) and not (distinct % 1).any()
        if len(levels) < FEWEST_SUBJECTS or not (is_code or is_serial):
            continue
        if is_serial and _counts(table, name):
            yield name, "serial numbers"
        elif any(_copies(levels, outcome[known], is_code) for outcome in outcomes):
            yield name, "a copy of the diagnosis or outcome"


def _counts(table: Table, column: str) -> bool:
    """Whether rows or subjects each have a whole number of their own, so close together that measures would repeat."""
    pairs = table.rows[["subject"]].assign(value=table.values(column)[table.rows.index]).dropna()
    values = pairs["value"] if pairs["value"].is_unique else pairs.drop_duplicates()["value"]
    is_own = values.is_unique and len(values) in (len(pairs), pairs["subject"].nunique())
    return bool(is_own and len(values) >= FEWEST_SUBJECTS * np.median(np.diff(np.sort(values))))


def _copies(levels: np.ndarray, outcome: np.ndarray, is_code: bool) -> bool:
    """Whether some class is told from the rest by a code's values, or else by a cut between numbers."""
    counts = np.zeros((outcome.max() + 1, levels.max() + 1))
    np.add.at(counts, (outcome[outcome >= 0], levels[outcome >= 0]), 1)
    least = COPY if is_code and counts.shape[1] <= len(counts) + 1 else EXACT_COPY
    for inside in counts:
        outside = counts.sum(axis=0) - inside
        if min(inside.sum(), outside.sum()) >= SMALLEST_CLASS and counts.sum() >= FEWEST_SUBJECTS:
            gaps = inside / inside.sum() - outside / outside.sum()
            if (gaps.clip(0).sum() if is_code else np.abs(gaps.cumsum()).max()) >= least:
                return True
    return False
