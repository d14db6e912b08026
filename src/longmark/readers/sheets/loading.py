"""Loading a sheet from delimited text, Excel, Parquet, a statistics package or a DataFrame."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.sheets.cells import MEANS_MISSING
from longmark.readers.sheets.delimited import read_delimited
from longmark.readers.sheets.header import HEADER_DEPTH, column_names, find_header, names_subject
from longmark.readers.sheets.reshaping import has_value
from longmark.readers.sheets.sheet import Sheet
from longmark.text import key, listed

EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
# Stata, SPSS and SAS, with the names of their readers in pyreadstat.
PACKAGES = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
MAX_BYTES = 8e9


@dataclass(frozen=True)
class SheetFormat:
    """The user's options, and which columns must stay as typed because `007` is not `7` in them."""

    options: ReadOptions
    keep_text: Callable[[str], bool]


def load_sheet(path: Path, form: SheetFormat) -> Sheet:
    options = form.options
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:.0f} GB. Export fewer columns.")
        if path.suffix.lower() in EXCEL:
            sheet = _from_workbook(path, options)
        elif path.suffix.lower() in (".parquet", ".pq"):
            sheet = _from_parquet(path, options)
        elif path.suffix.lower() in PACKAGES:
            sheet = from_frame(_package_frame(path, options.encoding, form.keep_text), path.name, options)
        else:
            parsed = read_delimited(path, options.encoding or "utf-8", options.decimal, options.subject, form.keep_text)
            sheet = _sheet(path.name, parsed.names, parsed.columns, parsed.lines, options)
            sheet = replace(sheet, marks=parsed.marks, place_word="line")
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Save it as 'CSV UTF-8', or give --encoding"
            " (cp1252 for Excel's plain CSV in Western Europe and the Americas, utf-16 for its Unicode text)."
        ) from None
    except (OSError, LookupError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error)[:200]}") from error
    return replace(sheet, paths=(path,))


def from_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> Sheet:
    """An index that has a name or holds text becomes a column."""
    unnamed_text = frame.index.nlevels == 1 and not pd.api.types.is_numeric_dtype(frame.index)
    levels = [
        (level or "", frame.index.get_level_values(position).to_series())
        for position, level in enumerate(frame.index.names)
        if (level is not None or unnamed_text) and level not in frame.columns
    ]
    pairs = [*levels, *frame.items()]
    names = column_names([str(label) for label, _ in pairs], name)
    return _sheet(name, names, [_from_series(series) for _, series in pairs], np.arange(len(frame)) + 1, options)


