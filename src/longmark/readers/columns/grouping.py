"""Grouping features into modalities."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from longmark.cohort import DEMOGRAPHICS, MRI, SNP
from longmark.readers.columns.choice import Feature, Place, is_head_size
from longmark.readers.columns.measures import known_modality, modality_of_file
from longmark.readers.columns.table import Table
from longmark.text import key

MEASURES = "measures"


def modality_of(table: Table, column: str) -> str | None:
    """The modality that a column's layout or name gives it."""
    is_own = table.layout.is_feature is not None and table.layout.is_feature(column)
    said = table.modalities.get(column) or known_modality(table.name_of(column), table.sheet.file_name)
    return None if column == table.roles.get("head_size") else said or (table.layout.modality if is_own else None)


def by_modality(
    tables: Sequence[Table], features: Sequence[Feature], said: Mapping[Place, str | None]
) -> dict[str, list[Feature]]:
    """Features of no known modality take their file's stem; files that share any take the first of their stems."""
    known = {
        feature.name: min(filter(None, map(said.get, feature.columns.items())), default=None) for feature in features
    }
    stems = [_stem(table) for table in tables]
    stems = stems if len(set(stems)) > 1 else [MEASURES] * len(stems)
    for feature in features:
        if known[feature.name] is None and is_head_size(tables, feature):
            known[feature.name] = MRI if MRI in known.values() else None
        elif known[feature.name] is None and len(shared := {stems[index] for index in feature.columns}) > 1:
            stems = [min(shared) if stem in shared else stem for stem in stems]
    modalities = defaultdict(list)
    for feature in features:
        modalities[known[feature.name] or min(stems[index] for index in feature.columns)].append(feature)
    return dict(sorted(modalities.items()))


def _stem(table: Table) -> str:
    stem = re.sub(
        r"[^\w-]+", "_", re.sub(r"(\.\w+(\.gz)?( \(.*\))?| \(.*\))$", "", table.sheet.file_name, count=1).lower()
    ).strip("_")
    return MEASURES if stem in ("", DEMOGRAPHICS, SNP, "both") else stem


def with_fluids_apart(tables: Sequence[Table]) -> list[Table]:
    """`tau` in csf.csv and in plasma.csv becomes `csf_tau` and `plasma_tau`. So with a region in pet.csv."""
    files = [modality_of_file(table.sheet.file_name) for table in tables]
    if not any(files):
        return list(tables)
    said: dict[str, set[str | None]] = defaultdict(set)
    for table, file in zip(tables, files, strict=True):
        for column in table.free_columns:
            said[key(table.name_of(column))].add(modality_of(table, column) or file)
    return [
        table.with_names(
            {name: f"{file}_{name}" for name in table.free_columns if file and len(said[key(name)] - {None}) > 1}
        )
        for table, file in zip(tables, files, strict=True)
    ]
