"""Columns that give the answer away by what they hold: serial numbers, and copies of the outcome or of its time.

A biomarker, however strong, is none of these: it has many values, which spread around each class's mean, and whole
numbers among them repeat by chance.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_number
from longmark.errors import InputError
from longmark.readers.columns.choice import ColumnId
from longmark.readers.columns.demographics import OLDEST
from longmark.readers.columns.grouping import modality_of
from longmark.readers.columns.measures import BIOMARKERS
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import of_visits, read_times
from longmark.readers.names import says, time_unit
from longmark.solvers.thinning import thinned

FEWEST_SUBJECTS, MOST_SUBJECTS, SMALLEST_CLASS = 20, 1000, 5
MOST_CODES = 12
BLOCK_COLUMNS = 1000
# Sensitivity plus specificity minus 1: of a code with about as many values as there are classes, and of any other.
COPY, EXACT_COPY = 0.85, 0.98
# Rank correlation: with the time of an outcome, and with the row's own time.
SAME_ORDER, SAME_TIME = 0.95, 0.999
# No biomarker puts neighbouring classes this many standard deviations apart.
FARTHEST_MEANS = 15
# The excess kurtosis of a uniform spread is -1.2, and of a normal one 0.
BELL_KURTOSIS = (-0.8, 2)
# Ranks cost more, so only the columns whose plain correlation passes this are ranked.
WORTH_RANKING = 0.6
COPIED = "a copy of the diagnosis or outcome"


class Snapshot(NamedTuple):
    """One row for each of a table's subjects, and what a column must not copy there.

    Attributes
    ----------
    positions : of the rows in the sheet.
    ages : each subject's age at their first row.
    outcomes : each distinct outcome, as codes from 0, with -1 where it is not known.
    blank_for : the outcomes for one of whose classes a column must not be blank.
    times, least_correlation : the times whose order a column must not have, and the rank correlation that counts.
    """

    positions: np.ndarray
    ages: np.ndarray
    outcomes: list[np.ndarray]
    blank_for: list[np.ndarray]
    times: list[np.ndarray]
    least_correlation: float


def without_copies(tables: Sequence[Table], columns: Iterable[ColumnId]) -> list[Table]:
    """The tables, with those of these numeric columns kept out that give the answer away. No known measure does."""
    unknown = defaultdict(list)
    for index, column in columns:
        is_known = modality_of(tables[index], column) or says(column, BIOMARKERS) or column in ("A+", "T+", "N+")
        if not is_known and column not in tables[index].roles.values():
            unknown[index].append(column)
    judged = list(tables)
    large = [index for index in unknown if tables[index].rows["subject"].nunique() >= FEWEST_SUBJECTS]
    if large:
        classes, times = _outcomes(tables)
        for index in large:
            judged[index] = tables[index].keeping_out_each(_copies_in(tables[index], unknown[index], classes, times))
    return judged


def _outcomes(tables: Sequence[Table]) -> tuple[pd.DataFrame, pd.DataFrame]:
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


def _copies_in(table: Table, columns: Sequence[str], classes: pd.DataFrame, times: pd.DataFrame) -> dict[str, str]:
    """Those of a table's numeric columns that give the answer away, and how."""
    found: dict[str, str] = {}
    for snapshot in _snapshots(table, classes, times):
        for start in range(0, len(columns), BLOCK_COLUMNS):
            for column, reason in _copies_in_block(table, columns[start : start + BLOCK_COLUMNS], snapshot):
                found.setdefault(column, reason)
    return found