def _from_parquet(path: Path, options: ReadOptions) -> Sheet:
    """An index that pandas saved comes first, as it would in a CSV file."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(path).read()
    index = []
    for level in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, str):
            index.append((re.sub(r"__index_level_\d+__", "", level), table[level]))
            table = table.drop_columns(level)
        elif level["name"] is not None and level["name"] not in table.column_names:
            numbers = level["start"] + level["step"] * np.arange(len(table))
            index.append((str(level["name"]), pa.array(numbers)))
    pairs = [*index, *zip(table.column_names, table.columns, strict=True)]
    names = column_names([name for name, _ in pairs], str(path))
    return _sheet(path.name, names, [data for _, data in pairs], np.arange(len(table)) + 1, options)


def _package_frame(path: Path, encoding: str | None, keep_text: Callable[[str], bool]) -> pd.DataFrame:
    """Codes become their value labels in the columns that `keep_text` names, and missing where the label says so."""
    import pyreadstat

    try:
        options = {"encoding": encoding} if encoding else {}
        frame, about = getattr(pyreadstat, f"read_{PACKAGES[path.suffix.lower()]}")(str(path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path} cannot be read as a {path.suffix} file ({error}). Export it again.") from error
    for column, labels in about.variable_value_labels.items():
        missing = [code for code, label in labels.items() if MEANS_MISSING.fullmatch(label.strip())]
        values = frame[column].mask(frame[column].isin(missing))
        frame[column] = values.map(labels).where(values.isin(labels), values) if keep_text(column) else values
    return frame


def _from_workbook(path: Path, options: ReadOptions) -> Sheet:
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles = book.sheet_names
            wanted = [title for title in titles if options.sheet is None or key(title) == key(options.sheet)]
            if not wanted:
                raise InputError(f"--sheet: {path} has no worksheet {options.sheet!r}, only {listed(titles, 12)}.")
            grids = {title: _grid(book, title, merges=path.suffix.lower() != ".ods") for title in wanted}
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    tops = {title: [list(map(_cell_text, row)) for row in grid[:HEADER_DEPTH]] for title, grid in grids.items() if grid}
    if not tops:
        raise InputError(f"{path} is empty. Export the table again.")
    starts = {title: find_header(top, options.subject) for title, top in tops.items()}
    title = max(tops, key=lambda title: names_subject(tops[title][starts[title]], options.subject))
    start, body = starts[title], grids[title][starts[title] + 1 :]
    names = column_names(tops[title][start], str(path))
    columns = [_from_cells([row[index] for row in body]) for index in range(len(names))]
    sheet = _sheet(path.name, names, columns, np.arange(len(body)) + start + 2, options)
    note = f"Worksheet {title!r} of {len(tops)} was read. --sheet chooses another."
    return replace(sheet, notes=(note,)) if len(tops) > 1 else sheet


def _grid(book: CalamineWorkbook, title: str, merges: bool) -> list[list]:
    """A cell merged over several rows, such as an id beside its visits, holds for each."""
    worksheet = book.get_sheet_by_name(title, load_merged_cells=merges)
    grid = worksheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in worksheet.merged_cell_ranges if merges else ():
        for row in grid[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = grid[top][left : left + 1]
    return grid


def _from_series(series: pd.Series) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _from_cells(series.astype(object).where(series.notna(), "").tolist())


def _from_cells(values: list[object]) -> pa.Array:
    if all(isinstance(value, float) or (isinstance(value, str) and not value) for value in values):
        return pa.array([None if value == "" else value for value in values], pa.float64())
    return pa.array(list(map(_cell_text, values)), pa.string())


def _cell_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    text = str(value).removesuffix(".0")
    # A true number among text must not look like thousands, as 1.234 would.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text


def _sheet(
    name: str, names: list[str], arrays: Sequence[pa.Array | pa.ChunkedArray], places: np.ndarray, options: ReadOptions
) -> Sheet:
    """A sheet of floats and text, without empty rows, nameless empty columns or repeated columns."""
    columns: dict[str, pa.ChunkedArray] = {}
    for column, array in zip(names, arrays, strict=True):
        data = _floats_or_text(array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]))
        if column in columns and not columns[column].equals(data):
            raise InputError(f"{name} has two different columns named {column!r}. Rename or delete one.")
        if not column.startswith("unnamed ") or has_value(data).any():
            columns[column] = data
    used = np.zeros(len(places), dtype=bool)
    for data in columns.values():
        used |= has_value(data)
        if used.all():
            break
    if not used.any():
        raise InputError(f"{name} has no rows below its header. Export the table again.")
    if not used.all():
        columns = {column: data.filter(used) for column, data in columns.items()}
    marks = frozenset(options.decimal or "")
    return Sheet(name, columns, places[used], marks=marks, missing=tuple(split_names(options.missing)))


def _floats_or_text(data: pa.ChunkedArray) -> pa.ChunkedArray:
    if data.type == pa.float64():
        return data
    if pa.types.is_dictionary(data.type):
        data = data.cast(data.type.value_type)
    kind = data.type
    if pa.types.is_boolean(kind):
        return pc.if_else(data, "True", "False")
    if pa.types.is_binary(kind):
        try:
            return data.cast(pa.string())
        except pa.ArrowInvalid as error:
            raise UnicodeError from error
    if pa.types.is_duration(kind):
        raise InputError("A column holds durations. Convert it to numbers, with a name such as 'days' or 'months'.")
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    # Integers too long for a float are ids.
    too_long = pa.types.is_integer(kind) and (pc.max(data).as_py() or 0) > 2**53
    try:
        return data.cast(pa.float64() if (is_number and not too_long) or kind == pa.null() else pa.string(), safe=False)
    except pa.ArrowNotImplementedError:
        return pa.chunked_array([pa.array(list(map(str, data.to_pylist())), pa.string())])
