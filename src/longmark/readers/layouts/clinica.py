"""Clinica's tables: the one from `merge-tsv`, and each scan's file of regional statistics."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.table import Layout
from longmark.readers.layouts.bids import PARTICIPANTS
from longmark.readers.names import ROLES
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import key

PIPELINE_COLUMN = re.compile(r"(t1|pet|dwi|flair)[\W_].*ROI[\W_]", re.I)
STATISTICS_FILE = re.compile(r"(?P<scan>sub-[^_]+(_ses-[^_]+)?)_.*space-(?P<atlas>[^_]+).*_statistics\.tsv", re.I)
BACKGROUND = re.compile(r"roibackground|roi0(intensity)?$")


def _is_merged(sheet: Sheet) -> bool:
    has_own_columns = sheet.has("diagnosis_sc") or any(map(PIPELINE_COLUMN.match, sheet.columns))
    return sheet.has("participant_id", "session_id") and has_own_columns


def _is_region(column: str) -> bool:
    return not BACKGROUND.search(key(column))


def _as_one_row(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A statistics file is one scan, with a region on each row and the ids in its name."""
    if (parts := STATISTICS_FILE.fullmatch(sheet.file_name)) is None:
        raise InputError(f"{sheet.name}: the ids must be in the name, as in sub-01_ses-M000_space-AAL2_statistics.tsv.")
    source = "_".join([*re.findall(r"(?:trc|map|suvr|pvc)-[^_]+", sheet.file_name), f"atlas-{parts['atlas']}"])
    names = [f"{source}_ROI-{region}_intensity" for region in sheet.text("label_name")]
    frame = pd.DataFrame([sheet.numbers("mean_scalar")], columns=names)
    frame.insert(0, "participant_id", parts["scan"])
    columns = from_frame(frame, sheet.name, ReadOptions()).columns
    return replace(sheet, columns=columns, places=np.array([sheet.name], dtype=object))


LAYOUTS = (
    replace(
        PARTICIPANTS,
        name="Clinica merge-tsv",
        matches=_is_merged,
        roles={
            **PARTICIPANTS.roles,
            "time": (),
            "head_size": (*ROLES["head_size"], "t1freesurfer.*roi(etiv|estimatedtotalintracranialvol)volume"),
        },
        is_feature=lambda column: PIPELINE_COLUMN.match(column) and _is_region(column),
    ),
    Layout(
        name="Clinica statistics",
        matches=lambda sheet: sheet.has("label_name", "mean_scalar"),
        prepare=_as_one_row,
        is_feature=_is_region,
        stacks=True,
    ),
)
