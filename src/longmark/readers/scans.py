"""Joining the tables' rows into scans, and filling the matrix of features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.errors import InputError
from longmark.readers.pool import SAME_TIME, Pool, nearest
from longmark.readers.sheets.sheet import in_threads
from longmark.readers.table import DEMOGRAPHICS, Table

MAX_VALUES = 1_000_000_000
BLOCK_COLUMNS = 32


@dataclass(frozen=True)
class Scans:
    """The cohort's scans, before they have values.

    Attributes
    ----------
    times : the `owner` and `month` of each scan, sorted by both.
    links : each `row` of the pool with the `scan` that it gives values to, the table with most features first.
    """

    times: pd.DataFrame
    links: pd.DataFrame


def join_scans(pool: Pool) -> Scans:
    """The table with most features sets the scans. Each row of another joins the nearest, or is a new scan."""
    measured = _measured_rows(pool)
    times = pd.DataFrame({"owner": np.zeros(0, int), "month": np.zeros(0)})
    links = [pd.DataFrame({"row": np.zeros(0, int), "scan": np.zeros(0, int)})]
    seen: set[str] = set()
    for index in sorted(measured["table"].unique(), key=lambda index: -len(pool.tables[index].features)):
        rows = measured[(measured["table"] == index) & measured["month"].notna()]
        if rows.empty:
            continue
        visits = rows[["owner", "month"]].drop_duplicates()
        pairs = pool.within_window(nearest(visits, times)).drop_duplicates("row")
        features = pool.tables[index].features
        if 2 * len(seen.intersection(features)) > len(features):
            # More rows of the same measures are more scans, however near.
            pairs = pairs[pairs["gap"] <= SAME_TIME]
        seen.update(features)
        new = visits.drop(pairs.index)
        scan = pd.concat([pairs["row"], pd.Series(np.arange(len(new)) + len(times), new.index)])
        times = pd.concat([times, new], ignore_index=True)
        links.append(rows[["owner", "month"]].reset_index(names="row").merge(visits.assign(scan=scan))[["row", "scan"]])

    timeless = measured.loc[measured["month"].isna(), ["owner"]]
    unscanned = timeless[~timeless["owner"].isin(times["owner"])].drop_duplicates()
    if len(unscanned) and pool.rows["month"].fillna(0).ne(0).any():
        pool.notes.append("Features from a table with no times are placed at month 0 for subjects with no other scan.")
    times = pd.concat([times, unscanned.assign(month=0.0)], ignore_index=True)
    links.append(timeless.reset_index(names="row").merge(times[["owner"]].reset_index(names="scan"))[["row", "scan"]])

    order = np.lexsort((times["month"], times["owner"]))
    joined = pd.concat(links, ignore_index=True)
    joined["scan"] = np.argsort(order)[joined["scan"]]
    return Scans(times.iloc[order].reset_index(drop=True), joined)


def _measured_rows(pool: Pool) -> pd.DataFrame:
    """The rows that hold a feature value."""
    rows = pool.rows
    measured = np.zeros(len(rows), dtype=bool)
    for index, table in enumerate(pool.tables):
        filled = np.zeros(len(table.sheet), dtype=bool)
        for column in table.features.values():
            if filled.all():
                break
            # Faults only take values away, so they matter only where a column could fill a row.
            if not np.isnan(table.sheet.numbers(column)[~filled]).all():
                filled |= ~np.isnan(table.values(column))
        own = (rows["table"] == index).to_numpy()
        measured[own] = filled[rows["position"][own]]
        if table.features:
            pool.account("row", rows.index[own & ~measured], "no feature values (a diagnosis on it still counts)")
    return rows[measured]


def feature_matrix(pool: Pool, scans: Scans, features: Sequence[str]) -> np.ndarray:
    if len(scans.times) * len(features) > MAX_VALUES:
        raise InputError(
            f"{len(scans.times):,} scans of {len(features):,} features pass the limit of {MAX_VALUES:,} values."
            " Choose fewer with --features."
        )
    pa.default_memory_pool().release_unused()
    matrix = np.empty((len(scans.times), len(features)))
    in_threads(lambda part: part.fill(np.nan), np.array_split(matrix, 8))
    written = np.zeros(len(features), dtype=bool)

    def fill(table: Table, first: pd.DataFrame, repeats: pd.DataFrame, block: np.ndarray) -> None:
        names = [features[place] for place in block]
        values = np.stack([table.values(table.features[name]) for name in names])
        if written[block].any() or block[-1] - block[0] >= len(block):
            _merge(matrix, block, names, values, first, pool, scans)
        else:
            matrix[first["scan"].to_numpy(), block[0] : block[-1] + 1] = values.take(first["position"], axis=1).T
        if len(repeats):
            _merge(matrix, block, names, values, repeats, pool, scans)

    links = scans.links.join(pool.rows[["table", "position"]], on="row")
    # Rows that repeat a scan within one table go in later, and are checked against the first.
    links["repeat"] = links.duplicated(["table", "scan"])
    for index, own in links.groupby("table", sort=False):
        table = pool.tables[index]
        columns = np.array([place for place, name in enumerate(features) if name in table.features])
        blocks = np.split(columns, range(BLOCK_COLUMNS, len(columns), BLOCK_COLUMNS))
        in_threads(partial(fill, table, own[~own["repeat"]], own[own["repeat"]]), blocks)
        written[columns] = True
        pool.account("row", pd.Index(own["row"][own["repeat"]].unique()), "repeats another row, and is merged with it")
    return matrix


def _merge(
    matrix: np.ndarray,
    block: np.ndarray,
    names: list[str],
    values: np.ndarray,
    links: pd.DataFrame,
    pool: Pool,
    scans: Scans,
) -> None:
    """Fill the cells that are still empty, and refuse a value that contradicts one already there."""
    table = pool.tables[links["table"].iloc[0]]
    new = values[:, links["position"].to_numpy()].T
    cells = np.ix_(links["scan"].to_numpy(), block)
    for place in range(len(block)):
        empty = np.isnan(matrix[cells[0][:, 0], block[place]]) & ~np.isnan(new[:, place])
        matrix[cells[0][empty, 0][::-1], block[place]] = new[empty, place][::-1]
    old = matrix[cells]
    differs = ~np.isclose(old, new, rtol=1e-6, atol=0) & ~np.isnan(new)
    if not links["repeat"].iloc[0]:
        # Two tables give the age on slightly different days, and the head size from different tools.
        differs[:, [is_demographic(table, name) for name in names]] = False
    if differs.any():
        link, place = np.argwhere(differs)[0]
        raise _conflict(pool, scans, links.iloc[link], names[place], old[link, place], new[link, place])


def is_demographic(table: Table, feature: str) -> bool:
    return feature in table.features and table.features[feature] in map(table.roles.get, DEMOGRAPHICS)


def _conflict(pool: Pool, scans: Scans, link: pd.Series, feature: str, old: float, new: float) -> InputError:
    rows = pool.rows
    rivals = scans.links["row"][(scans.links["scan"] == link["scan"]) & (scans.links["row"] != link["row"])]
    rival = next(row for row in rivals if feature in pool.tables[rows.at[row, "table"]].features)
    if rows.at[rival, "table"] != link["table"]:
        fix = "Give only one of the tables, or rename the column in one."
    elif np.isnan(rows.at[rival, "month"]):
        fix = "These rows have no times to tell visits apart. Name the column of times with --time, or delete a row."
    else:
        fix = "Correct the time or the id, or delete one of these duplicate rows."
    return InputError(
        f"{pool.place(link['row'])}: conflicting rows for subject {rows.at[rival, 'subject']!r}. {feature!r} is"
        f" {new:g} here, but {old:g} at {pool.place(rival)}. {fix}"
    )


def at_scans(pool: Pool, scans: Scans, known: pd.DataFrame, carry: bool) -> pd.Series:
    """Each scan's `value` among some of the pool's rows: its own row's, else the nearest within the window's, else one
    that holds at all times, else, if values `carry` forward, the last before it."""
    known = known[known["value"].notna()]
    times = scans.times
    own = scans.links[scans.links["row"].isin(known.index)].drop_duplicates("scan").set_index("scan")["row"]
    source = own.reindex(times.index)
    if source.isna().any() and len(known):
        source = source.fillna(pool.within_window(nearest(times[source.isna()], known))["row"])
        timeless = known[known["month"].isna()].drop_duplicates("owner")
        source = source.fillna(times["owner"].map(pd.Series(timeless.index, timeless["owner"])))
        if carry:
            source = source.fillna(nearest(times[source.isna()], known, later=False)["row"])
    return known["value"].reindex(source.fillna(-1).astype(int)).set_axis(times.index)
