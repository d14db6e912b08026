"""A modality's values as one matrix, with a row a visit and a column a feature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.errors import InputError
from longmark.readers.columns.choice import Feature
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.join.pool import Pool
from longmark.readers.join.visit_rows import VisitRows
from longmark.solvers.threads import spread

MAX_VALUES = 1_000_000_000
BLOCK_COLUMNS = 32


def feature_matrix(pool: Pool, visits: VisitRows, features: Sequence[Feature]) -> np.ndarray:
    """Each feature's value at each visit, or NaN. Rows that share a visit fill each other's gaps, and must agree."""
    if len(visits.times) * len(features) > MAX_VALUES:
        raise InputError(
            f"{len(visits.times):,} visits of {len(features):,} features pass the limit of {MAX_VALUES:,} values."
            " Choose fewer with --features."
        )
    pa.default_memory_pool().release_unused()
    matrix = np.empty((len(visits.times), len(features)))
    spread(lambda part: part.fill(np.nan), np.array_split(matrix, 8))
    links = visits.links.join(pool.rows[["table", "position"]], on="row")
    written: set[int] = set()
    for index, own in sorted(links.groupby("table"), key=lambda group: pool.tables[group[0]].sheet.name):
        table, firsts, repeats = pool.tables[index], own[~own["repeat"]], own[own["repeat"]]
        columns = {at: feature.columns[index] for at, feature in enumerate(features) if index in feature.columns}
        _copy(table, {at: column for at, column in columns.items() if at not in written}, firsts, matrix)
        # Two tables give the age on slightly different days, and the head size from different tools.
        may_differ = table.roles_by_column((*DEMOGRAPHIC_ROLES, "head_size"))
        merges = [(at, firsts, columns[at] not in may_differ) for at in columns if at in written]
        merges += [(at, repeats, True) for at in columns] if len(repeats) else []
        for at, rows, must_agree in merges:
            targets, new = rows["visit"].to_numpy(), table.values(columns[at])[rows["position"].to_numpy()]
            differs = _merge(matrix[:, at], targets, new)
            if must_agree and differs.any():
                first = int(differs.argmax())
                raise _conflict(pool, links, rows.iloc[first], features[at], matrix[targets[first], at], new[first])
        written.update(columns)
    return matrix


def _copy(table: Table, columns: Mapping[int, str], links: pd.DataFrame, matrix: np.ndarray) -> None:
    """Write a table's columns into those of the matrix that are their keys. Blocks of neighbours go fastest."""
    targets, positions = links["visit"].to_numpy(), links["position"].to_numpy()
    blocks: list[list[int]] = []
    for at in columns:
        if blocks and blocks[-1][-1] == at - 1 and len(blocks[-1]) < BLOCK_COLUMNS:
            blocks[-1].append(at)
        else:
            blocks.append([at])

    def write(block: list[int]) -> None:
        values = np.array([table.values(columns[at]) for at in block])
        matrix[targets, block[0] : block[-1] + 1] = values.take(positions, axis=1).T

    spread(write, blocks)


def _merge(column: np.ndarray, visits: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Fill a column's empty visits, each with its first new value, and mark the new values that then differ."""
    fills = np.isnan(column[visits]) & ~np.isnan(new)
    column[visits[fills][::-1]] = new[fills][::-1]
    return np.abs(column[visits] - new) > 1e-6 * np.abs(new)


def _conflict(pool: Pool, links: pd.DataFrame, link: pd.Series, feature: Feature, old: float, new: float) -> InputError:
    rivals = links[(links["visit"] == link["visit"]) & (links["row"] != link["row"])]
    rival = rivals["row"][rivals["table"].isin(feature.columns)].iloc[0]
    advice = pool.advice(rival, link["row"], "Give only one of the tables, or rename the column in one.")
    return InputError(
        f"{pool.place(link['row'])}: conflicting rows for subject {pool.subject(rival)!r}. {feature.name!r} is"
        f" {new:g} here, but {old:g} at {pool.place(rival)}. {advice}"
    )
