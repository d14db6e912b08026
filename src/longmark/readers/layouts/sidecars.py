"""BIDS sidecars: the JSON files that give the levels and units of a table's columns."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from longmark.errors import InputError
from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns import coding
from longmark.readers.names import ROLES, VAGUE_LABELS, fits, time_unit
from longmark.readers.sheets import Sheet
from longmark.readers.sheets.cells import MEANS_MISSING

SEX_WORD = re.compile(r"\b(female|male|woman|man|f|m)\b", re.I)


def with_sidecars(sheet: Sheet) -> Sheet:
    """With the codes of sex, APOE and diagnosis spelled out, missing codes emptied, and times in the usual units."""
    entries = _entries(sheet.paths[0]) if sheet.paths else {}
    for column, entry in entries.items():
        if column in sheet.columns and isinstance(entry, dict):
            if isinstance(levels := entry.get("Levels"), dict):
                sheet = _with_levels(sheet, column, levels)
            if (unit := time_unit(str(entry.get("Units")))) and sheet.is_numeric(column):
                sheet = _with_unit(sheet, column, unit)
    return sheet


def _entries(table: Path) -> dict[str, Any]:
    """A subject's sessions file inherits from the data set's `sessions.json`, and its own sidecar wins."""
    stem = table.name.partition(".")[0]
    paths = [table.with_name(f"{stem}.json")]
    if stem.endswith("_sessions"):
        paths.insert(0, table.absolute().parent.parent / "sessions.json")
    entries: dict[str, Any] = {}
    for path in filter(Path.is_file, paths):
        try:
            entries |= json.loads(path.read_bytes())
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is not a BIDS sidecar ({error}). Correct or remove it.") from error
    return entries


def _with_levels(sheet: Sheet, column: str, levels: Mapping[str, Any]) -> Sheet:
    meanings: dict[str, str | None] = {}
    for code, level in levels.items():
        meaning = str(level.get("Description", code) if isinstance(level, dict) else level).strip()
        if MEANS_MISSING.fullmatch(meaning):
            meanings[code] = None
        elif fits(column, ROLES["sex"][:2]):
            meanings[code] = _sex(code, meaning)
        elif fits(column, ROLES["apoe4"]) and coding.e4_count(meaning) is not None:
            meanings[code] = meaning
        elif fits(column, (*ROLES["label"], *VAGUE_LABELS)) and code.isdecimal():
            meanings[code] = meaning
            sheet = sheet.noting(f"The codes in {column!r} are read as their sidecar's levels.")
    if not meanings:
        return sheet
    return sheet.with_columns({column: sheet.text(column, lambda text: meanings.get(coding.plain(text), text))})


def _sex(code: str, meaning: str) -> str:
    """The word for a sex in a level's description, or else whichever of the two is not a number."""
    if word := SEX_WORD.search(meaning):
        return word[1]
    return meaning if code.isdecimal() else code


def _with_unit(sheet: Sheet, column: str, unit: str) -> Sheet:
    """With a column of ages or times converted from this unit to the one in which it will be read."""
    expected = time_unit(column)
    if expected is None and fits(column, ROLES["age"]):
        expected = "years"
    elif expected is None and fits(column, ROLES["time"]):
        expected = "months"
    if expected is None or expected == unit:
        return sheet
    return sheet.with_columns({column: sheet.numbers(column) * (MONTHS_PER_UNIT[unit] / MONTHS_PER_UNIT[expected])})
