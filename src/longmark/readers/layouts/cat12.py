"""CAT12's region tables: one file for each atlas and measure, both named in the file name only."""

from __future__ import annotations

import re

from longmark.readers.columns.table import Layout, Table
from longmark.readers.join.ids import STANDARD_SCAN_IDS, VISIT_SUFFIX, split_scan_ids

FILE_NAME = re.compile(
    r"(?:.*catROIs?|ROIs?(?=.*_(?:Vgm|Vwm|Vcsf|thickness)\.))_(?P<atlas>.+)_(?P<measure>[^_.]+)\.\w+$", re.I
)


def _refine(table: Table) -> Table:
    if parts := FILE_NAME.search(table.sheet.file_name):
        table = table.with_names(
            {column: f"{parts['atlas']}_{column}_{parts['measure']}" for column in table.sheet.columns}
        )
    if table.roles["subject"] != table.sheet.find("names"):
        return table
    images = table.text("names", lambda name: re.sub(r".*[/\\]|catROIs?_|\.nii(\.gz)?$", "", name))
    return split_scan_ids(table.with_rows(subject=images), (*STANDARD_SCAN_IDS, VISIT_SUFFIX))


CAT12 = Layout(
    name="CAT12",
    matches=lambda sheet: sheet.has("names") and bool(FILE_NAME.search(sheet.name)),
    roles={"subject": ("names",)},
    is_feature=lambda column: True,
    refine=_refine,
)
