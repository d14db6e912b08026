"""Dates as people and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
from dateutil import parser

from longmark.readers.sheets.cells import BadCell

DAYS_A_YEAR = 365.2425
# Spreadsheets count days from here.
SERIAL_ORIGIN = date(1899, 12, 30).toordinal()
CLOCK = r"(?:[T ,]+\d\d?:\d\d.*)?"
YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){CLOCK}")
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){CLOCK}")
YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)|(\d\d?)/((?:19|20)\d\d)")
SERIAL = re.compile(r"[1-6]\d{4}([.,]\d+)?")
_full_year = parser.parserinfo().convertyear

# A date's day number if the day comes first, and if the month does. Either is None where it cannot be read so.
Readings = tuple[int | None, int | None]


def date_readings(text: str) -> Readings:
    """Cleaned text as a date, in each order of day and month."""
    if match := YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), _full_year(int(match[4]))
        day_first, month_first = _day_number(year, second, first), _day_number(year, first, second)
        # Where dates are written with dots, the day comes first.
        return day_first, day_first if match[2] == "." and day_first else month_first
    if match := YEAR_FIRST.fullmatch(text) or COMPACT.fullmatch(text):
        day = _day_number(*map(int, match.groups()))
    elif match := YEAR_AND_MONTH.fullmatch(text):
        day = _day_number(int(match[1] or match[4]), int(match[2] or match[3]), 15)
    elif SERIAL.fullmatch(text):
        day = SERIAL_ORIGIN + int(text[:5])
    else:
        day = _with_month_name(text)
    return day, day


def parse_dates(texts: Sequence[str | None], order: str | None) -> np.ndarray:
    """A column's cleaned texts as day numbers. `order` settles dates such as 03/04/2019, if no other text does."""
    found = [(np.nan, np.nan) if text is None else date_readings(text) for text in texts]
    if (None, None) in found:
        raise BadCell(found.index((None, None)), "is not a date. Write it as 2019-04-23, or leave it empty.")
    day_first, month_first = np.array(found, dtype=float).reshape(-1, 2).T
    only_day_first = np.isnan(month_first) & ~np.isnan(day_first)
    only_month_first = np.isnan(day_first) & ~np.isnan(month_first)
    if only_day_first.any() and only_month_first.any():
        other = texts[only_day_first.argmax()]
        raise BadCell(int(only_month_first.argmax()), f"has the month first, but {other!r} the day. Use one order.")
    if only_day_first.any() or only_month_first.any():
        return day_first if only_day_first.any() else month_first
    if order is None and (unclear := np.abs(day_first - month_first) > 0).any():
        raise BadCell(int(unclear.argmax()), "could have the day or the month first. Give --date-order dmy or mdy.")
    return month_first if order == "mdy" else day_first


def compact_date(text: str) -> int | None:
    """The day number of a date such as 20190423."""
    return date_readings(text)[0] if COMPACT.fullmatch(text) else None


def _day_number(year: int, month: int, day: int) -> int | None:
    try:
        return date(year, month, day).toordinal() if 1600 < year < 2300 else None
    except ValueError:
        return None


def _with_month_name(text: str) -> int | None:
    if len(text) > 40 or not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text, re.I):
        return None
    try:
        # A date that takes its year from the default has none of its own, and is refused.
        found = parser.parse(text, default=datetime(1600, 1, 1), dayfirst=True, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    return _day_number(found.year, found.month, found.day)
