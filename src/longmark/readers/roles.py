"""Finding the column for each role, and reading those columns into a table's rows."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT, ReadOptions, split_names
from longmark.readers import coding
from longmark.readers.names import (
    IDENTIFIER,
    ROLES,
    ROW_NUMBERS,
    VAGUE_LABELS,
    best_match,
    fits,
    key,
    listed,
    time_unit,
)
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import readings
from longmark.readers.sheets.dates import compact_date, date_readings
from longmark.readers.table import NUMBER_FIELDS, TEXT_FIELDS, Fault, Layout, Table

NAMED_ROLES = ("subject", "time", "label", "site", "group")
TOTALS = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.I)
LONGEST_STUDY_MONTHS = 600


class NoSubjectColumn(InputError):
    """A table has no column of subject ids."""


def keeps_text(options: ReadOptions) -> Callable[[str], bool]:
    """Which columns may hold ids, and so must not be read as numbers."""
    asked = {key(name) for role in NAMED_ROLES if (name := getattr(options, role))}
    patterns = [pattern for role in ("subject", "scan", "label", "site") for pattern in ROLES[role]]
    return lambda name: key(name) in asked or fits(name, patterns)


def understand(sheet: Sheet, layout: Layout, options: ReadOptions, alone: bool) -> Table:
    """Read a sheet by a layout. Only a table that is `alone`, with nothing to join, can do without ids."""
    rows = pd.DataFrame(np.nan, index=range(len(sheet)), columns=list(NUMBER_FIELDS))
    rows[list(TEXT_FIELDS)] = None
    table = Table(sheet, layout, options, _find_roles(sheet, layout, options), rows)
    sheet.missing = (*sheet.missing, *layout.missing)
    _read_subjects(table, alone)
    for role, convert in (
        ("scan", None),
        ("session", coding.visit_key),
        ("label", coding.plain),
        ("site", coding.plain),
        ("group", None),
    ):
        if role in table.roles:
            table.rows[role] = sheet.text(table.roles[role], convert)
    if "time" in table.roles:
        _read_time(table, table.roles["time"])
    _read_demographics(table)
    layout.refine(table)
    _read_head_size(table)
    return table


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
        if role in roles or (role in ("label", "site") and getattr(options, role)):
            continue
        # A column can have two roles: age can be the time, and the site can be the group.
        taken = set() if role in ("age", "sex", "apoe4", "site") else set(roles.values())
        if layout.is_feature is None and role in ("time", "session", "site", "label"):
            taken |= {column for column in features if role != "label" or not fits(column, ROLES["label"])}
        if column := best_match((column for column in candidates if column not in taken), patterns):
            roles[role] = column
    visits = roles.get("session")
    if visits and "time" not in roles and not sheet.is_numeric(visits) and _holds_dates(sheet, visits):
        roles["time"] = roles.pop("session")
    return roles


def _holds_dates(sheet: Sheet, column: str) -> bool:
    return sheet.share(column, lambda text: any(date_readings(text))) >= 0.5


def _read_subjects(table: Table, alone: bool) -> None:
    sheet = table.sheet
    column = table.roles.get("subject") or table.roles.get("scan") or _unnamed_subjects(table, alone)
    if column is None:
        table.rows["subject"] = pd.Series([str(number + 1) for number in range(len(sheet))], dtype=object)
        table.notes.append("There is no column of ids, so each row is one subject, numbered from 1.")
        return
    table.roles["subject"] = column
    is_rid = table.layout.study is not None and key(column) == "rid"
    table.rows["subject"] = sheet.text(column, _rid if is_rid else _id)
    _drop_totals(table, column)
    if (empty := table.rows["subject"].isna()).any():
        problem = "the subject id is empty. Fill it in, or delete the row if it holds units, totals or a note."
        raise sheet.error(empty.idxmax(), column, problem)


def _id(text: str) -> str | None:
    """An id as typed, but for the `.0` that a program added to a whole number."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else None if text == "-" else text


def _rid(text: str) -> str | None:
    """A RID is a number, however a spreadsheet has dressed it."""
    whole = [number for number in readings(text) if number is not None and number.is_integer()]
    return str(int(whole[0])) if whole else _id(text)


