"""BIDS participants and sessions files, and Clinica's tables."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT, ReadOptions
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.freesurfer import is_measure
from longmark.readers.names import ROLES, VAGUE_LABELS, key, time_unit
from longmark.readers.sheets import Sheet, from_frame

PIPELINE_COLUMN = re.compile(r"(t1|pet|dwi|flair)[\W_].*ROI[\W_]", re.I)
STATISTICS_FILE = re.compile(r"(?P<scan>sub-[^_]+(_ses-[^_]+)?)_.*space-(?P<atlas>[^_]+).*_statistics\.tsv", re.I)
SESSIONS_FILE = re.compile(r"(?P<subject>sub-[^_]+)_sessions\.tsv", re.I)
BIDS_ROLES = {"subject": ("participantid",), "label": (*ROLES["label"], *VAGUE_LABELS)}


def _with_participant(sheet: Sheet, options: ReadOptions) -> Sheet:
    if not sheet.has("participant_id") and (named := SESSIONS_FILE.fullmatch(Path(sheet.name).name)):
        return sheet.with_columns({"participant_id": named["subject"]})
    return sheet


def _refine_bids(table: Table) -> Table:
    """Ages are in years, unless the sidecar says otherwise."""
    table = table.barring(column for column in table.sheet.columns if key(column).startswith("diagnosis"))
    sidecar = table.sheet.paths[0].with_suffix(".json") if table.sheet.paths else None
    if "age" not in table.roles or sidecar is None or not sidecar.is_file():
        return table
    try:
        unit = time_unit(json.loads(sidecar.read_bytes()).get(table.roles["age"], {}).get("Units", ""))
    except (ValueError, AttributeError) as error:
        raise InputError(f"{sidecar} is not a BIDS sidecar ({error}). Correct or remove it.") from error
    return table.with_rows(**table.rows[["age", "baseline_age"]] * MONTHS_PER_UNIT[unit or "years"] / 12)


def _is_statistics(sheet: Sheet) -> bool:
    return sheet.has("label_name", "mean_scalar")


def _one_row(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A statistics file is one scan, with a region on each row and the ids in its name."""
    name = Path(sheet.name).name
    if (parts := STATISTICS_FILE.fullmatch(name)) is None:
        raise InputError(f"{sheet.name}: the ids must be in the name, as in sub-01_ses-M000_space-AAL2_statistics.tsv.")
    source = "_".join(re.findall(r"(?:trc|map|suvr|pvc)-[^_]+", name))
    regions = sheet.text(str(sheet.find("label_name")))
    names = [f"{source}_atlas-{parts['atlas']}_ROI-{region}_intensity".lstrip("_") for region in regions]
    frame = pd.DataFrame([sheet.numbers(str(sheet.find("mean_scalar")))], columns=names)
    frame.insert(0, "participant_id", parts["scan"])
    columns = from_frame(frame, sheet.name, ReadOptions()).columns
    return replace(sheet, columns=columns, places=np.array([sheet.name], dtype=object))


def _is_region(column: str) -> bool:
    return "roibackground" not in key(column) and not re.search(r"roi0(intensity)?$", key(column))


PARTICIPANTS = Layout(
    name="BIDS participants",
    matches=lambda sheet: sheet.has("participant_id") and sheet.name.lower().endswith("participants.tsv"),
    roles=BIDS_ROLES,
    is_feature=is_measure,
    refine=_refine_bids,
)
LAYOUTS = (
    Layout(
        name="Clinica merge-tsv",
        matches=lambda sheet: (
            sheet.has("participant_id", "session_id")
            and (sheet.has("diagnosis_sc") or any(map(PIPELINE_COLUMN.match, sheet.columns)))
        ),
        roles={
            **BIDS_ROLES,
            "time": (),
            "head_size": (*ROLES["head_size"], "t1freesurfer.*roi(etiv|estimatedtotalintracranialvol)volume"),
        },
        is_feature=lambda column: PIPELINE_COLUMN.match(column) and _is_region(column),
        refine=_refine_bids,
    ),
    Layout(
        name="Clinica statistics",
        matches=_is_statistics,
        prepare=_one_row,
        is_feature=_is_region,
        stacks=True,
    ),
    PARTICIPANTS,
    replace(
        PARTICIPANTS,
        name="BIDS sessions",
        matches=lambda sheet: sheet.has("session_id") and sheet.name.lower().endswith("sessions.tsv"),
        prepare=_with_participant,
        stacks=True,
        trust=1,
    ),
)
