"""Columns that give the answer away by what they hold: serial numbers, and copies of the outcome or of its time.

A biomarker, however strong, is none of these: it has many values, which spread around each class's mean, and whole
numbers among them repeat by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_number
from longmark.errors import InputError
from longmark.readers.columns.demographics import OLDEST
from longmark.readers.columns.table import Table
from longmark.readers.columns.times import of_visits, read_times
from longmark.readers.names import time_unit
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
COPIED = "a copy of the diagnosis or outcome"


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
    ages = table.rows["age"].fillna(table.rows["baseline_age"])[first.index].to_numpy()
    found: dict[str, str] = {}
    for sample, clocks, least in samples:
        outcomes = classes.reindex(sample["subject"]).assign(own=sample["label"].to_numpy())
        outcomes = outcomes.loc[:, outcomes.nunique().between(2, MOST_CODES)]
        codes = {name: pd.factorize(own)[0] for name, own in outcomes.items()}
        distinct = list({own.tobytes(): own for own in codes.values()}.values())
        # In a study of prognosis, a test may be given to one first diagnosis alone.
        ahead = [own for name, own in codes.items() if name not in ("first", "last", "own")] or distinct
        for start in range(0, len(columns), BLOCK_COLUMNS):
            names, positions = np.array(columns[start : start + BLOCK_COLUMNS], object), sample.index.to_numpy()
            block = np.column_stack([table.values(name)[positions] for name in names])
            # An age at the end of follow-up tells its length beside the age at the start.
            is_age = ~((block < ages[:, None] - 1) | (block > OLDEST)).any(axis=0)
            scaled = block / np.fmax.reduce(np.abs(block), initial=1e-307)  # so that no unit overflows a square
            timed = _follow(scaled, clocks, least)
            timed[is_age] |= _follow(block[:, is_age] - ages[:, None], clocks, least)
            copied = [_blurs(scaled, own) for own in distinct]
            copied += [_blank_in_a_class(block, own) for own in ahead if sample is first]
            found = (
                dict.fromkeys(names[np.flatnonzero(np.any(copied, axis=0))], COPIED)
                | dict.fromkeys(names[timed], "a copy of the outcome's time or of follow-up")
                | dict(_codes_among(table, names, block, distinct))
                | found
            )
    return found


def _in_order(table: Table) -> pd.DataFrame:
    rows = table.rows
    numbers = of_visits(rows["session"], visit_number)
    when = next((times for times in (rows["date"], rows["month"]) if times.notna().any()), numbers)
    return rows[["subject", "label"]].assign(when=when.fillna(when.min()).fillna(0.0)).sort_values(["subject", "when"])


def _follow(block: np.ndarray, clocks: Sequence[np.ndarray], least: float) -> np.ndarray:
    """Whether each column has the order of any of these times."""
    found = np.zeros(block.shape[1], dtype=bool)
    for clock in map(pd.Series, clocks):
        if clock.count() >= FEWEST_SUBJECTS and clock.nunique() > 2:
            known = pd.DataFrame(block)[clock.notna()]
            known = known.loc[:, known.count() >= FEWEST_SUBJECTS]
            with np.errstate(all="ignore"):
                # Ranks cost more, so only the columns that pass a looser test are ranked.
                for place, own in known.loc[:, known.corrwith(clock).abs() > 0.6].items():
                    found[place] |= abs(own.rank().corr(clock[own.notna()].rank())) > least
    return found


def _blurs(block: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Whether each column is the outcome's code with a little noise."""
    by_class = pd.DataFrame(block)[outcome >= 0].groupby(outcome[outcome >= 0])
    counts = by_class.count()
    means = by_class.mean().where(counts >= SMALLEST_CLASS)
    spacing = (means.max() - means.min()) / (means.count() - 1)
    deviations = by_class.std().where(counts >= SMALLEST_CLASS).max()
    return ((spacing > FARTHEST_MEANS * deviations) & (counts.sum() >= FEWEST_SUBJECTS)).to_numpy()


def _blank_in_a_class(block: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Whether each column is empty, or 0, for one class alone, as the length of an illness is."""
    found = np.zeros(block.shape[1], dtype=bool)
    for code in range(outcome.max() + 1):
        inside, outside = outcome == code, (outcome != code) & (outcome >= 0)
        if min(inside.sum(), outside.sum()) >= FEWEST_SUBJECTS:
            for blank, most in ((np.isnan(block), 0.5), (block == 0, 1 - EXACT_COPY)):
                found |= (blank[inside].mean(axis=0) >= EXACT_COPY) & (blank[outside].mean(axis=0) <= most)
    return found


def _codes_among(
    table: Table, names: np.ndarray, block: np.ndarray, outcomes: Sequence[np.ndarray]
) -> Iterator[tuple[str, str]]:
    counts = (~np.isnan(block)).sum(axis=0)
    distinct = 1 + (np.diff(np.sort(block, axis=0), axis=0) > 0).sum(axis=0)
    is_measured = ((block != block.round()) & ~np.isnan(block) | (np.abs(block) > 2**53)).any(axis=0)
    is_code, is_serial = distinct <= MOST_CODES, (distinct >= 0.9 * counts) & ~is_measured
    for place in np.flatnonzero((counts >= FEWEST_SUBJECTS) & (is_code | is_serial)):
        known = ~np.isnan(block[:, place])
        values = block[known, place]
        levels = np.unique(values, return_inverse=True)[1]
        copied = [own[known] for own in outcomes if _copies(levels, own[known], is_code[place])]
        if is_serial[place] and _counts(table, names[place]):
            yield names[place], "serial numbers"
        elif copied and (is_code[place] or not _is_bell_shaped(values, copied[0])):
            yield names[place], COPIED


def _is_bell_shaped(values: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether numbers spread within each class as a measure does. Ids fill a range, or come in batches."""
    by_class = pd.Series(values).groupby(outcome)
    kurtosis = ((values - by_class.transform("mean")) / by_class.transform("std")).kurt()
    return bool(BELL_KURTOSIS[0] < kurtosis < BELL_KURTOSIS[1])


def _counts(table: Table, column: str) -> bool:
    """Whether rows or subjects each have a whole number of their own, evenly spaced or closer than measures can be."""
    pairs = table.rows[["subject"]].assign(value=table.values(column)[table.rows.index]).dropna()
    values = pairs["value"] if pairs["value"].is_unique else pairs.drop_duplicates()["value"]
    is_own = values.is_unique and len(values) in (len(pairs), pairs["subject"].nunique())
    if not is_own or len(values) < FEWEST_SUBJECTS:
        return False
    steps = np.diff(np.sort(values))
    return bool(len(values) >= FEWEST_SUBJECTS * np.median(steps) or np.mean(steps == np.median(steps)) > 0.8)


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
