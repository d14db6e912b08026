"""Sheets from tables whose columns have types: DataFrames, Parquet, and the files of Stata, SPSS and SAS."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.names import ROLES, fits, says_date
from longmark.readers.sheets.building import from_cells, new_sheet
from longmark.readers.sheets.cells import MEANS_MISSING
from longmark.readers.sheets.header import column_names
from longmark.readers.sheets.sheet import Sheet

PARQUET_SUFFIXES = (".parquet", ".pq")
# pyreadstat's function for each suffix.
PACKAGE_READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
# A date of SAS or Stata with no date format: 1980 to 2039. As a spreadsheet's number, it would be before 1980.
DAYS_SINCE_1960 = (7305, 29219)


def from_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> Sheet:
    """A DataFrame as a sheet. An index that has a name or holds text becomes its first column."""
    is_text = frame.index.nlevels == 1 and not pd.api.types.is_numeric_dtype(frame.index)
    index = [
        (level or "", frame.index.get_level_values(position).to_series())
        for position, level in enumerate(frame.index.names)
        if (level is not None or is_text) and level not in frame.columns
    ]
    columns = [(str(label), _from_series(series)) for label, series in (*index, *frame.items())]
    return _numbered_sheet(name, columns, len(frame), options)


def read_parquet(path: Path, options: ReadOptions) -> Sheet:
    """A Parquet file as a sheet. An index that pandas saved comes first, as it would in a CSV file."""
    from pyarrow.parquet import ParquetFile

    table = ParquetFile(path).read()
    index = []
    for level in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(level, str):
            index.append((re.sub(r"__index_level_\d+__", "", level), table[level]))
            table = table.drop_columns(level)
        elif level["name"] is not None and level["name"] not in table.column_names:
            # Of a RangeIndex, pandas saves only the range.
            index.append((str(level["name"]), pa.array(level["start"] + level["step"] * np.arange(len(table)))))
    columns = [*index, *zip(table.column_names, table.columns, strict=True)]
    return _numbered_sheet(path.name, columns, len(table), options)


def read_package_file(path: Path, options: ReadOptions, keep_text: Callable[[str], bool]) -> Sheet:
    """A Stata, SPSS or SAS file as a sheet.

    Codes become their value labels in the columns that `keep_text` names, and missing where the label says so.
    """
    import pyreadstat

    suffix = path.suffix.lower()
    # A portable file has a character table of its own. The others take iconv's names, which Python's standard ones are.
    encoding = {"encoding": codecs.lookup(options.encoding).name} if options.encoding and suffix != ".por" else {}
    try:
        frame, about = getattr(pyreadstat, PACKAGE_READERS[suffix])(str(path), **encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise InputError(f"{path} cannot be read as a {path.suffix} file ({error}). Export it again.") from error
    for column, labels in about.variable_value_labels.items():
        missing = [code for code, label in labels.items() if MEANS_MISSING.fullmatch(label.strip())]
        values = frame[column].mask(frame[column].isin(missing))
        frame[column] = values.map(labels).where(values.isin(labels), values) if keep_text(column) else values
    if suffix in (".dta", ".sas7bdat", ".xpt"):
        for column in filter(says_date, frame.select_dtypes("number").columns):
            if not fits(column, ROLES["born"]) and frame[column].dropna().between(*DAYS_SINCE_1960).all():
                frame[column] = pd.to_datetime(frame[column], unit="D", origin="1960-01-01")
    return from_frame(frame, path.name, options)


def _numbered_sheet(name: str, columns: Sequence[tuple[str, pa.Array]], length: int, options: ReadOptions) -> Sheet:
    names = column_names([header for header, _ in columns], name)
    return new_sheet(name, names, (data for _, data in columns), np.arange(length) + 1, options)


def _from_series(series: pd.Series) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # objects of several types
        return from_cells(series.astype(object).where(series.notna(), "").tolist())
