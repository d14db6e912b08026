"""Finding a table's column of subject ids, and reading them."""

from __future__ import annotations

import re
from decimal import Decimal
from itertools import filterfalse, islice

import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.date_columns import holds_dates
from longmark.readers.columns.table import Table
from longmark.readers.names import IDENTIFIER, ROW_IDS, ROW_NUMBERS
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import number_readings
from longmark.text import key, listed

FOOT_ROWS = 3
REFORMATTED_NUMBER = re.compile(r"\d+[.,](0|00|0000+)|\d([.,]\d+)?[eE]\+\d\d", re.ASCII)
TOTALS = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.I)


class NoSubjectColumn(InputError):
    """A table has no column of subject ids."""


def with_subjects(table: Table, alone: bool) -> Table:
    """With each row's subject, and without any row of totals."""
    sheet = table.sheet
    named = table.roles.get("subject") or table.roles.get("scan")
    column = named or _unnamed_subjects(table, alone)
    if column is None:
        table = table.with_rows(subject=pd.Series([str(number + 1) for number in range(len(sheet))], dtype=object))
        return table.noting("There is no column of ids, so each row is one subject, numbered from 1.")
    is_guess = not named and table.is_tidy and not ROW_NUMBERS.fullmatch(key(column))
    table = table.noting(f"Column {column!r} is taken as the subject id. --subject names another.", is_guess)
    is_rid = table.layout.study is not None and key(column) == "rid"
    table = table.with_role("subject", column, sheet.text(column, _rid if is_rid else _id))
    table = _without_totals(table, column)
    if (empty := table.rows["subject"].isna()).any():
        problem = "the subject id is empty. Fill it in, or delete the row if it holds units, totals or a note."
        raise sheet.error(empty.idxmax(), column, problem)
    return table


def _id(text: str) -> str | None:
    """An id as typed, but for a whole number that a program wrote as `100000.00` or `1e+05`."""
    if REFORMATTED_NUMBER.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == number.to_integral():
        return str(int(number)) if "+" in text else re.split("[.,]", text)[0]
    return None if text == "-" else text


def _rid(text: str) -> str | None:
    """A RID is a number, however a spreadsheet has formatted it."""
    whole = [number for number in number_readings(text) if number is not None and number.is_integer()]
    return str(int(whole[0])) if whole else _id(text)


def _without_totals(table: Table, subject: str) -> Table:
    """Without the rows at the foot that say "Total": as their id, or in an early column where no other row does."""
    sheet = table.sheet
    foot = max(len(sheet) - FOOT_ROWS, 1)
    words = islice(filterfalse(sheet.holds_floats, sheet.columns), 3)
    for column in dict.fromkeys([subject, *words]):
        if not any(TOTALS.fullmatch(cell or "") for cell in sheet.columns[column][foot:].cast("string").to_pylist()):
            continue
        cells, totals = sheet.text(column), sheet.text(column, TOTALS.fullmatch).notna()
        is_only_last = totals.sum() == 1 and totals.iloc[-1] and column != table.roles.get("label")
        if column == subject or is_only_last:
            table = table.without(totals & cells.isin(cells[foot:]), "a row of totals")
    return table


def _unnamed_subjects(table: Table, alone: bool) -> str | None:
    """The column of ids where none has a usual name, or None if each row is plainly one subject."""
    sheet = table.sheet
    first, visits = next(iter(sheet.columns)), _visit_columns(table)
    if first in table.free_columns and _first_holds_ids(table, first, alone, bool(visits)):
        return first
    if alone and not visits and not any(_could_be_ids(sheet, column) for column in table.free_columns):
        return None
    cause = f"has visits in {visits[0]!r}, but" if visits else "has"
    raise NoSubjectColumn(
        f"{sheet.name} {cause} no column of subject ids with a usual name, such as 'subject'. Name it with --subject."
        f" Its columns are {listed(sheet.columns, 8)}."
    )


def _visit_columns(table: Table) -> list[str]:
    """The columns which show that a table with no ids has visits, and so needs them."""
    columns = [table.roles[role] for role in ("time", "session") if role in table.roles]
    if table.options.time:
        return columns
    # A bare `time`, or any time beside an event that has none, is the length of follow-up.
    is_survival = "event" in table.roles and "event_time" not in table.roles
    return [] if is_survival else [column for column in columns if key(column) != "time"]


def _first_holds_ids(table: Table, first: str, alone: bool, has_visits: bool) -> bool:
    """Whether the first column holds the ids: in a known layout, as a saved index, or as text that never repeats."""
    if not table.is_tidy:
        return True
    if first == ROW_IDS:
        return alone
    sheet = table.sheet
    is_index = ROW_NUMBERS.fullmatch(key(first)) is not None
    if sheet.is_numeric(first):
        is_nameless = is_index and first.startswith("unnamed ")
        return is_nameless and not has_visits and not any(map(IDENTIFIER.search, table.free_columns))
    return is_index or (alone and len(sheet) > 10 and sheet.text(first).is_unique and not holds_dates(sheet, first))


def _could_be_ids(sheet: Sheet, column: str) -> bool:
    if IDENTIFIER.search(column):
        return True
    is_varied_text = not sheet.is_numeric(column) and sheet.text(column).nunique() > max(10, len(sheet) / 20)
    return is_varied_text and not holds_dates(sheet, column)
