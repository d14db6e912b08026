"""The columns that are chosen for reading."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longmark.readers.columns.table import Table

# The position of a table among the others, and the name of one of its columns.
ColumnId = tuple[int, str]


@dataclass(frozen=True, slots=True)
class Feature:
    """A feature, its `use` as `Modality.features` gives it, and its column in each table that has it."""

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


def head_sizes(tables: Sequence[Table], features: Sequence[Feature]) -> set[str]:
    """The names of the features that are a table's head size."""
    columns = {index: table.roles["head_size"] for index, table in enumerate(tables) if "head_size" in table.roles}
    return {one.name for index, column in columns.items() for one in features if one.columns.get(index) == column}
