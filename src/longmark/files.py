"""Writing outputs: whole or not at all, never over an input, and with text that stays text."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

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
            _defused(table).to_csv(scratch, index=False, sep="\t" if suffix == ".tsv" else ",")


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def defuse(cell: object) -> object:
        return FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    table = table.copy(deep=False)
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].map(defuse)
    return table.rename(columns=defuse)
