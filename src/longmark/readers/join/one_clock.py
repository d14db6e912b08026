"""The join that version 1 models were trained on, in which all features are one modality."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.readers.columns.choice import Feature
from longmark.readers.join.pool import Pool, nearest


def on_one_clock(pool: Pool, features: Sequence[Feature], filled: Mapping[int, np.ndarray]) -> Pool:
    """Each row moved to the nearest visit of a wider table, and each row with no time repeated at every visit."""
    rows = pool.rows.copy()
    seen: set[str] = set()
    measured = rows[pool.of_sheets(filled).reindex(rows.index)]
    names = {index: {feature.name for feature in features if index in feature.columns} for index in filled}
    times = measured[["owner", "month"]][:0]
    for index in sorted(names, key=lambda index: (-len(names[index]), pool.tables[index].sheet.name)):
        own = measured.loc[(measured["table"] == index) & measured["month"].notna(), ["owner", "month"]]
        pairs = pool.within_window(nearest(own, times)).drop_duplicates("row")
        # More rows of the same measures are more visits, however near.
        pairs = pairs[:0] if 2 * len(seen & names[index]) > len(names[index]) else pairs
        rows.loc[pairs.index, "month"] = times["month"][pairs["row"]].to_numpy()
        times, seen = pd.concat([times, own.drop(pairs.index)]), seen | names[index]
    repeated = measured[measured["month"].isna()].drop(columns="month").merge(times.drop_duplicates())
    repeated = repeated.assign(label=None, age=np.nan)
    rows = pd.concat([rows, repeated.astype(rows.dtypes)], ignore_index=True) if len(repeated) else rows

    is_study = np.array([not table.is_tidy for table in pool.tables])[rows["table"]] & rows["month"].notna()
    has_baseline = (is_study | rows["month"].eq(0)).groupby(rows["owner"]).transform("any")
    starts = rows["month"].groupby(rows["owner"]).transform("min").mask(has_baseline, 0.0)
    return replace(pool, rows=rows.assign(month=rows["month"] - starts))
