"""ADNI's FreeSurfer tables from UCSF, and their columns within TADPOLE."""

from __future__ import annotations

import csv
import re
from dataclasses import replace
from functools import cache, reduce
from importlib.resources import files

import numpy as np
import pandas as pd

from longmark.cohort.adni_ids import rid_of
from longmark.options.reading import ReadOptions
from longmark.readers.columns.table import Layout, Table
from longmark.readers.layouts.adni import conventions
from longmark.readers.layouts.freesurfer_runs import LATER_SCANS, OTHER_STREAM
from longmark.readers.sheets import Sheet
from longmark.text import key

ST_COLUMN = re.compile(r"ST(?P<number>\d+)(?P<measure>SV|CV|SA|TA|TS|HS)(?P<suffix>$|[\W_].*)", re.I)
HEAD_SIZE, HIPPOCAMPI = 10, (29, 88)
# The ST numbers that each regional flag rates.
REGIONAL_FLAGS = {
    "TEMPQC": (26, 32, 40, 58, 60, 85, 91, 99, 117, 119),
    "FRONTQC": (15, 25, 39, 51, 55, 56, 74, 84, 98, 110, 114, 115),
    "PARQC": (31, 43, 49, 57, 59, 90, 102, 108, 116, 118),
    "INSULAQC": (129, 130),
    "OCCQC": (23, 35, 38, 48, 82, 94, 97, 107),
    "BGQC": (16, 42, 53, 75, 101, 112),
    "CWMQC": (20, 28, 79, 87, 150, 151, 152),
    "VENTQC": (8, 9, 21, 30, 37, 80, 89, 96, 127),
    "HIPPOQC": (12, 24, 26, 44, 71, 83, 85, 103, *HIPPOCAMPI),
    "LHIPQC": tuple(range(131, 139)),
    "RHIPQC": tuple(range(139, 147)),
}
# How much a scan's overall rating counts for. One that is not yet rated comes between.
QUALITY = {"pass": 3, "partial": 2, "hippocampusonly": 0}
UNRATED = 1
VERSION = "FSVERSION"
# A column that the tables of one FreeSurfer version have, and those of the versions below it lack.
VERSION_MARKS = {"FSVER": "7", "HIPPOQC": "6.0", "LHIPQC": "5.1", "ST131HS": "5.1"}
FIRST_RID_AFTER_ADNI1 = 2000


@cache
def _region_names() -> dict[str, str]:
    """FreeSurfer's own name for each ST code, from ADNI's data dictionary."""
    lines = files(__package__).joinpath("st_codes.csv").read_text(encoding="utf-8").splitlines()
    return {row["code"]: row["name"] for row in csv.DictReader(lines)}


def with_region_names(table: Table) -> Table:
    """Name the ST columns. Where a code comes in both streams, as in TADPOLE, one stream is the default."""
    found = [match for column in table.sheet.columns if (match := ST_COLUMN.match(column))]
    streams = {_is_long(match.string) for match in found}
    uses_long = table.options.long_stream if len(streams) > 1 else any(streams)
    names, taken, other_stream = {}, set(), []
    for match in found:
        column, code = match.string, f"ST{match['number']}{match['measure']}".upper()
        name = _region_names().get(code, code)
        if _is_long(column) != uses_long:
            other_stream.append(column)
            name += "_long" if _is_long(column) else "_cross"
        elif code == "ST10CV":
            table = table.keeping_out([column], "head size")
        names[column] = name + match["suffix"] if name in taken else name
        taken.add(name)
    table = table.keeping_out(other_stream, OTHER_STREAM)
    return table.with_names(names).noting(LATER_SCANS, uses_long)


def _is_long(name: str) -> bool:
    """Whether a file's or column's name is that of the longitudinal stream."""
    return "ucsffsl" in key(name)


