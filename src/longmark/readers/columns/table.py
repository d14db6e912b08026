"""A sheet with its meaning, and the layouts that give it one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort import MRI, Exclusion
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.sheets import Sheet
from longmark.text import key

DEMOGRAPHIC_ROLES = ("age", "sex", "apoe4", "education")
ID_ROLES = ("subject", "scan", "label_month", "group")
EVENT_ROLES = ("event", "event_time", "censoring_time")
OUTCOME_ROLES = ("label", *EVENT_ROLES, "death")
NEVER_FEATURES = (*ID_ROLES, *OUTCOME_ROLES)

TEXT_FIELDS = ("subject", "scan", "session", "label", "site", "group")
NUMBER_FIELDS = ("date", "month", "label_month", "baseline_age", "born", "head_size", *DEMOGRAPHIC_ROLES)


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A kind of table.

    Attributes
    ----------
    matches : whether a sheet has this layout.
    split : one file's sheet as several, where groups of its columns have dates of their own.
    prepare : one file's sheet, reshaped so that each row is a visit or a subject and holds its ids.
    roles : patterns that replace those of `names.ROLES`; empty where the layout has no such column.
    refine : the table with the layout's codes and rules applied, once the columns with a role have been read.
    is_feature : its own measures; fluids, PET and test scores are known by name. None means every numeric column.
    modality : that of its own measures whose names say no other. None means the file's stem.
    study : "ADNI" or "AIBL", whose subjects are RIDs and whose screening visit counts as the baseline.
    stacks : several such files are one table.
    trust : a subject's diagnoses come from the most trusted table that has any.
    window : the months within which a diagnosis holds for a visit.
    """

    name: str
    matches: Callable[[Sheet], bool]
    split: Callable[[Sheet, ReadOptions], Sequence[Sheet]] = lambda sheet, options: [sheet]
    prepare: Callable[[Sheet, ReadOptions], Sheet] = lambda sheet, options: sheet
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    refine: Callable[[Table], Table] = lambda table: table
    is_feature: Callable[[str], object] | None = lambda column: False
    modality: str | None = MRI
    study: str | None = None
    stacks: bool = False
    head_size_is_feature: bool = False
    trust: int = 0
    window: float = 6
    date_order: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def is_tidy(self) -> bool:
        """Whether the table's author chose its columns."""
        return self.is_feature is None

    def measures(self, column: str) -> bool:
        """Whether a column is one of the layout's own measures. A tidy table has none."""
        return self.is_feature is not None and bool(self.is_feature(column))


@dataclass(frozen=True)
class Fault:
    """Values that count as missing. `where` takes a column's name and values, and marks them."""

    reason: str
    where: Callable[[str, np.ndarray], np.ndarray | bool]


