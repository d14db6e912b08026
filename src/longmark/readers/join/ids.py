"""Ids that name a scan as well as its subject, and the spellings of one subject in different tables."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from longmark.cohort.adni_ids import rid_of
from longmark.cohort.sessions import visit_key
from longmark.errors import InputError
from longmark.readers.columns.choice import Choice
from longmark.readers.columns.table import Table
from longmark.text import key, listed

STANDARD_SCAN_IDS = (
    re.compile(r"(?P<subject>OAS1_\d{4})_MR\d.*"),
    re.compile(r"(?P<subject>OAS2_\d{4})_(?P<session>MR\d+).*"),
    re.compile(r"(?:sub-)?(?P<subject>OAS3\d{4})_[A-Za-z]\w*?_(?P<session>d\d+).*"),
    re.compile(r"[a-z0-9]{0,5}?(?P<subject>sub-[A-Za-z0-9]+)_(?P<session>ses-[A-Za-z0-9]+)([_.].*)?"),
    re.compile(r"[a-z0-9]{0,5}?(?P<subject>sub-[A-Za-z0-9]+)(_[a-z]+-[A-Za-z0-9]+)*_T1w([_.].*)?"),
)
# Image tools name scans, so in their tables a visit at the end of an id is no part of the subject.
VISIT_SUFFIX = re.compile(
    r"(?P<subject>\D*\d.*?|.+(?=_ses-))[_.-]"
    r"(?P<session>(tp|ses|visit|v|m|month|mr|wave)[_-]?\d{1,3}|ses-[a-z0-9]+|bl|baseline)",
    re.I,
)
RID = re.compile(r"(?:sub-AIBL)?0*(\d+)", re.I)
LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


class ScanId(NamedTuple):
    subject: str
    session: str | None


def split_scan_id(text: str, patterns: Sequence[re.Pattern[str]] = STANDARD_SCAN_IDS) -> ScanId | None:
    """The subject and visit in the id or path of a scan, or None if it fits no pattern."""
    if "_" not in text and patterns is STANDARD_SCAN_IDS:
        return None  # each of those has one
    name = re.split(r"[/\\]", text)[-1]
    for pattern in patterns:
        if match := pattern.fullmatch(name):
            session = match.groupdict().get("session")
            return ScanId(match["subject"], session and visit_key(session))
    return None


def split_scan_ids(table: Table, patterns: Sequence[re.Pattern[str]] = STANDARD_SCAN_IDS) -> Table:
    """Where the subject column names scans, with their subjects, and their visits unless the table has those."""
    rows = table.rows
    found = {text: scan for text in rows["subject"].unique() if (scan := split_scan_id(text, patterns))}
    if not found:
        return table
    typed = rows["subject"].where(rows["subject"].isin(found))
    sessions = _mapped(typed, {text: scan.session for text, scan in found.items()})
    table = table.with_rows(
        scan=rows["scan"].where(rows["scan"].notna(), typed),
        session=rows["session"].where(rows["session"].notna(), sessions),
        subject=_mapped(rows["subject"], {text: scan.subject for text, scan in found.items()}, keep=True),
    )
    return without_rescans(table, typed.notna())


def without_rescans(table: Table, among: pd.Series) -> Table:
    """Without the marked rows that are another scan of a visit that has one."""
    rows = table.rows[among].sort_values("scan", kind="stable")
    visit = ["subject", "session", "date", "month"]
    repeats = rows.duplicated(visit) & ~rows.duplicated([*visit, "scan"])
    return table.without(repeats, "a second scan at one visit (the first by name is kept)")


def unify_subjects(tables: Sequence[Table]) -> list[Table]:
    """The tables with one id for each subject."""
    tables = _following_scan_ids([split_scan_ids(table) for table in tables])
    if studies := {table.layout.study for table in tables} - {None}:
        tables = [_with_rids(table, prefix="AIBL" if len(studies) > 1 else "") for table in tables]
    if len(tables) == 1:
        return tables
    everyone = set().union(*(table.rows["subject"].unique() for table in tables))
    return [_with_bids_prefix(table, everyone) for table in tables]


def _with_bids_prefix(table: Table, everyone: set[str]) -> Table:
    """With `01` as `sub-01` where another table has that id, unless this one has such ids of its own."""
    if any(text.startswith("sub-") for text in table.rows["subject"].unique()):
        return table
    return _respelled(table, lambda text: f"sub-{text}" if f"sub-{text}" in everyone else text)


def _with_rids(table: Table, prefix: str) -> Table:
    """With each id of ADNI or AIBL as its RID, after a `prefix` if it is AIBL's."""

    def rid(text: str) -> str:
        match = RID.fullmatch(rid_of(text) or text)
        if match is None:
            return text
        return prefix + match[1] if table.layout.study == "AIBL" or "AIBL" in text else match[1]

    note = "ADNI and AIBL use the same RIDs for different people, so AIBL's ids start with AIBL."
    return _respelled(table, rid).noting(note, prefix)


