"""REDCap's exports, raw or labelled: one row for each record at each event, and one more for each repeated form."""

from __future__ import annotations

import re
from dataclasses import replace

import pandas as pd

from longmark.cohort.sessions import planned_month
from longmark.options.reading import ReadOptions
from longmark.readers.columns.date_columns import holds_dates, with_whole_dates
from longmark.readers.columns.table import Layout, Table
from longmark.readers.columns.times import of_visits
from longmark.readers.layouts.shared_rules import in_listed_order
from longmark.readers.names import ROLES, best_match, fits
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import filled, part_of, split_off
from longmark.text import key

EVENT, INSTRUMENT, INSTANCE = "(redcap)?eventname", "(redcap)?repeatinstrument", "(redcap)?repeatinstance"
SITE = "(redcap)?dataaccessgroup"
FORM_END = re.compile(r"(?P<form>.+)[_ .]complete|Complete\?( \d+)?", re.I)
BOOKKEEPING = re.compile(r"redcap.*|.*timestamp|surveyidentifier|repeatinst(rument|ance)")
VISIT_DATE = "(visit|assessment|exam)?date|dateof(visit|assessment|exam)"
DATE = "(?!.*(birth|dob|death|died|consent|onset|withdr|enrol|diagnos|dx|conver|event))(dateof.*|.*(?<!cau)(?<!up)date)"


def _is_redcap(sheet: Sheet) -> bool:
    columns = list(sheet.columns)
    if sheet.matching("redcap.*"):
        return True
    has_events = any(fits(column, (EVENT, INSTRUMENT)) for column in columns[: None if sheet.has("record_id") else 2])
    return has_events or (sheet.has("record_id") and any(map(FORM_END.fullmatch, columns)))


def _parts(sheet: Sheet, options: ReadOptions) -> list[Sheet]:
    """One part for each form that has a date of its own. Without events, also one for the forms that never repeat."""
    first = next(iter(sheet.columns))
    ids = (sheet.find("record_id") or first, sheet.find(options.subject or "record_id"))
    keys = [column for column in sheet.columns if column in ids or fits(column, (EVENT, INSTRUMENT, INSTANCE, SITE))]
    forms: dict[str, list[str]] = {}
    columns: list[str] = []
    for column in (column for column in sheet.columns if column not in keys):
        columns.append(column)
        if end := FORM_END.fullmatch(column):
            forms[end["form"] or f"form {len(forms) + 1}"], columns = columns, []
    main = sheet.find(options.time) if options.time else best_match(sheet.columns, (VISIT_DATE,))
    dated = {
        name: own
        for name, own in forms.items()
        if main not in own and any(fits(column, (DATE,)) and holds_dates(sheet, column) for column in own)
    }
    rest, *parts = split_off(sheet, keys, dated if len(forms) > 1 else {})
    instance = best_match(keys, (INSTANCE,))
    repeats = filled(rest, [instance] if instance else [])
    if best_match(keys, (EVENT,)) or repeats.all() or not repeats.any():
        return [rest, *parts]
    once, repeated = (part_of(rest, {column: column for column in rest.columns}, rows) for rows in (~repeats, repeats))
    return [once, replace(repeated, name=f"repeated forms in {sheet.name}", paths=()), *parts]


def _with_record_id(sheet: Sheet, options: ReadOptions) -> Sheet:
    """The first column is the record's id, whatever it is called."""
    sheet, first = with_whole_dates(sheet, options), next(iter(sheet.columns))
    is_found = options.subject or sheet.has("record_id") or first == best_match(sheet.columns, REDCAP.roles["subject"])
    return sheet if is_found else sheet.with_columns({"record_id": sheet.text(first)})


def _refine(table: Table) -> Table:
    columns = list(table.sheet.columns)
    bookkeeping = [column for column in columns if FORM_END.fullmatch(column) or BOOKKEEPING.fullmatch(key(column))]
    # A record id that was added to the sheet copies its first column.
    bookkeeping += columns[:1] if table.text(columns[0]).equals(table.text("record_id")) else []
    table = table.keeping_out(set(bookkeeping) - set(table.roles.values()), "REDCap's bookkeeping")
    planned = of_visits(table.rows["session"], planned_month)
    return _with_opening_events(table, planned) if (planned > 0).any() else in_listed_order(table)


def _with_opening_events(table: Table, planned: pd.Series) -> Table:
    """Events such as `enrollment`, listed before the timed ones, precede them. Any other could be at any time."""
    rows = table.rows
    is_late = planned.notna().groupby(rows["subject"]).cummax()
    is_early = ~is_late & is_late.groupby(rows["subject"]).transform("any")
    opening = [
        event for event in rows["session"][is_early].dropna().unique() if not rows["session"][is_late].eq(event).any()
    ]
    months = {event: min(planned.min(), 1) - len(opening) + place for place, event in enumerate(opening)}
    return table.with_rows(month=rows["month"].fillna(rows["session"].map(months).where(rows["date"].isna())))


REDCAP = Layout(
    name="REDCap",
    matches=_is_redcap,
    split=_parts,
    prepare=_with_record_id,
    roles={
        "subject": ("recordid", *ROLES["subject"]),
        "session": (EVENT, *ROLES["session"], INSTANCE),
        "time": (VISIT_DATE, *ROLES["time"], DATE),
        "site": (*ROLES["site"], SITE),
    },
    is_feature=None,
    refine=_refine,
)
