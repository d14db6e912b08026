"""Each subject's diagnoses over time, from the tables that can best be trusted to give them."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.coding import one_spelling
from longmark.readers.columns.table import Table
from longmark.readers.join.pool import Pool
from longmark.readers.names import ROLES, fits
from longmark.text import listed

# A diagnosis with a time beats one without, whatever the trust in their layouts.
DATED_TRUST = 10


def with_best_labels(tables: Sequence[Table]) -> list[Table]:
    """The tables, with only those of the highest `_authority` still giving labels."""
    authorities = {table: _authority(table) for table in tables if "label" in table.roles}
    highest = max((rank for table, rank in authorities.items() if table.rows["label"].notna().any()), default=0)
    return [
        table.keeping_out([table.roles["label"]], "a label, but another table's is used").with_role("label", None, None)
        if authorities.get(table, highest) < highest
        else table
        for table in tables
    ]


def _authority(table: Table) -> int:
    """`--label` beats a tidy table's clear name, that a known layout, and that a vague name such as `group`."""
    if table.options.label and table.sheet.has(table.options.label):
        return 3
    if table.is_tidy:
        return 2 if fits(table.roles["label"], ROLES["label"]) else 0
    return 1 if table.layout.trust >= 0 else 0


def diagnosis_rows(pool: Pool) -> tuple[Pool, pd.DataFrame]:
    """The pool's rows that give a diagnosis: its `owner`, its `month` (NaN for all times) and its `label`."""
    rows = pool.rows
    labelled = rows["label"].notna()
    given = rows[["owner"]].assign(month=_months(pool, labelled), label=one_spelling(rows["label"]))[labelled]
    trust = pool.of_tables([table.layout.trust for table in pool.tables])[labelled]
    trust += DATED_TRUST * given["month"].notna()
    trusted = trust == trust.groupby(given["owner"]).transform("max")
    if not trusted.all():
        layouts = {pool.tables[index].layout.name for index in rows["table"][given.index[~trusted]].unique()}
        note = f"Diagnoses in {listed(sorted(layouts))} are used only for subjects who have none in a fuller source."
        pool, given = pool.noting(note), given[trusted]
    _refuse_conflicts(pool, given)
    return pool, given


def _months(pool: Pool, labelled: pd.Series) -> pd.Series:
    """The month of each row's label. In a tidy table that labels each subject only once, a label has none."""
    rows = pool.rows
    dated = rows.loc[labelled & rows["month"].notna(), ["table", "owner", "month"]].drop_duplicates()
    with_history = set(dated["table"][dated.duplicated(["table", "owner"])].unique())
    is_timeless = [table.is_tidy and index not in with_history for index, table in enumerate(pool.tables)]
    states_month = ["label_month" in table.roles for table in pool.tables]
    return rows["month"].mask(pool.of_tables(is_timeless)).mask(pool.of_tables(states_month), rows["label_month"])


def _refuse_conflicts(pool: Pool, given: pd.DataFrame) -> None:
    distinct = given.drop_duplicates()
    clashes = distinct[distinct.duplicated(["owner", "month"], keep=False)]
    if clashes.empty:
        return
    first, second = clashes.sort_values(["owner", "month"]).index[:2]
    advice = pool.advice(first, second, "Correct one, or rename one table's column and choose with --label.")
    raise InputError(
        f"{pool.place(second)}: conflicting labels for subject {pool.subject(first)!r}:"
        f" {given.at[second, 'label']!r} here, but {given.at[first, 'label']!r} at {pool.place(first)}. {advice}"
    )
