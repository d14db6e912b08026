"""From the user's paths, folders and DataFrames to understood tables."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from longmark.errors import InputError
from longmark.files import PathLike
from longmark.options.reading import ReadOptions
from longmark.readers.columns.event_columns import find_status
from longmark.readers.columns.roles import keeps_text, understand
from longmark.readers.columns.subject_column import NoSubjectColumn
from longmark.readers.columns.table import Layout, Table
from longmark.readers.folders import files_in, passed_over
from longmark.readers.genotypes import read_fam_table
from longmark.readers.layouts import recognise
from longmark.readers.layouts.stats_files import is_stats_file, read_stats
from longmark.readers.sheets import Sheet, from_frame, load_sheet, stacked
from longmark.text import listed

Source: TypeAlias = PathLike | pd.DataFrame
Data: TypeAlias = Source | Sequence[Source]

# The file that lists the samples of each other file of a PLINK fileset.
SAMPLE_FILES = {".bed": ".fam", ".bim": ".fam", ".pgen": ".psam", ".pvar": ".psam"}
IMAGE_OR_CALLS = re.compile(r".*\.(nii|mgz|mgh|vcf|bcf|raw|ped|bgen)(\.b?gz)?", re.I)


class Inputs(NamedTuple):
    """The tables, the options that they were read with, and the PLINK filesets given in the place of a table."""

    tables: list[Table]
    options: ReadOptions
    filesets: list[Path]
    notes: list[str]


def read_inputs(data: Data, options: ReadOptions, find_event: bool = False) -> Inputs:
    """The understood tables. With `find_event`, a column such as `status` becomes `--event` if none is better."""
    sources = list(data) if isinstance(data, list | tuple) else [data]
    if not sources or not all(isinstance(source, str | os.PathLike | pd.DataFrame) for source in sources):
        raise InputError("The data must be a path, a folder or a DataFrame, or a list of them.")
    frames = [source for source in sources if isinstance(source, pd.DataFrame)]
    files, unread = _files([Path(source).expanduser() for source in sources if isinstance(source, str | os.PathLike)])
    notes = [passed_over(unread)] if unread else []
    sheets = _sheets(frames, list(files), options)
    recognised = _with_layouts(sheets, options)
    tidy = [sheet for sheet, layout in recognised if layout.is_tidy]
    if find_event and not options.event and (status := find_status(tidy)):
        options = replace(options, event=status)
        notes.append(f"Column {status!r} is taken as the event. --event names another.")

    tables, alone = [], len(recognised) == 1
    for sheet, layout in recognised:
        # A folder may hold tables that are not meant as data.
        is_optional = not all(files[path] for path in sheet.paths if path in files)
        if is_optional and sheet.has("predicted"):
            notes.append(f"{sheet.name} holds predictions, and was not used.")
            continue
        try:
            tables.append(understand(sheet, layout, options, alone))
        except NoSubjectColumn:
            if alone or not is_optional:
                raise
            notes.append(f"{sheet.name} has no column of subject ids, and was not used.")
    if not tables:
        raise InputError(f"None of {listed(sheet.name for sheet in sheets)} has subject ids. Name them with --subject.")
    return Inputs(tables, options, [path for path in files if path.suffix in SAMPLE_FILES], notes)


def read_text_table(path: PathLike) -> pd.DataFrame:
    """Any table, such as a list of images, with every cell as clean text or None."""
    sheet = load_sheet(Path(path), ReadOptions(), keep_text=lambda name: True)
    return pd.DataFrame({column: sheet.text(column) for column in sheet.columns})


def _files(paths: Sequence[Path]) -> tuple[dict[Path, bool], list[Path]]:
    """Each file to read, once, with whether the user named it and not only its folder; and the files passed over."""
    files: dict[Path, tuple[Path, bool]] = {}
    others: list[Path] = []
    for path in paths:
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
        for file in sorted(found, key=_is_plink):
            same = _sample_file(file).resolve()
            if same not in files or file.suffix in (".bed", ".pgen"):
                files[same] = (file, not path.is_dir())
    return dict(files.values()), [path for path in dict.fromkeys(others) if path.resolve() not in files]


def _sheets(frames: Sequence[pd.DataFrame], paths: Sequence[Path], options: ReadOptions) -> list[Sheet]:
    """A sheet for each DataFrame and file, but one for all of FreeSurfer's `.stats` files."""
    sheets = [
        from_frame(frame, "the table" if len(frames) == 1 else f"table {number}", options)
        for number, frame in enumerate(frames, 1)
    ]
    if stats := list(filter(is_stats_file, paths)):
        sheets.append(read_stats(stats, options))
    keep_text, namesakes = keeps_text(options), Counter(path.name for path in paths)
    for path in filterfalse(is_stats_file, paths):
        sheet = _read_plink_samples(path, options) if _is_plink(path) else load_sheet(path, options, keep_text)
        sheets.append(replace(sheet, name=str(path)) if namesakes[path.name] > 1 else sheet)
    return sheets


def _is_plink(path: Path) -> bool:
    return path.suffix in (*SAMPLE_FILES, *SAMPLE_FILES.values())


def _sample_file(path: Path) -> Path:
    return path.with_suffix(SAMPLE_FILES[path.suffix]) if path.suffix in SAMPLE_FILES else path


def _read_plink_samples(path: Path, options: ReadOptions) -> Sheet:
    samples = _sample_file(path)
    if not samples.is_file():
        raise InputError(f"{path} has no {samples.name} beside it. Keep a fileset's files together.")
    return replace(from_frame(read_fam_table(samples), samples.name, options), paths=(samples,))


def _with_layouts(sheets: Sequence[Sheet], options: ReadOptions) -> list[tuple[Sheet, Layout]]:
    """Each sheet with its layout; the sheets of a layout that stacks become one."""
    groups: dict[object, tuple[list[Sheet], Layout]] = {}
    for sheet in sheets:
        layout = recognise(sheet)
        for part in layout.split(sheet, options):
            group, _ = groups.setdefault(layout.name if layout.stacks else len(groups), ([], layout))
            group.append(layout.prepare(part, options))
    return [(stacked(group, f"{len(group):,} {layout.name} files"), layout) for group, layout in groups.values()]
