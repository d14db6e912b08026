"""FreeSurfer's ids, which name runs: cross-sectional `TP`, templates `BASE` and longitudinal `TP.long.BASE`."""

from __future__ import annotations

import re

import pandas as pd

from longmark.errors import InputError
from longmark.readers.columns.table import Table
from longmark.readers.join.ids import STANDARD_SCAN_IDS, VISIT_SUFFIX, split_scan_id

LATER_SCANS = "FreeSurfer's longitudinal runs are used. Their values at each visit depend on the subject's later scans."
OTHER_STREAM = "FreeSurfer's other stream (--long-stream chooses)"


def with_runs(table: Table) -> Table:
    """With the scan, subject and visit that each row's id names, and one run for each scan."""
    ids = table.rows["subject"]
    if list(ids) == [str(number) for number in range(len(ids))]:
        raise InputError(
            f"{table.sheet.name}: column {table.roles['subject']!r} holds row numbers, as --inputs writes them, and no"
            " subject ids. Make the table again with --subjects, or put the ids in that column."
        )
    runs = pd.DataFrame(map(_split_run, ids), ids.index, ["scan", "stream", "base"], dtype=object)
    scans, is_long = runs["scan"], runs["stream"] != ""
    bases = dict(zip(scans[is_long], runs["base"][is_long], strict=True))
    table = _with_subjects(table.with_rows(scan=scans), bases)
    table = table.without(scans.isin(set(bases.values()) - bases.keys()), "a longitudinal template, which is no visit")
    preferred = is_long == table.options.long_stream
    table = table.without(~preferred & scans.isin(scans[preferred]), OTHER_STREAM)
    return table.noting(LATER_SCANS, is_long[table.rows.index].any())


def _split_run(text: str) -> tuple[str, str, str]:
    """A run's scan, and `.long.` and its base if it has them. The id may be the path of its folder or of a file."""
    folder = re.sub(r"([/\\]stats[/\\].*|[/\\])$", "", text)
    return re.split(r"[/\\]", folder)[-1].partition(".long.")


def _with_subjects(table: Table, bases: dict[str, str]) -> Table:
    """With each scan's subject: the one in a standard id, else its base, else the id less an ending such as _tp2."""
    rows, subjects, sessions, is_guessed = table.rows, [], [], False
    for scan in rows["scan"]:
        standard = split_scan_id(scan)
        parts = standard or split_scan_id(scan, (*STANDARD_SCAN_IDS, VISIT_SUFFIX))
        subject, session = parts or (scan, None)
        subjects.append(subject if standard else bases.get(scan) or subject)
        sessions.append(session)
        is_guessed |= parts != standard
    table = table.with_rows(
        subject=pd.Series(subjects, rows.index, object),
        session=rows["session"].where(rows["session"].notna(), pd.Series(sessions, rows.index, object)),
    )
    note = "An ending such as _tp2 is read as a visit, unless a table pairs each fsid with a subject."
    return table.noting(note, is_guessed)
