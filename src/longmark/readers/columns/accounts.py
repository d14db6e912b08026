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
    summaries, exclusions, notes = [], [], []
    for index, table in enumerate(choice.tables):
        features = choice.features_of(index)
        covariates = tuple(columns[index] for columns in choice.covariates.values() if index in columns)
        roles: dict[str, tuple[str, ...]] = defaultdict(tuple)
        for role, column in table.roles.items():
            roles[role.split()[0]] += (column,)
        roles |= {"covariates": covariates, "features": tuple(features)}
        filled = {role: names for role, names in roles.items() if names}
        summaries.append(TableSummary(table.sheet.name, table.layout.name, len(table.sheet), filled))
        read = dict.fromkeys([*features.values(), *covariates, *filter(None, [table.roles.get("head_size")])])
        in_roles = [column for column in table.roles.values() if table.kept_out.get(column) != EVENTS]
        exclusions += [entry for entry in table.log if isinstance(entry, Exclusion)]
        exclusions += [*_unused_columns(table, {*read, *in_roles}), *_faults(table, read)]
        notes += [*table.sheet.notes, *(entry for entry in table.log if isinstance(entry, str))]
        if death := table.roles.get("death"):
            notes.append(f"{death!r} is read as the time of death, and is no feature.")
        if bounded := table.sheet.bounded:
            notes.append(f"Censored values such as <200 or 89+ are read as their bound, in {listed(sorted(bounded))}.")
    return tuple(summaries), tuple(exclusions), notes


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
    is_feature = table.layout.is_feature
    reason = table.kept_out.get(column) or (
        "not one of the layout's measures"
        if is_feature and not is_feature(column)
        else "not among the features asked for"
        if table.sheet.is_numeric(column)
        else "text"
    )
    return reason if reason in ("no values", EVENTS) else f"{reason}; --features +NAME adds one"


def _faults(table: Table, columns: Iterable[str]) -> Iterator[Exclusion]:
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
