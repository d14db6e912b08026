"""PLINK's text files: whitespace-separated, and compressed or not."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pandas as pd

from longmark.errors import InputError
from longmark.readers.sheets.delimited import open_text


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file, whose faults in reading become an InputError."""
    try:
        with open_text(path, "utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (OSError, pd.errors.ParserError) as error:
        raise InputError(f"{path} cannot be read ({str(error).strip()}). Copy or export it again.") from error


def read_columns(path: Path, layouts: list[list[str]], only: Collection[str] | None = None) -> pd.DataFrame:
    """A .bim, .fam, .pvar or .psam as text, indexed by line number.

    A line that starts with one `#` names the columns, of which `only` are read. Without it they are the first
    of `layouts` that the file is wide enough for.
    """
    with opened(path) as file:
        header, skipped = "", 0
        while (line := file.readline()).startswith("#") or line.isspace():
            header, skipped = line if line.startswith("#") and not line.startswith("##") else header, skipped + 1
    if not line:
        raise InputError(f"{path} is empty. Copy or export it again.")
    found = len(line.split())
    default_names = next((names for names in layouts if len(names) <= found), layouts[0])
    names = header[1:].split() or default_names + [f"column{number + 1}" for number in range(len(default_names), found)]
    # A .pvar's INFO may hold spaces, which is harmless where it is not read.
    if found < len(names) or (found > len(names) and not only):
        raise InputError(
            f"{path}, line {skipped + 1}: expected {len(names)} columns with spaces or tabs between them "
            f"({' '.join(names[:6])}), found {found}."
        )
    if len(set(names)) < len(names):
        raise InputError(f"{path}: the header names a column twice. Rename one.")
    with opened(path) as file:
        table = pd.read_csv(
            file,
            sep=r"\s+",
            names=names,
            usecols=[names[0], *(name for name in names[1:] if name in only)] if header and only else None,
            dtype=str,
            skiprows=skipped,
            index_col=False,
            na_filter=False,
            skip_blank_lines=False,
            quoting=csv.QUOTE_NONE,
        )
    table.index += skipped + 1
    table = table[table.iloc[:, 0] != ""]
    if (short := table.iloc[:, -1] == "").any():
        raise InputError(f"{path}, line {short.idxmax()}: columns are missing. Copy or export the file again.")
    return table


def companion(path: Path, *suffixes: str) -> Path:
    """The file of the same fileset that has one of these suffixes."""
    for suffix in suffixes:
        for spelling in (suffix, suffix.upper()):
            if (candidate := path.with_name(path.stem + spelling)).is_file():
                return candidate
    raise InputError(f"{path} needs {path.stem}{suffixes[0]} in the same folder. Copy it there.")
