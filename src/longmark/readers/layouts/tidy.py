"""Tables whose author chose the columns: tidy tables, those from `longmark inspect --out`, and PLINK's .fam."""

from __future__ import annotations

from longmark.options.reading import ReadOptions
from longmark.readers.columns.date_columns import with_whole_dates
from longmark.readers.columns.table import Layout, Table
from longmark.readers.columns.wide import lengthened
from longmark.readers.sheets import Sheet

LABEL_MONTH = "meta_label_month"
MOST_CLASSES = 10


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    return with_whole_dates(lengthened(sheet, options), options)


def _refine_exported(table: Table) -> Table:
    """A feature is written `modality:name` where its name alone would not give its modality, and `meta_` if named."""
    if table.reads_own_label("label"):
        column = str(table.sheet.find(LABEL_MONTH))
        table = table.with_role("label_month", column, table.sheet.numbers(column))
    parts = {column: column.removeprefix("meta_").split(":", 1) for column in table.sheet.columns if ":" in column}
    for modality in {modality for modality, _ in parts.values()}:
        table = table.with_modality([column for column in parts if parts[column][0] == modality], modality)
    return table.with_names({column: name for column, (_, name) in parts.items()})


def _refine_fam(table: Table) -> Table:
    if table.options.label or table.rows["label"].nunique() <= MOST_CLASSES:
        return table
    columns = [column for column in table.sheet.columns if column.startswith("phenotype")]
    classes = [column for column in columns if 1 < table.sheet.text(column).nunique() <= MOST_CLASSES]
    example = f", as in --label {classes[0]}" if classes else ""
    table = table.with_role("label", None, None)
    return table.noting(
        f"The first phenotype of the .fam file is a measurement, so --label must name the classes{example}."
    )


TIDY = Layout(name="tidy table", matches=lambda sheet: True, prepare=_prepare, is_feature=None)
EXPORTED = Layout(
    name="longmark table",
    matches=lambda sheet: sheet.has(LABEL_MONTH),
    is_feature=None,
    refine=_refine_exported,
    window=0,
)
FAM = Layout(
    name="PLINK .fam", matches=lambda sheet: sheet.name.endswith((".fam", ".psam")), refine=_refine_fam, trust=-1
)
