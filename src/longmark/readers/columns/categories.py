"""Text columns as features: one column a level, named `column=level`, which is 1 or 0."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from longmark.errors import InputError
from longmark.readers.columns.coding import plain
from longmark.readers.columns.table import Table
from longmark.readers.names import key

MOST_LEVELS = 50


def with_levels(
    tables: Sequence[Table], places: Iterable[tuple[int, str]]
) -> tuple[list[Table], dict[tuple[int, str], list[tuple[int, str]]]]:
    """The tables with the levels of those columns that hold text, and the new columns of each."""
    tables, texts = (
        list(tables),
        [(index, column) for index, column in places if not tables[index].sheet.is_numeric(column)],
    )
    levels: dict[str, set[str]] = defaultdict(set)
    for index, column in texts:
        levels[key(column)].update(tables[index].sheet.text(column, _level)[tables[index].rows.index].dropna())
    made = {}
    for index, column in texts:
        if len(own := sorted(levels[key(column)])) > MOST_LEVELS:
            raise InputError(f"--features: {column!r} holds {len(own):,} different texts, too many for a category.")
        tables[index] = _with_columns(tables[index], column, own)
        made[index, column] = [(index, f"{column}={level}") for level in own]
    return tables, made


def with_model_levels(tables: Sequence[Table], features: Iterable[str]) -> list[Table]:
    """The tables with the levels that a model learned."""
    levels = defaultdict(list)
    for feature in features:
        if "=" in feature and not any(feature in table.by_name for table in tables):
            cuts = (at for at, letter in enumerate(feature) if letter == "=")
            if cut := next((at for at in cuts if any(table.column_of(feature[:at]) for table in tables)), None):
                levels[feature[:cut]].append(feature[cut + 1 :])
    for name, own in levels.items():
        tables = [
            _with_columns(table, column, own, name) if (column := table.column_of(name)) else table for table in tables
        ]
    return list(tables)


def _level(text: str) -> str:
    return plain(text).casefold()


def _with_columns(table: Table, column: str, levels: Sequence[str], name: str | None = None) -> Table:
    cells = table.sheet.text(column, _level)
    known = cells.isin(levels)
    columns = {f"{name or column}={level}": cells.eq(level).astype(float).where(known).to_numpy() for level in levels}
    unknown = (cells.notna() & ~known)[table.rows.index]
    table = table.excluding("value", unknown.index[unknown], f"a level of {column!r} that the model never saw")
    return replace(table, sheet=table.sheet.with_columns(columns)).with_roles(**{f"category {column}": column})
