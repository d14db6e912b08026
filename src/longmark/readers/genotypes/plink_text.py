"""PLINK's text files: whitespace-separated, and compressed or not."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.readers.genotypes.variant_tables import PROVISIONAL, SITE_COLUMNS
from longmark.readers.sheets.delimited import open_text

BIM_LAYOUTS = [["CHROM", "ID", "CM", "POS", "ALT", "REF"], ["CHROM", "ID", "POS", "ALT", "REF"]]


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
    header, skipped, line = _top(path)
    found = len(line.split())
    default_names = next((names for names in layouts if len(names) <= found), layouts[0])
    names = header or default_names + [f"column{number + 1}" for number in range(len(default_names), found)]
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


def _top(path: Path) -> tuple[list[str], int, str]:
    """The names in a file's header, the number of lines above its first row, and that row."""
    header: list[str] = []
    with opened(path) as file:
        for skipped, line in enumerate(file):
            if not (line.startswith("#") or line.isspace()):
                return header, skipped, line
            if line.startswith("#") and not line.startswith("##"):
                header = line[1:].split()
    raise InputError(f"{path} is empty. Copy or export it again.")


def read_sites(path: Path) -> pd.DataFrame:
    """The lines of a .bim or .pvar, with a VCF's column names."""
    sites = read_columns(path, BIM_LAYOUTS, only=SITE_COLUMNS)
    if absent := [name for name in SITE_COLUMNS[:-2] if name not in sites]:
        raise InputError(f"{path} has no {absent[0]} column. Export it again with PLINK.")
    if (bad := ~sites["POS"].str.fullmatch(r"-?[0-9]{1,18}")).any():
        line = bad.idxmax()
        raise InputError(f"{path}, line {line}: the position {sites['POS'][line]!r} is not a whole number. Correct it.")
    if path.suffix.lower() == ".bim":
        sites["INFO"] = PROVISIONAL
    return sites.astype({"POS": "int64[pyarrow]"}).astype({"POS": np.int64}).reset_index(drop=True)


def companion(path: Path, *suffixes: str) -> Path:
    """The file of the same fileset that has one of these suffixes."""
    for suffix in suffixes:
        for spelling in (suffix, suffix.upper()):
            if (candidate := path.with_name(path.stem + spelling)).is_file():
                return candidate
    raise InputError(f"{path} needs {path.stem}{suffixes[0]} in the same folder. Copy it there.")
