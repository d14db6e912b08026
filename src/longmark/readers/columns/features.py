"""Choosing the columns that are a study's features."""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from longmark.cohort import COGNITION, MRI
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, modality_patterns
from longmark.readers.columns.categories import with_levels
from longmark.readers.columns.choice import (
    EVENT_ROLES,
    NEVER_FEATURES,
    NOT_BY_DEFAULT,
    Choice,
    Feature,
    Place,
    find_columns,
    find_covariates,
    names_in,
)
from longmark.readers.columns.copies import copies_in, outcomes_of
from longmark.readers.columns.giveaways import EVENTS, why_no_measure
from longmark.readers.columns.grouping import by_modality, modality_of, with_fluids_apart
from longmark.readers.columns.measures import BIOMARKERS, known_modality
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.names import says
from longmark.readers.sheets.sheet import no_such_column
from longmark.solvers.threads import spread
from longmark.text import key, listed


def choose(tables: Sequence[Table], options: ReadOptions, scores: Iterable[str] = (), events: bool = False) -> Choice:
    """A study's features: the default ones, as `--features` changes them, and the scores that its tasks name."""
    covariates = find_covariates(tables, options)
    tables = with_fluids_apart(_judged(tables, covariates, events))
    claimed = {
        place: modality
        for modality, patterns in modality_patterns(options.modality).items()
        for pattern in patterns
        for place in _matches(tables, pattern, "modality")
    }
    uses, named = _asked_uses(tables, names_in(options.features, tables), _default_uses(tables, claimed))
    targets = [place for name in scores for place in _score(tables, name)]
    tables = _without_copies(tables, [place for place in uses if place not in named and uses[place] == "default"])
    uses = {place: use for place, use in uses.items() if place in named or place[1] not in tables[place[0]].kept_out}
    uses = dict.fromkeys(targets, "target") | uses

    roles = {place: tables[place[0]].role_of(place[1], DEMOGRAPHIC_ROLES) for place in uses}
    chosen = {role for place, role in roles.items() if uses[place] == "default"}
    demographics = {role: "default" if role in chosen else "named" for role in DEMOGRAPHIC_ROLES}
    uses = {place: use for place, use in uses.items() if roles[place] is None}
    tables, levels = with_levels(tables, uses)
    origins = {level: place for place in uses for level in levels.get(place, [place])}
    said = {level: claimed.get(place) or modality_of(tables[place[0]], place[1]) for level, place in origins.items()}
    tables, features = _without_empty(
        tables, _features(tables, {level: uses[place] for level, place in origins.items()})
    )
    return Choice(tables, by_modality(tables, features, said), demographics, covariates)


def _judged(tables: Sequence[Table], covariates: Mapping[str, Mapping[int, str]], events: bool) -> list[Table]:
    """With a reason for each column that is no measure by its name. An event without a time is one, and the reverse."""
    roles = {role for table in tables for role in table.roles}
    if not {"event", "event_time"} <= roles:
        tables = [table.with_roles(event=None, event_time=None, censoring_time=None) for table in tables]
    judged = []
    for index, table in enumerate(tables):
        reasons = {name: why_no_measure(table, name, "label" in roles) for name in table.free_columns}
        others = [*(columns.get(index) for columns in covariates.values()), *map(table.roles.get, NOT_BY_DEFAULT)]
        reasons |= dict.fromkeys(filter(None, others), "has another role")
        unused = [table.roles[role] for role in EVENT_ROLES if role in table.roles and role != "death" and not events]
        reasons |= dict.fromkeys(unused, EVENTS)
        judged.append(
            table.keeping_out_each({name: why for name, why in reasons.items() if why and name not in table.kept_out})
        )
    return judged


def _asked_uses(
    tables: Sequence[Table], asked: Sequence[str], defaults: Mapping[Place, str]
) -> tuple[dict[Place, str], set[Place]]:
    """The use of each column once `--features` is applied, and the columns that it names outright."""
    wanted = [name for name in asked if not name.startswith("!")]
    added = [name for name in wanted if name.startswith("+") and not any(name in table.by_name for table in tables)]
    uses = {place: use for place, use in defaults.items() if wanted == added or use == "named"}
    named = set()
    for name in (name[1:] if name in added else name for name in wanted):
        places = _matches(tables, name, "features")
        uses |= dict.fromkeys(places, "default")
        named.update([] if _is_pattern(tables, name) else places)
    for name in (name[1:] for name in asked if name.startswith("!")):
        for place in _matches(tables, name, "features", leaving_out=True):
            uses.pop(place, None)
    return uses, named


def _without_copies(tables: Sequence[Table], places: Sequence[Place]) -> list[Table]:
    """With those columns kept out that give the answer away by what they hold. A known measure never does."""
    unknown = defaultdict(list)
    for index, column in places:
        is_known = modality_of(tables[index], column) or says(column, BIOMARKERS) or column in ("A+", "T+", "N+")
        if not is_known and column not in tables[index].roles.values():
            unknown[index].append(column)
    if not unknown:
        return list(tables)
    outcomes = outcomes_of(tables)
    return [table.keeping_out_each(copies_in(table, unknown[index], *outcomes)) for index, table in enumerate(tables)]


