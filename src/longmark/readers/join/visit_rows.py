"""One modality's visits: the rows that hold its values, merged only where they fall on the same day."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.readers.columns.choice import Feature
from longmark.readers.columns.table import Table
from longmark.readers.join.pool import SAME_TIME, Pool, nearest


@dataclass(frozen=True)
class VisitRows:
    """A modality's visits, before they have values.

    Attributes
    ----------
    times : the `owner` and `month` of each visit, sorted by both.
    links : each `row` of the pool that gives values, with its `visit`, and whether it is a `repeat` within its table.
    """

    times: pd.DataFrame
    links: pd.DataFrame

    @classmethod
    def of(cls, pool: Pool, filled: Mapping[int, np.ndarray]) -> VisitRows:
        """The visits of the filled rows. A row with no time joins its subject's first visit, or else is at month 0."""
        rows = pool.rows.loc[pool.of_sheets(filled), ["owner", "month", "table"]]
        firsts = rows["month"].groupby(rows["owner"]).transform("min").fillna(0.0)
        rows = rows.assign(month=rows["month"].fillna(firsts)).sort_values(["owner", "month"], kind="stable")
        is_new = rows["owner"].diff().ne(0) | (rows["month"].diff() > SAME_TIME)
        links = rows.assign(visit=is_new.cumsum() - 1).reset_index(names="row")
        links = links.assign(repeat=links.duplicated(["table", "visit"]))[["row", "visit", "repeat"]]
        return cls(rows.loc[is_new, ["owner", "month"]].reset_index(drop=True), links)

    @classmethod
    def at_month_zero(cls, owners: pd.Index) -> VisitRows:
        """One visit for each of these subjects, with no rows of its own."""
        links = pd.DataFrame({"row": np.zeros(0, int), "visit": np.zeros(0, int), "repeat": np.zeros(0, bool)})
        return cls(pd.DataFrame({"owner": owners, "month": 0.0}), links)


def filled_rows(tables: Sequence[Table], features: Sequence[Feature]) -> dict[int, np.ndarray]:
    """For each table, whether each position in its sheet holds a value of any of these features."""
    filled = {}
    for index, table in enumerate(tables):
        empty = np.arange(len(table.sheet))
        for column in (feature.columns[index] for feature in features if index in feature.columns):
            # Faults only take values away, so they matter only where a column could fill a row.
            if not np.isnan(table.sheet.numbers(column)[empty]).all():
                empty = empty[np.isnan(table.values(column)[empty])]
            if not len(empty):
                break
        filled[index] = np.ones(len(table.sheet), dtype=bool)
        filled[index][empty] = False
    return filled


def at_visits(pool: Pool, visits: VisitRows, values: pd.Series, months: pd.Series, carry: bool) -> pd.Series:
    """Each visit's value among those of some of the pool's rows, which hold at these months.

    It is that of the visit's own row, else the nearest within the window, else one that holds at all times, else, if
    values `carry` forward, the last before it. Of equal claims the least value wins, so that no order matters.
    """
    ranks, distinct = pool.ranked(values)
    none = len(distinct)
    found = np.full(len(visits.times), none)
    np.minimum.at(found, visits.links["visit"].to_numpy(), ranks[visits.links["row"].to_numpy()])
    if none and (found == none).any():
        rows = np.argsort(ranks, kind="stable")[: np.count_nonzero(ranks < none)]
        known = pd.DataFrame({"owner": pool.rows["owner"].to_numpy()[rows], "month": months.reindex(rows)}, rows)
        near = pool.within_window(nearest(visits.times[found == none], known))
        found[near.index] = ranks[near["row"]]

        timeless, lifelong = known[known["month"].isna()], np.full(len(pool.ids), none)
        np.minimum.at(lifelong, timeless["owner"].to_numpy(), ranks[timeless.index])
        found = np.where(found == none, lifelong[visits.times["owner"]], found)
        if carry and (found == none).any():
            earlier = nearest(visits.times[found == none], known, later=False)
            found[earlier.index] = ranks[earlier["row"]]
    return distinct.reindex(found).set_axis(visits.times.index)
