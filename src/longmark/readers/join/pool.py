"""The rows of all tables together, and the search among them for a subject's nearest row in time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.readers.columns.table import Table

# Times that differ by less than this many months are equal.
SAME_TIME = 1e-6


@dataclass(frozen=True)
class Pool:
    """The rows of all tables.

    Attributes
    ----------
    ids : every subject, sorted, even one whose rows were all left out.
    rows : the tables' rows, with `table` and `position` to find each again and `owner`, its subject's place in `ids`.
    windows : for each subject, the months within which a diagnosis or a covariate holds for a visit.
    """

    tables: Sequence[Table]
    ids: pd.Index
    rows: pd.DataFrame
    windows: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, tables: Sequence[Table], window: float | None) -> Pool:
        parts = [table.rows.assign(table=index, position=table.rows.index) for index, table in enumerate(tables)]
        rows = pd.concat(parts, ignore_index=True)
        ids = subject_ids(tables)
        rows["owner"] = ids.get_indexer(rows["subject"])
        window = max(table.layout.window for table in tables) if window is None else window
        return cls(tables, ids, rows, np.full(len(ids), float(window)))

    def of_tables(self, values: Sequence[object]) -> pd.Series:
        """For each row, its table's value."""
        return pd.Series(np.asarray(values)[self.rows["table"]], self.rows.index)

    def place(self, row: int) -> str:
        return self.tables[self.rows.at[row, "table"]].sheet.place(self.rows.at[row, "position"])

    def of_sheets(self, values: Mapping[int, np.ndarray | pd.Series]) -> pd.Series:
        """For the rows of some tables, their values in arrays that go by position in each sheet."""
        own = {index: self.rows["position"][self.rows["table"] == index] for index in values}
        return pd.concat([pd.Series(np.asarray(values[index])[rows], rows.index) for index, rows in own.items()])

    def noting(self, note: str, when: object = True) -> Pool:
        return replace(self, notes=(*self.notes, note)) if when else self

    def excluding(self, rows: pd.Index, reason: str) -> Pool:
        """With an account of these rows in their tables."""
        lost = self.rows.loc[rows]
        tables = [
            table.excluding("row", lost["position"][lost["table"] == index], reason)
            for index, table in enumerate(self.tables)
        ]
        return replace(self, tables=tables)

    def way_out(self, row: int, other: int, of_tables: str) -> str:
        """How to settle a conflict between two rows. `of_tables` is the advice if they are in two tables."""
        if self.rows.at[row, "table"] != self.rows.at[other, "table"]:
            return of_tables
        if np.isnan(self.rows.at[row, "month"]):
            return "These rows have no times to tell visits apart. Name their column with --time, or delete a row."
        return "Correct the time or the id, or delete one of these duplicate rows."

    def within_window(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return pairs[pairs["gap"] <= self.windows[pairs["owner"]] + SAME_TIME]


def subject_ids(tables: Sequence[Table]) -> pd.Index:
    return pd.Index(
        sorted(set().union(*(table.rowless.union(table.rows["subject"]) for table in tables))), name="subject"
    )


def nearest(queries: pd.DataFrame, known: pd.DataFrame, later: bool = True) -> pd.DataFrame:
    """For each query with a `month`, the `row` of `known` that is nearest for its `owner`, and the `gap` to it.

    Of two rows equally near, the earlier wins: it tells nothing of the future. The result is sorted by `gap`, and
    leaves out queries with no match.
    """
    # Complex numbers sort by their real part first: here by subject, then by time.
    asked, places = (rows["owner"].to_numpy(float) + 1j * rows["month"].to_numpy(float) for rows in (queries, known))
    places, firsts = np.unique(places, return_index=True)
    padded = np.concatenate([[np.nan], places, [np.nan]])
    before = np.searchsorted(places, asked, side="right")
    earlier_gap, later_gap = (
        np.where(padded[index].real == asked.real, np.abs(padded[index].imag - asked.imag), np.inf)
        for index in (before, before + 1)
    )
    take_later = later & (later_gap + SAME_TIME < earlier_gap)
    gaps = np.where(take_later, later_gap, earlier_gap)
    found = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
    rows = known.index[firsts[(before - 1 + take_later)[found]]]
    return pd.DataFrame({"owner": asked.real[found].astype(int), "row": rows, "gap": gaps[found]}, queries.index[found])
