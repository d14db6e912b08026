"""Choosing the columns that are features, and the modality of each."""

from __future__ import annotations

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from longmark.cohort import COGNITION, DEMOGRAPHICS, MRI, SNP
from longmark.errors import InputError
from longmark.options.reading import ReadOptions, modality_patterns, split_names
from longmark.readers.columns.categories import with_levels, with_model_levels
from longmark.readers.columns.copies import copies_in, outcomes_of
from longmark.readers.columns.giveaways import why_no_measure
from longmark.readers.columns.measures import known_modality, modality_of_file
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.names import ROLES, fits, key
from longmark.readers.sheets.sheet import no_such_column
from longmark.solvers.threads import spread
from longmark.text import listed

MEASURES = "measures"
ID_ROLES = ("subject", "scan", "label_month", "group")
EVENT_ROLES = ("event", "event_time", "death")
NEVER_FEATURES = (*ID_ROLES, "label", *EVENT_ROLES)
NOT_BY_DEFAULT = ("time", "session", "site", "born", "apoe_allele")

# A column, after the position of its table.
Place = tuple[int, str]


@dataclass(frozen=True)
class Feature:
    """A feature, and its column in each table that has it."""

    name: str
    use: str
    columns: Mapping[int, str]


@dataclass(frozen=True)
class Choice:
    """The columns to read.

    Attributes
    ----------
    tables : with a column for each level of a category, and with the reason for each column that is kept out.
    modalities : the features of each dated modality.
    demographics : the use of each of `DEMOGRAPHIC_ROLES` that is wanted.
    covariates : each covariate's column in each table that has it.
    """

    tables: Sequence[Table]
    modalities: Mapping[str, Sequence[Feature]]
    demographics: Mapping[str, str]
    covariates: Mapping[str, Mapping[int, str]]

    def features_of(self, index: int) -> dict[str, str]:
        """The column of each feature that one table gives."""
        features = (feature for features in self.modalities.values() for feature in features)
        return {feature.name: feature.columns[index] for feature in features if index in feature.columns}


def choose(tables: Sequence[Table], options: ReadOptions, scores: Iterable[str] = ()) -> Choice:
    """A study's features: the default ones, as `--features` changes them, and the scores that its tasks name."""
    covariates = _covariates(tables, options)
    tables = _with_fluids_apart(_judged(tables, covariates))
    claimed = {
        place: modality
        for modality, patterns in modality_patterns(options.modality).items()
        for pattern in patterns
        for place in _matches(tables, pattern, "modality")
    }
    uses, named = _asked_uses(tables, _names(options.features, tables), _default_uses(tables, claimed))
    targets = [place for name in scores for place in _score(tables, name)]
    tables = _without_copies(tables, [place for place in uses if place not in named and uses[place] == "default"])
    uses = {place: use for place, use in uses.items() if place in named or place[1] not in tables[place[0]].kept_out}
    uses = dict.fromkeys(targets, "target") | uses

    roles = {place: tables[place[0]].role_of(place[1], DEMOGRAPHIC_ROLES) for place in uses}
    chosen = {role for place, role in roles.items() if uses[place] == "default"}
    demographics = {role: "default" if role in chosen else "named" for role in DEMOGRAPHIC_ROLES}
    uses = {place: use for place, use in uses.items() if roles[place] is None}
    said = {place: claimed.get(place) or _modality(tables[place[0]], place[1]) for place in uses}
    tables, levels = with_levels(tables, uses)
    uses, said = ({level: of[place] for place in of for level in levels.get(place, [place])} for of in (uses, said))
    tables, features = _without_empty(tables, _features(tables, uses))
    return Choice(tables, _by_modality(tables, features, said), demographics, covariates)


