"""Sheets from Excel and OpenDocument workbooks."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.sheets.building import cell_text, from_cells, new_sheet
from longmark.readers.sheets.header import HEADER_DEPTH, column_names, find_header, names_subject
from longmark.readers.sheets.sheet import Sheet
from longmark.text import key, listed

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """The worksheet that `--sheet` names, or else the first with a column of subject ids, or else the first."""
    grids = _worksheets(path, options.sheet)
    if not grids:
        raise InputError(f"{path} is empty. Export the table again.")
    headers = {title: _header(grid, options.subject) for title, grid in grids.items()}
    title = max(headers, key=lambda title: names_subject(headers[title][1], options.subject))
    header_row, header = headers[title]
    body = grids[title][header_row + 1 :]
    names = column_names(header, str(path))
    columns = (from_cells([row[index] for row in body]) for index in range(len(names)))
    sheet = new_sheet(path.name, names, columns, np.arange(len(body)) + header_row + 2, options)
    if len(grids) > 1:
        return sheet.noting(f"Worksheet {title!r} of {len(grids)} was read. --sheet chooses another.")
    return sheet


def _header(grid: list[list], subject: str | None) -> tuple[int, list[str]]:
    """The position of a worksheet's header, and its cells."""
    top = [list(map(cell_text, row)) for row in grid[:HEADER_DEPTH]]
    row = find_header(top, subject)
    return row, top[row]


def _worksheets(path: Path, wanted: str | None) -> dict[str, list[list]]:
    """The cells of the `wanted` worksheet, or of each, by title. Empty worksheets are left out."""
    from python_calamine import CalamineError, CalamineWorkbook

    shows_merges = path.suffix.lower() != ".ods"
    grids = {}
    try:
        with CalamineWorkbook.from_path(path) as book:
            titles = [title for title in book.sheet_names if wanted is None or key(title) == key(wanted)]
            if not titles:
                raise InputError(f"--sheet: {path} has no worksheet {wanted!r}, only {listed(book.sheet_names, 12)}.")
            for title in titles:
                worksheet = book.get_sheet_by_name(title, load_merged_cells=shows_merges)
                grids[title] = worksheet.to_python(skip_empty_area=False)
                for first, last in worksheet.merged_cell_ranges if shows_merges else ():
                    _fill_down(grids[title], first, last)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV.") from error
    return {title: grid for title, grid in grids.items() if grid}


def _fill_down(grid: list[list], first: tuple[int, int], last: tuple[int, int]) -> None:
    """Repeat a cell that is merged over several rows of one column, as an id is beside its visits."""
    (top, left), (bottom, right) = first, last
    if left == right:
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
