"""Writing outputs: whole or not at all, never over an input, and with text that stays text."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from longmark.errors import InputError

PathLike = str | os.PathLike[str]

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = re.compile(r"^(?![+-]?[\d.]+$)(?=[=+\-@\t\r])")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Give a scratch path, with the same suffix, that replaces `path` once the block succeeds."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:8]}.{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def protect_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse outputs that are folders or that would replace an input."""
    sources = [path for source in inputs if (path := Path(source).expanduser()).exists()]
    for output in (Path(output).expanduser() for output in outputs):
        if output.is_dir():
            raise InputError(f"{output} is a folder, where a file is to be written. Choose another --out.")
        if output.exists() and any(output.samefile(source) for source in sources):
            raise InputError(f"{output} is an input, and would be overwritten. Choose another --out.")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table without its index, as Parquet or TSV if the suffix says so, else as CSV."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: tables are written as .csv, .tsv or .parquet. Choose one of these for --out.")
    with atomic(path) as scratch:
        if suffix == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            _write_delimited(table, scratch, "\t" if suffix == ".tsv" else ",")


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
        pyarrow.csv.write_csv(pa.table(arrays, names=[str(i) for i in range(len(arrays))]), file, options)


def _defused(cells: pd.Series) -> pd.Series:
    """As text, with an apostrophe before whatever a spreadsheet would run as a formula."""
    text = cells.astype("string")
    risky = [cell for cell in text.dropna().unique() if FORMULA.match(cell)]
    return text.mask(text.isin(risky), "'" + text)
