"""Finding the column for each role, and reading those columns into a table's rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns import coding
from longmark.readers.columns.date_columns import holds_dates
from longmark.readers.columns.demographics import with_demographics, with_head_size, with_plausible_ages
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, NUMBER_FIELDS, TEXT_FIELDS, Layout, Table
from longmark.readers.columns.times import with_times
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, VAGUE_LABELS, best_match, fits
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import readings
from longmark.text import key, listed

TEXT_ROLES = ("subject", "time", "label", "site", "group")
NAMED_ROLES = (*TEXT_ROLES, "head_size", "event", "event_time")
CONVERTERS = {"scan": None, "session": visit_key, "label": coding.plain, "site": coding.plain, "group": None}
DRESSED_NUMBER = re.compile(r"\d+[.,](0|00|0000+)|\d([.,]\d+)?[eE]\+\d\d", re.ASCII)
TOTALS = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.I)


class NoSubjectColumn(InputError):
    """A table has no column of subject ids."""


def keeps_text(options: ReadOptions) -> Callable[[str], bool]:
    """Which columns may hold ids or words, and so must not be read as numbers."""
    asked = {key(name) for role in TEXT_ROLES if (name := getattr(options, role))}
    patterns = tuple(name for role in ("subject", "scan", "label", "site", "sex", "apoe4") for name in ROLES[role])
    return lambda name: key(name) in asked or fits(name, patterns)


def understand(sheet: Sheet, layout: Layout, options: ReadOptions, alone: bool) -> Table:
    """Read a sheet by a layout. Only a table that is `alone`, with nothing to join, can do without ids."""
    rows = pd.DataFrame(np.nan, index=range(len(sheet)), columns=list(NUMBER_FIELDS))
    rows[list(TEXT_FIELDS)] = None
    sheet = replace(sheet, missing=(*sheet.missing, *layout.missing)) if layout.missing else sheet
    table = _with_subjects(Table(sheet, layout, options, _find_roles(sheet, layout, options), rows), alone)
    texts = {
        role: sheet.text(table.roles[role], convert) for role, convert in CONVERTERS.items() if role in table.roles
    }
    table = with_demographics(with_times(_with_ses(table.with_rows(**texts)), alone))
    return with_head_size(with_plausible_ages(layout.refine(table)))


def _find_roles(sheet: Sheet, layout: Layout, options: ReadOptions) -> dict[str, str]:
    roles = {role: column for role in NAMED_ROLES if (name := getattr(options, role)) and (column := sheet.find(name))}
    if "subject" in roles and roles["subject"] in (roles.get("label"), roles.get("time")):
        raise InputError(f"{sheet.name}: column {roles['subject']!r} cannot be --subject and also --label or --time.")
    asked = {key(name) for name in split_names(options.features) if not re.search(r"^!|[*?]", name)}
    features = {column for column in sheet.columns if key(column) in asked}
    every_role = {**ROLES, "label": (*ROLES["label"], *VAGUE_LABELS), **layout.roles}
    any_role = ["|".join(pattern for patterns in every_role.values() for pattern in patterns)]
    candidates = [column for column in sheet.columns if fits(column, any_role)]
    for role, patterns in every_role.items():
        if role in roles or (role in NAMED_ROLES[2:] and role != "head_size" and getattr(options, role)):
            continue
        # A column can have two roles: age can be the time, and the site can be the group.
        taken = set() if role in (*DEMOGRAPHIC_ROLES, "site") else set(roles.values())
        if layout.is_feature is None and role in ("time", "session", "site", "label"):
            taken |= {column for column in features if role != "label" or not fits(column, ROLES["label"])}
        if column := best_match((column for column in candidates if column not in taken), patterns):
            roles[role] = column
    visits = roles.get("session")
    if visits and "time" not in roles and holds_dates(sheet, visits):
        roles["time"] = roles.pop("session")
    return roles


def _with_subjects(table: Table, alone: bool) -> Table:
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


def _with_ses(table: Table) -> Table:
    """`ses` is a session if it varies within a subject or names one. Otherwise it is socioeconomic status."""
    column = table.sheet.find("ses")
    if column is None or {"session", "time"} & {*table.roles, *table.layout.roles}:
        return table
    visits = table.sheet.text(column, visit_key)
    is_named = (
        table.sheet.share(column, lambda text: re.match(r"ses|0\d", text) or visit_key(text).startswith("m0")) > 0.5
    )
    is_session = is_named or visits.groupby(table.rows["subject"]).nunique().max() > 1
    return table.with_role("session", column, visits) if is_session else table


def _id(text: str) -> str | None:
    """An id as typed, but for a whole number that a program wrote as `100000.00` or `1e+05`."""
    if DRESSED_NUMBER.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == number.to_integral():
        return text.partition(".")[0].partition(",")[0] if "+" not in text else str(int(number))
    return None if text == "-" else text


def _rid(text: str) -> str | None:
    """A RID is a number, however a spreadsheet has dressed it."""
    whole = [number for number in readings(text) if number is not None and number.is_integer()]
    return str(int(whole[0])) if whole else _id(text)


def _without_totals(table: Table, subject: str) -> Table:
    """A row at the foot is no subject if it says "Total" where no other row does."""
    sheet = table.sheet
    foot = max(len(sheet) - 3, 1)
    words = [column for column in sheet.columns if not sheet.holds_floats(column)][:3]
    for column in dict.fromkeys([subject, *words]):
        if any(TOTALS.fullmatch(cell or "") for cell in sheet.columns[column][foot:].cast("string").to_pylist()):
            totals = sheet.text(column, TOTALS.fullmatch).notna()
            if column == subject or (column != table.roles.get("label") and totals.sum() == 1 and totals.iloc[-1]):
                ids = sheet.text(column)
                table = table.without(totals & ids.isin(ids[foot:]), "a row of totals")
    return table


def _unnamed_subjects(table: Table, alone: bool) -> str | None:
    """The column of ids where none has a usual name, or None if each row is plainly one subject."""
    sheet = table.sheet
    free, first = table.free_columns, next(iter(sheet.columns))
    # In a table with no ids, a bare `time`, or any time beside an event that has none, is the length of follow-up.
    is_survival = "event" in table.roles and "event_time" not in table.roles
    visits = [column for column in map(table.roles.get, ("time", "session")) if column]
    visits = [column for column in visits if table.options.time or not (is_survival or key(column) == "time")]
    if first in free and not table.is_tidy:
        return first
    if first in free:
        ids, is_text = sheet.text(first), not sheet.is_numeric(first)
        if ROW_NUMBERS.fullmatch(key(first)) and (is_text or (first.startswith("unnamed ") and not visits)):
            if is_text or not any(map(IDENTIFIER.search, free)):
                return first
        elif alone and is_text and ids.is_unique and len(sheet) > 10 and not holds_dates(sheet, first):
            return first
    could_be_ids = [
        column
        for column in free
        if IDENTIFIER.search(column)
        or (
            not sheet.is_numeric(column)
            and sheet.text(column).nunique() > max(10, len(sheet) / 20)
            and not holds_dates(sheet, column)
        )
    ]
    if alone and not visits and not could_be_ids:
        return None
    cause = f"has visits in {visits[0]!r}, but" if visits else "has"
    raise NoSubjectColumn(
        f"{sheet.name} {cause} no column of subject ids with a usual name, such as 'subject'. Name it with --subject."
        f" Its columns are {listed(sheet.columns, 8)}."
    )
