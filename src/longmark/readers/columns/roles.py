"""Finding the column for each role, and reading those columns into a table's rows."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns import coding
from longmark.readers.columns.date_columns import holds_dates
from longmark.readers.columns.demographics import with_demographics, with_head_size, with_plausible_ages
from longmark.readers.columns.subject_column import with_subjects
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Layout, Table, empty_rows
from longmark.readers.columns.times import with_times
from longmark.readers.names import ROLES, VAGUE_LABELS, best_match, fits
from longmark.readers.sheets import Sheet
from longmark.text import key

# The roles for which an option can name a column.
TEXT_ROLES = ("subject", "time", "label", "site", "group")
NAMED_ROLES = (*TEXT_ROLES, "head_size", "event", "event_time")
# An option for one of these names the only such column, so a table that lacks it has none.
EXCLUSIVE_ROLES = ("label", "site", "group", "event", "event_time")
# The roles that are read as text, and how.
CONVERTERS = {"scan": None, "session": visit_key, "label": coding.plain, "site": coding.plain, "group": None}


def keeps_text(options: ReadOptions) -> Callable[[str], bool]:
    """Which columns may hold ids or words, and so must not be read as numbers."""
    asked = {key(name) for role in TEXT_ROLES if (name := getattr(options, role))}
    patterns = tuple(name for role in ("subject", "scan", "label", "site", "sex", "apoe4") for name in ROLES[role])
    return lambda name: key(name) in asked or fits(name, patterns)


def understand(sheet: Sheet, layout: Layout, options: ReadOptions, alone: bool) -> Table:
    """Read a sheet by a layout. Only a table that is `alone`, with nothing to join, can do without ids."""
    if layout.missing:
        sheet = replace(sheet, missing=(*sheet.missing, *layout.missing))
    table = Table(sheet, layout, options, _find_roles(sheet, layout, options), empty_rows(pd.RangeIndex(len(sheet))))
    table = with_subjects(table, alone)
    texts = {role: table.text(table.roles[role], read) for role, read in CONVERTERS.items() if role in table.roles}
    table = _with_ses(table.with_rows(**texts))
    table = with_demographics(with_times(table, alone))
    table = layout.refine(table)
    return with_head_size(with_plausible_ages(table))


def _find_roles(sheet: Sheet, layout: Layout, options: ReadOptions) -> dict[str, str]:
    """The column for each role: that which an option names, or else that with the most usual name."""
    roles = {role: column for role in NAMED_ROLES if (name := getattr(options, role)) and (column := sheet.find(name))}
    if "subject" in roles and roles["subject"] in (roles.get("label"), roles.get("time")):
        raise InputError(f"{sheet.name}: column {roles['subject']!r} cannot be --subject and also --label or --time.")
    usual_names = {**ROLES, "label": (*ROLES["label"], *VAGUE_LABELS), **layout.roles}
    # One pass over a wide table leaves few columns to try for each role.
    any_role = ["|".join(pattern for patterns in usual_names.values() for pattern in patterns)]
    candidates = [column for column in sheet.columns if fits(column, any_role)]
    asked = {key(name) for name in split_names(options.features) if not re.search(r"^!|[*?]", name)}
    features = {column for column in candidates if layout.is_tidy and key(column) in asked}
    for role, patterns in usual_names.items():
        if role in roles or (role in EXCLUSIVE_ROLES and getattr(options, role)):
            continue
        # A column can have two roles: age can be the time, and the site can be the group.
        taken = set() if role in (*DEMOGRAPHIC_ROLES, "site") else set(roles.values())
        # What `--features` names is a feature, unless it is plainly the label.
        if role in ("time", "session", "site"):
            taken |= features
        elif role == "label":
            taken |= {column for column in features if not fits(column, ROLES["label"])}
        if column := best_match((column for column in candidates if column not in taken), patterns):
            roles[role] = column
    if "session" in roles and "time" not in roles and holds_dates(sheet, roles["session"]):
        roles["time"] = roles.pop("session")
    return roles


def _with_ses(table: Table) -> Table:
    """With `ses` as the session, if it names one or varies within a subject. Otherwise it is socioeconomic status."""
    column = table.sheet.find("ses")
    if column is None or table.expects_visits:
        return table
    visits = table.text(column, visit_key)
    named = table.sheet.share(column, lambda text: re.match(r"ses|0\d", text) or visit_key(text).startswith("m0"))
    is_session = named > 0.5 or visits.groupby(table.rows["subject"]).nunique().max() > 1
    return table.with_role("session", column, visits) if is_session else table
