"""Delimited text: its separator and header come from its first lines, and Arrow parses the rest."""

from __future__ import annotations

import io
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from longmark.errors import InputError
from longmark.readers.sheets import cells
from longmark.readers.sheets.header import column_names, find_header
from longmark.separators import find_separator, split_lines

SAMPLE_LINES = 60
SAMPLE_CELLS = 30_000
MAX_LINE = 1 << 22
THOUSANDS = re.compile(r"^(?:(?P<thousands>[1-9]\d?\.\d{3})|(?P<hundreds>[1-9]\d\d))$")


class Parsed(NamedTuple):
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    marks: frozenset[str]


def read_delimited(
    path: Path, encoding: str, decimal: str | None, subject: str | None, keep_text: Callable[[str], bool]
) -> Parsed:
    """Columns of plain numbers become floats, but for those that `keep_text` names."""
    with open_text(path, encoding) as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE), ""), SAMPLE_LINES))
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty. Export the table again.")
    if lines[0].count("\0") > len(lines[0]) / 4:
        raise UnicodeError
    separator = find_separator(lines)
    rows, line_ends = split_lines(lines, separator)
    at = find_header(rows, subject)
    body = [row for row in rows[at + 1 :] if "".join(row).strip()]
    names = column_names(_fitted(rows[at], body), str(path))
    whole = [row for row in body if len(row) == len(names)][: max(SAMPLE_CELLS // len(names), 5)]
    samples = list(zip(*whole, strict=True)) or [()] * len(names)
    text = [index == 0 or keep_text(name) for index, name in enumerate(names)]
    marks = frozenset(decimal or _proven_marks(samples, separator))
    mark = "," if marks == {","} else "."
    plain = re.compile(
        rf" *[+-]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)? *|\s*|{'|'.join(map(re.escape, cells.MISSING))}"
    )
    if len(marks) > 1:
        plain = re.compile(rf"(?! *[+-]?[1-9]\d{{0,2}}\.\d{{3}} *$)({plain.pattern})")
    text = [is_text or not all(map(plain.fullmatch, sample)) for is_text, sample in zip(text, samples, strict=True)]

    source: Path | bytes = path
    if separator == " ":
        with open_text(path, encoding) as file:
            source = "".join(
                re.sub(r'("[^"]*")| +', lambda m: m[1] or "\t", line.strip()) + "\n" for line in file
            ).encode()
        separator, encoding = "\t", "utf-8"
    table, skipped = _parse(source, str(path), encoding, separator, mark, line_ends[at], text)
    numbers = np.arange(line_ends[at] + 1, line_ends[at] + 1 + len(table) + len(skipped))
    numbers = numbers[~np.isin(numbers, skipped)][: len(table)]
    _refuse_open_quotes(table, separator, numbers, path)
    return Parsed(names, table.columns, numbers, marks)


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(path), encoding, newline="")


def _fitted(header: list[str], body: list[list[str]]) -> list[str]:
    """R writes no name above its row names, and some programs end only the header or only the rows with a separator."""
    widths = {len(row) for row in body}
    if widths == {len(header) + 1}:
        return ["", *header] if any(row[-1].strip() for row in body) else [*header, ""]
    return header[:-1] if widths == {len(header) - 1} and not header[-1].strip() else header


def _proven_marks(samples: list[tuple[str, ...]], separator: str) -> set[str]:
    marks = set()
    for mark in ".,":
        marked = (cell.strip() for sample in samples for cell in sample if mark in cell)
        if any(cells.proven_mark(cells.readings(" ".join(cell.split()))) == mark for cell in islice(marked, 2000)):
            marks.add(mark)
    return marks or ({","} if separator != "," and any(map(_has_points_for_thousands, samples)) else set())


def _has_points_for_thousands(sample: tuple[str, ...]) -> bool:
    """Whether a column holds numbers such as `3.400` beside others such as `980`."""
    kinds = {THOUSANDS.sub(lambda match: str(match.lastgroup), cell.strip()) for cell in sample}
    return kinds - set(cells.MISSING) == {"thousands", "hundreds"}


def _parse(
    source: Path | bytes, name: str, encoding: str, separator: str, mark: str, skip: int, text: list[bool]
) -> tuple[pa.Table, list[int]]:
    """The table below the header, and the numbers of the blank lines that are not in it."""
    skipped: list[int] = []
    uneven: list[arrow_csv.InvalidRow] = []

    def on_uneven_row(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f"{separator} \t\0\x1a"):
            uneven.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    def attempt(floats: bool, careful: bool) -> pa.Table:
        """Trusting the first lines' `floats` saves memory. Being `careful` counts lines, which takes one thread."""
        types = {str(index): pa.string() if is_text else pa.float64() for index, is_text in enumerate(text)}
        return arrow_csv.read_csv(
            pa.input_stream(source if isinstance(source, Path) else pa.py_buffer(source)),
            arrow_csv.ReadOptions(
                column_names=list(types),
                skip_rows=skip,
                encoding=encoding,
                use_threads=not careful,
                block_size=min(max(MAX_LINE, 4096 * len(text)), 1 << 26),
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                ignore_empty_lines=False,
                newlines_in_values=careful,
                invalid_row_handler=on_uneven_row if careful else None,
            ),
            arrow_csv.ConvertOptions(
                column_types={column: kind for column, kind in types.items() if floats or kind == pa.string()},
                null_values=[*cells.MISSING, " "],
                decimal_point=mark,
                strings_can_be_null=True,
            ),
        )

    for floats in (True, False):
        with suppress(pa.ArrowInvalid):
            return attempt(floats, careful=False), []
    try:
        return attempt(floats=False, careful=True), skipped
    except pa.ArrowInvalid as error:
        if uneven:
            row = uneven[0]
            raise InputError(
                f"{name}, line {row.number}: the header has {row.expected_columns} cells, and this line"
                f" {row.actual_columns}. Correct or delete the line, which starts {row.text[:30]!r}."
            ) from None
        if re.search("Empty CSV|Could not skip", str(error)):
            raise InputError(f"{name} has no rows below its header. Export the table again.") from None
        raise UnicodeError if "UTF8" in str(error) else error from None


def _refuse_open_quotes(table: pa.Table, separator: str, lines: np.ndarray, path: Path) -> None:
    """A quotation mark that is never closed would swallow the rows below it."""
    whole_row = rf"[\r\n]([^\r\n]*?\{separator if separator != chr(9) else 't'}){{{min(table.num_columns - 1, 20)}}}"
    for column in table.columns:
        if pa.types.is_string(column.type) and table.num_columns > 1:
            row = pc.index(pc.match_substring_regex(column, whole_row), True).as_py()
            if row >= 0:
                raise InputError(f"{path}, line {lines[row]}: a quotation mark is never closed. Close or delete it.")
