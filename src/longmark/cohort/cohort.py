"""Everything that was read about a set of subjects."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from longmark.cohort.genotypes import Genotypes
from longmark.cohort.visits import Visits
from longmark.options.reading import ReadOptions


@dataclass(frozen=True)
class Exclusion:
    """Something that was left out, and why.

    `unit` is "row", "subject", "value", "column" or "variant". Reports show `reason`, so it names no subject or file;
    `items` (ids, line numbers or column names) and `source` (a file name) are for `longmark inspect`.
    """

    unit: str
    count: int
    reason: str
    source: str = ""
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class TableSummary:
    """How one table was understood. `name` is the `source` of its exclusions; `roles` maps a role to its columns."""

    name: str
    layout: str
    rows: int
    roles: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Cohort:
    """Subjects, their scans, their diagnoses over time and their genotypes.

    Attributes
    ----------
    subjects : indexed by text id, sorted. Columns where known: `age` (years at month 0), `sex` (1 male, 0 female),
        `apoe4` (count of e4 alleles), `site` (text; of the first scan), `group` (text; only if asked for).
    features : indexed by name, one row a column of `visits.values`. `kind` is "volume" (scales with head size),
        "demographic" (age, sex, APOE or head size that the user also has as a feature) or "other".
    visits : the scans that hold at least one feature value.
    scans : one row a row of `visits.values`. `label` is the diagnosis at that scan, or missing. Also `head_size`
        where known, and `site` (text) only if harmonisation was asked for.
    covariates : one row a scan and one column, numeric or text, for each covariate that was asked for.
    diagnoses : `subject` (position in `subjects`), `month` and `label`, sorted by the first two: every diagnosis, with
        or without a scan. `month` is NaN for a label that holds at all times.
    layouts : the name of each layout that was recognised.
    sources : every file that was read.
    notes : what users should know about how the data was understood. They name no subject.
    tables : each table that was read, for `longmark inspect`.
    reading : the options that it was read with, which a model trained on it passes on to new data.
    """

    subjects: pd.DataFrame
    features: pd.DataFrame
    visits: Visits
    scans: pd.DataFrame
    covariates: pd.DataFrame
    diagnoses: pd.DataFrame
    genotypes: Genotypes | None = None
    exclusions: tuple[Exclusion, ...] = ()
    layouts: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    tables: tuple[TableSummary, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __len__(self) -> int:
        return len(self.subjects)
