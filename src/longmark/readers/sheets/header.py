"""Finding a table's header below titles and notes, and naming its columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from longmark.errors import InputError
from longmark.readers.names import ROLES, fits
from longmark.readers.sheets import cells
from longmark.text import key

HEADER_DEPTH = 40
MAX_COLUMNS = 50_000


def find_header(rows: Sequence[Sequence[str]], subject: str | None) -> int:
    """The position of the header: the first full row, unless a row of words below it names the subject column."""
    top = [list(filter(str.strip, row)) for row in rows[:HEADER_DEPTH]]
    counts = list(map(_width, rows[:HEADER_DEPTH], top))
    most = max(counts)
    wide = [index for index, count in enumerate(counts) if count > most / 2]
    if not wide:
        return 0
    if names_subject(top[wide[0]], subject):
        return wide[0]
    for index in wide[1:]:
        # "patient" is also a class, so it does not mark a lower row as the header.
        names = (cell for cell in top[index] if key(cell) not in ("patient", "proband"))
        if not any(map(cells.looks_numeric, top[index])) and names_subject(names, subject):
            return index
    return next(index for index in wide if counts[index] >= most - 1)


def _width(row: Sequence[str], filled: Sequence[str]) -> int:
    """How many columns a row fills. A comment fills none, and the nameless index that pandas saves counts as one."""
    if not filled or filled[0].startswith("# "):
        return 0
    return len(row) if len(filled) == len(row) - 1 and not row[0].strip() else len(filled)


def names_subject(names: Iterable[str], subject: str | None) -> bool:
    """Whether any name is a usual one for subject ids, or is that which `--subject` gives."""
    return any(fits(name, ROLES["subject"]) or (subject and key(name) == key(subject)) for name in names)


def column_names(header: Sequence[str], source: str) -> list[str]:
    """A header's cells as clean names. An empty one becomes `unnamed 3`, after its position."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"{source} has {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. Give genotypes with --genotypes."
        )
    names = [cells.cleaned(name) or name.strip() or f"unnamed {index + 1}" for index, name in enumerate(header)]
    # REDCap's labelled exports end every form with a column of this name.
    return [f"{name} {index + 1}" if name == "Complete?" else name for index, name in enumerate(names)]
