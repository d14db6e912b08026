"""Making a sheet from the columns of any format: each becomes floats or text, and what is empty goes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.sheets.reshaping import has_value
from longmark.readers.sheets.sheet import FLOATS, Sheet

LARGEST_EXACT_FLOAT = 2**53


def new_sheet(
    name: str,
    column_names: Sequence[str],
    arrays: Iterable[pa.Array | pa.ChunkedArray],
    row_numbers: np.ndarray,
    options: ReadOptions,
) -> Sheet:
    """A sheet of floats and text, without empty rows, nameless empty columns or repeated columns."""
    columns: dict[str, pa.ChunkedArray] = {}
    for column, array in zip(column_names, arrays, strict=True):
        data = _floats_or_text(array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]))
        if column in columns and not columns[column].equals(data):
            raise InputError(f"{name} has two different columns named {column!r}. Rename or delete one.")
        if not column.startswith("unnamed ") or has_value(data).any():
            columns[column] = data
    filled = np.zeros(len(row_numbers), dtype=bool)
    for data in columns.values():
        filled |= has_value(data)
        if filled.all():
            break
    if not filled.any():
        raise InputError(f"{name} has no rows below its header. Export the table again.")
    if not filled.all():
        columns = {column: data.filter(filled) for column, data in columns.items()}
    marks, missing = frozenset(options.decimal or ""), tuple(split_names(options.missing))
    return Sheet(name, columns, row_numbers[filled], marks=marks, missing=missing)


def from_cells(values: Sequence[object]) -> pa.Array:
    """A column from Python objects, among which "" is an empty cell: floats if all the rest are, and else text."""
    if all(isinstance(value, float) or (isinstance(value, str) and not value) for value in values):
        return pa.array([None if value == "" else value for value in values], FLOATS)
    return pa.array(list(map(cell_text, values)), pa.string())


def cell_text(value: object) -> str:
    """A Python object as the text of a cell."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    text = str(value).removesuffix(".0")
    # A true number among text must not look like thousands, as 1.234 would.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text


def _floats_or_text(data: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = data.type
    if kind == FLOATS:
        return data
    if pa.types.is_dictionary(kind):
        return _floats_or_text(data.cast(kind.value_type))
    if pa.types.is_boolean(kind):
        return pc.if_else(data, "True", "False")
    if pa.types.is_duration(kind):
        raise InputError("A column holds durations. Convert it to numbers, with a name such as 'days' or 'months'.")
    if pa.types.is_binary(kind):
        try:
            return data.cast(pa.string())
        except pa.ArrowInvalid as error:
            raise UnicodeError from error
    # Integers too long for a float are ids.
    is_count = pa.types.is_integer(kind) and (pc.max(data).as_py() or 0) <= LARGEST_EXACT_FLOAT
    is_number = is_count or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind)
    try:
        return data.cast(FLOATS if is_number else pa.string(), safe=False)
    except pa.ArrowNotImplementedError:
        return pa.chunked_array([pa.array(list(map(str, data.to_pylist())), pa.string())])
