"""Parts of a sheet, for layouts that keep several visits or several dates on one row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from longmark.readers.sheets import Sheet


def filled(sheet: Sheet, columns: Iterable[str]) -> np.ndarray:
    """Whether each row has a value in any of these columns."""
    found = np.zeros(len(sheet), dtype=bool)
    for column in columns:
        is_float = sheet.holds_floats(column)
        found |= ~np.isnan(sheet.columns[column].to_numpy()) if is_float else sheet.text(column).notna().to_numpy()
    return found


def part_of(sheet: Sheet, columns: Mapping[str, str], rows: np.ndarray) -> Sheet:
    """The marked rows of some columns. `columns` maps each new name to the sheet's."""
    kept = {name: sheet.columns[column].filter(rows) for name, column in columns.items()}
    return replace(sheet, columns=kept, places=sheet.places[rows])


def split_off(sheet: Sheet, keys: Iterable[str], groups: Mapping[str, Iterable[str]]) -> list[Sheet]:
    """The sheet without the named groups of columns, then each group that has values, beside the `keys`."""
    keys, owned = list(keys), {name: list(columns) for name, columns in groups.items()}
    taken = set().union(*owned.values())
    sheets = [replace(sheet, columns={name: data for name, data in sheet.columns.items() if name not in taken})]
    for name, columns in owned.items():
        if (rows := filled(sheet, columns)).any():
            part = part_of(sheet, {column: column for column in (*keys, *columns)}, rows)
            sheets.append(replace(part, name=f"{name} in {sheet.name}", paths=()))
    return sheets
