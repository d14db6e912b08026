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


def with_best_labels(tables: Sequence[Table]) -> list[Table]:
    """The user's own labels beat a known layout's, and those beat a column with a vague name such as `group`."""

    def authority(table: Table) -> int:
        if table.options.label and table.sheet.has(table.options.label):
            return 3
        is_clear = fits(table.roles["label"], ROLES["label"])
        return 2 * is_clear if table.is_tidy else 0 if table.layout.trust < 0 else 1

    labelled = {table: authority(table) for table in tables if "label" in table.roles}
    highest = max((rank for table, rank in labelled.items() if table.rows["label"].notna().any()), default=0)
    return [
        table.keeping_out([table.roles["label"]], "a label, but another table's is used").with_role("label", None, None)
        if labelled.get(table, highest) < highest
        else table
        for table in tables
    ]


def diagnosis_rows(pool: Pool) -> tuple[Pool, pd.DataFrame]:
    """The pool's rows that give a diagnosis: its `owner`, its `month` (NaN for all times) and its `value`."""
    rows = pool.rows
    labelled = rows["label"].notna()
    months_given = rows["month"].where(labelled).groupby([rows["table"], rows["owner"]]).transform("nunique")
    once_each = months_given.groupby(rows["table"]).transform("max") <= 1
    months = rows["month"].mask(once_each & pool.of_tables([table.is_tidy for table in pool.tables]))
    months = months.mask(pool.of_tables(["label_month" in table.roles for table in pool.tables]), rows["label_month"])
    given = pd.DataFrame({"owner": rows["owner"], "month": months, "value": one_spelling(rows["label"])})[labelled]

    trust = given["month"].notna() * 10 + pool.of_tables([table.layout.trust for table in pool.tables])[labelled]
    trusted = trust == trust.groupby(given["owner"]).transform("max")
    if not trusted.all():
        sources = pool.rows["table"][given.index[~trusted]].unique()
        pool = pool.noting(
            f"Diagnoses in {listed(sorted({pool.tables[index].layout.name for index in sources}))} are used only for"
            " subjects who have none in a fuller source."
        )
    given = given[trusted]
    _refuse_conflicts(pool, given)
    return pool, given


def _refuse_conflicts(pool: Pool, given: pd.DataFrame) -> None:
    distinct = given.drop_duplicates().sort_values(["owner", "month"])
    clashes = distinct[distinct.duplicated(["owner", "month"], keep=False)]
    if clashes.empty:
        return
    first, second = clashes.index[:2]
    fix = pool.way_out(first, second, "Correct one, or rename one table's column and choose with --label.")
    raise InputError(
        f"{pool.place(second)}: conflicting labels for subject {pool.rows.at[first, 'subject']!r}:"
        f" {given.at[second, 'value']!r} here, but {given.at[first, 'value']!r} at {pool.place(first)}. {fix}"
    )
