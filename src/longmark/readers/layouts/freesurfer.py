"""FreeSurfer's tables (asegstats2table, aparcstats2table, qdec), and those of SynthSeg and ENIGMA beside them."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.cohort import MRI
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.measures import is_volume, known_modality
from longmark.readers.columns.table import Layout, Table
from longmark.readers.join.ids import STANDARD_SCAN_IDS, VISIT_SUFFIX, split_scan_id
from longmark.readers.layouts.ucsf import LATER_SCANS
from longmark.readers.names import COGNITIVE, ROLES, fits
from longmark.readers.sheets import Sheet, from_frame
from longmark.text import key

CORNER = re.compile(
    r"measure[:. ](?P<statistic>\w+)"
    r"|(?P<side>[lr]h)\.(?P<atlas>.+)\.(?P<measure>volume|area|thickness\w*|\w+curv|\w+ind)",
    re.I,
)
RENAMES = {
    "-Thalamus-Proper": "-Thalamus",
    ".Thalamus.Proper": ".Thalamus",
    "CorticalWhiteMatterVol": "CerebralWhiteMatterVol",
}
OFTEN_ZERO = re.compile(r"5thventricle|hypointensities|vessel|opticchiasm|holes")
NOT_ANATOMY = re.compile(r"holes|maskvol|numvert")
SIDED = re.compile(r"(?<![a-z])(lh|rh|left|right|[lr](?=[\W_]))(?![a-z])", re.I)


def is_measure(column: str) -> bool:
    """Whether a column's name is that of a brain measure, in a table that also has others."""
    cortical = re.fullmatch(r"[lr]h.+(thickness|area)", key(column))
    return bool(cortical or is_volume(column)) and not NOT_ANATOMY.search(key(column))


def current_name(name: str) -> str:
    """A measure's name in today's FreeSurfer."""
    for old, new in RENAMES.items():
        name = name.replace(old, new)
    return name


def volume_name(name: str) -> str:
    """The name of a column of volumes, made to say so."""
    return f"{name}_volume" if not is_measure(name) and is_volume(f"{name}_volume") else name


def without_absent_regions(table: Table) -> Table:
    def absent(column: str, values: np.ndarray) -> np.ndarray | bool:
        name = table.names.get(column, column)
        return is_measure(name) and not OFTEN_ZERO.search(key(name)) and values == 0

    return table.with_fault("0, which FreeSurfer writes for an absent region", absent)


def _corner(sheet: Sheet) -> str | None:
    """The column of ids, whose name says what was measured. R spells a region's column much like it."""
    found = list(filter(CORNER.fullmatch, sheet.columns))
    sure = [column for column in found if re.match("measure|[lr]haparc", key(column))]
    return sure[0] if sure else found[0] if found == list(sheet.columns)[:1] and not sheet.has("subject") else None


def _untransposed(sheet: Sheet, options: ReadOptions) -> Sheet:
    corner = str(_corner(sheet))
    regions = sheet.text(corner)
    if sheet.share(corner, is_measure) < 0.5 and sheet.share(corner, re.compile("bankssts|entorhinal").fullmatch) == 0:
        return sheet
    scans = [column for column in sheet.columns if column != corner]
    frame = pd.DataFrame([sheet.numbers(scan) for scan in scans], columns=regions.fillna("").tolist())
    frame.insert(0, corner, scans)
    columns = from_frame(frame, sheet.name, ReadOptions()).columns
    return replace(sheet, columns=columns, places=np.arange(len(scans)) + 2, place_word="column")


def _prepare(sheet: Sheet, options: ReadOptions) -> Sheet:
    """A table of runs from several versions has a column for each name of a measure, with 0 for the other runs."""
    sheet = _untransposed(sheet, options)
    for old in [column for column in sheet.columns if column != current_name(column) in sheet.columns]:
        values = sheet.numbers(current_name(old))
        sheet = sheet.with_columns({current_name(old): np.where(values > 0, values, sheet.numbers(old))}).without([old])
    return sheet


