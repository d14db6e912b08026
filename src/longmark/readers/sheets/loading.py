"""Loading a file as a sheet, in the format that its suffix names."""

from __future__ import annotations

import csv
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.sheets.delimited import read_delimited
from longmark.readers.sheets.frames import PACKAGE_READERS, PARQUET_SUFFIXES, read_package_file, read_parquet
from longmark.readers.sheets.sheet import Sheet
from longmark.readers.sheets.workbooks import WORKBOOK_SUFFIXES, read_workbook

MAX_BYTES = 8e9


def load_sheet(path: Path, options: ReadOptions, keep_text: Callable[[str], bool]) -> Sheet:
    """The sheet in a file. `keep_text` says which columns must stay as typed, because `007` is not `7` in them."""
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:.0f} GB. Export fewer columns.")
        if suffix in WORKBOOK_SUFFIXES:
            sheet = read_workbook(path, options)
        elif suffix in PARQUET_SUFFIXES:
            sheet = read_parquet(path, options)
        elif suffix in PACKAGE_READERS:
            sheet = read_package_file(path, options, keep_text)
        else:
            sheet = read_delimited(path, options, keep_text)
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Save it as 'CSV UTF-8', or give --encoding"
            " (cp1252 for Excel's plain CSV in Western Europe and the Americas, utf-16 for its Unicode text)."
        ) from None
    except (OSError, LookupError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as a table: {str(error)[:200]}") from error
    return replace(sheet, paths=(path,))
