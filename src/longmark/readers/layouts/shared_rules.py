"""Rules that several layouts apply."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from longmark.cohort.sessions import planned_month
from longmark.readers.columns.measures import PET, is_volume
from longmark.readers.columns.table import NO_CLASS, Table

TRACERS = {"tau": "tau|av1451", "amyloid": "amy|av45|fbb|pib", "fdg": "fdg"}


def in_listed_order(table: Table) -> Table:
    """With a month for visits such as `retest`, whose names give no time and no number: one after the row above."""
    rows = table.rows
    is_timed = rows[["date", "month"]].notna().any(axis=1).groupby(rows["subject"]).transform("any")
    visits = rows.loc[rows["session"].notna() & ~is_timed, ["subject", "session"]]
    visits["planned"] = visits["session"].map(planned_month).astype(float)
    unplanned = visits["planned"].isna()
    numberless = unplanned & ~visits["session"].str.contains(r"\d")
    mixed = unplanned & (visits["planned"] > 0).groupby(visits["subject"]).transform("any")
    months = rows["month"].copy()
    for _, own in visits[(numberless | mixed).groupby(visits["subject"]).transform("any")].groupby("subject"):
        months[own.index] = own["session"].map(_months_in_order(own.drop_duplicates("session")))
    return table.with_rows(month=months).noting(
        "Some visits have no time, so each is placed just after the one that is listed before it. Slopes, --landmark"
        " and --horizon need true times: add a column of dates.",
        (months > 0)[visits.index[unplanned]].any(),
    )


def _months_in_order(visits: pd.DataFrame) -> pd.Series:
    # A baseline comes first wherever it is listed, as `pre` is after `post` in the alphabet.
    visits = visits.sort_values("planned", key=lambda months: ~(months <= 0), kind="stable")
    planned = visits["planned"].to_numpy(copy=True)
    planned[0] = np.nan_to_num(planned[0])
    for at in np.flatnonzero(np.isnan(planned)):
        later = planned[planned > planned[at - 1]]
        planned[at] = planned[at - 1] + min([1, *(later - planned[at - 1]) / 2])
    return pd.Series(planned, visits["session"])


def with_tracer(table: Table) -> Table:
    """A PET table's uptake under names that say its tracer, since amyloid and tau tables name their regions alike."""
    uptake = table.sheet.matching(".*suvr")
    if not uptake:
        return table
    file = table.sheet.file_name.lower()
    tracer = next((tracer for tracer, words in TRACERS.items() if re.search(words, file)), None)
    table = table.with_names({column: f"{tracer}_{column}" for column in uptake} if tracer else {})
    table = table.with_modality(uptake, PET).keeping_out(
        filter(is_volume, table.sheet.columns), "the size of a PET region, which comes from an MRI scan of another day"
    )
    return table.noting(
        "A PET table mixes tracers, whose uptake ratios differ. --covariates TRACER adjusts for that.",
        table.text("TRACER").nunique() > 1,
    )


def without_other_dementias(table: Table, other_cause: pd.Series) -> Table:
    """With no class for a dementia that has another cause."""
    labels = table.rows["label"]
    is_other = labels.eq("AD") & other_cause[labels.index]
    table = table.excluding("value", labels.index[is_other], "dementia that is not due to Alzheimer's disease")
    return table.with_rows(label=labels.mask(is_other, NO_CLASS))
