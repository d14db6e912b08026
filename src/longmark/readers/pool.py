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
        for index, positions in self.rows.loc[rows].groupby("table")["position"]:
            self.tables[index].exclude_at(unit, positions.tolist(), reason)

    def within_window(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return pairs[pairs["gap"] <= self.windows[pairs["owner"]] + SAME_TIME]


def nearest(queries: pd.DataFrame, known: pd.DataFrame, later: bool = True) -> pd.DataFrame:
    """For each query with a `month`, the `row` of `known` that is nearest for its `owner`, and the `gap` to it.

    Of two rows equally near, the earlier wins: it tells nothing of the future. Queries with no match are absent.
    """
    left = queries[["owner", "month"]].dropna().rename_axis("query").reset_index().sort_values("month")
    right = known[["owner", "month"]].dropna().drop_duplicates().rename_axis("row").reset_index().sort_values("month")
    right["then"] = right["month"]
    found = []
    for direction, handicap in (("backward", 0.0), ("forward", SAME_TIME))[: 1 + later]:
        pairs = pd.merge_asof(left, right, on="month", by="owner", direction=direction).dropna()
        found.append(pairs.assign(gap=(pairs["month"] - pairs["then"]).abs(), handicap=handicap))
    pairs = pd.concat(found, ignore_index=True)
    pairs = pairs.iloc[np.argsort((pairs["gap"] + pairs["handicap"]).to_numpy(), kind="stable")]
    return pairs.drop_duplicates("query").set_index("query").astype({"row": int})[["owner", "row", "gap"]]