def _refine(table: Table) -> Table:
    corner = str(_corner(table.sheet))
    table = without_absent_regions(_with_measure_names(table, corner))
    return _with_runs(table, corner) if table.roles.get("subject") == corner else table


def _with_measure_names(table: Table, corner: str) -> Table:
    parts = CORNER.fullmatch(corner)
    assert parts
    columns = table.free_columns
    # Tables of the left and the right subfields have the same columns, so only their files' names tell them apart.
    in_name = None if any(map(SIDED.search, columns)) else SIDED.search("/".join(Path(table.sheet.name).parts[-2:]))
    names = {}
    for column in columns:
        name = current_name(column)
        if fits(column, ROLES["head_size"]):
            table = table.keeping_out([column], "another head size (--head-size chooses)")
        elif NOT_ANATOMY.search(key(column)):
            table = table.keeping_out([column], "not a measure of the brain")
        elif COGNITIVE.match(key(column)) or known_modality(column) not in (None, MRI):
            pass
        elif parts["side"] and key(column) == "brainsegvolnotvent":
            table = table.keeping_out([column], "repeated in every aparc table")
        elif parts["side"]:
            side, atlas, measure = parts["side"].lower(), parts["atlas"], parts["measure"].lower()
            region = re.sub(rf"^{side}[\W_]|[\W_]{measure}$", "", name, flags=re.I)
            # Other atlases reuse the region names.
            name = "_".join(filter(None, (side, re.sub(r"^aparc\.?", "", atlas, flags=re.I), region, measure)))
        elif parts["statistic"].lower() == "volume":
            name = volume_name(f"{in_name[1][0].lower()}h_{name}" if in_name else name)
        elif not re.search("vol", key(name)):
            name = f"{name}_{parts['statistic']}_intensity"
        names[column] = name
    return table.with_names(names)


def _with_runs(table: Table, corner: str) -> Table:
    """One folder holds cross-sectional runs `TP`, templates `BASE` and longitudinal runs `TP.long.BASE`."""
    rows = table.rows
    if list(rows["subject"]) == [str(number) for number in range(len(rows))]:
        raise InputError(
            f"{table.sheet.name}: column {corner!r} holds row numbers, as --inputs writes them, and no subject ids."
            " Make the table again with --subjects, or put the ids in that column."
        )
    runs = [
        re.split(r"[/\\]", re.sub(r"([/\\]stats[/\\].*|[/\\])$", "", run))[-1].partition(".long.")
        for run in rows["subject"]
    ]
    bases = {scan: base for scan, long, base in runs if long}
    scans = [scan for scan, _, _ in runs]
    standard = [split_scan_id(scan) for scan in scans]
    guessed = [split_scan_id(scan, (*STANDARD_SCAN_IDS, VISIT_SUFFIX)) for scan in scans]
    if any(guess and not known for known, guess in zip(standard, guessed, strict=True)):
        table = table.noting(
            "An ending such as _tp2 is read as a visit, unless a table pairs each fsid with a subject."
        )
    subjects = [
        known.subject if known else bases.get(scan) or (guess.subject if guess else scan)
        for scan, known, guess in zip(scans, standard, guessed, strict=True)
    ]
    sessions = [guess and guess.session for guess in guessed]
    found = pd.DataFrame({"scan": scans, "subject": subjects, "session": sessions}, rows.index, dtype=object)
    rows = rows.assign(**found.assign(session=rows["session"].where(rows["session"].notna(), found["session"])))
    is_template = rows["scan"].isin(set(bases.values()) - bases.keys())
    table = replace(table, rows=rows).without(is_template, "a longitudinal template, which is no visit")
    is_long = pd.Series([bool(long) for _, long, _ in runs], rows.index)
    preferred = is_long == table.options.long_stream
    table = table.without(
        ~preferred & rows["scan"].isin(rows["scan"][preferred]), "FreeSurfer's other stream (--long-stream chooses)"
    )
    return table.noting(LATER_SCANS, is_long[table.rows.index].any())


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
