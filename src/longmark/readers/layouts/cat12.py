"""CAT12's region tables: one file for each atlas and measure, both named in the file name only."""

from __future__ import annotations

import re
from pathlib import Path

from longmark.readers.ids import STANDARD_SCAN_IDS, VISIT_SUFFIX, split_scan_ids
from longmark.readers.table import Layout, Table

FILE_NAME = re.compile(r"catROIs?_(?P<atlas>.+)_(?P<measure>[^_.]+)\.\w+$", re.I)


def _refine(table: Table) -> None:
    if parts := FILE_NAME.search(Path(table.sheet.name).name):
        table.names = {column: f"{parts['atlas']}_{column}_{parts['measure']}" for column in table.sheet.columns}
    if table.roles["subject"] == table.sheet.find("names"):
        images = table.text("names", lambda name: re.sub(r".*[/\\]|\.nii(\.gz)?$", "", name))
        table.rows["subject"] = images
        split_scan_ids(table, (*STANDARD_SCAN_IDS, VISIT_SUFFIX))


CAT12 = Layout(
    name="CAT12",
    matches=lambda sheet: sheet.has("names") and bool(FILE_NAME.search(sheet.name)),
    roles={"subject": ("names",)},
    is_feature=lambda column: True,
    refine=_refine,
)
