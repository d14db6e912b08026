"""Finding a table's dates: split over several columns, or under an unusual name."""

from __future__ import annotations

import re
from collections import defaultdict

import pandas as pd

from longmark.cohort import MRI
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.coding import plain
from longmark.readers.columns.measures import OCCASIONS, modality_of_date
from longmark.readers.columns.table import Table
from longmark.readers.names import says, says_date
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.dates import compact_date, date_readings
from longmark.text import key, listed

DATE_PART = re.compile(
    r"(?P<stem>.*?)(?:(?P<year>year|yr|yyyy)|(?P<month>month|mon?|mm)|(?P<day>day|dy|dd))(?P<of>of.+)?"
)
# A spreadsheet's numbers for the years 1970 to 2050 are dates under a name with one of these words.
SERIAL_DAYS = (25569, 54789)
HINTS = r"\w*dt\b|do[aestv]\b|on$|when|fecha|drawn|collect|sampled|seen|scanned|acq|assessed|visit$|exam$"
# Dates on which something was done to the record, and not to the subject.
STAMPS = r"(last ?)?update|export|download|upload|creat|modif|process|run ?date|user ?date|time ?stamp|data entry|stamp"
# Dates in a subject's history, on which nothing need have been measured.
MILESTONES = r"diagnos|dx\b|onset|conver|dement|censor|last|end\b|drop|withdr"


def holds_dates(sheet: Sheet, column: str) -> bool:
    """Whether a column holds dates: as text, as 20190423, or as a spreadsheet's numbers under a name that hints so."""
    is_named = says_date(column)
    if sheet.holds_floats(column) and not is_named and not (sheet.columns[column].to_numpy() > SERIAL_DAYS[0]).any():
        return False
    dates = [any(date_readings(text)) for text in sheet.examples(column)]
    if 2 * sum(dates) <= len(dates):
        return False
    if is_named or not sheet.is_numeric(column) or sheet.share(column, compact_date) == 1:
        return True
    return says(column, HINTS) and bool(pd.Series(sheet.numbers(column)).dropna().between(*SERIAL_DAYS).all())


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
            sheet = sheet.without(parts.values()).noting(f"The columns {listed(parts.values())} are read as one date.")
            sheet = sheet if sheet.has(name) else sheet.with_columns({name: dates.astype(object)})
    return sheet


def _are_calendar(sheet: Sheet, year: str, month: str) -> bool:
    def is_month(text: str) -> bool:
        return 1 <= int(text) <= 12 if (text := plain(text)).isdecimal() else any(date_readings(f"1 {text} 2000"))

    is_year = re.compile(r"(18|19|20|21)\d\d(\.0+)?").fullmatch
    return bool(sheet.examples(year)) and sheet.share(year, is_year) > 0.9 and sheet.share(month, is_month) > 0.9


def free_dates(table: Table) -> list[str]:
    """The columns of dates that could be those of visits."""
    return [name for name in table.free_columns if holds_dates(table.sheet, name) and not says(name, STAMPS)]


def with_any_date(table: Table, alone: bool) -> Table:
    """A table with no usual column of times takes its only column of dates that could be those of visits."""
    if "time" in table.roles or "time" in table.layout.roles:
        return table
    dates = free_dates(table)
    subjects = table.rows["subject"]
    if subjects.is_unique:
        dates = [name for name in dates if not says(name, MILESTONES)]
    else:
        dates = [name for name in dates if table.sheet.text(name).groupby(subjects).nunique().max() > 1]
    needs_none = "session" in table.roles or (alone and subjects.is_unique)
    occasions = {modality_of_date(name): name for name in dates}
    if len(occasions) == len(dates) and None not in occasions and (MRI in occasions or not needs_none):
        # Each of the others is then the date of its own modality.
        dates = [occasions[name] for name in reversed(OCCASIONS) if name in occasions][:1]
    if len(dates) > 1 and not needs_none:
        raise InputError(
            f"{table.sheet.name} has several columns of dates: {listed(dates)}. Name that of the visit with --time."
        )
    return table.with_roles(time=dates[0]) if len(dates) == 1 else table
