"""Finding the column for each role, and reading those columns into a table's rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns import coding
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, NUMBER_FIELDS, TEXT_FIELDS, Layout, Table
from longmark.readers.columns.times import holds_dates, with_times
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, VAGUE_LABELS, best_match, fits, key
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import readings
from longmark.text import listed

TEXT_ROLES = ("subject", "time", "label", "site", "group")
NAMED_ROLES = (*TEXT_ROLES, "head_size", "event", "event_time")
CONVERTERS = {"scan": None, "session": visit_key, "label": coding.plain, "site": coding.plain, "group": None}
TOTALS = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.I)


class NoSubjectColumn(InputError):
    """A table has no column of subject ids."""


def keeps_text(options: ReadOptions) -> Callable[[str], bool]:
    """Which columns may hold ids, and so must not be read as numbers."""
    asked = {key(name) for role in TEXT_ROLES if (name := getattr(options, role))}
    patterns = [pattern for role in ("subject", "scan", "label", "site") for pattern in ROLES[role]]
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
    return _with_head_size(layout.refine(_with_demographics(with_times(table.with_rows(**texts)))))


def _find_roles(sheet: Sheet, layout: Layout, options: ReadOptions) -> dict[str, str]:
    roles = {role: column for role in NAMED_ROLES if (name := getattr(options, role)) and (column := sheet.find(name))}
    if "subject" in roles and roles["subject"] in (roles.get("label"), roles.get("time")):
        raise InputError(f"{sheet.name}: column {roles['subject']!r} cannot be --subject and also --label or --time.")
    asked = {key(name) for name in split_names(options.features) if not re.search(r"^!|[*?]", name)}
    features = {column for column in sheet.columns if key(column) in asked}
    every_role = {**ROLES, "label": (*ROLES["label"], *VAGUE_LABELS), **layout.roles}
    any_role = [pattern for patterns in every_role.values() for pattern in patterns]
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
    table = table.with_roles(subject=column).with_rows(subject=sheet.text(column, _rid if is_rid else _id))
    table = _without_totals(table, column)
    if (empty := table.rows["subject"].isna()).any():
        problem = "the subject id is empty. Fill it in, or delete the row if it holds units, totals or a note."
        raise sheet.error(empty.idxmax(), column, problem)
    return table


def _id(text: str) -> str | None:
    """An id as typed, but for the `.0` that a program added to a whole number."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else None if text == "-" else text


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
                table = table.without(totals & (totals.index >= foot), "a row of totals")
    return table


def _unnamed_subjects(table: Table, alone: bool) -> str | None:
    """The column of ids where none has a usual name, or None if each row is plainly one subject."""
    sheet = table.sheet
    free = [column for column in sheet.columns if column not in table.roles.values()]
    first = next(iter(sheet.columns))
    has_visits = "time" in table.roles or "session" in table.roles
    if first in free and not table.is_tidy:
        return first
    if first in free:
        ids, is_text = sheet.text(first), not sheet.is_numeric(first)
        if ROW_NUMBERS.fullmatch(key(first)) and (is_text or (first.startswith("unnamed ") and not has_visits)):
            if is_text or not any(map(IDENTIFIER.search, free)):
                return first
        elif alone and is_text and ids.is_unique and len(sheet) > 10 and not holds_dates(sheet, first):
            return first
    could_be_ids = [
        column
        for column in free
        if IDENTIFIER.search(column)
        or (not sheet.is_numeric(column) and sheet.text(column).nunique() > max(10, len(sheet) / 20))
    ]
    if alone and not has_visits and not could_be_ids:
        return None
    raise NoSubjectColumn(
        f"{sheet.name} has no column of subject ids with a usual name, such as 'subject'. Name it with --subject."
        f" Its columns are {listed(sheet.columns, 8)}."
    )


def _with_demographics(table: Table) -> Table:
    sheet = table.sheet
    numbers = [role for role in ("age", "education", "head_size") if role in table.roles]
    table = table.with_roles(**{role: None for role in numbers if not sheet.is_numeric(table.roles[role])})
    if column := table.roles.get("age"):
        at_baseline = re.search("bl|baseline|entry|meta", key(column))
        table = table.with_rows(**{"baseline_age" if at_baseline else "age": sheet.numbers(column)})
    if column := table.roles.get("education"):
        table = table.with_rows(education=np.where(sheet.numbers(column) < 0, np.nan, sheet.numbers(column)))
    for role, convert, what in (("sex", coding.sex, "sex"), ("apoe4", coding.e4_count, "APOE genotype")):
        if (column := table.roles.get(role)) is None:
            continue
        values = sheet.text(column, convert).astype(float)
        unknown = values.isna() & sheet.text(column).notna()
        if unknown.sum() > values.count():
            table = table.with_roles(**{role: None})
        else:
            table = table.excluding("value", values.index[unknown], f"not a known code for {what}")
            table = table.with_rows(**{role: 1 - values if key(column).endswith("female") else values})
    return table


def _with_head_size(table: Table) -> Table:
    if (column := table.roles.get("head_size")) is None:
        return table
    if not table.is_tidy:
        reason = "a head size outside 0.8 to 2.6 litres"
        table = table.with_fault(reason, lambda name, values: name == column and _failed_fit(values))
    return table.with_rows(head_size=_in_cubic_millimetres(table.values(column)))


def _in_cubic_millimetres(sizes: np.ndarray) -> np.ndarray:
    """Tables that are joined, or used for training and for prediction, must agree on the unit of head size."""
    return sizes * 1000 if 300 < pd.Series(sizes).median() < 5000 else sizes


def _failed_fit(sizes: np.ndarray) -> np.ndarray:
    sizes = _in_cubic_millimetres(sizes)
    return (sizes < 0.8e6) | (sizes > 2.6e6)