def _drop_totals(table: Table, subject: str) -> None:
    """A row at the foot is no subject if it says "Total" where no other row does."""
    sheet = table.sheet
    foot = max(len(sheet) - 3, 1)
    words = [column for column in sheet.columns if not sheet.holds_floats(column)][:3]
    for column in dict.fromkeys([subject, *words]):
        if any(TOTALS.fullmatch(cell or "") for cell in sheet.columns[column][foot:].cast("string").to_pylist()):
            totals = sheet.text(column, TOTALS.fullmatch).notna()
            if column == subject or (column != table.roles.get("label") and totals.sum() == 1 and totals.iloc[-1]):
                table.drop(totals & (totals.index >= foot), "a row of totals")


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
        elif alone and is_text and ids.is_unique and len(sheet) > 10 and not _holds_dates(sheet, first):
            table.notes.append(f"Column {first!r} is taken as the subject id. --subject names another.")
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


def _read_time(table: Table, column: str) -> None:
    sheet, options = table.sheet, table.options
    is_meant = column == sheet.find(options.time) if options.time else table.is_tidy
    unit = (options.time_unit if is_meant else None) or time_unit(column)
    says_date = re.search("date|datum|acqtime", key(column))
    if not says_date and sheet.is_numeric(column) and (unit or sheet.share(column, compact_date) < 1):
        if (absurd := np.abs(sheet.numbers(column)) > 1e7).any():
            raise sheet.error(int(absurd.argmax()), column, "too large for a time. Give dates, days, months or years.")
        months = table.rows["month"] = pd.Series(sheet.numbers(column) * MONTHS_PER_UNIT[unit or "months"])
        if unit is None:
            spans = months.groupby(table.rows["subject"])
            if (spans.max() - spans.min()).max() > LONGEST_STUDY_MONTHS:
                raise InputError(f"{sheet.name}: column {column!r} spans too long for months. Give --time-unit.")
            table.notes.append(f"The times in {column!r} are taken as months. --time-unit says otherwise.")
    elif not says_date and not _holds_dates(sheet, column):
        table.rows["session"] = sheet.text(column, coding.visit_key)
    else:
        table.rows["date"] = pd.Series(sheet.dates(column, options.date_order or table.layout.date_order))


def _read_demographics(table: Table) -> None:
    sheet, roles = table.sheet, table.roles
    for role in ("age", "head_size"):
        if role in roles and not sheet.is_numeric(roles[role]):
            del roles[role]
    if "age" in roles:
        at_baseline = re.search("bl|baseline|entry|meta", key(roles["age"]))
        table.rows["baseline_age" if at_baseline else "age"] = pd.Series(sheet.numbers(roles["age"]))
    for role, convert, what in (("sex", coding.sex, "sex"), ("apoe4", coding.e4_count, "APOE genotype")):
        if role not in roles:
            continue
        column = roles[role]
        if sheet.share(column, lambda text, convert=convert: convert(text) is not None) < 0.5:  # type: ignore[misc]
            del roles[role]
            continue
        values = sheet.text(column, convert).astype(float)
        table.exclude_at(
            "value", values.index[values.isna() & sheet.text(column).notna()], f"not a known code for {what}"
        )
        table.rows[role] = 1 - values if key(column).endswith("female") else values


def _read_head_size(table: Table) -> None:
    if (column := table.roles.get("head_size")) is None:
        return
    if not table.is_tidy:
        table.faults.append(
            Fault("a head size outside 0.8 to 2.6 litres", lambda name, values: name == column and _failed_fit(values))
        )
    table.rows["head_size"] = pd.Series(_in_cubic_millimetres(table.values(column)))


def _in_cubic_millimetres(sizes: np.ndarray) -> np.ndarray:
    """Tables that are joined, or used for training and for prediction, must agree on the unit of head size."""
    return sizes * 1000 if 300 < pd.Series(sizes).median() < 5000 else sizes


def _failed_fit(sizes: np.ndarray) -> np.ndarray:
    sizes = _in_cubic_millimetres(sizes)
    return (sizes < 0.8e6) | (sizes > 2.6e6)
