"""What is known of each subject once: demographics, site, family, and any column that a study asks for."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.choice import find_columns
from longmark.readers.columns.coding import one_spelling, plain
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import ages
from longmark.readers.sheets.sheet import no_such_column
from longmark.text import counted


def first_known(pool: Pool, values: pd.Series) -> pd.Series:
    """Each subject's earliest value among some of the pool's rows. One that holds at all times comes first."""
    rows = pool.rows[["owner", "month"]].assign(value=values).dropna(subset="value")
    rows = rows.sort_values(["month", "value"], na_position="first").drop_duplicates("owner")
    return rows.set_index("owner")["value"].reindex(range(len(pool.ids)))


def subject_facts(pool: Pool) -> tuple[Pool, pd.DataFrame]:
    """Each subject's age at month 0, sex, APOE, education, site and group, of those that anyone has."""
    rows = pool.rows.assign(age=ages(pool.rows))
    names = [name for name in ("age", "sex", "apoe4", "education", "site", "group") if rows[name].notna().any()]
    varying = rows.groupby("owner")[["sex", "apoe4", "group"]].nunique() > 1
    if varying["group"].any():
        row = rows[rows["owner"] == varying["group"].idxmax()].dropna(subset="group").drop_duplicates("group").index[1]
        subject = rows.at[row, "subject"]
        raise InputError(f"{pool.place(row)}: subject {subject!r} is in two groups. Give each one --group.")
    for name, what in (("sex", "sex"), ("apoe4", "APOE genotype")):
        count = int(varying[name].sum())
        note = f"The {what} of {counted(count, 'subject')} differs between rows; the first is used. Check the ids."
        pool = pool.noting(note, count)
    return pool, pd.DataFrame({name: first_known(pool, rows[name]) for name in names}, range(len(pool.ids)))


def column_values(pool: Pool, columns: Mapping[int, str]) -> pd.Series:
    """A column of some tables at the pool's rows, as numbers or else as text."""
    tables = pool.tables
    if all(
        tables[index].sheet.is_numeric(column) and column != tables[index].roles.get("site")
        for index, column in columns.items()
    ):
        return pool.of_sheets({index: tables[index].values(column) for index, column in columns.items()})
    return one_spelling(
        pool.of_sheets({index: tables[index].sheet.text(column, plain) for index, column in columns.items()})
    )


def attribute(pool: Pool, subjects: pd.DataFrame, name: str) -> pd.Series:
    """Each subject's first value of a column, as typed, or else of a role, in its usual coding."""
    role = name.casefold()
    is_column = any(table.column_of(name) for table in pool.tables)
    if role in subjects and (role == "age" or not is_column):
        return subjects[role]
    if role == "label" and not is_column:
        return first_known(pool, one_spelling(pool.rows["label"]))
    if not (columns := find_columns(pool.tables, name)):
        raise no_such_column("where or --subgroups", name, [table.sheet for table in pool.tables])
    return first_known(pool, column_values(pool, columns))
