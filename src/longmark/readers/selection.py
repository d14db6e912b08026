"""Choosing the columns that are features and covariates, and saying why the others are not."""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.layouts.adni import MRI_SUMMARIES
from longmark.readers.layouts.ucsf import UCSF
from longmark.readers.names import IDENTIFIER, ROLES, ROW_NUMBERS, fits, key, listed
from longmark.readers.sheets.sheet import in_threads, no_such_column
from longmark.readers.table import DEMOGRAPHICS, Table

NEVER_FEATURES = ("subject", "scan", "label", "label_month", "group")
NOT_BY_DEFAULT = ("time", "session", "site", "born")
# A bare "time" can be a measure, such as a reaction time.
LIKE_A_ROLE = (*ROLES["subject"], *ROLES["scan"], *ROLES["session"], *ROLES["label"], *ROLES["time"][:-1])


def choose_covariates(tables: Sequence[Table], options: ReadOptions) -> list[str]:
    """A covariate is a column or, failing that, a role: `sex` finds ADNI's PTGENDER."""
    names = list(dict.fromkeys(_names(options.covariates, tables)))
    for name in names:
        columns = [table.sheet.find(name) for table in tables]
        if not any(columns):
            role = next((role for role in DEMOGRAPHICS if fits(name, ROLES[role])), "")
            columns = [table.roles.get(role) for table in tables]
        if not any(columns):
            raise no_such_column("covariates", name, [table.sheet for table in tables])
        for table, column in zip(tables, columns, strict=True):
            if column in table.barred or (column and column == table.roles.get("label")):
                raise InputError(f"--covariates: {name!r} holds the diagnosis, which would leak. Leave it out.")
            if column:
                table.covariates[name] = column
    return names


def choose_features(tables: Sequence[Table], options: ReadOptions) -> list[str]:
    """Set each table's features, and return all their names in order."""
    if any(table.layout.name == UCSF.name for table in tables):
        for table in (table for table in tables if table.layout.study == "ADNI"):
            summaries = (column for column in table.sheet.columns if key(column) in MRI_SUMMARIES)
            table.passed_over |= dict.fromkeys(summaries, "a summary of the scans that a UCSF table gives in full")
    asked = _names(options.features, tables)
    unwanted = [name[1:] for name in asked if name.startswith("!")]
    wanted = [name for name in asked if not name.startswith("!")]
    left_out = {pair for name in unwanted for pair in _matches(tables, name, refuse_roles=False)}
    if wanted:
        chosen = [pair for name in wanted for pair in _matches(tables, name) if pair not in left_out]
    else:
        candidates = ((table, column) for table in tables for column in table.sheet.columns)
        chosen = [pair for pair in candidates if pair not in left_out and _why_not_default(*pair) is None]

    spellings: dict[str, tuple[Table, str]] = {}
    names: dict[str, None] = {}
    for table, column in chosen:
        name = table.names.get(column, column)
        first_table, spelling = spellings.setdefault(key(name) or name, (table, name))
        name = name if first_table is table or spelling in table.features else spelling
        if table.features.setdefault(name, column) != column:
            raise InputError(
                f"{table.sheet.name}: {column!r} and {table.features[name]!r} are one measure. Delete one."
            )
        names[name] = None
    return _without_empty(tables, list(names))


def require_features(tables: Sequence[Table], features: Sequence[str]) -> None:
    """Set each table's features to those that a model needs."""
    for name in features:
        found = [(table, column) for table in tables if (column := table.column_of(name))]
        found = [(table, column) for table, column in found if column not in map(table.roles.get, NEVER_FEATURES)]
        for table, column in [(table, column) for table, column in found if column not in table.passed_over] or found:
            table.features[name] = column
    if absent := [name for name in features if not any(name in table.features for table in tables)]:
        raise InputError(
            f"{listed(table.sheet.name for table in tables)}: {len(absent):,} of the model's {len(features):,} features"
            f" have no column: {listed(absent, 20)}. Add them, empty where they were not measured."
        )