def choose_for_model(tables: Sequence[Table], options: ReadOptions, modalities: Mapping[str, Sequence[str]]) -> Choice:
    """Exactly a model's features. A modality may be wholly absent, as long as another is there."""
    dated = {modality: names for modality, names in modalities.items() if modality != DEMOGRAPHICS}
    features = {name for names in dated.values() for name in names}
    tables = [_with_model_names(table, features) for table in with_model_levels(tables, sorted(features))]
    found = {
        modality: [Feature(name, "default", _model_columns(tables, name, features)) for name in names]
        for modality, names in dated.items()
    }
    present = [features for features in found.values() if any(feature.columns for feature in features)]
    needed = [feature for features in present or found.values() for feature in features]
    if absent := [feature.name for feature in needed if not feature.columns]:
        raise absent_features(tables, absent, len(needed))
    demographics = dict.fromkeys(modalities.get(DEMOGRAPHICS, ()), "default")
    return Choice(tables, found, demographics, _covariates(tables, options))


def absent_features(tables: Sequence[Table], absent: Sequence[str], needed: int) -> InputError:
    return InputError(
        f"{listed(table.sheet.name for table in tables)}: {len(absent):,} of the model's {needed:,} features"
        f" have no column: {listed(absent, 20)}. Add them, empty where they were not measured."
    )


def find_columns(tables: Sequence[Table], name: str) -> dict[int, str]:
    """A name's column in each table or, failing any, its role's: `sex` finds ADNI's PTGENDER."""
    found = {index: column for index, table in enumerate(tables) if (column := table.column_of(name))}
    role = next((role for role in (*DEMOGRAPHIC_ROLES, "head_size") if fits(name, ROLES[role])), "")
    return found or {index: table.roles[role] for index, table in enumerate(tables) if role in table.roles}


def _with_model_names(table: Table, features: set[str]) -> Table:
    """With the names that `_with_fluids_apart` gave in training."""
    file = modality_of_file(Path(table.sheet.name).name)
    return table.with_names({name: f"{file}_{name}" for name in table.sheet.columns if f"{file}_{name}" in features})


def _model_columns(tables: Sequence[Table], name: str, features: set[str]) -> dict[int, str]:
    found = {
        index: column
        for index, column in find_columns(tables, name).items()
        if not tables[index].role_of(column, ID_ROLES)
        and not (tables[index].names.get(column, name) != name and tables[index].names[column] in features)
    }
    return {index: column for index, column in found.items() if column not in tables[index].kept_out} or found


def _covariates(tables: Sequence[Table], options: ReadOptions) -> dict[str, dict[int, str]]:
    covariates = {name: find_columns(tables, name) for name in _names(options.covariates, tables)}
    for name, columns in covariates.items():
        if not columns:
            raise no_such_column("covariates", name, [table.sheet for table in tables])
        if any(_holds_outcome(tables[index], column) for index, column in columns.items()):
            raise InputError(f"--covariates: {name!r} holds the diagnosis, which would leak. Leave it out.")
    return covariates


def _holds_outcome(table: Table, column: str) -> bool:
    return column in table.barred or table.role_of(column, ("label", *EVENT_ROLES)) is not None


def _judged(tables: Sequence[Table], covariates: Mapping[str, Mapping[int, str]]) -> list[Table]:
    """With a reason for each column that is no measure by its name. An event without a time is one, and the reverse."""
    roles = {role for table in tables for role in table.roles}
    if not {"event", "event_time"} <= roles:
        tables = [table.with_roles(event=None, event_time=None) for table in tables]
    judged = []
    for index, table in enumerate(tables):
        with_role = set(table.roles.values())
        reasons = {
            name: why_no_measure(table, name, "label" in roles) for name in table.sheet.columns if name not in with_role
        }
        others = [*(columns.get(index) for columns in covariates.values()), *map(table.roles.get, NOT_BY_DEFAULT)]
        reasons |= dict.fromkeys(filter(None, others), "has another role")
        judged.append(
            table.keeping_out_each({name: why for name, why in reasons.items() if why and name not in table.kept_out})
        )
    return judged


