"""Finding a trained model's features in new tables."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from longmark.cohort import DEMOGRAPHICS
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.columns.categories import with_levels_of
from longmark.readers.columns.choice import Choice, Feature
from longmark.readers.columns.lookup import find_columns, find_covariates
from longmark.readers.columns.measures import modality_of_file
from longmark.readers.columns.table import ID_ROLES, Table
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
    present = [own for own in found.values() if any(feature.columns for feature in own)]
    needed = [feature for own in present or found.values() for feature in own]
    if absent := [feature.name for feature in needed if not feature.columns]:
        raise absent_features(tables, absent, len(needed))
    for name in set(scores) - features:
        columns = _model_columns(tables, name, features)
        if columns and all(tables[index].sheet.is_numeric(column) for index, column in columns.items()):
            found[f"observed {name}"] = [Feature(name, "target", columns)]
    demographics = dict.fromkeys(modalities.get(DEMOGRAPHICS, ()), "default")
    return Choice(tables, found, demographics, find_covariates(tables, options))


def absent_features(tables: Sequence[Table], absent: Sequence[str], needed: int) -> InputError:
    """The error for new data that lacks some of the features that a model needs."""
    return InputError(
        f"{listed(table.sheet.name for table in tables)}: {len(absent):,} of the model's {needed:,} features"
        f" have no column: {listed(absent, 20)}. Add them, empty where they were not measured."
    )


def _model_columns(tables: Sequence[Table], name: str, features: set[str]) -> dict[int, str]:
    """A model feature's column in each table. One that is kept out serves only where no table has a better."""
    found = {}
    for index, column in find_columns(tables, name).items():
        own_name = tables[index].names.get(column, name)
        is_another_feature = own_name != name and own_name in features
        if not is_another_feature and column not in tables[index].roles_by_column(ID_ROLES):
            found[index] = column
    return {index: column for index, column in found.items() if column not in tables[index].kept_out} or found


def _with_model_levels(tables: Sequence[Table], features: Iterable[str]) -> list[Table]:
    """The tables with the levels that a model learned."""
    levels = defaultdict(list)
    for feature in features:
        if "=" in feature and not any(feature in table.by_name for table in tables):
            # A column's name, and a level, may each hold an "=" of their own.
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
