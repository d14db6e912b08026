"""Tables whose author chose the columns: tidy tables, and those from `longmark inspect --out`."""

from __future__ import annotations

from dataclasses import replace

from longmark.options.reading import ReadOptions
from longmark.readers.columns.date_columns import with_whole_dates
from longmark.readers.columns.table import Layout, Table
from longmark.readers.columns.wide import lengthened
from longmark.readers.sheets import Sheet

LABEL_MONTH = "meta_label_month"


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    return with_whole_dates(lengthened(sheet, options), options)


def _refine_exported(table: Table) -> Table:
    """With each diagnosis at its own month, and the modality of each column that is written `modality:name`."""
    if table.reads_own_label("label"):
        column = str(table.sheet.find(LABEL_MONTH))
        table = table.with_role("label_month", column, table.sheet.numbers(column))
    names, modalities = {}, {}
    for column in table.sheet.columns:
        if ":" in column:
            modalities[column], names[column] = column.removeprefix("meta_").split(":", 1)
    return replace(table, modalities={**table.modalities, **modalities}).with_names(names)


TIDY = Layout(name="tidy table", matches=lambda sheet: True, prepare=_prepare, is_feature=None)
EXPORTED = Layout(
    name="longmark table",
    matches=lambda sheet: sheet.has(LABEL_MONTH),
    is_feature=None,
    refine=_refine_exported,
    window=0,
)
