"""Tables in which a modality has a time of its own, such as `LP_date` or `csf_month`, split into one for each."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from longmark.readers.columns.date_columns import free_dates, visit_dates
from longmark.readers.columns.measures import PET, known_modality, modality_of_date
from longmark.readers.columns.table import Table, empty_rows
from longmark.readers.columns.times import read_times
from longmark.readers.names import SAMPLE_TIME, fits, time_unit


def split_by_times(table: Table) -> list[Table]:
    """The table less the columns of each modality that has its own time, and then a table for each such modality."""
    if not table.is_tidy:
        return [table]
    clock, candidates = _other_times(table)
    modality_of_time = {column: modality_of_date(column) for column in candidates}
    timed = [modality_of_date(table.roles.get("time", "")), *modality_of_time.values()]
    parts = []
    for time, modality in modality_of_time.items():
        if modality is None or timed.count(modality) > 1:
            continue
        columns = [column for column in table.free_columns if column not in modality_of_time]
        measures = _measured_at(table, columns, time, timed)
        if not measures:
            continue
        field, times = read_times(table, time, time_unit(time))
        if field == clock:
            parts.append(_part(table, time, measures).with_modality(measures, modality).with_rows(**{field: times}))
            table = replace(table, sheet=table.sheet.without([time, *measures]))
    return [table, *parts]


def _other_times(table: Table) -> tuple[str, list[str]]:
    """A table's clock, "date" or "month", and its columns with no role that could be times on that clock."""
    rows = table.rows
    if rows["date"].notna().any():
        return "date", free_dates(table)
    numbers = [name for name in table.free_columns if fits(name, (SAMPLE_TIME,)) and table.sheet.is_numeric(name)]
    if numbers or rows["month"].notna().any() or rows["session"].notna().any():
        return "month", numbers
    # The rest of an undated table is at month 0, which is then the first of these dates.
    return "date", visit_dates(table)


def _measured_at(table: Table, columns: Sequence[str], time: str, timed: Collection[str | None]) -> list[str]:
    """The numeric columns of the modality that a time names. `timed` holds the modalities that any time names.

    A name that several modalities use goes with this time, unless its usual modality has one: so `ptau` goes with a
    date of blood where there is no date of CSF. Where some names say PET, a region or `tau` that does not is no PET.
    """
    modality = modality_of_date(time)
    usual = {name: known_modality(name, table.sheet.file_name) for name in filter(table.sheet.is_numeric, columns)}
    takes_others = modality != PET or PET not in usual.values()
    return [
        name
        for name, own in usual.items()
        if own == modality or (takes_others and not (own and own in timed) and known_modality(name, time) == modality)
    ]


def _part(table: Table, time: str, measures: Sequence[str]) -> Table:
    """A table of the ids, a time and some measures, at the rows that have any of those measures."""
    sheet = table.sheet
    roles = {role: column for role, column in table.roles.items() if role == "subject"} | {"time": time}
    columns = {name: sheet.columns[name] for name in (*roles.values(), *measures)}
    is_measured = np.any([~np.isnan(sheet.numbers(name)) for name in measures], axis=0)
    subjects = table.rows["subject"][is_measured[table.rows.index]]
    return replace(
        table,
        sheet=replace(sheet, name=f"{sheet.name} ({time})", columns=columns, paths=()),
        roles=roles,
        rows=empty_rows(subjects.index).assign(subject=subjects),
        notes=(),
        exclusions=(),
    )
