"""Finding a table's dates: split over several columns, under an unusual name, or one column for each modality."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.coding import plain
from longmark.readers.columns.measures import known_modality, modality_of_date
from longmark.readers.columns.table import Table
from longmark.readers.names import key, says, says_date
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.dates import date_readings
from longmark.text import listed

DATE_PART = re.compile(
    r"(?P<stem>.*?)(?:(?P<year>year|yr|yyyy)|(?P<month>month|mon?|mm)|(?P<day>day|dy|dd))(?P<of>of.+)?"
)
# Dates on which something was done to the record, and not to the subject.
STAMPS = r"(last ?)?update|export|download|upload|creat|modif|process|run ?date|user ?date|time ?stamp|data entry|stamp"
# Dates in a subject's history, on which nothing need have been measured.
MILESTONES = r"diagnos|dx\b|onset|conver|dement|censor|last|end\b|drop|withdr"


def holds_dates(sheet: Sheet, column: str) -> bool:
    """Whether a column holds dates: as text or, under a date's name, as spreadsheets' and other numbers."""
    if sheet.holds_floats(column) and not says_date(column):
        return False
    dates = [any(date_readings(text)) for text in sheet.examples(column)]
    return 2 * sum(dates) > len(dates) and (says_date(column) or not sheet.is_numeric(column))


def with_whole_dates(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With one column of dates in the place of each set of columns for a year, a month and perhaps a day."""
    asked = {key(name.lstrip("+")) for name in (*split_names(options.features), options.time or "")}
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    for column in sheet.columns:
        if key(column) not in asked and (match := DATE_PART.fullmatch(key(column))):
            part = next(part for part in ("year", "month", "day") if match[part])
            sets[match["stem"] + (match["of"] or "")[2:]][part] = column
    for stem, parts in sets.items():
        if "year" in parts and "month" in parts and _are_calendar(sheet, parts["year"], parts["month"]):
            year, month = (sheet.text(parts[part], plain) for part in ("year", "month"))
            day = sheet.text(parts["day"], plain).fillna("15") if "day" in parts else "15"
            dates = (year + "-" + month + "-" + day).where(
                month.str.isdecimal().ne(False), day + " " + month + " " + year
            )
            name = f"{stem} date".strip()
            rest = {column: data for column, data in sheet.columns.items() if column not in parts.values()}
            note = f"The columns {listed(parts.values())} are read as one date."
            sheet = replace(sheet, columns=rest, notes=(*sheet.notes, note))
            sheet = sheet if sheet.has(name) else sheet.with_columns({name: dates.astype(object)})
    return sheet


def _are_calendar(sheet: Sheet, year: str, month: str) -> bool:
    def is_month(text: str) -> bool:
        return 1 <= int(text) <= 12 if (text := plain(text)).isdecimal() else any(date_readings(f"1 {text} 2000"))

    is_year = re.compile(r"(18|19|20|21)\d\d(\.0+)?").fullmatch
    return bool(sheet.examples(year)) and sheet.share(year, is_year) > 0.9 and sheet.share(month, is_month) > 0.9


def free_dates(sheet: Sheet, taken: set[str]) -> list[str]:
    """The columns of dates that could be those of visits."""
    return [name for name in sheet.columns if name not in taken and holds_dates(sheet, name) and not says(name, STAMPS)]


def with_any_date(table: Table, alone: bool) -> Table:
    """A table with no usual column of times takes its only column of dates that could be those of visits."""
    if "time" in table.roles or "time" in table.layout.roles:
        return table
    dates = free_dates(table.sheet, set(table.roles.values()))
    subjects = table.rows["subject"]
    if subjects.is_unique:
        dates = [name for name in dates if not says(name, MILESTONES)]
    else:
        dates = [name for name in dates if table.sheet.text(name).groupby(subjects).nunique().max() > 1]
    needs_none = "session" in table.roles or (alone and subjects.is_unique)
    if len(dates) > 1 and not needs_none:
        raise InputError(
            f"{table.sheet.name} has several columns of dates: {listed(dates)}. Name that of the visit with --time."
        )
    return table.with_roles(time=dates[0]) if len(dates) == 1 else table


def split_by_dates(table: Table) -> list[Table]:
    """Where a date column names a modality, as `LP_date` does, that modality's columns become a table of their own."""
    sheet, parts = table.sheet, []
    if not table.is_tidy or table.rows["date"].isna().all():
        return [table]
    taken = set(table.roles.values())
    named = {column: modality_of_date(column) for column in free_dates(sheet, taken)}
    for date, modality in named.items():
        if modality in (None, modality_of_date(table.roles["time"])) or [*named.values()].count(modality) > 1:
            continue
        own = [
            name for name in sheet.columns if name not in {*taken, *named} and known_modality(name, date) == modality
        ]
        if not (own := list(filter(sheet.is_numeric, own))):
            continue
        roles = {role: column for role, column in table.roles.items() if role == "subject"} | {"time": date}
        columns = {name: sheet.columns[name] for name in (*roles.values(), *own)}
        part = replace(
            table, sheet=replace(sheet, name=f"{sheet.name} ({date})", columns=columns, paths=()), roles=roles, log=()
        )
        rows = table.rows[["subject"]].reindex(columns=table.rows.columns).astype(table.rows.dtypes)
        measured = np.any([~np.isnan(sheet.numbers(name)) for name in own], axis=0)
        part = replace(part, rows=rows[pd.Series(measured)[rows.index]]).with_modality(own, str(modality))
        parts.append(part.with_rows(date=sheet.dates(date, table.options.date_order)))
        rest = {name: data for name, data in table.sheet.columns.items() if name not in {date, *own}}
        table = replace(table, sheet=replace(table.sheet, columns=rest))
    return [table, *parts]
