"""Sheets from delimited text. The first lines show the separator, header and types, and Arrow parses the rest."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.sheets import cells
from longmark.readers.sheets.building import new_sheet
from longmark.readers.sheets.header import column_names, find_header
from longmark.readers.sheets.sheet import FLOATS, TEXT, Sheet
from longmark.separators import find_separator, split_lines

SAMPLE_LINES = 60
# A line this long is no title, so a few such lines are sample enough.
LONG_LINE, SAMPLE_LONG_LINES = 20_000, 10
SAMPLE_CELLS, FEWEST_SAMPLE_ROWS = 30_000, 5
MAX_LINE = 1 << 22
THOUSANDS_OR_HUNDREDS = re.compile(r"(?P<thousands>[1-9]\d?\.\d{3})|(?P<hundreds>[1-9]\d\d)")


@dataclass(frozen=True)
class Dialect:
    """What a file's first lines show.

    Attributes
    ----------
    header_end : the line on which the header ends, counting from 1.
    marks : the decimal marks that its numbers prove, or that the user gave.
    is_text : whether each column must be read as text. The others seem to hold only plain numbers.
    """

    encoding: str
    separator: str
    header_end: int
    names: list[str]
    marks: frozenset[str]
    is_text: list[bool]


def read_delimited(path: Path, options: ReadOptions, keep_text: Callable[[str], bool]) -> Sheet:
    """Delimited text as a sheet. Columns of plain numbers become floats, but for those that `keep_text` names."""
    dialect = _dialect(path, options, keep_text)
    source: Path | pa.Buffer = path
    if dialect.separator == " ":
        source, dialect = _with_tabs(path, dialect.encoding), replace(dialect, separator="\t", encoding="utf-8")
    table, blank_lines = _parse(source, dialect, path)
    lines = dialect.header_end + 1 + np.arange(len(table) + len(blank_lines))
    lines = lines[~np.isin(lines, blank_lines)][: len(table)]
    columns = table.columns
    _refuse_open_quotes(columns, dialect.separator, lines, path)
    return replace(new_sheet(path.name, dialect.names, columns, lines, options), marks=dialect.marks, place_word="line")


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """A text file, which may be compressed."""
    return io.TextIOWrapper(pa.input_stream(path), encoding, newline="")


def _dialect(path: Path, options: ReadOptions, keep_text: Callable[[str], bool]) -> Dialect:
    encoding = options.encoding or "utf-8"
    lines = _first_lines(path, encoding)
    separator = find_separator(lines)
    rows, line_ends = split_lines(lines, separator)
    header_row = find_header(rows, options.subject)
    body = [row for row in rows[header_row + 1 :] if any(map(str.strip, row))]
    names = column_names(_as_wide_as(rows[header_row], body), str(path))

    sample = [row for row in body if len(row) == len(names)][: max(SAMPLE_CELLS // len(names), FEWEST_SAMPLE_ROWS)]
    columns = list(zip(*sample, strict=True)) or [()] * len(names)
    marks = frozenset(options.decimal or _proven_marks(columns, separator))
    is_plain = _plain_number(marks).fullmatch
    # The first column may hold ids, whatever its name.
    is_text = [
        index == 0 or keep_text(name) or not all(map(is_plain, column))
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
    ]
    return Dialect(encoding, separator, line_ends[header_row], names, marks, is_text)


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines: list[str] = []
    long_lines = 0
    with open_text(path, encoding) as file:
        while len(lines) < SAMPLE_LINES and long_lines < SAMPLE_LONG_LINES and (line := file.readline(MAX_LINE)):
            lines.append(line)
            long_lines += len(line) > LONG_LINE
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Export the table again.")
    if lines[0].count("\0") > len(lines[0]) / 4:
        raise UnicodeError  # UTF-16 with no byte-order mark is valid UTF-8
    return lines


def _as_wide_as(header: list[str], body: list[list[str]]) -> list[str]:
    """The header with as many cells as the rows have, where they differ by one.

    R writes no name above its row names, and some programs end only the header or only the rows with a separator.
    """
    widths = {len(row) for row in body}
    if widths == {len(header) + 1}:
        return ["", *header] if any(row[-1].strip() for row in body) else [*header, ""]
    return header[:-1] if widths == {len(header) - 1} and not header[-1].strip() else header


def _proven_marks(columns: Sequence[Sequence[str]], separator: str) -> set[str]:
    marks = set()
    for mark in ".,":
        marked = (" ".join(cell.split()) for column in columns for cell in column if mark in cell)
        if any(cells.proven_mark(cells.number_readings(cell)) == mark for cell in islice(marked, 2000)):
            marks.add(mark)
    if not marks and separator != "," and any(map(_has_points_for_thousands, columns)):
        return {","}
    return marks


def _has_points_for_thousands(column: Sequence[str]) -> bool:
    """Whether a column holds only numbers such as `3.400` and others such as `980`, and some of each."""
    matches = (THOUSANDS_OR_HUNDREDS.fullmatch(cell) for cell in map(str.strip, column) if cell not in cells.MISSING)
    return {match and match.lastgroup for match in matches} == {"thousands", "hundreds"}


def _decimal_mark(marks: frozenset[str]) -> str:
    return "," if marks == {","} else "."


def _plain_number(marks: frozenset[str]) -> re.Pattern[str]:
    """The cells that Arrow reads rightly as a number or as missing."""
    mark = _decimal_mark(marks)
    number = rf" *[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)? *"
    # In a file that has both marks, `1.234` could be over a thousand.
    not_ambiguous = r"(?! *[+-]?[1-9]\d{0,2}\.\d{3} *$)" if len(marks) > 1 else ""
    return re.compile("|".join([not_ambiguous + number, r"\s*", *map(re.escape, cells.MISSING)]))


def _with_tabs(path: Path, encoding: str) -> pa.Buffer:
    """A file whose cells lie between runs of spaces, with a tab for each run, since Arrow takes one character."""
    with open_text(path, encoding) as file:
        lines = [re.sub(r'("[^"]*")| +', lambda match: match[1] or "\t", line.strip()) + "\n" for line in file]
    return pa.py_buffer("".join(lines).encode())


def _parse(source: Path | pa.Buffer, dialect: Dialect, path: Path) -> tuple[pa.Table, list[int]]:
    """The table below the header, and the numbers of the blank lines that are not in it.

    The fastest way is tried first: with the types that the first lines show, which also saves memory; then with the
    types that Arrow infers; and last on one thread, which allows line breaks in cells and can count lines.
    """
    types = {str(index): TEXT if is_text else FLOATS for index, is_text in enumerate(dialect.is_text)}
    texts = dict.fromkeys(compress(types, dialect.is_text), TEXT)
    blank_lines: list[int] = []
    uneven: list[arrow_csv.InvalidRow] = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f"{dialect.separator} \t\0\x1a"):
            uneven.append(row)
            return "error"
        blank_lines.append(row.number)
        return "skip"

    def attempt(known_types: dict[str, pa.DataType], serial: bool) -> pa.Table:
        return arrow_csv.read_csv(
            pa.input_stream(source),
            arrow_csv.ReadOptions(
                column_names=list(types),
                skip_rows=dialect.header_end,
                encoding=dialect.encoding,
                use_threads=not serial,
                block_size=min(max(MAX_LINE, 4096 * len(types)), 1 << 26),
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                ignore_empty_lines=False,
                newlines_in_values=serial,
                invalid_row_handler=on_uneven_row if serial else None,
            ),
            arrow_csv.ConvertOptions(
                column_types=known_types,
                null_values=[*cells.MISSING, " "],
                decimal_point=_decimal_mark(dialect.marks),
                strings_can_be_null=True,
            ),
        )

    for known_types in (types, texts):
        with suppress(pa.ArrowInvalid):
            return attempt(known_types, serial=False), []
    try:
        return attempt(texts, serial=True), blank_lines
    except pa.ArrowInvalid as error:
        if uneven:
            row = uneven[0]
            raise InputError(
                f"{path}, line {row.number}: the header has {row.expected_columns} cells, and this line"
                f" {row.actual_columns}. Correct or delete the line, which starts {row.text[:30]!r}."
            ) from None
        if re.search("Empty CSV|Could not skip", str(error)):
            raise InputError(f"{path} has no rows below its header. Export the table again.") from None
        raise UnicodeError if "UTF8" in str(error) else error from None


def _refuse_open_quotes(columns: Sequence[pa.ChunkedArray], separator: str, lines: np.ndarray, path: Path) -> None:
    """Refuse a cell that holds a whole row, which a quotation mark that is never closed has swallowed."""
    if len(columns) == 1:
        return
    whole_row = rf"[\r\n]([^\r\n]*?[{separator}]){{{min(len(columns) - 1, 20)}}}"
    for column in (column for column in columns if column.type == TEXT):
        row = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
        if row >= 0:
            raise InputError(f"{path}, line {lines[row]}: a quotation mark is never closed. Close or delete it.")
