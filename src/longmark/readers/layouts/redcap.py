"""REDCap's exports, raw or labelled: one row for each record at each event, and one more for each repeated form."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from longmark.cohort.sessions import planned_month
from longmark.options.reading import ReadOptions
from longmark.readers.columns.date_columns import holds_dates, with_whole_dates
from longmark.readers.columns.table import Layout, Table
from longmark.readers.columns.times import of_visits
from longmark.readers.layouts.visit_order import in_listed_order, with_opening_visits
from longmark.readers.names import ROLES, best_match, fits
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.reshaping import filled, part_of, split_off
from longmark.text import key

EVENT, INSTRUMENT, INSTANCE = "(redcap)?eventname", "(redcap)?repeatinstrument", "(redcap)?repeatinstance"
SITE = "(redcap)?dataaccessgroup"
FORM_END = re.compile(r"(?P<form>.+)[_ .]complete|Complete\?( \d+)?", re.I)
BOOKKEEPING = re.compile(r"redcap.*|.*timestamp|surveyidentifier|repeatinst(rument|ance)")
VISIT_DATE = "(visit|assessment|exam)?date|dateof(visit|assessment|exam)"
# A date on which a form may have been filled in, unlike that of a birth or a diagnosis.
FORM_DATE = (
    "(?!.*(birth|dob|death|died|consent|onset|withdr|enrol|diagnos|dx|conver|event))(dateof.*|.*(?<!cau)(?<!up)date)"
)


def _is_redcap(sheet: Sheet) -> bool:
    if sheet.matching("redcap.*"):
        return True
    columns = list(sheet.columns)
    if sheet.has("record_id"):
        return any(fits(column, (EVENT, INSTRUMENT)) or FORM_END.fullmatch(column) for column in columns)
    # Whatever the record's id is called, it comes first, and the event or instrument next.
    return any(fits(column, (EVENT, INSTRUMENT)) for column in columns[:2])


def _split(sheet: Sheet, options: ReadOptions) -> list[Sheet]:
    """One part for each form that has a date of its own. Without events, also one for the forms that never repeat."""
    ids = (sheet.find("record_id") or next(iter(sheet.columns)), sheet.find(options.subject or "record_id"))
    keys = [column for column in sheet.columns if column in ids or fits(column, (EVENT, INSTRUMENT, INSTANCE, SITE))]
    forms = _forms(column for column in sheet.columns if column not in keys)
    visit_date = sheet.find(options.time) if options.time else best_match(sheet.columns, (VISIT_DATE,))

    def has_own_date(form: list[str]) -> bool:
        return visit_date not in form and any(fits(name, (FORM_DATE,)) and holds_dates(sheet, name) for name in form)

    dated = {name: form for name, form in forms.items() if len(forms) > 1 and has_own_date(form)}
    rest, *parts = split_off(sheet, keys, dated)
    instance = best_match(keys, (INSTANCE,))
    if instance is None or best_match(keys, (EVENT,)):
        return [rest, *parts]
    return [*_split_off_repeats(rest, instance), *parts]


def _forms(columns: Iterable[str]) -> dict[str, list[str]]:
    """Each form's columns, which end with the one that says whether it is complete."""
    forms: dict[str, list[str]] = {}
    form: list[str] = []
    for column in columns:
        form.append(column)
        if end := FORM_END.fullmatch(column):
            forms[end["form"] or f"form {len(forms) + 1}"] = form
            form = []
    return forms


def _split_off_repeats(sheet: Sheet, instance: str) -> list[Sheet]:
    """The rows of the forms that are filled in once, and those of the forms that repeat."""
    repeats = filled(sheet, [instance])
    if repeats.all() or not repeats.any():
        return [sheet]
    columns = {column: column for column in sheet.columns}
    repeated = replace(part_of(sheet, columns, repeats), name=f"repeated forms in {sheet.name}", paths=())
    return [part_of(sheet, columns, ~repeats), repeated]


def _with_record_id(sheet: Sheet, options: ReadOptions) -> Sheet:
    """The first column is the record's id, whatever it is called."""
    first = next(iter(sheet.columns))
    sheet = with_whole_dates(sheet, options)
    if options.subject or sheet.has("record_id") or first == best_match(sheet.columns, ROLES["subject"]):
        return sheet
    return sheet.with_columns({"record_id": sheet.text(first)})


def _refine(table: Table) -> Table:
    columns = list(table.sheet.columns)
    bookkeeping = [column for column in columns if FORM_END.fullmatch(column) or BOOKKEEPING.fullmatch(key(column))]
    if table.text(columns[0]).equals(table.text("record_id")):
        bookkeeping.append(columns[0])  # the record's id under its own name
    table = table.keeping_out(set(bookkeeping) - set(table.roles.values()), "REDCap's bookkeeping")
    planned = of_visits(table.rows["session"], planned_month)
    return with_opening_visits(table, planned) if (planned > 0).any() else in_listed_order(table)


REDCAP = Layout(
    name="REDCap",
    matches=_is_redcap,
    split=_split,
    prepare=_with_record_id,
    roles={
        "subject": ("recordid", *ROLES["subject"]),
        "session": (EVENT, *ROLES["session"], INSTANCE),
        "time": (VISIT_DATE, *ROLES["time"], FORM_DATE),
        "site": (*ROLES["site"], SITE),
    },
    is_feature=None,
    refine=_refine,
)
