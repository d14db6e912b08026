"""Cutting a sheet into parts, and stacking sheets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longmark.readers.sheets.sheet import Sheet
from longmark.text import key, listed


def has_value(data: pa.ChunkedArray) -> np.ndarray:
    """Whether each cell holds anything but spaces."""
    if pa.types.is_floating(data.type):
        return ~np.isnan(data.to_numpy())
    return pc.match_substring_regex(data, r"[^\s\x00\x{a0}]").fill_null(False).to_numpy()


def filled(sheet: Sheet, columns: Iterable[str]) -> np.ndarray:
    """Whether each row has a value in any of these columns."""
    found = np.zeros(len(sheet), dtype=bool)
    for column in columns:
        if sheet.holds_floats(column):
            found |= has_value(sheet.columns[column])
        else:
            found |= sheet.text(column).notna().to_numpy()
    return found


def part_of(sheet: Sheet, columns: Mapping[str, str], rows: np.ndarray) -> Sheet:
    """The marked rows of some columns. `columns` maps each new name to the sheet's."""
    kept = {name: sheet.columns[column].filter(rows) for name, column in columns.items()}
    return replace(sheet, columns=kept, places=sheet.places[rows])


def split_off(sheet: Sheet, keys: Iterable[str], groups: Mapping[str, Iterable[str]]) -> list[Sheet]:
    """The sheet without the named groups of columns, then each group that has values, beside the `keys`."""
    keys, owned = list(keys), {name: list(columns) for name, columns in groups.items()}
    sheets = [sheet.without(set().union(*owned.values()))]
    for name, columns in owned.items():
        if (rows := filled(sheet, columns)).any():
            part = part_of(sheet, {column: column for column in (*keys, *columns)}, rows)
            sheets.append(replace(part, name=f"{name} in {sheet.name}", paths=()))
    return sheets


def stacked(sheets: Sequence[Sheet], name: str | None = None) -> Sheet:
    """The rows of several sheets, one below another. Each row still knows its file and line."""
    if len(sheets) == 1:
        return sheets[0]
    # Columns whose names differ only in case or punctuation are one, under its first spelling.
    spellings: dict[str, str] = {}
    parts = [
        {spellings.setdefault(key(column), column): data for column, data in sheet.columns.items()} for sheet in sheets
    ]
    columns = {}
    for column in spellings.values():
        kinds = {part[column].type for part in parts if column in part}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        pieces = [
            part[column].cast(kind).combine_chunks() if column in part else pa.nulls(len(sheet), kind)
            for part, sheet in zip(parts, sheets, strict=True)
        ]
        columns[column] = pa.chunked_array([pa.concat_arrays(pieces)])
    return Sheet(
        name=name or listed((sheet.name for sheet in sheets), 3),
        columns=columns,
        places=np.array([sheet.place(row) for sheet in sheets for row in range(len(sheet))], dtype=object),
        paths=tuple(path for sheet in sheets for path in sheet.paths),
        marks=frozenset().union(*(sheet.marks for sheet in sheets)),
        missing=sheets[0].missing,
        notes=tuple(note for sheet in sheets for note in sheet.notes),
    )