@dataclass(frozen=True, eq=False)
class Table:
    """A sheet and its meaning. Each step of reading returns a new one.

    Attributes
    ----------
    roles : the column that fills each role. Where many columns have one, each is under `"role column"`.
    rows : the rows still in use, indexed by position in the sheet, with `TEXT_FIELDS` and `NUMBER_FIELDS`. `scan` is an
        id that names a scan, `session` a `visit_key`, `date` a day number and `born` a year.
    names : the feature name of each column that has a better one than its own.
    modalities : the modality of each column that the layout knows to be a measure, whatever its name.
    kept_out : the columns that are features only if `--features` names them, and why.
    barred : the columns that hold the diagnosis, and are never features.
    rowless : subjects who stay in the cohort even if none of their rows does.
    faults : the rules for values that count as missing.
    notes, exclusions : what users should know, and what was left out.
    """

    sheet: Sheet
    layout: Layout
    options: ReadOptions
    roles: Mapping[str, str]
    rows: pd.DataFrame
    names: Mapping[str, str] = field(default_factory=dict)
    modalities: Mapping[str, str] = field(default_factory=dict)
    kept_out: Mapping[str, str] = field(default_factory=dict)
    barred: frozenset[str] = frozenset()
    rowless: frozenset[str] = frozenset()
    faults: tuple[Fault, ...] = ()
    notes: tuple[str, ...] = ()
    exclusions: tuple[Exclusion, ...] = ()

    @property
    def is_tidy(self) -> bool:
        return self.layout.is_tidy

    @property
    def expects_visits(self) -> bool:
        """Whether a column gives the time or the visit, or the layout has its own rule for finding one."""
        return any(role in self.roles or role in self.layout.roles for role in ("time", "session"))

    @property
    def free_columns(self) -> list[str]:
        """The columns that have no role."""
        taken = set(self.roles.values())
        return [column for column in self.sheet.columns if column not in taken]

    @cached_property
    def by_name(self) -> dict[str, str]:
        """Each column under its feature name and its own, as spelled and as keys. Exact spellings win."""
        exact = {column: column for column in self.sheet.columns}
        exact |= {name: column for column, name in self.names.items()}
        return {key(name): column for name, column in reversed(exact.items())} | exact

    def column_of(self, name: str) -> str | None:
        return self.by_name.get(name) or self.by_name.get(key(name) or name)

    def name_of(self, column: str) -> str:
        return self.names.get(column, column)

    def roles_by_column(self, among: Sequence[str]) -> dict[str, str]:
        """The columns that have any of these roles, each with the first that it has."""
        return {self.roles[role]: role for role in reversed(among) if role in self.roles}

    def forbidden(self, roles: Sequence[str]) -> frozenset[str]:
        """The columns that hold the diagnosis, or have one of these roles."""
        return self.barred.union(self.roles_by_column(roles))

    def values(self, column: str) -> np.ndarray:
        """A numeric column, by position in the sheet, with NaN for its faults."""
        values = self.sheet.numbers(column)
        for fault in self.faults:
            if np.any(marked := fault.where(column, values)):
                values = np.where(marked, np.nan, values)
        return values

    def text(self, name: str, convert: Callable[[str], object] | None = None) -> pd.Series:
        return self.sheet.text(name, convert)

    def reads_own_label(self, *names: str) -> bool:
        """Whether the label is one of the layout's own columns, and not another that the user chose."""
        return key(self.roles.get("label", "")) in map(key, names)

    def with_rows(self, **fields: Any) -> Table:
        """With these fields of `rows` set: each a scalar, or an array or Series by position in the sheet."""
        rows = self.rows.copy(deep=False)
        for name, new in fields.items():
            rows[name] = pd.Series(new) if isinstance(new, np.ndarray) else new
        return replace(self, rows=rows)

    def with_roles(self, **columns: str | None) -> Table:
        """With these columns in these roles. None empties a role."""
        return replace(self, roles={role: column for role, column in {**self.roles, **columns}.items() if column})

    def with_role(self, role: str, column: str | None, values: Any) -> Table:
        """With this column in a role, and these values as what it says."""
        return self.with_roles(**{role: column}).with_rows(**{role: values})

    def with_names(self, names: Mapping[str, str]) -> Table:
        return replace(self, names={**self.names, **names})

    def with_modality(self, columns: Iterable[str], modality: str) -> Table:
        return replace(self, modalities={**self.modalities, **dict.fromkeys(columns, modality)})

    def with_fault(self, reason: str, where: Callable[[str, np.ndarray], np.ndarray | bool]) -> Table:
        return replace(self, faults=(*self.faults, Fault(reason, where)))

    def keeping_out(self, columns: Iterable[str], reason: str) -> Table:
        return self.keeping_out_each(dict.fromkeys(columns, reason))

    def keeping_out_each(self, reasons: Mapping[str, str]) -> Table:
        return replace(self, kept_out={**self.kept_out, **reasons})

    def barring(self, columns: Iterable[str]) -> Table:
        return replace(self, barred=self.barred.union(columns))

    def noting(self, note: str, when: object = True) -> Table:
        return replace(self, notes=(*self.notes, note)) if when else self

    def excluding(self, unit: str, positions: Iterable[int], reason: str) -> Table:
        """With an account of the rows or values that are left out at these positions."""
        places = tuple(map(self.sheet.short_place, sorted(positions)))
        exclusion = Exclusion(unit, len(places), reason, self.sheet.name, places)
        return replace(self, exclusions=(*self.exclusions, exclusion)) if places else self

    def without(self, marked: pd.Series, reason: str) -> Table:
        """Without the marked rows."""
        marked = marked.reindex(self.rows.index, fill_value=False).astype(bool)
        if marked.all():
            raise InputError(f"{self.sheet.name} has no usable row: each is {reason}. Leave the table out.")
        return replace(self.excluding("row", self.rows.index[marked], reason), rows=self.rows[~marked])

    def keeping_best(self, same: Sequence[str], merits: Sequence[pd.Series], reason: str) -> Table:
        """Of the rows that agree in the fields `same`, only that with the highest merits, the first merit first."""
        ranks = pd.concat(merits, axis=1, ignore_index=True).loc[self.rows.index]
        rows = self.rows.loc[ranks.sort_values(list(ranks), ascending=False, kind="stable").index, list(same)]
        return self.without(rows.duplicated() & rows.notna().all(axis=1), reason)


def empty_rows(index: pd.Index) -> pd.DataFrame:
    """A table's `rows`, with nothing known."""
    numbers = pd.DataFrame(np.nan, index, list(NUMBER_FIELDS))
    texts = pd.DataFrame(np.full((len(index), len(TEXT_FIELDS)), None), index, list(TEXT_FIELDS), dtype=object)
    return pd.concat([numbers, texts], axis=1)
