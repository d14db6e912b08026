"""BIDS participants, sessions and phenotype files, and Clinica's tables."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.freesurfer import is_measure
from longmark.readers.layouts.shared_rules import in_listed_order
from longmark.readers.layouts.sidecars import with_sidecars
from longmark.readers.names import ROLES, VAGUE_LABELS, says
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import key

PIPELINE_COLUMN = re.compile(r"(t1|pet|dwi|flair)[\W_].*ROI[\W_]", re.I)
STATISTICS_FILE = re.compile(r"(?P<scan>sub-[^_]+(_ses-[^_]+)?)_.*space-(?P<atlas>[^_]+).*_statistics\.tsv", re.I)
SESSIONS_FILE = re.compile(r"(?P<subject>sub-[^_]+)_sessions\.tsv", re.I)
BIDS_ROLES = {"subject": ("participantid",), "label": (*ROLES["label"], *VAGUE_LABELS)}


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    if not sheet.has("participant_id") and (named := SESSIONS_FILE.fullmatch(sheet.file_name)):
        sheet = sheet.with_columns({"participant_id": named["subject"]})
    return with_sidecars(sheet)


def _refine_bids(table: Table) -> Table:
    if (sex := table.roles.get("sex")) and table.sheet.is_numeric(sex) and table.rows["sex"].notna().any():
        table = table.noting(f"In {sex!r}, 1 is taken as male. If it is not, give its Levels in the sidecar.")
    return table.barring(table.sheet.matching("diagnosis.*"))


def _refine_phenotype(table: Table) -> Table:
    """A file is named after its instrument, and a column such as `total` means little without that name."""
    instrument = table.sheet.paths[0].name.partition(".")[0]
    own = table.free_columns
    unclear = [column for column in own if not known_modality(column) and key(instrument) not in key(column)]
    table = _refine_bids(table).with_names({column: f"{instrument}_{column}" for column in unclear})
    is_outcome = says(instrument, r"cdr|dx\b|diagnos")
    return table.keeping_out(own if is_outcome else (), "part of the diagnosis")


def _is_phenotype(sheet: Sheet) -> bool:
    return sheet.has("participant_id") and any(path.absolute().parent.name == "phenotype" for path in sheet.paths)


def _is_statistics(sheet: Sheet) -> bool:
    return sheet.has("label_name", "mean_scalar")


def _one_row(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A statistics file is one scan, with a region on each row and the ids in its name."""
    name = sheet.file_name
    if (parts := STATISTICS_FILE.fullmatch(name)) is None:
        raise InputError(f"{sheet.name}: the ids must be in the name, as in sub-01_ses-M000_space-AAL2_statistics.tsv.")
    source = "_".join(re.findall(r"(?:trc|map|suvr|pvc)-[^_]+", name))
    regions = sheet.text("label_name")
    names = [f"{source}_atlas-{parts['atlas']}_ROI-{region}_intensity".lstrip("_") for region in regions]
    frame = pd.DataFrame([sheet.numbers("mean_scalar")], columns=names)
    frame.insert(0, "participant_id", parts["scan"])
    columns = from_frame(frame, sheet.name, ReadOptions()).columns
    return replace(sheet, columns=columns, places=np.array([sheet.name], dtype=object))


def _is_region(column: str) -> bool:
    return "roibackground" not in key(column) and not re.search(r"roi0(intensity)?$", key(column))


PARTICIPANTS = Layout(
    name="BIDS participants",
    matches=lambda sheet: sheet.has("participant_id") and sheet.name.lower().endswith("participants.tsv"),
    prepare=_prepare,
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
        prepare=_prepare,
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
        refine=lambda table: in_listed_order(_refine_bids(table)),
        stacks=True,
        trust=1,
    ),
    replace(
        PARTICIPANTS,
        name="BIDS phenotype",
        matches=_is_phenotype,
        is_feature=lambda column: True,
        modality=None,
        refine=_refine_phenotype,
        trust=1,
    ),
)
