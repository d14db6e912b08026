"""BIDS participants, sessions and phenotype files."""

from __future__ import annotations

import re
from dataclasses import replace

from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.freesurfer_names import is_measure
from longmark.readers.layouts.sidecars import with_sidecars
from longmark.readers.layouts.visit_order import in_listed_order
from longmark.readers.names import ROLES, VAGUE_LABELS, says
from longmark.readers.sheets import Sheet
from longmark.text import key

SESSIONS_FILE = re.compile(r"(?P<subject>sub-[^_]+)_sessions\.tsv", re.I)


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    """With the sidecars applied, and with the id that a subject's sessions file has only in its name."""
    if not sheet.has("participant_id") and (named := SESSIONS_FILE.fullmatch(sheet.file_name)):
        sheet = sheet.with_columns({"participant_id": named["subject"]})
    return with_sidecars(sheet)


def _refine(table: Table) -> Table:
    if (sex := table.roles.get("sex")) and table.sheet.is_numeric(sex) and table.rows["sex"].notna().any():
        table = table.noting(f"In {sex!r}, 1 is taken as male. If it is not, give its Levels in the sidecar.")
    return table.barring(table.sheet.matching("diagnosis.*"))


def _refine_phenotype(table: Table) -> Table:
    """A file is named after its instrument, and a column such as `total` means little without that name."""
    instrument = table.sheet.paths[0].name.partition(".")[0]
    own = table.free_columns
    unclear = [column for column in own if not known_modality(column) and key(instrument) not in key(column)]
    table = _refine(table).with_names({column: f"{instrument}_{column}" for column in unclear})
    return table.keeping_out(own, "part of the diagnosis") if says(instrument, r"cdr|dx\b|diagnos") else table


def _is_phenotype(sheet: Sheet) -> bool:
    return sheet.has("participant_id") and any(path.absolute().parent.name == "phenotype" for path in sheet.paths)


PARTICIPANTS = Layout(
    name="BIDS participants",
    matches=lambda sheet: sheet.has("participant_id") and sheet.name.lower().endswith("participants.tsv"),
    prepare=_prepare,
    roles={"subject": ("participantid",), "label": (*ROLES["label"], *VAGUE_LABELS)},
    is_feature=is_measure,
    refine=_refine,
)
LAYOUTS = (
    PARTICIPANTS,
    replace(
        PARTICIPANTS,
        name="BIDS sessions",
        matches=lambda sheet: sheet.has("session_id") and sheet.name.lower().endswith("sessions.tsv"),
        refine=lambda table: in_listed_order(_refine(table)),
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