def _default_uses(tables: Sequence[Table], claimed: Mapping[Place, str]) -> dict[Place, str]:
    uses = {}
    for index, table in enumerate(tables):
        is_feature = table.layout.is_feature
        for column in table.sheet.columns:
            if column in table.kept_out or table.bars(column, NEVER_FEATURES):
                continue
            modality = claimed.get((index, column)) or table.modalities.get(column)
            own_choice = table.is_tidy and not column.startswith("meta_")
            said = None if own_choice else known_modality(table.name_of(column))
            if table.role_of(column, DEMOGRAPHIC_ROLES):
                uses[index, column] = "default" if own_choice else "named"
            elif column == table.roles.get("head_size"):
                uses |= {(index, column): "default"} if own_choice or table.layout.head_size_is_feature else {}
            elif (
                is_feature is None or is_feature(column) or modality or said not in (None, MRI)
            ) and table.sheet.is_numeric(column):
                uses[index, column] = "named" if (modality or said) == COGNITION and not own_choice else "default"
    return uses


def _matches(tables: Sequence[Table], name: str, option: str, leaving_out: bool = False) -> list[Place]:
    """A name selects its column. Only where no column has that very name is it a pattern, which selects measures."""
    if _is_pattern(tables, name):
        match = re.compile(fnmatch.translate(name), re.I).match
        found = [
            (index, column)
            for index, table in enumerate(tables)
            for column in table.sheet.columns
            if (match(column) or match(table.name_of(column))) and (leaving_out or _is_measure(table, column))
        ]
    else:
        found = list(find_columns(tables, name).items())
        if not leaving_out and any(tables[index].bars(column, NEVER_FEATURES) for index, column in found):
            raise InputError(f"--{option}: {name!r} holds ids or the outcome, which would leak. Leave it out.")
    if not found:
        raise no_such_column(option, name, [table.sheet for table in tables])
    return found


def _is_pattern(tables: Sequence[Table], name: str) -> bool:
    return re.search(r"[*?\[]", name) is not None and not any(name in table.by_name for table in tables)


def _is_measure(table: Table, column: str) -> bool:
    is_number = table.sheet.is_numeric(column) or table.role_of(column, DEMOGRAPHIC_ROLES) is not None
    return is_number and column not in table.kept_out and not table.bars(column, NEVER_FEATURES)


def _score(tables: Sequence[Table], name: str) -> list[Place]:
    found = find_columns(tables, name)
    if not found:
        raise no_such_column("task", name, [table.sheet for table in tables])
    if not all(tables[index].sheet.is_numeric(column) for index, column in found.items()):
        raise InputError(f"--task: column {name!r} holds text, and a score must be numbers.")
    return list(found.items())


def _features(tables: Sequence[Table], uses: Mapping[Place, str]) -> list[Feature]:
    """Columns of one name are one feature. They are sorted, so that the order of files and columns changes nothing."""
    spellings: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
    for index, column in uses:
        name = tables[index].name_of(column)
        spellings["" if column == tables[index].roles.get("head_size") else key(name) or name].append(
            (name, index, column)
        )
    features = []
    for alike in map(sorted, spellings.values()):
        # Within one table, `a.b` and `ab` are two measures.
        is_one = len({index for _, index, _ in alike}) == len(alike)
        for name in [alike[0][0]] if is_one else dict.fromkeys(name for name, _, _ in alike):
            places = [(index, column) for spelling, index, column in alike if is_one or spelling == name]
            if len(dict(places)) < len(places):
                raise InputError(
                    f"{tables[places[0][0]].sheet.name}: {listed(repr(column) for _, column in places)} are one"
                    " measure. Delete one."
                )
            features.append(Feature(name, min(uses[place] for place in places), dict(places)))
    return sorted(
        features, key=lambda feature: (re.sub(r"\d+", lambda n: n[0].zfill(9), feature.name.casefold()), feature.name)
    )


def _without_empty(tables: Sequence[Table], features: Sequence[Feature]) -> tuple[list[Table], list[Feature]]:
    in_use = [np.isin(np.arange(len(table.sheet)), table.rows.index) for table in tables]

    def why_unusable(feature: Feature) -> str | None:
        try:
            filled = [
                (in_use[index] > np.isnan(tables[index].sheet.numbers(column))).any()
                for index, column in feature.columns.items()
            ]
        except InputError:
            if feature.use != "named":
                raise
            return "a test score that holds text"
        return None if any(filled) else "no values"

    blocks = spread(lambda start: [*map(why_unusable, features[start : start + 100])], range(0, len(features), 100))
    reasons = [reason for block in blocks for reason in block]
    unusable = [(feature.columns, reason) for feature, reason in zip(features, reasons, strict=True) if reason]
    tables = [
        table.keeping_out_each({columns[index]: reason for columns, reason in unusable if index in columns})
        for index, table in enumerate(tables)
    ]
    return tables, [feature for feature, reason in zip(features, reasons, strict=True) if not reason]
