"""The join that version 1 models were trained on, in which all features are one modality."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.readers.columns.choice import Feature
from longmark.readers.join.pool import Pool, nearest


def on_one_clock(pool: Pool, features: Sequence[Feature], filled: Mapping[int, np.ndarray]) -> Pool:
    """The pool with each row moved to the nearest visit of a wider table, and a row with no time at every visit."""
    rows = pool.rows.copy()
    measured = rows[pool.of_sheets(filled).reindex(rows.index)]
    names = {index: {feature.name for feature in features if index in feature.columns} for index in filled}
    seen: set[str] = set()
    visits = measured[["owner", "month"]][:0]
    for index in sorted(names, key=lambda index: (-len(names[index]), pool.tables[index].sheet.name)):
        own = measured.loc[(measured["table"] == index) & measured["month"].notna(), ["owner", "month"]]
        # More rows of the same measures are more visits, however near.
        if 2 * len(seen & names[index]) <= len(names[index]):
            pairs = pool.within_window(nearest(own, visits)).drop_duplicates("row")
            rows.loc[pairs.index, "month"] = visits["month"][pairs["row"]].to_numpy()
            own = own.drop(pairs.index)
        visits = pd.concat([visits, own])
        seen |= names[index]
    repeated = measured[measured["month"].isna()].drop(columns="month").merge(visits.drop_duplicates())
    if len(repeated):
        rows = pd.concat([rows, repeated.assign(label=None, age=np.nan).astype(rows.dtypes)], ignore_index=True)
    return _from_first_row(replace(pool, rows=rows))


def _from_first_row(pool: Pool) -> Pool:
    """With months counted from a subject's first row, unless they have one at month 0 or in a known layout."""
    rows = pool.rows
    in_layout = pool.of_tables([not table.is_tidy for table in pool.tables]) & rows["month"].notna()
    has_baseline = (in_layout | rows["month"].eq(0)).groupby(rows["owner"]).transform("any")
    starts = rows["month"].groupby(rows["owner"]).transform("min").mask(has_baseline, 0.0)
    return replace(pool, rows=rows.assign(month=rows["month"] - starts))
