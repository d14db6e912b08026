"""The columns that a name or a pattern in an option stands for."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Sequence

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.choice import ColumnId
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, NEVER_FEATURES, OUTCOME_ROLES, Table
from longmark.readers.names import ROLES, fits
from longmark.readers.sheets.sheet import no_such_column


def names_in(text: str | None, tables: Sequence[Table]) -> list[str]:
    """The names in an option's comma-separated text, unless all of it is the name of one column."""
    if text and any(text in table.sheet.columns for table in tables):
        return [text]
    return list(dict.fromkeys(split_names(text)))


def find_columns(tables: Sequence[Table], name: str) -> dict[int, str]:
    """A name's column in each table or, failing any, its role's: `sex` finds ADNI's PTGENDER."""
    if found := {index: column for index, table in enumerate(tables) if (column := table.column_of(name))}:
        return found
    role = next((role for role in (*DEMOGRAPHIC_ROLES, "head_size") if fits(name, ROLES[role])), "")
    return {index: table.roles[role] for index, table in enumerate(tables) if role in table.roles}


def require_columns(tables: Sequence[Table], name: str, option: str) -> dict[int, str]:
    """As `find_columns`, but a name that finds none is a mistake in this option."""
    if found := find_columns(tables, name):
        return found
    raise no_such_column(option, name, [table.sheet for table in tables])


def find_covariates(tables: Sequence[Table], options: ReadOptions) -> dict[str, dict[int, str]]:
    """Each covariate's column in each table that has it."""
    covariates = {name: require_columns(tables, name, "covariates") for name in names_in(options.covariates, tables)}
    for name, columns in covariates.items():
        if any(column in tables[index].forbidden(OUTCOME_ROLES) for index, column in columns.items()):
            raise InputError(f"--covariates: {name!r} holds the diagnosis, which would leak. Leave it out.")
    return covariates


def find_score(tables: Sequence[Table], name: str) -> list[ColumnId]:
    """The columns of a score that a task predicts."""
    columns = require_columns(tables, name, "task")
    if not all(tables[index].sheet.is_numeric(column) for index, column in columns.items()):
        raise InputError(f"--task: column {name!r} holds text, and a score must be numbers.")
    return list(columns.items())


def is_pattern(tables: Sequence[Table], name: str) -> bool:
    """Whether a name has wildcards, and no column has that very name."""
    return re.search(r"[*?\[]", name) is not None and not any(name in table.by_name for table in tables)


def matching_columns(tables: Sequence[Table], name: str, option: str, leaving_out: bool = False) -> list[ColumnId]:
    """The columns that a name selects as features, or the measures that a pattern does. Any can be left out."""
    if not is_pattern(tables, name):
        found = list(require_columns(tables, name, option).items())
        if not leaving_out and any(column in tables[index].forbidden(NEVER_FEATURES) for index, column in found):
            raise InputError(f"--{option}: {name!r} holds ids or the outcome, which would leak. Leave it out.")
        return found
    match = re.compile(fnmatch.translate(name), re.I).match
    found = []
    for index, table in enumerate(tables):
        columns = [column for column in table.sheet.columns if match(column) or match(table.name_of(column))]
        found += [(index, column) for column in (columns if leaving_out else _measures_among(table, columns))]
    if not found:
        raise no_such_column(option, name, [table.sheet for table in tables])
    return found


def _measures_among(table: Table, columns: Sequence[str]) -> list[str]:
    never = table.forbidden(NEVER_FEATURES).union(table.kept_out)
    demographics = table.roles_by_column(DEMOGRAPHIC_ROLES)
    return [name for name in columns if name not in never and (name in demographics or table.sheet.is_numeric(name))]
