"""Choosing the columns that are a study's features."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from longmark.cohort import COGNITION, MRI
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, modality_patterns
from longmark.readers.columns.categories import with_levels
from longmark.readers.columns.choice import Choice, ColumnId, Feature
from longmark.readers.columns.copies import without_copies
from longmark.readers.columns.giveaways import without_giveaways
from longmark.readers.columns.grouping import as_features, by_modality, modality_of, with_fluids_apart
from longmark.readers.columns.lookup import find_covariates, find_score, is_pattern, matching_columns, names_in
from longmark.readers.columns.measures import known_modality
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, NEVER_FEATURES, Table
from longmark.solvers.threads import spread

BLOCK_FEATURES = 100


def choose(tables: Sequence[Table], options: ReadOptions, scores: Iterable[str] = (), events: bool = False) -> Choice:
    """A study's features: the default ones, as `--features` changes them, and the scores that its tasks name."""
    covariates = find_covariates(tables, options)
    tables = with_fluids_apart(without_giveaways(tables, covariates, events))
    claimed = {
        column: modality
        for modality, patterns in modality_patterns(options.modality).items()
        for pattern in patterns
        for column in matching_columns(tables, pattern, "modality")
    }
    uses, named = _asked_uses(tables, names_in(options.features, tables), _default_uses(tables, claimed))
    targets = [column for name in scores for column in find_score(tables, name)]
    unnamed = [column for column, use in uses.items() if use == "default" and column not in named]
    tables = without_copies(tables, unnamed)
    kept_out = {(index, name) for index, table in enumerate(tables) for name in table.kept_out} - named
    uses = dict.fromkeys(targets, "target") | {column: use for column, use in uses.items() if column not in kept_out}
    demographics, uses = _demographics_apart(tables, uses)

    tables, levels = with_levels(tables, uses)
    modalities = {column: claimed.get(column) or modality_of(tables[column[0]], column[1]) for column in uses}
    for category, columns in levels.items():
        uses |= dict.fromkeys(columns, uses.pop(category))
        modalities |= dict.fromkeys(columns, modalities.pop(category))
    tables, features = _without_empty(tables, as_features(tables, uses))
    return Choice(tables, by_modality(tables, features, modalities), demographics, covariates)


def _default_uses(tables: Sequence[Table], claimed: Mapping[ColumnId, str]) -> dict[ColumnId, str]:
    """The use of each column that is a feature without `--features`. `claimed` holds those that `--modality` names."""
    uses = {}
    for index, table in enumerate(tables):
        never = table.forbidden(NEVER_FEATURES).union(table.kept_out)
        roles = table.roles_by_column((*DEMOGRAPHIC_ROLES, "head_size"))
        for column in table.sheet.columns:
            modality = claimed.get((index, column)) or table.modalities.get(column)
            if column not in never and (use := _default_use(table, column, roles.get(column), modality)):
                uses[index, column] = use
    return uses


def _default_use(table: Table, column: str, role: str | None, modality: str | None) -> str | None:
    # The author of a tidy table chose its columns. A study's own export holds whatever was recorded.
    is_chosen = table.is_tidy and not column.startswith("meta_")
    if role in DEMOGRAPHIC_ROLES:
        return "default" if is_chosen else "named"
    if role == "head_size":
        return "default" if is_chosen or table.layout.head_size_is_feature else None
    by_name = None if is_chosen else known_modality(table.name_of(column))
    is_measure = table.is_tidy or table.layout.measures(column) or modality or by_name not in (None, MRI)
    if not (is_measure and table.sheet.is_numeric(column)):
        return None
    return "named" if (modality or by_name) == COGNITION and not is_chosen else "default"


def _asked_uses(
    tables: Sequence[Table], asked: Sequence[str], defaults: Mapping[ColumnId, str]
) -> tuple[dict[ColumnId, str], set[ColumnId]]:
    """The use of each column once `--features` is applied, and the columns that it names outright."""
    removed, added, listed = [], [], []
    for name in asked:
        if name.startswith("!"):
            removed.append(name[1:])
        elif name.startswith("+") and not any(name in table.by_name for table in tables):
            added.append(name[1:])
        else:
            listed.append(name)
    # A plain list replaces the default features.
    uses = {column: use for column, use in defaults.items() if not listed or use == "named"}
    named = set()
    for name in (*listed, *added):
        columns = matching_columns(tables, name, "features")
        uses |= dict.fromkeys(columns, "default")
        if not is_pattern(tables, name):
            named.update(columns)
    for name in removed:
        for column in matching_columns(tables, name, "features", leaving_out=True):
            uses.pop(column, None)
    return uses, named


def _demographics_apart(
    tables: Sequence[Table], uses: Mapping[ColumnId, str]
) -> tuple[dict[str, str], dict[ColumnId, str]]:
    """The use of each demographic role, and of each column that has none."""
    demographics, others = dict.fromkeys(DEMOGRAPHIC_ROLES, "named"), dict(uses)
    for index, table in enumerate(tables):
        for column, role in table.roles_by_column(DEMOGRAPHIC_ROLES).items():
            if others.pop((index, column), None) == "default":
                demographics[role] = "default"
    return demographics, others


def _without_empty(tables: Sequence[Table], features: Sequence[Feature]) -> tuple[list[Table], list[Feature]]:
    """The features that have values, and the tables with the others kept out. This is where the numbers are parsed."""
    in_use = [table.rows.index.to_numpy() for table in tables]

    def is_empty(index: int, column: str) -> bool:
        values, rows = tables[index].sheet.numbers(column), in_use[index]
        # Most columns have a value in their first row.
        return len(rows) == 0 or (math.isnan(values[rows[0]]) and bool(np.isnan(values[rows]).all()))

    def why_unusable(feature: Feature) -> str | None:
        try:
            empty = [is_empty(index, column) for index, column in feature.columns.items()]
        except InputError:
            if feature.use != "named":
                raise
            return "a test score that holds text"
        return "no values" if all(empty) else None

    blocks = [features[start : start + BLOCK_FEATURES] for start in range(0, len(features), BLOCK_FEATURES)]
    reasons = chain.from_iterable(spread(lambda block: list(map(why_unusable, block)), blocks))
    usable = []
    kept_out: list[dict[str, str]] = [{} for _ in tables]
    for feature, reason in zip(features, reasons, strict=True):
        if reason is None:
            usable.append(feature)
            continue
        for index, column in feature.columns.items():
            kept_out[index][column] = reason
    return [table.keeping_out_each(own) for table, own in zip(tables, kept_out, strict=True)], usable
