"""Finding a table's dates: split over several columns, or under an unusual name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd
import pyarrow.compute as pc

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
    if not is_named and sheet.holds_floats(column) and not _reaches_serial_days(sheet, column):
        return False
    dates = [any(date_readings(text)) for text in sheet.examples(column)]
    if 2 * sum(dates) <= len(dates):
        return False
    if is_named or not sheet.is_numeric(column) or sheet.share(column, compact_date) == 1:
        return True
    return says(column, HINTS) and bool(pd.Series(sheet.numbers(column)).dropna().between(*SERIAL_DAYS).all())


def _reaches_serial_days(sheet: Sheet, column: str) -> bool:
    """A quick test that most measures fail."""
    return (pc.max(sheet.columns[column]).as_py() or 0) > SERIAL_DAYS[0]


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
            dates = _joined_parts(sheet, parts)
            name = f"{stem} date".strip()
            sheet = sheet.without(parts.values()).noting(f"The columns {listed(parts.values())} are read as one date.")
            sheet = sheet if sheet.has(name) else sheet.with_columns({name: dates})
    return sheet


def _joined_parts(sheet: Sheet, parts: Mapping[str, str]) -> pd.Series:
    """Dates as text, from the columns of their parts. With no day, the 15th is the best guess."""
    year, month = sheet.text(parts["year"], plain), sheet.text(parts["month"], plain)
    day = sheet.text(parts["day"], plain).fillna("15") if "day" in parts else "15"
    is_month_name = month.str.isdecimal().eq(False)
    return (year + "-" + month + "-" + day).mask(is_month_name, day + " " + month + " " + year).astype(object)


def _are_calendar(sheet: Sheet, year: str, month: str) -> bool:
    """Whether two columns hold calendar years and months, and not, say, the months since baseline."""

    def is_month(text: str) -> bool:
        return 1 <= int(text) <= 12 if (text := plain(text)).isdecimal() else any(date_readings(f"1 {text} 2000"))

    is_year = re.compile(r"(18|19|20|21)\d\d(\.0+)?").fullmatch
    return bool(sheet.examples(year)) and sheet.share(year, is_year) > 0.9 and sheet.share(month, is_month) > 0.9


def free_dates(table: Table) -> list[str]:
    """The columns of dates that have no role, and are not the record's own stamps."""
    return [name for name in table.free_columns if holds_dates(table.sheet, name) and not says(name, STAMPS)]


def visit_dates(table: Table) -> list[str]:
    """The columns of dates that could be those of visits. Where subjects have several rows, such a date varies."""
    subjects = table.rows["subject"]
    if subjects.is_unique:
        return [name for name in free_dates(table) if not says(name, MILESTONES)]
    return [name for name in free_dates(table) if table.text(name).groupby(subjects).nunique().max() > 1]


def with_any_date(table: Table, alone: bool) -> Table:
    """With its only column of `visit_dates` as the time, if a table has no column of times with a usual name."""
    if "time" in table.roles or "time" in table.layout.roles:
        return table
    dates = visit_dates(table)
    needs_none = "session" in table.roles or (alone and table.rows["subject"].is_unique)
    by_modality = {modality_of_date(name): name for name in dates}
    each_names_its_own = len(by_modality) == len(dates) and None not in by_modality
    if each_names_its_own and (MRI in by_modality or not needs_none):
        # MRI's is the best for the table. `split_by_times` gives each of the others to its own modality.
        dates = [by_modality[name] for name in reversed(OCCASIONS) if name in by_modality][:1]
    if len(dates) > 1 and not needs_none:
        raise InputError(
            f"{table.sheet.name} has several columns of dates: {listed(dates)}. Name that of the visit with --time."
        )
    return table.with_roles(time=dates[0]) if len(dates) == 1 else table