def _snapshots(table: Table, classes: pd.DataFrame, times: pd.DataFrame) -> Iterator[Snapshot]:
    """The subjects' first rows and then, if any has several, their last."""
    rows = _in_order(table)
    first, last = (rows.drop_duplicates("subject", keep=end) for end in ("first", "last"))
    sampled = thinned(np.arange(len(first)), MOST_SUBJECTS)
    first, last = first.iloc[sampled], last.iloc[sampled]
    follow_up = last["when"].to_numpy() - first["when"].to_numpy()
    ages = table.rows["age"].fillna(table.rows["baseline_age"])[first.index].to_numpy()

    def outcomes_at(own: pd.DataFrame) -> dict[str, np.ndarray]:
        outcomes = classes.reindex(own["subject"]).assign(own=own["label"].to_numpy())
        codes = {str(name): pd.factorize(values)[0] for name, values in outcomes.items()}
        return {name: coded for name, coded in codes.items() if 1 <= coded.max() < MOST_CODES}

    outcomes = outcomes_at(first)
    # In a study of prognosis, a test may be given to one first diagnosis alone.
    future = [codes for name, codes in outcomes.items() if name not in ("first", "last", "own")]
    distinct = _distinct(outcomes.values())
    ends = [*times.reindex(first["subject"]).to_numpy(float).T, follow_up]
    yield Snapshot(first.index.to_numpy(), ages, distinct, future or distinct, ends, SAME_ORDER)
    if follow_up.any():
        yield Snapshot(last.index.to_numpy(), ages, _distinct(outcomes_at(last).values()), [], [follow_up], SAME_TIME)


def _distinct(arrays: Iterable[np.ndarray]) -> list[np.ndarray]:
    return list({array.tobytes(): array for array in arrays}.values())


