"""Everything that was read about a set of subjects."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.cohort.genotypes import Genotypes
from longmark.cohort.modality import SNP, Modality
from longmark.cohort.relatives import linked_subjects
from longmark.options.reading import ReadOptions

# The label that known layouts give a dementia that is not Alzheimer's.
OTHER_DEMENTIA = "other dementia"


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
    """Subjects, their measures and diagnoses over time, and their genotypes.

    Every time is in months, on one clock a subject.

    Attributes
    ----------
    subjects : DataFrame
        Indexed by text id, sorted. Columns where known: `age` (years at month 0), `sex` (1 male, 0 female), `apoe4`
        (count of e4 alleles), `education`, `site` (text; of the first scan), `group` (text; only if asked for),
        `event` (0 censored, 1, 2 competing) with `event_month`, and `death_month`.
    modalities : dict of str to Modality
        By name, sorted. No feature is in two. Genotypes are not among them.
    diagnoses : DataFrame
        `subject` (position in `subjects`), `month` and `label`, sorted by the first two: every diagnosis, with or
        without a measure. `month` is NaN for a label that holds at all times.
    genotypes : Genotypes or None
    attributes : DataFrame
        Indexed as `subjects`: the first known value of each column that was asked for to choose or group subjects.
    exclusions : tuple of Exclusion
        What was left out.
    layouts : tuple of str
        The name of each layout that was recognised.
    sources : tuple of Path
        Every file that was read.
    notes : tuple of str
        What users should know about how the data was understood. They name no subject.
    tables : tuple of TableSummary
        Each table that was read, for `longmark inspect`.
    reading : ReadOptions
        The options that it was read with, which a model trained on it passes on to new data.
    """

    subjects: pd.DataFrame
    modalities: dict[str, Modality]
    diagnoses: pd.DataFrame
    genotypes: Genotypes | None = None
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    exclusions: tuple[Exclusion, ...] = ()
    layouts: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    tables: tuple[TableSummary, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __len__(self) -> int:
        return len(self.subjects)

    @cached_property
    def features(self) -> pd.DataFrame:
        """Every modality's features, with the column `modality`."""
        tables = [modality.features.assign(modality=name) for name, modality in self.modalities.items()]
        return pd.concat(tables) if tables else pd.DataFrame(columns=["kind", "use", "modality"])

    @cached_property
    def groups(self) -> np.ndarray | None:
        """A code for each subject, shared by those who must share a fold; None if nobody must."""
        return linked_subjects(self.subjects, self.modalities)

    @property
    def default_modalities(self) -> list[str]:
        """The modalities of a method that names none, genotypes among them."""
        used = [name for name, modality in self.modalities.items() if (modality.features["use"] == "default").any()]
        return used if self.genotypes is None else [*used, SNP]

    def with_features(self, added: Collection[str] = (), removed: Collection[str] = ()) -> Cohort:
        """The cohort as a task sees it: the features that methods may use.

        A modality that has default features keeps only those. `added` features become default ones.
        """
        modalities = {}
        for name, modality in self.modalities.items():
            uses = modality.features["use"].mask(modality.features.index.isin(added), "default")
            allowed = uses[~uses.index.isin(removed)]
            if kept := list(allowed.index[allowed == "default"]) or list(allowed.index[allowed == "named"]):
                modalities[name] = replace(modality, features=modality.features.assign(use=uses)).select(kept)
        return replace(self, modalities=modalities)