def _with_fluids_apart(tables: Sequence[Table]) -> list[Table]:
    """`tau` in csf.csv and in plasma.csv becomes `csf_tau` and `plasma_tau`. So with a region in pet.csv."""
    files = [modality_of_file(Path(table.sheet.name).name) for table in tables]
    if not any(files):
        return list(tables)
    said: dict[str, set[str | None]] = defaultdict(set)
    measures = [[name for name in table.sheet.columns if name not in table.roles.values()] for table in tables]
    for table, file, columns in zip(tables, files, measures, strict=True):
        for column in columns:
            said[key(table.name_of(column))].add(_modality(table, column) or file)
    return [
        table.with_names({name: f"{file}_{name}" for name in columns if file and len(said[key(name)] - {None}) > 1})
        for table, file, columns in zip(tables, files, measures, strict=True)
    ]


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
        if column not in tables[index].roles.values() and _modality(tables[index], column) is None:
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
            if column in table.kept_out or _is_barred(table, column):
                continue
            modality = claimed.get((index, column)) or table.modalities.get(column)
            said = known_modality(table.name_of(column))
            own_choice = table.is_tidy and not column.startswith("meta_")
            if table.role_of(column, DEMOGRAPHIC_ROLES):
                uses[index, column] = "default" if own_choice else "named"
            elif column == table.roles.get("head_size"):
                uses |= {(index, column): "default"} if own_choice or table.layout.head_size_is_feature else {}
            elif (
                is_feature is None or is_feature(column) or modality or said not in (None, MRI)
            ) and table.sheet.is_numeric(column):
                uses[index, column] = "named" if (modality or said) == COGNITION and not own_choice else "default"
    return uses


def _is_barred(table: Table, column: str) -> bool:
    return column in table.barred or table.role_of(column, NEVER_FEATURES) is not None


def _names(text: str | None, tables: Sequence[Table]) -> list[str]:
    is_one_name = text and any(text in table.sheet.columns for table in tables)
    return [str(text)] if is_one_name else list(dict.fromkeys(split_names(text)))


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
        if not leaving_out and any(_is_barred(tables[index], column) for index, column in found):
            raise InputError(f"--{option}: {name!r} holds ids or the outcome, which would leak. Leave it out.")
    if not found:
        raise no_such_column(option, name, [table.sheet for table in tables])
    return found


def _is_pattern(tables: Sequence[Table], name: str) -> bool:
    return re.search(r"[*?\[]", name) is not None and not any(name in table.by_name for table in tables)


def _is_measure(table: Table, column: str) -> bool:
    is_number = table.sheet.is_numeric(column) or table.role_of(column, DEMOGRAPHIC_ROLES) is not None
    return is_number and column not in table.kept_out and not _is_barred(table, column)


def _score(tables: Sequence[Table], name: str) -> list[Place]:
    found = find_columns(tables, name)
    if not found:
        raise no_such_column("task", name, [table.sheet for table in tables])
    if not all(tables[index].sheet.is_numeric(column) for index, column in found.items()):
        raise InputError(f"--task: column {name!r} holds text, and a score must be numbers.")
    return list(found.items())


def _modality(table: Table, column: str) -> str | None:
    """The modality that a column's layout or name gives it."""
    is_own = table.layout.is_feature is not None and table.layout.is_feature(column)
    said = table.modalities.get(column) or known_modality(table.name_of(column), Path(table.sheet.name).name)
    return None if column == table.roles.get("head_size") else said or (table.layout.modality if is_own else None)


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


def _by_modality(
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


def is_head_size(tables: Sequence[Table], feature: Feature) -> bool:
    return any(tables[index].roles.get("head_size") == column for index, column in feature.columns.items())


def _stem(table: Table) -> str:
    stem = re.sub(
        r"[^\w-]+", "_", re.sub(r"(\.\w+(\.gz)?( \(.*\))?| \(.*\))$", "", Path(table.sheet.name).name, count=1).lower()
    ).strip("_")
    return MEASURES if stem in ("", DEMOGRAPHICS, SNP, "both") else stem
