"""FreeSurfer's tables (asegstats2table, aparcstats2table, qdec), and those of SynthSeg and ENIGMA beside them."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.cohort import MRI
from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.freesurfer_names import (
    NOT_ANATOMY,
    SIDED,
    current_name,
    is_measure,
    volume_name,
    without_absent_regions,
)
from longmark.readers.layouts.freesurfer_runs import with_runs
from longmark.readers.names import COGNITIVE, ROLES, fits
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import key

CORNER = re.compile(
    r"measure[:. ](?P<statistic>\w+)"
    r"|(?P<side>[lr]h)\.(?P<atlas>.+)\.(?P<measure>volume|area|thickness\w*|\w+curv|\w+ind)",
    re.I,
)


def _corner(sheet: Sheet) -> str | None:
    """The corner cell: the name of the column of ids, which says what was measured, as `lh.aparc.thickness` does."""
    found = list(filter(CORNER.fullmatch, sheet.columns))
    if sure := [column for column in found if re.match("measure|[lr]haparc", key(column))]:
        return sure[0]
    # R spells a region's column much like another atlas's corner, so that must be the first column and the only one.
    return found[0] if found == list(sheet.columns)[:1] and not sheet.has("subject") else None


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    return _with_renamed_columns_merged(_one_row_a_run(sheet))


def _one_row_a_run(sheet: Sheet) -> Sheet:
    """The sheet, turned back if --transpose gave it one row a region."""
    corner = str(_corner(sheet))
    cells = sheet.text(corner).dropna()
    # --parcid-only leaves names that say no measure.
    lists_regions = cells.map(is_measure).mean() >= 0.5 or cells.isin(("bankssts", "entorhinal")).any()
    if not lists_regions:
        return sheet
    runs = [column for column in sheet.columns if column != corner]
    frame = pd.DataFrame([sheet.numbers(run) for run in runs], columns=sheet.text(corner).fillna("").tolist())
    frame.insert(0, corner, runs)
    columns = from_frame(frame, sheet.name, ReadOptions()).columns
    return replace(sheet, columns=columns, places=np.arange(len(runs)) + 2, place_word="column")


def _with_renamed_columns_merged(sheet: Sheet) -> Sheet:
    """A table of runs from several versions has a column for each name of a measure, with 0 for the other runs."""
    for old in list(sheet.columns):
        new = current_name(old)
        if new != old and new in sheet.columns:
            values = np.where(sheet.numbers(new) > 0, sheet.numbers(new), sheet.numbers(old))
            sheet = sheet.with_columns({new: values}).without([old])
    return sheet


def _refine(table: Table) -> Table:
    corner = str(_corner(table.sheet))
    table = without_absent_regions(_with_measure_names(table, corner))
    return with_runs(table) if table.roles.get("subject") == corner else table


def _with_measure_names(table: Table, corner: str) -> Table:
    """With names that say each column's side and measure, and the columns kept out that are no regional measure."""
    stated = CORNER.fullmatch(corner)
    assert stated
    side = _side_in_file_name(table)
    names, kept_out = {}, {}
    for column in table.free_columns:
        names[column] = name = current_name(column)
        if fits(column, ROLES["head_size"]):
            kept_out[column] = "another head size (--head-size chooses)"
        elif NOT_ANATOMY.search(key(column)):
            kept_out[column] = "not a measure of the brain"
        elif COGNITIVE.match(key(column)) or known_modality(column) not in (None, MRI):
            continue  # the user added it
        elif stated["side"] and key(column) == "brainsegvolnotvent":
            kept_out[column] = "repeated in every aparc table"
        elif stated["side"]:
            names[column] = _cortical_name(name, stated)
        elif stated["statistic"].lower() == "volume":
            names[column] = volume_name(f"{side}_{name}" if side else name)
        elif "vol" not in key(name):
            names[column] = f"{name}_{stated['statistic']}_intensity"
    return table.keeping_out_each(kept_out).with_names(names)


def _side_in_file_name(table: Table) -> str | None:
    """lh or rh, where the columns name no side: tables of the left and the right subfields have the same ones."""
    if any(map(SIDED.search, table.free_columns)):
        return None
    found = SIDED.search("/".join(Path(table.sheet.name).parts[-2:]))
    return f"{found[1][0].lower()}h" if found else None


def _cortical_name(column: str, corner: re.Match[str]) -> str:
    """A name such as lh_entorhinal_thickness. It holds any atlas but the default, since atlases reuse region names."""
    side, measure = corner["side"].lower(), corner["measure"].lower()
    atlas = re.sub(r"^aparc\.?", "", corner["atlas"], flags=re.I)
    region = re.sub(rf"^{side}[\W_]|[\W_]{measure}$", "", column, flags=re.I)
    return "_".join(filter(None, (side, atlas, region, measure)))


LAYOUTS = (
    Layout(
        name="FreeSurfer",
        matches=lambda sheet: _corner(sheet) is not None,
        prepare=_prepare,
        roles={
            "subject": (
                *ROLES["subject"],
                "measure(volume|mean|std|max|snr|nvoxels)",
                "[lr]haparc.*(volume|area|thickness(std)?|curv|ind)",
            )
        },
        is_feature=lambda column: True,
        refine=_refine,
    ),
    Layout(name="FreeSurfer qdec", matches=lambda sheet: sheet.has("fsid", "fsid-base")),
    Layout(name="SynthSeg quality scores", matches=lambda sheet: sheet.has("general white matter", "general csf")),
    # Its other columns, such as SDx and the age of onset, describe patients only.
    Layout(
        name="ENIGMA covariates",
        matches=lambda sheet: sheet.has("SubjID", "Dx") and (sheet.has("SDx") or "covariates" in sheet.name.lower()),
        is_feature=lambda column: known_modality(column) == MRI,
    ),
)
