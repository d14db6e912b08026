"""What is known of each subject once: demographics, site, family, and any column that a study asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.coding import one_spelling, plain
from longmark.readers.columns.lookup import require_columns
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import ages
from longmark.text import counted


def first_known(pool: Pool, values: pd.Series) -> pd.Series:
    """Each subject's earliest value among some of the pool's rows. One that holds at all times comes first."""
    ranks, distinct = pool.ranked(values)
    owners, months = pool.rows["owner"].to_numpy(), np.nan_to_num(pool.rows["month"].to_numpy(), nan=-np.inf)
    known = np.flatnonzero(ranks < len(distinct))
    known = known[np.lexsort((ranks[known], months[known]))]
    subjects, firsts = np.unique(owners[known], return_index=True)
    found = np.full(len(pool.ids), len(distinct))
    found[subjects] = ranks[known[firsts]]
    return distinct.reindex(found).reset_index(drop=True)


def known_demographics(tables: Sequence[Table]) -> set[str]:
    """The demographic roles of which any row has a value."""

    def has(field: str) -> bool:
        return any(table.rows[field].notna().any() for table in tables)

    known = set(filter(has, DEMOGRAPHIC_ROLES))
    return known | {"age"} if has("baseline_age") or (has("born") and has("date")) else known


def subject_facts(pool: Pool) -> tuple[Pool, pd.DataFrame]:
    """Each subject's age at month 0, sex, APOE, education, site and group, of those that anyone has."""
    fields = {name: pool.rows[name] for name in (*DEMOGRAPHIC_ROLES, "site", "group")} | {"age": ages(pool.rows)}
    facts = {name: first_known(pool, values) for name, values in fields.items() if values.notna().any()}

    def contradicting(name: str) -> pd.Series:
        """The `owner` of each row that differs from its subject's first."""
        owners, values = pool.rows["owner"], fields[name]
        return owners[values.notna() & (values != facts[name].to_numpy()[owners])]

    if "group" in facts and len(strays := contradicting("group")):
        row = strays.index[0]
        raise InputError(f"{pool.place(row)}: subject {pool.subject(row)!r} is in two groups. Give each one --group.")
    for name, what in (("sex", "sex"), ("apoe4", "APOE genotype")):
        count = contradicting(name).nunique() if name in facts else 0
        note = f"The {what} of {counted(count, 'subject')} differs between rows; the first is used. Check the ids."
        pool = pool.noting(note, count)
    return pool, pd.DataFrame(facts, range(len(pool.ids)))


def column_values(pool: Pool, columns: Mapping[int, str]) -> pd.Series:
    """A column of some tables at the pool's rows, as numbers or else as text. A site is text, even if numbered."""
    own = {index: (pool.tables[index], column) for index, column in columns.items()}
    if all(table.sheet.is_numeric(column) and column != table.roles.get("site") for table, column in own.values()):
        return pool.of_sheets({index: table.values(column) for index, (table, column) in own.items()})
    return one_spelling(pool.of_sheets({index: table.text(column, plain) for index, (table, column) in own.items()}))


def attribute(pool: Pool, subjects: pd.DataFrame, name: str) -> pd.Series:
    """Each subject's first value of a column, as typed, or else of a role, in its usual coding."""
    role = name.casefold()
    is_column = any(table.column_of(name) for table in pool.tables)
    if role in subjects and (role == "age" or not is_column):
        return subjects[role]
    if role == "label" and not is_column:
        return first_known(pool, one_spelling(pool.rows["label"]))
    return first_known(pool, column_values(pool, require_columns(pool.tables, name, "where or --subgroups")))
