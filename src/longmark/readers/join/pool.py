"""The rows of all tables together, and the search among them for a subject's nearest row in time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.readers.columns.coding import one_spelling
from longmark.readers.columns.table import Table

# Times that differ by less than this many months are equal.
SAME_TIME = 1e-6


@dataclass(frozen=True)
class Pool:
    """The rows of all tables.

    Attributes
    ----------
    ids : every subject, sorted, even one whose rows were all left out.
    rows : the tables' rows, with the `table` and `position` of each, and its `owner`: its subject's index in `ids`.
    windows : for each subject, the months within which a diagnosis or a covariate holds for a visit.
    """

    tables: Sequence[Table]
    ids: pd.Index
    rows: pd.DataFrame
    windows: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, tables: Sequence[Table], window: float | None) -> Pool:
        """The pool of these tables. Without a `window`, the widest of their layouts' applies."""
        parts = [table.rows.assign(table=index, position=table.rows.index) for index, table in enumerate(tables)]
        rows = pd.concat(parts, ignore_index=True)
        ids = subject_ids(tables)
        rows["owner"] = ids.get_indexer(rows["subject"])
        rows["site"] = one_spelling(rows["site"])
        window = max(table.layout.window for table in tables) if window is None else window
        return cls(tables, ids, rows, np.full(len(ids), float(window)))

    def of_tables(self, values: Sequence[object]) -> pd.Series:
        """For each row, its table's value."""
        return pd.Series(np.asarray(values)[self.rows["table"]], self.rows.index)

    def of_sheets(self, values: Mapping[int, np.ndarray | pd.Series]) -> pd.Series:
        """For the rows of some tables, their values in arrays that go by position in each sheet."""
        tables, positions = self.rows["table"].to_numpy(), self.rows["position"].to_numpy()
        rows = {index: np.flatnonzero(tables == index) for index in values}
        return pd.concat([pd.Series(np.asarray(values[index])[positions[own]], own) for index, own in rows.items()])

    def ranked(self, values: pd.Series) -> tuple[np.ndarray, pd.Series]:
        """For the values of some rows, each row's position among the distinct ones, and those in order.

        A row with no value comes after them all. Positions sort much faster than text does.
        """
        codes, distinct = pd.factorize(values, sort=True)
        ranks = np.full(len(self.rows), len(distinct))
        ranks[values.index[codes >= 0]] = codes[codes >= 0]
        return ranks, pd.Series(distinct, dtype=values.dtype)

    def subject(self, row: int) -> str:
        return self.rows.at[row, "subject"]

    def place(self, row: int) -> str:
        """Where users find a row."""
        return self.tables[self.rows.at[row, "table"]].sheet.place(self.rows.at[row, "position"])

    def noting(self, note: str, when: object = True) -> Pool:
        return replace(self, notes=(*self.notes, note)) if when else self

    def excluding(self, marked: np.ndarray, reason: str) -> Pool:
        """With an account of the marked rows in their tables."""
        if not marked.any():
            return self
        lost = self.rows[marked]
        tables = [
            table.excluding("row", lost["position"][lost["table"] == index], reason)
            for index, table in enumerate(self.tables)
        ]
        return replace(self, tables=tables)

    def advice(self, row: int, other: int, for_two_tables: str) -> str:
        """How to settle a conflict between two rows."""
        if self.rows.at[row, "table"] != self.rows.at[other, "table"]:
            return for_two_tables
        if np.isnan(self.rows.at[row, "month"]):
            return "These rows have no times to tell visits apart. Name their column with --time, or delete a row."
        pair = self.rows.loc[[row, other]]
        if pair["session"].nunique() > 1 and "time" not in self.tables[pair["table"].iloc[0]].roles:
            return "The names of these visits do not say which came first. Number them, or give times with --time."
        return "Correct the time or the id, or delete one of these duplicate rows."

    def within_window(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Those of the pairs from `nearest` that are no further apart than their subject's window."""
        return pairs[pairs["gap"] <= self.windows[pairs["owner"]] + SAME_TIME]


def subject_ids(tables: Sequence[Table]) -> pd.Index:
    """Every subject of these tables, sorted."""
    ids = set().union(*(table.rowless.union(table.rows["subject"].unique()) for table in tables))
    return pd.Index(sorted(ids), name="subject")


def nearest(queries: pd.DataFrame, known: pd.DataFrame, later: bool = True) -> pd.DataFrame:
    """For each query with a `month`, the `row` of `known` that is nearest for its `owner`, and the `gap` to it.

    Of two rows equally near, the earlier wins: it tells nothing of the future. The result is sorted by `gap`, and
    leaves out queries with no match.
    """
    # Complex numbers sort by their real part first: here by subject, then by time.
    asked, points = (rows["owner"].to_numpy(float) + 1j * rows["month"].to_numpy(float) for rows in (queries, known))
    points, firsts = np.unique(points, return_index=True)
    padded = np.concatenate([[np.nan], points, [np.nan]])
    before = np.searchsorted(points, asked, side="right")
    earlier_gap, later_gap = (
        np.where(padded[index].real == asked.real, np.abs(padded[index].imag - asked.imag), np.inf)
        for index in (before, before + 1)
    )
    take_later = later & (later_gap + SAME_TIME < earlier_gap)
    gaps = np.where(take_later, later_gap, earlier_gap)
    found = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
    rows = known.index[firsts[(before - 1 + take_later)[found]]]
    return pd.DataFrame({"owner": asked.real[found].astype(int), "row": rows, "gap": gaps[found]}, queries.index[found])