def with_quality_flags(table: Table) -> Table:
    """Blank the regions that failed their check. In TADPOLE, each flag has the suffix of the columns that it rates."""

    @cache
    def flagged(flag: str, suffix: str, verdict: str) -> np.ndarray:
        return table.text(flag + suffix, key).eq(verdict).to_numpy()

    def failed(column: str, values: np.ndarray) -> np.ndarray | bool:
        if (match := ST_COLUMN.match(column)) is None:
            return False
        number, suffix = int(match["number"]), match["suffix"]
        marks = [flagged(flag, suffix, "fail") for flag, rated in REGIONAL_FLAGS.items() if number in rated]
        if number not in (HEAD_SIZE, *HIPPOCAMPI):
            marks.append(flagged("OVERALLQC", suffix, "hippocampusonly"))
        return reduce(np.logical_or, marks, flagged("OVERALLQC", suffix, "fail"))

    return table.with_fault("a region that failed quality control", failed)


def _with_version(sheet: Sheet, options: ReadOptions) -> Sheet:
    """Add the column FSVERSION, which tells the rows of different UCSF tables apart once they are stacked."""
    if sheet.has(VERSION):
        return sheet
    marked = (version for column, version in VERSION_MARKS.items() if sheet.has(column))
    version = next(marked, "5.1" if "51_" in sheet.file_name else "4")
    is_long = sheet.has("BASETP1") or _is_long(sheet.file_name)
    return sheet.with_columns({VERSION: f"{version} longitudinal" if is_long else version})


def _refine(table: Table) -> Table:
    table = with_region_names(conventions.with_visits(table))
    quality, version = table.text("OVERALLQC", key), table.text(VERSION).fillna("")
    is_long = version.map(lambda text: "longitudinal" in text.casefold())
    table = replace(table, rowless=frozenset(table.rows["subject"]))
    table = table.without(quality.eq("fail"), "a scan that failed quality control")
    merits = [
        is_long == table.options.long_stream,
        _has_usual_field_strength(table),
        quality.map(QUALITY).fillna(UNRATED),
        version,
        table.text("IMAGETYPE", key).ne("acceleratedt1"),
        pd.to_datetime(table.text("RUNDATE"), errors="coerce", format="ISO8601"),
        pd.to_numeric(table.text("IMAGEUID"), errors="coerce"),
    ]
    for same in ("session", "date"):
        table = table.keeping_best(["subject", same], merits, "a second scan or run at one visit (the best is kept)")

    kept = table.rows.index
    unrated = int(quality[kept].isna().sum())
    table = table.noting(f"{unrated:,} UCSF scans have no quality rating yet. They are kept.", unrated)
    table = table.noting(LATER_SCANS, is_long[kept].any())
    table = with_quality_flags(table.with_fault(conventions.MISSING_REASON, _is_missing))
    return _with_versions_pooled(table, version[kept]) if version[kept].nunique() > 1 else table


def _has_usual_field_strength(table: Table) -> pd.Series:
    """Whether each scan is of its subject's main series: 1.5 T for those who entered in ADNI1, and else 3 T."""
    strength = table.text("FIELD_STRENGTH").combine_first(table.text("FLDSTRENG")).fillna("")
    rids = pd.to_numeric(table.rows["subject"].map(lambda subject: rid_of(subject) or subject), errors="coerce")
    return strength[rids.index].map(lambda text: text.startswith("1")) == (rids < FIRST_RID_AFTER_ADNI1)


def _is_missing(column: str, values: np.ndarray) -> np.ndarray | bool:
    return bool(ST_COLUMN.match(column)) and values < 0


def _with_versions_pooled(table: Table, version: pd.Series) -> Table:
    """With the measures kept out that some version lacks, and ST153SV, whose scale differs between versions."""

    def differs(column: str) -> bool:
        # Missing for a whole version, a column would tell the phase, and with it the diagnosis.
        measured = table.sheet.text(column)[version.index].notna().groupby(version).any()
        return key(column) == "st153sv" or measured.any() != measured.all()

    return table.keeping_out(filter(differs, table.names), "not the same measure in every FreeSurfer version").noting(
        f"The scans come from FreeSurfer versions {', '.join(sorted(version.unique()))}, whose values differ and which"
        f" go with ADNI's phases. --site {VERSION} harmonises them."
    )


UCSF = Layout(
    name="ADNI UCSF FreeSurfer",
    matches=lambda sheet: conventions.has_visits(sheet) and any(map(ST_COLUMN.match, sheet.columns)),
    roles={**conventions.ADNI_ROLES, "head_size": ("st10cv",)},
    prepare=_with_version,
    is_feature=ST_COLUMN.match,
    refine=_refine,
    study="ADNI",
    stacks=True,
)