def _following_scan_ids(tables: Sequence[Table]) -> list[Table]:
    """The tables, with those that only name scans given their subjects by one that lists both, as a qdec table does."""
    if all(table.rows["scan"].isna().all() for table in tables):
        return list(tables)
    lists = [table for table in tables if table.roles.get("scan") not in (None, table.roles.get("subject"))]
    others = [table for table in tables if table not in lists]
    listed_subjects = set().union(*(table.rows["subject"] for table in lists))
    owners: dict[str, str] = {}
    for table in (*others, *lists):
        pairs = table.rows[["scan", "subject"]].dropna().drop_duplicates().drop_duplicates("scan", keep=False)
        # One number can be a subject in one table and someone else's scan in another.
        owners |= {scan: subject for scan, subject in pairs.to_numpy() if scan not in listed_subjects}

    def follow(table: Table) -> Table:
        rows = table.rows
        scans = rows["scan"].where(rows["scan"].notna(), rows["subject"].where(rows["subject"].isin(owners)))
        return table.with_rows(scan=scans, subject=_mapped(scans, owners).where(scans.isin(owners), rows["subject"]))

    return [follow(table) if owners and table in others else table for table in tables]


def require_shared_subjects(choice: Choice) -> None:
    """Refuse a table that neither shares a subject with another nor continues one, with mostly the same columns."""
    tables = choice.tables
    if len(tables) == 1:
        return
    ids = [set(table.rows["subject"].unique()) for table in tables]
    shapes = [set(map(key, choice.features_of(index) or table.sheet.columns)) for index, table in enumerate(tables)]
    for index, table in enumerate(tables):
        # These two studies are often read together, and share nobody.
        rival = {"ADNI": "AIBL", "AIBL": "ADNI"}.get(table.layout.study or "", "")
        others = [other for other in range(len(tables)) if other != index and tables[other].layout.study != rival]
        if not others or not ids[index] or any(ids[index] & ids[other] for other in others):
            continue
        if any(2 * len(shapes[index] & shapes[other]) > len(shapes[index] | shapes[other]) for other in others):
            continue
        other = max(others, key=lambda other: len(ids[other]))
        raise InputError(
            f"{table.sheet.name} and {tables[other].sheet.name} have no subject ids in common: one has"
            f" {listed(sorted(ids[index]), 3)}, the other {listed(sorted(ids[other]), 3)}."
            " Spell the ids alike, or name their column with --subject."
        )


def lookalike_note(ids: pd.Index) -> list[str]:
    """A note on the ids that could be one subject's, if there are any."""
    spellings = Counter(LEADING_ZEROS.sub("", text.casefold()) for text in ids)
    count = sum(alike for alike in spellings.values() if alike > 1)
    note = f"{count:,} ids differ from another only in letter case or leading zeros. They are different subjects."
    return [note] if count else []


def _respelled(table: Table, spell: Callable[[str], str]) -> Table:
    ids = table.rows["subject"]
    table = table.with_rows(subject=_mapped(ids, {text: spell(text) for text in ids.unique()}))
    return replace(table, rowless=frozenset(map(spell, table.rowless)))


def _mapped(texts: pd.Series, mapping: dict, keep: bool = False) -> pd.Series:
    """Texts through a mapping, with None for one that it lacks, or itself if we `keep` it. `Series.map` gives NaN."""
    return pd.Series([mapping.get(text, text if keep else None) for text in texts], texts.index, object)
