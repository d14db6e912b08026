"""Grouping columns into features, and features into modalities."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from longmark.cohort import DEMOGRAPHICS, MRI, SNP
from longmark.errors import InputError
from longmark.readers.columns.choice import ColumnId, Feature, head_sizes
from longmark.readers.columns.measures import known_modality, modality_of_file
from longmark.readers.columns.table import Table
from longmark.text import key, listed

MEASURES = "measures"
DIGITS = re.compile(r"\d+")
# A file's suffix, and the note in brackets that names a part of its table.
ENDING = re.compile(r"(\.\w+(\.gz)?( \(.*\))?| \(.*\))$")


def as_features(tables: Sequence[Table], uses: Mapping[ColumnId, str]) -> list[Feature]:
    """The columns of one name as one feature. They are sorted, so that the order of files and columns is no matter."""
    alike: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
    for index, column in uses:
        name = tables[index].name_of(column)
        is_head_size = column == tables[index].roles.get("head_size")  # one feature, whatever each table calls it
        alike["" if is_head_size else key(name) or name].append((name, index, column))
    features: dict[str, Feature] = {}
    for spellings in map(sorted, alike.values()):
        # Within one table, `a.b` and `ab` are two measures.
        is_one = len(spellings) == 1 or len({index for _, index, _ in spellings}) == len(spellings)
        for spelling, index, column in spellings:
            name, use, columns = spellings[0][0] if is_one else spelling, uses[index, column], {index: column}
            if known := features.get(name):
                if index in known.columns:
                    twins = listed(map(repr, (known.columns[index], column)))
                    raise InputError(f"{tables[index].sheet.name}: {twins} are one measure. Delete one.")
                use, columns = min(use, known.use), {**known.columns, **columns}
            features[name] = Feature(name, use, columns)
    return [features[name] for name in sorted(sorted(features), key=_natural_order)]


def _natural_order(name: str) -> str:
    """A key by which `roi2` comes before `roi10`."""
    return DIGITS.sub(lambda number: number[0].zfill(9), name.casefold())


def modality_of(table: Table, column: str) -> str | None:
    """The modality that a column's layout or name gives it. A head size has none of its own."""
    if column == table.roles.get("head_size"):
        return None
    said = table.modalities.get(column) or known_modality(table.name_of(column), table.sheet.file_name)
    return said or (table.layout.modality if table.layout.measures(column) else None)


def by_modality(
    tables: Sequence[Table], features: Sequence[Feature], known: Mapping[ColumnId, str | None]
) -> dict[str, list[Feature]]:
    """The features of each modality, from the `known` modality of each column.

    A head size goes with MRI, if there is any. Any other feature of no known modality takes its file's stem, and files
    that share such a feature take the first of their stems.
    """
    modality_by_name = {
        feature.name: min(filter(None, map(known.get, feature.columns.items())), default=None) for feature in features
    }
    sizes = head_sizes(tables, features)
    if MRI in modality_by_name.values():
        modality_by_name |= {name: modality_by_name[name] or MRI for name in sizes}
    stems = [_file_stem(table) for table in tables]
    if len(set(stems)) == 1:
        stems = [MEASURES] * len(stems)
    for feature in features:
        if len(feature.columns) > 1 and modality_by_name[feature.name] is None and feature.name not in sizes:
            shared = {stems[index] for index in feature.columns}
            stems = [min(shared) if stem in shared else stem for stem in stems]
    modalities = defaultdict(list)
    for feature in features:
        modalities[modality_by_name[feature.name] or min(stems[index] for index in feature.columns)].append(feature)
    return dict(sorted(modalities.items()))


def _file_stem(table: Table) -> str:
    """A table's file name as the name of a modality."""
    stem = re.sub(r"[^\w-]+", "_", ENDING.sub("", table.sheet.file_name, count=1).lower()).strip("_")
    return MEASURES if stem in ("", DEMOGRAPHICS, SNP, "both") else stem


def with_fluids_apart(tables: Sequence[Table]) -> list[Table]:
    """The tables with a name for each measure that a fluid's file, or PET's, shares with another modality.

    `tau` in csf.csv and in plasma.csv becomes `csf_tau` and `plasma_tau`.
    """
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
