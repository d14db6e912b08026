"""Finding a trained model's features in new tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from longmark.cohort import DEMOGRAPHICS
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.categories import with_levels_of
from longmark.readers.columns.choice import ID_ROLES, Choice, Feature, find_columns, find_covariates
from longmark.readers.columns.measures import modality_of_file
from longmark.readers.columns.table import Table
from longmark.text import listed


def choose_for_model(
    tables: Sequence[Table], options: ReadOptions, modalities: Mapping[str, Sequence[str]], scores: Iterable[str] = ()
) -> Choice:
    """Exactly a model's features. A modality may be wholly absent, as long as another is there.

    The `scores` that it predicts are read too, where the data has them.
    """
    dated = {modality: names for modality, names in modalities.items() if modality != DEMOGRAPHICS}
    features = {name for names in dated.values() for name in names}
    tables = [_with_model_names(table, features) for table in _with_model_levels(tables, sorted(features))]
    found = {
        modality: [Feature(name, "default", _model_columns(tables, name, features)) for name in names]
        for modality, names in dated.items()
    }
    present = [features for features in found.values() if any(feature.columns for feature in features)]
    needed = [feature for features in present or found.values() for feature in features]
    if absent := [feature.name for feature in needed if not feature.columns]:
        raise absent_features(tables, absent, len(needed))
    for name in set(scores) - features:
        columns = _model_columns(tables, name, features)
        if columns and all(tables[index].sheet.is_numeric(column) for index, column in columns.items()):
            found[f"observed {name}"] = [Feature(name, "target", columns)]
    demographics = dict.fromkeys(modalities.get(DEMOGRAPHICS, ()), "default")
    return Choice(tables, found, demographics, find_covariates(tables, options))


def absent_features(tables: Sequence[Table], absent: Sequence[str], needed: int) -> InputError:
    return InputError(
        f"{listed(table.sheet.name for table in tables)}: {len(absent):,} of the model's {needed:,} features"
        f" have no column: {listed(absent, 20)}. Add them, empty where they were not measured."
    )


def _model_columns(tables: Sequence[Table], name: str, features: set[str]) -> dict[int, str]:
    found = {
        index: column
        for index, column in find_columns(tables, name).items()
        if not tables[index].role_of(column, ID_ROLES)
        and not (tables[index].names.get(column, name) != name and tables[index].names[column] in features)
    }
    return {index: column for index, column in found.items() if column not in tables[index].kept_out} or found


def _with_model_levels(tables: Sequence[Table], features: Iterable[str]) -> list[Table]:
    """The tables with the levels that a model learned."""
    levels = defaultdict(list)
    for feature in features:
        if "=" in feature and not any(feature in table.by_name for table in tables):
            cuts = (at for at, letter in enumerate(feature) if letter == "=")
            if cut := next((at for at in cuts if any(table.column_of(feature[:at]) for table in tables)), None):
                levels[feature[:cut]].append(feature[cut + 1 :])
    for name, own in levels.items():
        tables = [with_levels_of(table, name, own) if table.column_of(name) else table for table in tables]
    return list(tables)


def _with_model_names(table: Table, features: set[str]) -> Table:
    """With the names that `with_fluids_apart` gave in training."""
    file = modality_of_file(table.sheet.file_name)
    return table.with_names({name: f"{file}_{name}" for name in table.sheet.columns if f"{file}_{name}" in features})
