"""Writing outputs: whole or not at all, never over an input, and with text that stays text."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from filelock import FileLock, Timeout

from longmark.errors import InputError

PathLike = str | os.PathLike[str]

SCRATCH, LOCK = ".longmark-part.", ".longmark-lock."
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=[=+\-@\t\r])")
# Excel spells control characters as _x001B_, and so also an underscore that starts such text.
EXCEL_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
EXCEL_ROWS, EXCEL_COLUMNS = 1_048_575, 16_384


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that replaces `path` once the block succeeds.

    Writers of one path take turns. What a killed writer leaves is removed by the next run that writes in the folder.
    """
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _sweep(target.parent.absolute())
        with _reserved(target.parent, target.name, timeout=-1) as scratch:
            yield scratch
            scratch.replace(target)
    except OSError as error:
        if error.errno and (not error.filename or Path(str(error.filename)).name.startswith((SCRATCH, LOCK))):
            raise OSError(error.errno, os.strerror(error.errno), str(target)) from error
        raise


@contextmanager
def exclusive(folder: PathLike) -> Iterator[None]:
    """Hold a folder for one study, making it if need be. A kill releases it.

    Raises
    ------
    InputError
        If another process or thread holds it, or if it is a file.
    """
    folder = Path(folder).expanduser()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where a folder is needed. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(_reserved(folder, ".study", timeout=1))
        except Timeout:
            raise InputError(f"Another study is being written to {folder}. Wait, or choose another --out.") from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from error
        yield


@contextmanager
def _reserved(folder: Path, name: str, timeout: float) -> Iterator[Path]:
    """The scratch path for a name, under a lock. Both files go at the end."""
    scratch, lock = folder / (SCRATCH + name), folder / (LOCK + name)
    with FileLock(lock, timeout=timeout):
        try:
            yield scratch
        finally:
            scratch.unlink(missing_ok=True)
            with suppress(OSError):  # Windows cannot remove an open file, and filelock does so there.
                lock.unlink()


@lru_cache(maxsize=256)
def _sweep(folder: Path) -> None:
    """Remove what killed writers left. Only the first write in a folder pays for listing it."""
    for lock in folder.glob(f"{LOCK}*"):
        # filelock raises Timeout, an OSError, for a live writer.
        with suppress(OSError), _reserved(folder, lock.name.removeprefix(LOCK), timeout=0):
            pass


def protect_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse outputs that are folders or that would replace an input."""
    sources = [path for source in inputs if (path := Path(source).expanduser()).exists()]
    for output in (Path(output).expanduser() for output in outputs):
        if output.is_dir():
            raise InputError(f"{output} is a folder, where a file is to be written. Choose another --out.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table without its index, as Excel, Parquet or TSV if the suffix says so, else as CSV."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsm", ".xlsb", ".ods"):
        raise InputError(f"{path}: tables are written as .csv, .tsv, .xlsx or .parquet. Choose one of these for --out.")
    if suffix == ".xlsx" and (len(table) > EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS):
        raise InputError(
            f"{path}: an Excel sheet cannot hold {len(table):,} rows of {table.shape[1]:,} columns. "
            "Choose .csv or .parquet for --out."
        )
    with atomic(path) as scratch:
        if suffix == ".parquet":
            table.to_parquet(scratch, index=False)
        elif suffix == ".xlsx":
            _write_excel(table, scratch)
        else:
            _write_delimited(table, scratch, "\t" if suffix == ".tsv" else ",")


def _write_excel(table: pd.DataFrame, path: Path) -> None:
    """pandas would store text that starts with = as a formula, and #N/A as an error."""
    from openpyxl import Workbook  # It is slow to import.
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("longmark")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if not isinstance(value, str) and value not in (math.inf, -math.inf):
            return value
        text = WriteOnlyCell(sheet, EXCEL_ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value)))
        text.data_type = "s"
        return text

    sheet.append([cell(str(name)) for name in table.columns])
    for row in table.astype(object).where(table.notna(), None).to_numpy():
        sheet.append([cell(value) for value in row])
    book.save(path)


def _write_delimited(table: pd.DataFrame, path: Path, delimiter: str) -> None:
    """Arrow writes the rows, ten times faster than pandas. It quotes all text or none, so only if some needs it."""
    columns = [column for _, column in table.items()]
    texts = {i: _defused(column) for i, column in enumerate(columns) if column.dtype.kind not in "fiu"}
    arrays = [pa.array(texts.get(i, column), from_pandas=True) for i, column in enumerate(columns)]
    quoted = any(text.str.contains(f'["\r\n{delimiter}]').any() for text in texts.values())
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
    )
    header = pd.DataFrame(columns=_defused(table.columns.to_series())).to_csv(
        index=False, sep=delimiter, lineterminator="\n"
    )
    with path.open("wb") as file:
        file.write(header.encode())
        if len(table):  # for a chunk with no rows, Arrow writes whatever its buffer holds
            rows = pa.table(arrays, names=[str(i) for i in range(len(arrays))]).combine_chunks()
            pyarrow.csv.write_csv(rows, file, options)


def _defused(cells: pd.Series) -> pd.Series:
    """As text, with an apostrophe before whatever a spreadsheet would run as a formula."""
    text = cells.astype("string")
    risky = [cell for cell in text.dropna().unique() if FORMULA.match(cell)]
    return text.mask(text.isin(risky), "'" + text)