def _copies_in_block(table: Table, columns: Sequence[str], snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Each column that is a copy at these rows, with how. One that is so in several ways comes with the best first."""
    names, ages = np.array(columns, object), snapshot.ages[:, None]
    block = np.array([table.values(name)[snapshot.positions] for name in columns]).T
    yield from _codes_among(table, columns, block, snapshot.outcomes)

    scaled = block / np.fmax.reduce(np.abs(block), initial=1e-307)  # so that no unit overflows a square
    timed = _follows(scaled, snapshot)
    # An age at the end of follow-up tells its length beside the age at the start.
    is_age = ~((block < ages - 1) | (block > OLDEST)).any(axis=0)
    timed[is_age] |= _follows(block[:, is_age] - ages, snapshot)
    yield from ((name, "a copy of the outcome's time or of follow-up") for name in names[timed])

    for outcome in snapshot.outcomes:
        yield from ((name, COPIED) for name in names[_is_noisy_code(scaled, outcome)])
    for outcome in snapshot.blank_for:
        yield from ((name, COPIED) for name in names[_is_blank_in_a_class(block, outcome)])


def _in_order(table: Table) -> pd.DataFrame:
    """Each row's subject, label and time (`when`, on whatever clock the table has), sorted by subject and time."""
    rows = table.rows
    numbers = of_visits(rows["session"], visit_number)
    when = next((times for times in (rows["date"], rows["month"]) if times.notna().any()), numbers)
    return rows[["subject", "label"]].assign(when=when.fillna(when.min()).fillna(0.0)).sort_values(["subject", "when"])


def _centred(block: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each column's `known` cells, and their deviations from it, which are 0 at the other cells."""
    means = np.where(known, block, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return means, np.where(known, block - means, 0)


def _follows(block: np.ndarray, snapshot: Snapshot) -> np.ndarray:
    """Whether each column has the order of any of the snapshot's times."""
    found = np.zeros(block.shape[1], dtype=bool)
    for time in snapshot.times:
        if len(np.unique(time[~np.isnan(time)])) <= 2:
            continue
        known = ~np.isnan(block) & ~np.isnan(time)[:, None]
        (_, values), (_, times) = _centred(block, known), _centred(time[:, None], known)
        covariances, variances = (values * times).sum(axis=0), (values**2).sum(axis=0) * (times**2).sum(axis=0)
        is_close = (covariances**2 > WORTH_RANKING**2 * variances) & (known.sum(axis=0) >= FEWEST_SUBJECTS)
        for position in np.flatnonzero(is_close):
            pairs = pd.DataFrame({"value": block[:, position], "time": time})
            found[position] |= abs(pairs.corr("spearman").iloc[0, 1]) > snapshot.least_correlation
    return found


def _is_noisy_code(block: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Whether each column, scaled to lie within ±1, is the outcome's code with a little noise."""
    counts, means, variances = np.zeros((3, outcome.max() + 1, block.shape[1]))
    for code in range(outcome.max() + 1):
        known = ~np.isnan(own := block[outcome == code])
        counts[code] = known.sum(axis=0)
        means[code], deviations = _centred(own, known)
        variances[code] = (deviations**2).sum(axis=0) / np.maximum(counts[code] - 1, 1)
    is_large = counts >= SMALLEST_CLASS
    spread = means.max(axis=0, where=is_large, initial=-1) - means.min(axis=0, where=is_large, initial=1)
    gaps = is_large.sum(axis=0) - 1
    noise = np.sqrt(variances.max(axis=0, where=is_large, initial=0))
    return (gaps > 0) & (spread > FARTHEST_MEANS * noise * gaps) & (counts.sum(axis=0) >= FEWEST_SUBJECTS)


def _is_blank_in_a_class(block: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Whether each column is empty, or 0, for one class alone, as the length of an illness is."""
    found = np.zeros(block.shape[1], dtype=bool)
    for code in range(outcome.max() + 1):
        inside, outside = outcome == code, (outcome != code) & (outcome >= 0)
        if min(inside.sum(), outside.sum()) >= FEWEST_SUBJECTS:
            for blank, most in ((np.isnan(block), 0.5), (block == 0, 1 - EXACT_COPY)):
                found |= (blank[inside].mean(axis=0) >= EXACT_COPY) & (blank[outside].mean(axis=0) <= most)
    return found


def _codes_among(
    table: Table, names: Sequence[str], block: np.ndarray, outcomes: Sequence[np.ndarray]
) -> Iterator[tuple[str, str]]:
    """The columns that hold serial numbers, or codes or ids that tell an outcome; each with which of these."""
    counts = (~np.isnan(block)).sum(axis=0)
    distinct = 1 + (np.diff(np.sort(block, axis=0), axis=0) > 0).sum(axis=0)
    is_measured = ((block != block.round()) & ~np.isnan(block) | (np.abs(block) > 2**53)).any(axis=0)
    is_code, is_id = distinct <= MOST_CODES, (distinct >= 0.9 * counts) & ~is_measured
    for position in np.flatnonzero((counts >= FEWEST_SUBJECTS) & (is_code | is_id)):
        known = ~np.isnan(block[:, position])
        values = block[known, position]
        levels = np.unique(values, return_inverse=True)[1]
        copied = [own[known] for own in outcomes if _tells_a_class(levels, own[known], is_code[position])]
        if is_id[position] and _is_serial(table, names[position]):
            yield names[position], "serial numbers"
        elif copied and (is_code[position] or not _is_bell_shaped(values, copied[0])):
            yield names[position], COPIED


def _is_bell_shaped(values: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether numbers spread within each class as a measure does. Ids fill a range, or come in batches."""
    by_class = pd.Series(values).groupby(outcome)
    kurtosis = ((values - by_class.transform("mean")) / by_class.transform("std")).kurt()
    return bool(BELL_KURTOSIS[0] < kurtosis < BELL_KURTOSIS[1])


def _is_serial(table: Table, column: str) -> bool:
    """Whether rows or subjects each have a whole number of their own, evenly spaced or closer than measures can be."""
    pairs = table.rows[["subject"]].assign(value=table.values(column)[table.rows.index]).dropna()
    values = pairs["value"] if pairs["value"].is_unique else pairs.drop_duplicates()["value"]
    is_own = values.is_unique and len(values) in (len(pairs), pairs["subject"].nunique())
    if not is_own or len(values) < FEWEST_SUBJECTS:
        return False
    steps = np.diff(np.sort(values))
    return bool(len(values) >= FEWEST_SUBJECTS * np.median(steps) or np.mean(steps == np.median(steps)) > 0.8)


def _tells_a_class(levels: np.ndarray, outcome: np.ndarray, is_code: bool) -> bool:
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
