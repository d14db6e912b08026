"""One table, understood: what its rows are, and which of its columns can be features."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.cohort import Exclusion
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.names import key, listed
from longmark.readers.sheets import Sheet

TEXT_FIELDS = ("subject", "scan", "session", "label", "site", "group")
NUMBER_FIELDS = ("date", "month", "label_month", "age", "baseline_age", "born", "sex", "apoe4", "head_size")
DEMOGRAPHICS = ("age", "sex", "apoe4", "head_size")
# A diagnosis that is known to be none of the classes. Unlike a missing one, no nearby visit's stands in for it.
NO_CLASS = " no class"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A kind of table.

    Attributes
    ----------
    prepare : reshapes one file's sheet, so that each row is a visit or a subject and holds its ids.
    roles : patterns that replace those of `names.ROLES`; empty where the layout has no such column.
    is_feature : the default features. None means every numeric column without a role, as in a tidy table.
    refine : applies the layout's codes and rules, once the columns with a role have been read.
    study : "ADNI" or "AIBL", whose subjects are RIDs and whose screening visit counts as the baseline.
    own_baseline : its month 0 is the study's baseline, even for a subject who has no row then.
    stacks : several such files are one table.
    trust : a subject's diagnoses come from the most trusted table that has any.
    """

    name: str
    matches: Callable[[Sheet], bool]
    prepare: Callable[[Sheet], None] = lambda sheet: None
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_feature: Callable[[str], object] | None = lambda column: False
    refine: Callable[[Table], None] = lambda table: None
    study: str | None = None
    own_baseline: bool = False
    stacks: bool = False
    head_size_is_feature: bool = False
    trust: int = 0
    window: float = 6
    date_order: str | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fault:
    """Values that count as missing. `where` takes a column's name and values, and marks them."""

    reason: str
    where: Callable[[str, np.ndarray], np.ndarray | bool]


@dataclass(eq=False)
class Table:
    """A sheet and its meaning.

    Attributes
    ----------
    roles : the column that fills each role.
    rows : the rows still in use, indexed by position in the sheet, with `TEXT_FIELDS` and `NUMBER_FIELDS`. `scan` is an
        id that names a scan, `session` a `coding.visit_key`, `date` a day number and `born` a year.
    names : the feature name of each column that has a better one than its own.
    barred : columns that hold the diagnosis or otherwise may never be features.
    passed_over : columns that are not features by default, and why.
    features, covariates : the column of each that was chosen.
    genotypes : the columns that hold allele pairs.
    rowless : subjects who stay in the cohort even if none of their rows does.
    """

    sheet: Sheet
    layout: Layout
    options: ReadOptions
    roles: dict[str, str]
    rows: pd.DataFrame
    names: dict[str, str] = field(default_factory=dict)
    barred: set[str] = field(default_factory=set)
    passed_over: dict[str, str] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)
    covariates: dict[str, str] = field(default_factory=dict)
    genotypes: list[str] = field(default_factory=list)
    rowless: set[str] = field(default_factory=set)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _exclusions: list[Exclusion] = field(default_factory=list)
    _blanked: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def is_tidy(self) -> bool:
        return self.layout.is_feature is None

    @cached_property
    def by_name(self) -> dict[str, str]:
        """Each column under its feature name and its own, as spelled and as keys. Exact spellings win."""
        exact = {column: column for column in self.sheet.columns} | {
            name: column for column, name in self.names.items()
        }
        return {key(name): column for name, column in reversed(exact.items())} | exact

    def column_of(self, name: str) -> str | None:
        return self.by_name.get(name) or self.by_name.get(key(name) or name)

    @property
    def all_notes(self) -> list[str]:
        bounded = self.sheet.bounded
        censored = [f"Censored values such as <200 or 89+ are read as their bound, in {listed(sorted(bounded))}."]
        return [*self.sheet.notes, *self.notes, *(censored if bounded else [])]

    def values(self, column: str) -> np.ndarray:
        """A numeric column, by position in the sheet, with NaN for its faults."""
        values = self.sheet.numbers(column)
        for fault in self.faults:
            if np.any(marked := fault.where(column, values)):
                counts = self._blanked.setdefault(fault.reason, {})
                counts.setdefault(column, int((marked & ~np.isnan(values))[self.rows.index].sum()))
                values = np.where(marked, np.nan, values)
        return values

    def text(self, name: str, convert: Callable[[str], object] | None = None) -> pd.Series:
        """A column's text by position in the sheet; all missing if there is no such column."""
        column = self.sheet.find(name)
        return self.sheet.text(column, convert) if column else pd.Series([None] * len(self.sheet), dtype=object)

    def reads_own_label(self, *names: str) -> bool:
        """Whether the label is one of the layout's own columns, and not another that the user chose."""
        return key(self.roles.get("label", "")) in map(key, names)

    def exclude(self, unit: str, items: Sequence[str], reason: str) -> None:
        if len(items):
            self._exclusions.append(Exclusion(unit, len(items), reason, self.sheet.name, tuple(items)))

    def exclude_at(self, unit: str, positions: Sequence[int] | pd.Index, reason: str) -> None:
        self.exclude(unit, [self.sheet.spot(position) for position in sorted(positions)], reason)

    def drop(self, marked: pd.Series, reason: str) -> None:
        marked = marked.reindex(self.rows.index).astype(bool)
        if marked.all():
            raise InputError(f"{self.sheet.name} has no usable row: each is {reason}. Leave the table out.")
        self.exclude_at("row", self.rows.index[marked], reason)
        self.rows = self.rows[~marked].copy()

    def keep_best(self, same: Sequence[str], merits: Sequence[pd.Series], reason: str) -> None:
        """Of the rows that agree in the fields `same`, keep the one with the highest merits, the first merit first."""
        ranks = pd.concat(merits, axis=1, ignore_index=True).loc[self.rows.index]
        rows = self.rows.loc[ranks.sort_values(list(ranks), ascending=False, kind="stable").index, list(same)]
        self.drop(rows.duplicated() & rows.notna().all(axis=1), reason)

    @property
    def exclusions(self) -> list[Exclusion]:
        blanked = [
            Exclusion(
                "value", sum(counts.values()), reason, self.sheet.name, tuple(filter(counts.get, self.sheet.columns))
            )
            for reason, counts in sorted(self._blanked.items())
        ]
        return [*self._exclusions, *(exclusion for exclusion in blanked if exclusion.count)]
