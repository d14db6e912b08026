"""The names that FreeSurfer gives its measures, in its own files and in the tables of studies that ran it."""

from __future__ import annotations

import re

import numpy as np

from longmark.readers.columns.measures import is_volume
from longmark.readers.columns.table import Table
from longmark.text import key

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
    """With 0 as a missing value, but in the structures that can be empty."""

    def absent(column: str, values: np.ndarray) -> np.ndarray | bool:
        name = table.name_of(column)
        return is_measure(name) and not OFTEN_ZERO.search(key(name)) and values == 0

    return table.with_fault("0, which FreeSurfer writes for an absent region", absent)
