"""Which of a folder's files are read, and the note on those that are not."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from longmark.readers.layouts import bids, cat12, clinica
from longmark.readers.layouts.stats_files import best_files, is_stats_file
from longmark.readers.sheets.frames import PACKAGE_READERS, PARQUET_SUFFIXES
from longmark.readers.sheets.workbooks import WORKBOOK_SUFFIXES
from longmark.text import counted, listed

TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".tab", ".table", ".table.dat", ".pheno", ".phe", ".covar")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *PACKAGE_READERS)
NO_TABLES = re.compile(r"\..*|fsaverage\w*|surf|label|scripts|touch|tmp|trash")
PROSE = re.compile(r"readme|licen[cs]e|changes|citation", re.I)


def files_in(root: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, and the other tables and `.stats` files.

    Any table directly in the folder is read. Deeper down, only those that BIDS, Clinica, CAT12 and FreeSurfer name.
    """
    paths = list(_walk(root))
    runs = [path for path in paths if is_stats_file(path)]
    tables = [path for path in paths if path.name.lower().endswith(TABLE_SUFFIXES)]
    filesets = [path for path in paths if path.parent == root and path.suffix in (".bed", ".pgen")]
    # A .txt file may be a table or prose, so it is read only if it is named.
    texts = [path for path in paths if path.parent == root and path.suffix == ".txt" and not PROSE.match(path.name)]
    read = {*best_files(runs), *filesets, *(path for path in tables if _is_known(path.relative_to(root)))}
    return sorted(read), sorted({*runs, *tables, *texts} - read)


def passed_over(paths: Collection[Path]) -> str:
    """A note that counts files by their names, less anything that could be a subject's id."""
    kinds = Counter(re.sub(r"(?<=sub-|ses-)[^_.]+|[^_.]*\d{2}[^_.]*", "*", path.name) for path in paths)
    names = listed((name if count == 1 else f"{name} ({count:,})" for name, count in sorted(kinds.items())), 12)
    return f"Passed over in the folders: {counted(len(paths), 'file')}, namely {names}. Name a file to read it."


def _walk(root: Path) -> Iterator[Path]:
    """Every file below a folder, less hidden ones and those in folders that hold no tables. Links may form loops."""
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        repeated = here.resolve() in visited
        visited.add(here.resolve())
        subfolders[:] = [] if repeated else sorted(name for name in subfolders if not NO_TABLES.fullmatch(name))
        yield from (here / name for name in names if not (repeated or name.startswith((".", "~$"))))


def _is_known(path: Path) -> bool:
    """Whether a table at this path below the folder is read."""
    folders = set(path.parent.parts)
    if not folders or clinica.STATISTICS_FILE.fullmatch(path.name) or cat12.FILE_NAME.search(path.name):
        return True
    is_bids = path.name in ("participants.tsv", "sessions.tsv") or path.match("phenotype/*.tsv")
    # Pipelines leave copies of the data set's own tables.
    return bool(is_bids or bids.SESSIONS_FILE.fullmatch(path.name)) and not folders & {"derivatives", "sourcedata"}
