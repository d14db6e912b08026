"""The columns that are chosen for reading, and how a name finds its columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longmark.errors import InputError
from longmark.options.reading import ReadOptions, split_names
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.names import ROLES, fits
from longmark.readers.sheets.sheet import no_such_column

ID_ROLES = ("subject", "scan", "label_month", "group")
EVENT_ROLES = ("event", "event_time", "censoring_time", "death")
OUTCOME_ROLES = ("label", *EVENT_ROLES)
NEVER_FEATURES = (*ID_ROLES, *OUTCOME_ROLES)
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


def is_head_size(tables: Sequence[Table], feature: Feature) -> bool:
    return any(tables[index].roles.get("head_size") == column for index, column in feature.columns.items())


def find_columns(tables: Sequence[Table], name: str) -> dict[int, str]:
    """A name's column in each table or, failing any, its role's: `sex` finds ADNI's PTGENDER."""
    found = {index: column for index, table in enumerate(tables) if (column := table.column_of(name))}
    role = next((role for role in (*DEMOGRAPHIC_ROLES, "head_size") if fits(name, ROLES[role])), "")
    return found or {index: table.roles[role] for index, table in enumerate(tables) if role in table.roles}


def find_covariates(tables: Sequence[Table], options: ReadOptions) -> dict[str, dict[int, str]]:
    covariates = {name: find_columns(tables, name) for name in names_in(options.covariates, tables)}
    for name, columns in covariates.items():
        if not columns:
            raise no_such_column("covariates", name, [table.sheet for table in tables])
        if any(tables[index].bars(column, OUTCOME_ROLES) for index, column in columns.items()):
            raise InputError(f"--covariates: {name!r} holds the diagnosis, which would leak. Leave it out.")
    return covariates


def names_in(text: str | None, tables: Sequence[Table]) -> list[str]:
    is_one_name = text and any(text in table.sheet.columns for table in tables)
    return [str(text)] if is_one_name else list(dict.fromkeys(split_names(text)))
