"""From the user's paths, folders and DataFrames to understood tables."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from longmark.errors import InputError
from longmark.files import PathLike
from longmark.options.reading import ReadOptions
from longmark.readers.columns.roles import NoSubjectColumn, keeps_text, understand
from longmark.readers.columns.table import Layout, Table
from longmark.readers.folders import files_in, passed_over
from longmark.readers.genotypes import read_fam_table
from longmark.readers.layouts import recognise
from longmark.readers.layouts.stats_files import is_stats_file, read_stats
from longmark.readers.sheets import Sheet, SheetFormat, from_frame, load_sheet, stacked
from longmark.text import listed

Source: TypeAlias = PathLike | pd.DataFrame
Data: TypeAlias = Source | Sequence[Source]

SAMPLE_FILES = {".bed": ".fam", ".bim": ".fam", ".pgen": ".psam", ".pvar": ".psam"}
IMAGE_OR_CALLS = re.compile(r".*\.(nii|mgz|mgh|vcf|bcf|raw|ped|bgen)(\.b?gz)?", re.I)


@dataclass
class Inputs:
    """The tables, and the PLINK filesets that were given in the place of a table."""

    tables: list[Table] = field(default_factory=list)
    filesets: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_inputs(data: Data, options: ReadOptions) -> Inputs:
    frames, files, unread = _gather(data)
    inputs = Inputs(notes=[passed_over(unread)] if unread else [])
    sheets = [
        from_frame(frame, "the table" if len(frames) == 1 else f"table {number}", options)
        for number, frame in enumerate(frames, 1)
    ]
    if stats := [path for path in files if is_stats_file(path)]:
        sheets.append(read_stats(stats, options))
    form = SheetFormat(options, keeps_text(options))
    sharing_name = Counter(path.name for path in files)
    for path in (path for path in files if not is_stats_file(path)):
        sheets.append(_read_plink(path, options, inputs) if _is_plink(path) else load_sheet(path, form))
        if sharing_name[path.name] > 1:
            sheets[-1] = replace(sheets[-1], name=str(path))

    found_in_folder = {path for path, named in files.items() if not named}
    recognised = _stack(sheets, options)
    for sheet, layout in recognised:
        if sheet.has("predicted") and found_in_folder.intersection(sheet.paths):
            inputs.notes.append(f"{sheet.name} holds predictions, and was not used.")
            continue
        try:
            inputs.tables.append(understand(sheet, layout, options, alone=len(recognised) == 1))
        except NoSubjectColumn:
            if len(recognised) == 1 or not found_in_folder.intersection(sheet.paths):
                raise
            inputs.notes.append(f"{sheet.name} has no column of subject ids, and was not used.")
    if not inputs.tables:
        raise InputError(f"None of {listed(sheet.name for sheet in sheets)} has subject ids. Name them with --subject.")
    return inputs


def read_text_table(path: PathLike) -> pd.DataFrame:
    """Any table, such as a list of images, with every cell as clean text or None."""
    sheet = load_sheet(Path(path), SheetFormat(ReadOptions(), keep_text=lambda name: True))
    return pd.DataFrame({column: sheet.text(column) for column in sheet.columns})


def _gather(data: Data) -> tuple[list[pd.DataFrame], dict[Path, bool], list[Path]]:
    """The DataFrames; each file once, with whether the user named it or only its folder; and the files not read."""
    sources = list(data) if isinstance(data, list | tuple) else [data]
    if not sources or not all(isinstance(source, str | os.PathLike | pd.DataFrame) for source in sources):
        raise InputError("The data must be a path, a folder or a DataFrame, or a list of them.")
    files: dict[Path, tuple[Path, bool]] = {}
    others: list[Path] = []
    for path in (Path(source).expanduser() for source in sources if isinstance(source, str | os.PathLike)):
        if not os.path.exists(path):  # noqa: PTH110 - pathlib raises on a name that is too long
            raise InputError(f"{path} does not exist. Check the path.")
        if IMAGE_OR_CALLS.fullmatch(path.name):
            raise InputError(f"{path} is not a table. Give genotypes with --genotypes, and images to longmark extract.")
        found, unknown = files_in(path) if path.is_dir() else ([path], [])
        others += unknown
        if not found:
            example = f", such as {unknown[0]}" if unknown else ""
            raise InputError(
                f"{path} holds no tables, and none of BIDS or FreeSurfer below it. Name the files{example}."
            )
        # A pattern such as study.* names one PLINK fileset three times.
        for file in sorted(found, key=lambda file: _is_plink(file)):
            same = _sample_file(file).resolve()
            if same not in files or file.suffix in (".bed", ".pgen"):
                files[same] = (file, not path.is_dir())
    unread = [path for path in dict.fromkeys(others) if path.resolve() not in files]
    return [source for source in sources if isinstance(source, pd.DataFrame)], dict(files.values()), unread


def _is_plink(path: Path) -> bool:
    return path.suffix in (*SAMPLE_FILES, *SAMPLE_FILES.values())


def _sample_file(path: Path) -> Path:
    return path.with_suffix(SAMPLE_FILES[path.suffix]) if path.suffix in SAMPLE_FILES else path


def _read_plink(path: Path, options: ReadOptions, inputs: Inputs) -> Sheet:
    samples = _sample_file(path)
    if not samples.is_file():
        raise InputError(f"{path} has no {samples.name} beside it. Keep a fileset's files together.")
    if path != samples:
        inputs.filesets.append(path)
    return replace(from_frame(read_fam_table(samples), samples.name, options), paths=(samples,))


def _stack(sheets: Sequence[Sheet], options: ReadOptions) -> list[tuple[Sheet, Layout]]:
    """Each sheet with its layout; the sheets of a layout that stacks become one."""
    groups: dict[object, tuple[list[Sheet], Layout]] = {}
    for sheet in sheets:
        layout = recognise(sheet)
        for part in layout.split(sheet, options):
            group, _ = groups.setdefault(layout.name if layout.stacks else len(groups), ([], layout))
            group.append(layout.prepare(part, options))
    return [(stacked(group, f"{len(group):,} {layout.name} files"), layout) for group, layout in groups.values()]
