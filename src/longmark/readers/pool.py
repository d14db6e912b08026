"""The rows of all tables together, and the search among them for a subject's nearest row in time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from longmark.readers.table import Table

# Times that differ by less than this many months are equal.
SAME_TIME = 1e-6


@dataclass
class Pool:
    """The rows of all tables.

    Attributes
    ----------
    ids : every subject, sorted, even one whose rows were all left out.
    rows : the tables' rows, with `table` and `position` to find each again and `owner`, its subject's place in `ids`.
    windows : for each subject, the months within which rows are one visit.
    """

    tables: Sequence[Table]
    ids: pd.Index
    rows: pd.DataFrame
    windows: np.ndarray
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, tables: Sequence[Table], window: float | None) -> Pool:
        parts = [table.rows.assign(table=index, position=table.rows.index) for index, table in enumerate(tables)]
        rows = pd.concat(parts, ignore_index=True)
        ids = pd.Index(sorted(set(rows["subject"]).union(*(table.rowless for table in tables))), name="subject")
        rows["owner"] = ids.get_indexer(rows["subject"])
        window = max(table.layout.window for table in tables) if window is None else window
        return cls(tables, ids, rows, np.full(len(ids), float(window)))

    def of_tables(self, values: Sequence[object]) -> pd.Series:
        """For each row, its table's value."""
        return pd.Series(np.asarray(values)[self.rows["table"]], self.rows.index)

    def place(self, row: int) -> str:
        return self.tables[self.rows.at[row, "table"]].sheet.place(self.rows.at[row, "position"])

    def account(self, unit: str, rows: pd.Index, reason: str) -> None:
        if rows.empty:
            return
        for index, positions in self.rows.loc[rows].groupby("table")["position"]:
            self.tables[index].exclude_at(unit, positions.tolist(), reason)

    def within_window(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return pairs[pairs["gap"] <= self.windows[pairs["owner"]] + SAME_TIME]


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
