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
from longmark.readers.sheets.dates import parse_dates
from longmark.text import key, listed

FLOATS, TEXT = pa.float64(), pa.string()


@dataclass(frozen=True, eq=False)
class Sheet:
    """Named columns, each float64 or text.

    Attributes
    ----------
    places : where users find each row: its number, or text with the file's name where the rows come from several.
    place_word : what such a number counts, "row" or "line".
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
    _numbers: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    _texts: dict[str, tuple[np.ndarray, list[str | None]]] = field(default_factory=dict, init=False)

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

    def short_place(self, row: int) -> str:
        """Where a row is, to someone who knows the sheet: "line 4"."""
        place = self.places[row]
        return place if isinstance(place, str) else f"{self.place_word} {place}"

    def place(self, row: int) -> str:
        """Where a row is: "a.csv, line 4"."""
        place = self.places[row]
        return place if isinstance(place, str) else f"{self.name}, {self.place_word} {place}"

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.place(row)}, column {column!r}: {problem}")

    def holds_floats(self, column: str) -> bool:
        return self.columns[column].type == FLOATS

    def may_hold_words(self, column: str) -> bool:
        """Whether a column is text or wholly empty."""
        data = self.columns[column]
        return data.null_count == len(data) or data.type != FLOATS

    def text(self, column: str, convert: Callable[[str], Any] | None = None) -> pd.Series:
        """Each cell as clean text, or what `convert` makes of that; None where missing, or if no column is found."""
        if (found := self.find(column)) is None:
            return pd.Series([None] * len(self), dtype=object)
        codes, texts = self._distinct(found)
        values = [convert(text) if convert and text is not None else text for text in texts]
        return pd.Series(np.fromiter(values, object, len(values))[codes], dtype=object)

    def is_numeric(self, column: str) -> bool:
        """Whether at least half of the filled cells are meant as numbers, or all are yes and no."""
        if column not in self._numeric:
            self._numeric[column] = self.holds_floats(column) or self._has_numbers_as_text(column)
        return self._numeric[column]

    def _has_numbers_as_text(self, column: str) -> bool:
        codes, texts = self._distinct(column)
        if all(text is None or cells.is_answer(text) for text in texts):
            return True
        numeric = [np.nan if text is None else cells.looks_numeric(text) for text in cells.without_unit(texts)]
        return bool(np.nanmean(np.array(numeric, float)[codes]) >= 0.5)

    def examples(self, column: str) -> list[str]:
        """A few of a column's distinct cells, as clean text."""
        return list(filter(None, map(self._clean, self.columns[column].drop_null().unique()[:20].to_pylist())))

    def share(self, column: str, test: Callable[[str], object]) -> float:
        """The share of filled cells that pass a test; 1 if none is filled."""
        passed = self.text(column, lambda text: bool(test(text))).to_numpy(float)
        return 1.0 if np.isnan(passed).all() else float(np.nanmean(passed))

    def numbers(self, column: str) -> np.ndarray:
        """A column as finite numbers or NaN. The result is shared, so do not write to it."""
        column = self.find(column) or column
        if column not in self._numbers:
            values = self._floats(column) if self.holds_floats(column) else self._numbers_in_text(column)
            if np.count_nonzero(infinite := np.isinf(values)):
                raise self.error(int(infinite.argmax()), column, "the value is infinite. Correct it or leave it empty.")
            if self._missing_numbers:
                values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
            self._numbers[column] = values
        return self._numbers[column]

    def dates(self, column: str, order: str | None) -> np.ndarray:
        """A column as day numbers. `order` settles dates such as 03/04/2019 if no other date in the column does."""
        return self._parse(column, lambda texts: parse_dates(texts, order))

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

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [number for number, _ in map(cells.number_readings, self.missing) if number is not None]

    def _clean(self, cell: str | float | None) -> str | None:
        if cell is None:
            return None
        text = cells.cleaned(cell if isinstance(cell, str) else repr(cell).removesuffix(".0"))
        return None if text in self.missing else text

    def _distinct(self, column: str) -> tuple[np.ndarray, list[str | None]]:
        """Each row's index among a column's distinct cells, and those as clean text. So each is read only once."""
        if column not in self._texts:
            encoded = self.columns[column].combine_chunks().dictionary_encode(null_encoding="encode")
            self._texts[column] = encoded.indices.to_numpy(), list(map(self._clean, encoded.dictionary.to_pylist()))
        return self._texts[column]

    def _floats(self, column: str) -> np.ndarray:
        data = self.columns[column]
        if data.num_chunks == 1 and not data.null_count:
            return data.chunk(0).to_numpy()
        values = data.combine_chunks().to_numpy(zero_copy_only=False)
        # Sharing this copy's memory lets Arrow free its own.
        self.columns[column] = pa.chunked_array([pa.array(values, FLOATS)])
        return values

    def _numbers_in_text(self, column: str) -> np.ndarray:
        values = self._parse(column, lambda texts: cells.parse_numbers(cells.without_unit(texts), self.marks))
        if any(text and cells.is_bound(text) for text in self._distinct(column)[1]):
            self.bounded.add(column)
        return values

    def _parse(self, column: str, parse: Callable[[list[str | None]], np.ndarray]) -> np.ndarray:
        """Each row's value, from a parser of the distinct cells. Its error names the first row with the bad cell."""
        codes, texts = self._distinct(column)
        try:
            return parse(texts)[codes]
        except cells.BadCell as bad:
            row = int((codes == bad.index).argmax())
            raise self.error(row, column, f"{str(texts[bad.index])[:40]!r} {bad.problem}") from None


def _array(values: np.ndarray | pd.Series) -> pa.Array:
    return pa.array(values, TEXT if values.dtype == object else FLOATS, from_pandas=True)


def no_such_column(option: str, name: str, sheets: Sequence[Sheet]) -> InputError:
    """The error for an option that names a column which no sheet has."""
    columns = list(dict.fromkeys(column for sheet in sheets for column in sheet.columns))
    close = difflib.get_close_matches(name, columns, n=3)
    hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The columns are {listed(columns, 12)}."
    flag = option.replace("_", "-")
    return InputError(f"--{flag}: there is no column {name!r} in {listed(sheet.name for sheet in sheets)}. {hint}")
