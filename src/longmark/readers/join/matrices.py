"""One modality's visits: the rows that hold its values, merged only where they fall on the same day."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.errors import InputError
from longmark.readers.columns.choice import Feature
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.join.pool import SAME_TIME, Pool, nearest
from longmark.solvers.threads import spread

MAX_VALUES = 1_000_000_000
BLOCK_COLUMNS = 32


@dataclass(frozen=True)
class Days:
    """A modality's visits, before they have values.

    Attributes
    ----------
    times : the `owner` and `month` of each visit, sorted by both.
    links : each `row` of the pool that gives values, with its `visit`, and whether it is a `repeat` within its table.
    """

    times: pd.DataFrame
    links: pd.DataFrame


def filled_rows(tables: Sequence[Table], features: Sequence[Feature]) -> dict[int, np.ndarray]:
    """For each table, the positions in its sheet that hold a value of any of these features."""
    filled = {index: np.zeros(len(table.sheet), dtype=bool) for index, table in enumerate(tables)}
    for feature in features:
        for index, column in feature.columns.items():
            # Faults only take values away, so they matter only where a column could fill a row.
            if not filled[index].all() and not np.isnan(tables[index].sheet.numbers(column)[~filled[index]]).all():
                filled[index] |= ~np.isnan(tables[index].values(column))
    return filled


def days_of(pool: Pool, filled: Mapping[int, np.ndarray]) -> Days:
    """The visits of the filled rows. A row with no time joins its subject's first visit, or else is at month 0."""
    rows = pool.rows.loc[pool.of_sheets(filled), ["owner", "month", "table"]]
    firsts = rows["month"].groupby(rows["owner"]).transform("min").fillna(0.0)
    rows = rows.assign(month=rows["month"].fillna(firsts)).sort_values(["owner", "month"], kind="stable")
    is_new = rows["owner"].diff().ne(0) | (rows["month"].diff() > SAME_TIME)
    links = rows.assign(visit=is_new.cumsum() - 1).reset_index(names="row")
    links = links.assign(repeat=links.duplicated(["table", "visit"]))[["row", "visit", "repeat"]]
    return Days(rows.loc[is_new, ["owner", "month"]].reset_index(drop=True), links)


def feature_matrix(pool: Pool, days: Days, features: Sequence[Feature]) -> np.ndarray:
    if len(days.times) * len(features) > MAX_VALUES:
        raise InputError(
            f"{len(days.times):,} visits of {len(features):,} features pass the limit of {MAX_VALUES:,} values."
            " Choose fewer with --features."
        )
    pa.default_memory_pool().release_unused()
    matrix = np.empty((len(days.times), len(features)))
    spread(lambda part: part.fill(np.nan), np.array_split(matrix, 8))
    written = np.zeros(len(features), dtype=bool)
    links = days.links.join(pool.rows[["table", "position"]], on="row")

    def merge(index: int, own: pd.DataFrame, place: int, values: np.ndarray) -> None:
        """Fill the cells that are still empty, and refuse a value that contradicts one already there."""
        visits, new = own["visit"].to_numpy(), values[own["position"].to_numpy()]
        empty = np.isnan(matrix[visits, place]) & ~np.isnan(new)
        matrix[visits[empty][::-1], place] = new[empty][::-1]
        differs = ~np.isclose(matrix[visits, place], new, rtol=1e-6, atol=0) & ~np.isnan(new)
        # Two tables give the age on slightly different days, and the head size from different tools.
        may_differ = pool.tables[index].role_of(features[place].columns[index], (*DEMOGRAPHIC_ROLES, "head_size"))
        if differs.any() and (own["repeat"].iloc[0] or not may_differ):
            at = int(differs.argmax())
            raise _conflict(pool, links, own.iloc[at], features[place], matrix[visits[at], place], new[at])

    def fill(index: int, first: pd.DataFrame, repeats: pd.DataFrame, block: np.ndarray) -> None:
        values = np.stack([pool.tables[index].values(features[place].columns[index]) for place in block])
        is_clear = not written[block].any() and block[-1] - block[0] < len(block)
        if is_clear:
            matrix[first["visit"].to_numpy(), block[0] : block[-1] + 1] = values.take(first["position"], axis=1).T
        for own in (part for part in ([repeats] if is_clear else [first, repeats]) if len(part)):
            for place, column in zip(block, values, strict=True):
                merge(index, own, place, column)

    for index, own in sorted(links.groupby("table"), key=lambda group: pool.tables[group[0]].sheet.name):
        columns = np.array([place for place, feature in enumerate(features) if index in feature.columns])
        blocks = np.split(columns, range(BLOCK_COLUMNS, len(columns), BLOCK_COLUMNS))
        spread(partial(fill, index, own[~own["repeat"]], own[own["repeat"]]), blocks)
        written[columns] = True
    return matrix


def _conflict(pool: Pool, links: pd.DataFrame, link: pd.Series, feature: Feature, old: float, new: float) -> InputError:
    rows = pool.rows
    rivals = links[(links["visit"] == link["visit"]) & (links["row"] != link["row"])]
    rival = rivals["row"][rivals["table"].isin(feature.columns)].iloc[0]
    fix = pool.way_out(rival, link["row"], "Give only one of the tables, or rename the column in one.")
    return InputError(
        f"{pool.place(link['row'])}: conflicting rows for subject {rows.at[rival, 'subject']!r}. {feature.name!r} is"
        f" {new:g} here, but {old:g} at {pool.place(rival)}. {fix}"
    )


def at_visits(pool: Pool, days: Days, known: pd.DataFrame, carry: bool) -> pd.Series:
    """Each visit's `value` among some of the pool's rows.

    It is that of the visit's own row, else the nearest within the window, else one that holds at all times, else, if
    values `carry` forward, the last before it. Of equal claims the least value wins, so that no order matters.
    """
    known = known[known["value"].notna()].sort_values("value", kind="stable")
    times = days.times
    own = known[[]].reset_index(names="row").merge(days.links).drop_duplicates("visit").set_index("visit")["row"]
    source = own.reindex(times.index)
    if source.isna().any() and len(known):
        source = source.fillna(pool.within_window(nearest(times[source.isna()], known))["row"])
        timeless = known[known["month"].isna()].drop_duplicates("owner")
        source = source.fillna(times["owner"].map(pd.Series(timeless.index, timeless["owner"])))
        if carry:
            source = source.fillna(nearest(times[source.isna()], known, later=False)["row"])
    return known["value"].reindex(source.fillna(-1).astype(int)).set_axis(times.index)
