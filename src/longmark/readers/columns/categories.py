"""Text columns as features: one column a level, named `column=level`, which is 1 or 0."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from longmark.errors import InputError
from longmark.readers.columns.choice import ColumnId
from longmark.readers.columns.coding import plain
from longmark.readers.columns.table import Table
from longmark.text import key

MOST_LEVELS = 50


def with_levels(
    tables: Sequence[Table], columns: Iterable[ColumnId]
) -> tuple[list[Table], dict[ColumnId, list[ColumnId]]]:
    """The tables with the levels of those columns that hold text, and the new columns of each."""
    tables = list(tables)
    texts = [(index, column) for index, column in columns if not tables[index].sheet.is_numeric(column)]
    levels: dict[str, set[str]] = defaultdict(set)
    for index, column in texts:
        levels[key(column)].update(tables[index].sheet.text(column, _level)[tables[index].rows.index].dropna())
    made = {}
    for index, column in texts:
        if len(own := sorted(levels[key(column)])) > MOST_LEVELS:
            raise InputError(f"--features: {column!r} holds {len(own):,} different texts, too many for a category.")
        tables[index] = with_levels_of(tables[index], column, own)
        made[index, column] = [(index, f"{column}={level}") for level in own]
    return tables, made


def with_levels_of(table: Table, name: str, levels: Sequence[str]) -> Table:
    """With a column for each of these levels of a column."""
    column = str(table.column_of(name))
    cells = table.sheet.text(column, _level)
    known = cells.isin(levels)
    columns = {f"{name}={level}": cells.eq(level).astype(float).where(known).to_numpy() for level in levels}
    unknown = (cells.notna() & ~known)[table.rows.index]
    table = table.excluding("value", unknown.index[unknown], f"a level of {column!r} that the model never saw")
    return replace(table, sheet=table.sheet.with_columns(columns)).with_roles(**{f"category {column}": column})


def _level(text: str) -> str:
    return plain(text).casefold()