def account_for_columns(table: Table) -> None:
    used = {*table.roles.values(), *table.features.values(), *table.covariates.values(), *table.genotypes}
    by_reason = defaultdict(list)
    for column in table.sheet.columns:
        if column not in used:
            by_reason[_why_not_default(table, column) or "not among the features asked for"].append(column)
    for reason, columns in by_reason.items():
        table.exclude("column", columns, reason)


def _names(text: str | None, tables: Sequence[Table]) -> list[str]:
    is_one_name = text and any(text in table.sheet.columns for table in tables)
    return [str(text)] if is_one_name else split_names(text)


def _matches(tables: Sequence[Table], name: str, refuse_roles: bool = True) -> list[tuple[Table, str]]:
    """A name selects its column. Only where no column has that very name is it a pattern."""
    is_pattern = re.search(r"[*?\[]", name) and not any(name in table.by_name for table in tables)
    found = []
    for table in tables:
        if is_pattern:
            match = re.compile(fnmatch.translate(name), re.I).match
            columns = [column for column in table.sheet.columns if match(column) or match(table.names.get(column, ""))]
            found += [(table, column) for column in columns if not refuse_roles or _suits_pattern(table, column)]
        elif column := table.column_of(name):
            if refuse_roles and (column in table.barred or column in map(table.roles.get, NEVER_FEATURES)):
                raise InputError(f"--features: {name!r} holds ids or the diagnosis, which would leak. Leave it out.")
            found.append((table, column))
    if not found:
        raise no_such_column("features", name, [table.sheet for table in tables])
    return found


def _suits_pattern(table: Table, column: str) -> bool:
    other_stream = "stream" in table.passed_over.get(column, "")
    return not other_stream and _why_no_measure(table, column) is None and table.sheet.is_numeric(column)


def _why_no_measure(table: Table, column: str) -> str | None:
    name = key(column)
    if column in table.barred:
        return "holds the diagnosis, or times"
    if column in map(table.roles.get, (*NEVER_FEATURES, *NOT_BY_DEFAULT)) or column in table.covariates.values():
        return "has another role"
    if ROW_NUMBERS.fullmatch(name) and _numbers_rows(table, column):
        return "row numbers"
    if fits(column, LIKE_A_ROLE) or IDENTIFIER.search(column):
        return "more ids, times or labels"
    return "not a feature, by its name" if column.startswith("meta_") else None


def _why_not_default(table: Table, column: str) -> str | None:
    is_feature = table.layout.is_feature
    if reason := table.passed_over.get(column) or _why_no_measure(table, column):
        return reason
    if is_feature is not None:
        is_demographic = column in map(table.roles.get, DEMOGRAPHICS) and not table.layout.head_size_is_feature
        if is_demographic or not is_feature(column):
            return "not an imaging measure (--features can name it)"
    # A genotype such as 34 is a code, not a number.
    is_code = (
        column == table.roles.get("apoe4")
        and table.sheet.share(column, lambda text: text[0] in "012" and text[1:2] in ("", ".", ",")) < 0.5
    )
    return "text" if is_code or not table.sheet.is_numeric(column) else None


def _numbers_rows(table: Table, column: str) -> bool:
    """Whether a column with no name, or R's or pandas' name for one, holds row numbers."""
    if column.startswith("unnamed ") and column == next(iter(table.sheet.columns)):
        return True
    is_first = column == next(iter(table.sheet.columns))
    counts = is_first and table.sheet.share(column, str.isdecimal) == 1 and table.sheet.text(column).is_unique
    return counts or key(column) not in ("", "x", "1", "index", "row")


def _without_empty(tables: Sequence[Table], names: list[str]) -> list[str]:
    def filled_in(table: Table, features: Sequence[str]) -> list[str]:
        in_use = np.isin(np.arange(len(table.sheet)), table.rows.index)
        return [name for name in features if (in_use > np.isnan(table.sheet.numbers(table.features[name]))).any()]

    filled: set[str] = set()
    for table in tables:
        own = list(table.features)
        filled.update(*in_threads(partial(filled_in, table), [own[at : at + 100] for at in range(0, len(own), 100)]))
    for table in tables:
        for name in [name for name in table.features if name not in filled]:
            table.passed_over[table.features.pop(name)] = "no values"
    return [name for name in names if name in filled]
