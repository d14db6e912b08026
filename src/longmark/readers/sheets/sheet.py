"""A table's columns as they were saved, and their values as text, numbers or dates."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from longmark.errors import InputError
from longmark.readers.sheets import cells
from longmark.readers.sheets.dates import date_readings
from longmark.text import key, listed


@dataclass(frozen=True, eq=False)
class Sheet:
    """Named columns, each float64 or text.

    Attributes
    ----------
    places : where users find each row: its line or row number, or text where the rows come from several files.
    marks : the decimal marks that the file's numbers prove, or that the user gave.
    missing : the user's own codes for a missing value.
    bounded : the columns in which a censored value was read as its bound.
    """

    name: str
    columns: dict[str, pa.ChunkedArray]
    places: np.ndarray
    paths: tuple[Path, ...] = ()
    place_word: str = "row"
    marks: frozenset[str] = frozenset()
    missing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    bounded: set[str] = field(default_factory=set)
    _numeric: dict[str, bool] = field(default_factory=dict, init=False)
    _parsed: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def file_name(self) -> str:
        """The name without its folders, which it has only where two files share one."""
        return Path(self.name).name

    def find(self, name: str) -> str | None:
        """The column with this name, or else with this name in another case or punctuation."""
        if name in self.columns:
            return name
        return self._by_key.get(key(name))

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(column): column for column in reversed(self.columns) if key(column)}

    def matching(self, pattern: str | re.Pattern[str]) -> list[str]:
        """The columns whose whole names, as `key` spells them, fit a pattern."""
        matches = re.compile(pattern).fullmatch
        return [column for column in self.columns if matches(key(column))]

    def has_any(self, *names: str) -> bool:
        return any(map(self.find, names))

    def has(self, *names: str) -> bool:
        return all(self.find(name) for name in names)

    def spot(self, row: int) -> str:
        place = self.places[row]
        return place if isinstance(place, str) else f"{self.place_word} {place}"

    def place(self, row: int) -> str:
        return self.spot(row) if isinstance(self.places[row], str) else f"{self.name}, {self.spot(row)}"

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.place(row)}, column {column!r}: {problem}")

    def holds_floats(self, column: str) -> bool:
        return pa.types.is_floating(self.columns[column].type)

    def may_hold_words(self, column: str) -> bool:
        """Whether a column is text or wholly empty."""
        data = self.columns[column]
        return not self.holds_floats(column) or data.null_count == len(data)

    def text(self, column: str, convert: Callable[[str], Any] | None = None) -> pd.Series:
        """Each cell as clean text, or what `convert` makes of that; None where missing, or if no column is found."""
        if (found := self.find(column)) is None:
            return pd.Series([None] * len(self), dtype=object)
        codes, texts = self._distinct(found)
        values = [convert(text) if convert and text is not None else text for text in texts]
        return pd.Series(np.fromiter(values, object, len(values))[codes], dtype=object)

    def is_numeric(self, column: str) -> bool:
        """Whether at least half of the filled cells are meant as numbers."""
        if not self.holds_floats(column) and column not in self._numeric:
            self._numeric[column] = self.share(column, cells.looks_numeric) >= 0.5 or self._holds_answers(column)
        return self.holds_floats(column) or self._numeric[column]

    def _holds_answers(self, column: str) -> bool:
        return all(map(cells.is_answer, self.examples(column))) and self.share(column, cells.is_answer) == 1

    def examples(self, column: str) -> list[str]:
        """A few of a column's distinct cells, as clean text."""
        texts = (cells.cleaned(_as_text(cell)) for cell in self.columns[column].drop_null().unique()[:20].to_pylist())
        return [text for text in texts if text is not None and text not in self.missing]

    def share(self, column: str, test: Callable[[str], object]) -> float:
        """The share of filled cells that pass a test; 1 if none is filled."""
        passed = self.text(column, lambda text: bool(test(text))).dropna()
        return float(passed.astype(bool).mean()) if len(passed) else 1.0

    def numbers(self, column: str) -> np.ndarray:
        """A column as finite numbers or NaN. The result is shared, so do not write to it."""
        column = self.find(column) or column
        if column not in self._parsed:
            is_float = self.holds_floats(column)
            values = self.columns[column].combine_chunks().to_numpy(False) if is_float else self._parse_numbers(column)
            if (infinite := np.isinf(values)).any():
                raise self.error(int(infinite.argmax()), column, "the value is infinite. Correct it or leave it empty.")
            if codes := [code for code in (cells.readings(text)[0] for text in self.missing) if code is not None]:
                values = np.where(np.isin(values, codes), np.nan, values)
            if is_float:
                # Sharing the memory lets Arrow free its own copy.
                self.columns[column] = pa.chunked_array([pa.array(values, pa.float64())])
            self._parsed[column] = values
        return self._parsed[column]

    def with_columns(self, columns: Mapping[str, np.ndarray | pd.Series | str]) -> Sheet:
        """With these columns added or replaced: each numbers, text, or one text for every row."""
        arrays = {
            name: pa.chunked_array([pa.repeat(new, len(self)) if isinstance(new, str) else _array(new)])
            for name, new in columns.items()
        }
        return replace(self, columns=self.columns | arrays)

    def without(self, columns: Collection[str]) -> Sheet:
        gone = set(columns)
        return replace(self, columns={name: data for name, data in self.columns.items() if name not in gone})

    def noting(self, note: str) -> Sheet:
        return replace(self, notes=(*self.notes, note))

    def dates(self, column: str, order: str | None) -> np.ndarray:
        """A column as day numbers. `order` settles dates such as 03/04/2019 if no other date in the column does."""
        codes, texts = self._distinct(column)
        found = [(np.nan, np.nan) if text is None else date_readings(text) for text in texts]

        def refuse(index: int, problem: str) -> InputError:
            return self.error(int((codes == index).argmax()), column, f"{texts[index]!r} {problem}")

        if (None, None) in found:
            raise refuse(found.index((None, None)), "is not a date. Write it as 2019-04-23, or leave it empty.")
        day_first, month_first = np.array(found, dtype=float).reshape(-1, 2).T
        only_day_first = np.isnan(month_first) > np.isnan(day_first)
        only_month_first = np.isnan(day_first) > np.isnan(month_first)
        if only_day_first.any() and only_month_first.any():
            other = texts[only_day_first.argmax()]
            raise refuse(only_month_first.argmax(), f"has the month first, but {other!r} the day. Use one order.")
        order = "dmy" if only_day_first.any() else "mdy" if only_month_first.any() else order
        if order is None and (unclear := np.abs(day_first - month_first) > 0).any():
            raise refuse(unclear.argmax(), "could have the day or the month first. Give --date-order dmy or mdy.")
        return (month_first if order == "mdy" else day_first)[codes]

    def _distinct(self, column: str) -> tuple[np.ndarray, list[str | None]]:
        """Cells repeat, so each distinct one is read once: their clean texts, and each row's index among them."""
        encoded = self.columns[column].combine_chunks().dictionary_encode(null_encoding="encode")
        texts = [None if cell is None else cells.cleaned(_as_text(cell)) for cell in encoded.dictionary.to_pylist()]
        return encoded.indices.to_numpy(), [None if text in self.missing else text for text in texts]

    def _parse_numbers(self, column: str) -> np.ndarray:
        codes, texts = self._distinct(column)
        if self._holds_answers(column):
            texts = [text and cells.ANSWERS.get(text.casefold(), text) for text in texts]
        found = [(np.nan, np.nan) if text is None else cells.readings(text) for text in texts]
        marks = {mark for mark in map(cells.proven_mark, found) if mark} or self.marks
        values = np.empty(len(texts))
        for index, (text, (point, comma)) in enumerate(zip(texts, found, strict=True)):
            problem = None
            if point is None and comma is None:
                problem = "is not a number. Correct or empty it, or leave the column out with --features '!NAME'."
            elif point is None or comma is None:
                values[index] = comma if point is None else point
            elif abs(point - comma) > 0 and len(marks) != 1 and (marks or "," in str(text)):
                problem = f"could be {point:g} or {comma:g}. Use one decimal mark, and give it with --decimal."
            else:
                values[index] = comma if marks == {","} else point
            if problem:
                raise self.error(int((codes == index).argmax()), column, f"{str(text)[:40]!r} {problem}")
            if text and cells.is_bound(text):
                self.bounded.add(column)
        return values[codes]


def _array(values: np.ndarray | pd.Series) -> pa.Array:
    return pa.array(values, pa.string() if values.dtype == object else pa.float64(), from_pandas=True)


def _as_text(cell: str | float) -> str:
    return cell if isinstance(cell, str) else re.sub(r"\.0$", "", repr(cell))


def no_such_column(option: str, name: str, sheets: Sequence[Sheet]) -> InputError:
    columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
    close = difflib.get_close_matches(name, columns, n=3)
    hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The columns are {listed(columns, 12)}."
    flag = option.replace("_", "-")
    return InputError(f"--{flag}: there is no column {name!r} in {listed(sheet.name for sheet in sheets)}. {hint}")
