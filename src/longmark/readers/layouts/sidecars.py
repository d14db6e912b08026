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
    for column, entry in _entries(sheet.paths[0]).items() if sheet.paths else ():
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
            meanings[code] = word[1] if (word := SEX_WORD.search(meaning)) else meaning if code.isdecimal() else code
        elif fits(column, ROLES["apoe4"]) and coding.e4_count(meaning) is not None:
            meanings[code] = meaning
        elif fits(column, (*ROLES["label"], *VAGUE_LABELS)) and code.isdecimal():
            meanings[code] = meaning
            sheet = sheet.noting(f"The codes in {column!r} are read as their sidecar's levels.")
    if not meanings:
        return sheet
    return sheet.with_columns({column: sheet.text(column, lambda text: meanings.get(coding.plain(text), text))})


def _with_unit(sheet: Sheet, column: str, unit: str) -> Sheet:
    usual = "years" if fits(column, ROLES["age"]) else "months" if fits(column, ROLES["time"]) else unit
    usual = time_unit(column) or usual
    scale = MONTHS_PER_UNIT[unit] / MONTHS_PER_UNIT[usual]
    return sheet if unit == usual else sheet.with_columns({column: sheet.numbers(column) * scale})
