"""The account of each table: its columns' roles, and why each other column and value was left out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from longmark.cohort import Exclusion
from longmark.cohort.cohort import TableSummary
from longmark.readers.columns.choice import Choice
from longmark.readers.columns.giveaways import EVENTS
from longmark.readers.columns.table import Table
from longmark.text import listed


def accounts(choice: Choice) -> tuple[tuple[TableSummary, ...], tuple[Exclusion, ...], list[str]]:
    """Each table's summary, and all their exclusions and notes."""
    summaries, exclusions = [], []
    notes: list[str] = []
    for index, table in enumerate(choice.tables):
        features = choice.features_of(index)
        covariates = [columns[index] for columns in choice.covariates.values() if index in columns]
        summaries.append(_summary(table, covariates, features))
        measured = dict.fromkeys([*features.values(), *covariates, *table.roles_by_column(["head_size"])])
        in_roles = [column for column in table.roles.values() if table.kept_out.get(column) != EVENTS]
        exclusions += [*table.exclusions, *_unused_columns(table, {*measured, *in_roles}), *_faults(table, measured)]
        notes += _notes(table)
    return tuple(summaries), tuple(exclusions), notes


def _summary(table: Table, covariates: Iterable[str], features: Iterable[str]) -> TableSummary:
    roles = defaultdict(list)
    for role, column in table.roles.items():
        roles[role.split()[0]].append(column)
    roles |= {"covariates": list(covariates), "features": list(features)}
    filled = {role: tuple(names) for role, names in roles.items() if names}
    return TableSummary(table.sheet.name, table.layout.name, len(table.sheet), filled)


def _notes(table: Table) -> Iterator[str]:
    yield from (*table.sheet.notes, *table.notes)
    if death := table.roles.get("death"):
        yield f"{death!r} is read as the time of death, and is no feature."
    if bounded := table.sheet.bounded:
        yield f"Censored values such as <200 or 89+ are read as their bound, in {listed(sorted(bounded))}."


def _unused_columns(table: Table, used: set[str]) -> Iterator[Exclusion]:
    by_reason = defaultdict(list)
    for column in table.sheet.columns:
        if column not in used:
            by_reason[_why_unused(table, column)].append(column)
    for reason, columns in by_reason.items():
        yield Exclusion("column", len(columns), reason, table.sheet.name, tuple(columns))


def _why_unused(table: Table, column: str) -> str:
    if column in table.barred:
        return "holds the diagnosis, or times"
    if column in table.kept_out:
        reason = table.kept_out[column]
    elif not table.is_tidy and not table.layout.measures(column):
        reason = "not one of the layout's measures"
    else:
        reason = "not among the features asked for" if table.sheet.is_numeric(column) else "text"
    return reason if reason in ("no values", EVENTS) else f"{reason}; --features +NAME adds one"


def _faults(table: Table, columns: Iterable[str]) -> Iterator[Exclusion]:
    """The values of these columns that count as missing, each under the first fault that it has."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for column in filter(table.sheet.is_numeric, columns if table.faults else ()):
        values = table.sheet.numbers(column)
        for fault in table.faults:
            if np.any(marked := fault.where(column, values) & ~np.isnan(values)):
                values = np.where(marked, np.nan, values)
                if count := int(marked[table.rows.index].sum()):
                    counts[fault.reason][column] = count
    for reason, found in sorted(counts.items()):
        yield Exclusion("value", sum(found.values()), reason, table.sheet.name, tuple(found))
