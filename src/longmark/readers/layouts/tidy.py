"""Tables whose author chose the columns: tidy tables, those from `longmark inspect --out`, and PLINK's .fam."""

from __future__ import annotations

import pandas as pd

from longmark.readers.table import Layout, Table

LABEL_MONTH = "meta_label_month"
MOST_CLASSES = 10


def _refine_exported(table: Table) -> None:
    if table.reads_own_label("label"):
        table.roles["label_month"] = column = str(table.sheet.find(LABEL_MONTH))
        table.rows["label_month"] = pd.Series(table.sheet.numbers(column))


def _refine_fam(table: Table) -> None:
    if not table.options.label and table.rows["label"].nunique() > MOST_CLASSES:
        del table.roles["label"]
        table.rows["label"] = None
        columns = [column for column in table.sheet.columns if column.startswith("phenotype")]
        classes = [column for column in columns if 1 < table.sheet.text(column).nunique() <= MOST_CLASSES]
        table.notes.append(
            "The first phenotype of the .fam file is a measurement, so --label must name the classes"
            + (f", as in --label {classes[0]}." if classes else ".")
        )


TIDY = Layout(name="tidy table", matches=lambda sheet: True, is_feature=None)
EXPORTED = Layout(
    name="longmark table",
    matches=lambda sheet: sheet.has(LABEL_MONTH),
    is_feature=None,
    refine=_refine_exported,
    own_baseline=True,
    window=0,
)
FAM = Layout(
    name="PLINK .fam", matches=lambda sheet: sheet.name.endswith((".fam", ".psam")), refine=_refine_fam, trust=-1
)
