"""A study's plan, and its outer fold: the unit of work that is run, sent to workers and checkpointed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from longmark.models.methods import Method
from longmark.models.problem import Settings
from longmark.options.study import TrainingOptions
from longmark.outcomes import OUTSIDE, Task
from longmark.pipeline.blocks import Measures
from longmark.pipeline.preparing import Preparing
from longmark.pipeline.training import Training
from longmark.preprocessing.preparation import MIN_CONTROLS
from longmark.solvers.threads import limited_to, serial_blas
from longmark.validation.biomarkers import associations
from longmark.validation.splitters import Splitter, shuffled_donors


class Fold(NamedTuple):
    """One outer fold of one task. Permutation 0 has the true outcomes."""

    task: int
    permutation: int
    repeat: int
    fold: int


class Contrast(NamedTuple):
    """Two methods whose difference shows what a modality is worth "alone", "added" or "left out"."""

    modality: str
    kind: str
    method: str
    reference: str | None


@dataclass(frozen=True)
class Plan:
    """Everything that a worker needs. `methods`, `assignments` and `contrasts` have one entry a task."""

    tasks: list[Task]
    methods: list[list[Method]]
    splitter: Splitter
    assignments: list[np.ndarray]
    permutations: int
    options: TrainingOptions
    contrasts: list[list[Contrast]] = field(default_factory=list)

    def tested(self, t: int) -> np.ndarray:
        """The subjects of a task who are held out in some fold."""
        return self.tasks[t].inside[self.assignments[t][0, self.tasks[t].inside] >= 0]

    def share_at_known_sites(self, t: int) -> float:
        """The share of the tested subjects whose site also has some in their training set."""
        task = self.tasks[t]
        table = task.cohort.subjects.reindex(columns=["site"]).assign(fold=self.assignments[t][0]).iloc[task.inside]
        return float((table.groupby("site")["fold"].transform("nunique") > 1)[table["fold"] >= 0].mean())

    @property
    def folds(self) -> list[Fold]:
        return [
            Fold(task, permutation, repeat, fold)
            for task, assigned in enumerate(self.assignments)
            for permutation in range(self.permutations + 1)
            for repeat in range(1 if permutation else len(assigned))
            for fold in range(assigned.max() + 1)
        ]


@dataclass(frozen=True)
class MethodResult:
    """One method in one fold.

    Attributes
    ----------
    predictions : the link's columns, one row a test case.
    settings, notes : as in `Fitted`.
    importance : as in `Fitted`, with the column `feature`, and the test cases' `associations`.
    record : what ran. For each block, by modality: its `features`, `columns`, and which adjustments it made.
    """

    predictions: pd.DataFrame
    settings: Settings
    importance: pd.DataFrame
    notes: tuple[str, ...]
    record: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class FoldResult:
    """One fold's test cases and what each method made of them.

    Attributes
    ----------
    subjects : each case's position in the cohort.
    truth : the cases' table.
    methods : in the plan's order.
    unlabelled : how many training subjects were outside the task.
    variants_passed : how many passed quality control, if any were screened.
    """

    subjects: np.ndarray
    truth: pd.DataFrame
    methods: tuple[MethodResult, ...]
    unlabelled: int
    variants_passed: int | None

    def table(self, method: int) -> pd.DataFrame:
        """What `Task.measure` takes."""
        return self._tables[method]

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        known = pd.DataFrame({"subject": self.subjects}).join(self.truth)
        return [pd.concat([known, method.predictions], axis=1) for method in self.methods]


Finished = Iterator[tuple[Fold, FoldResult]]


def run_fold(plan: Plan, fold: Fold, threads: int | None = 1) -> FoldResult:
    """Train every method without the fold's subjects, and test it on them."""
    task, fold_of = plan.tasks[fold.task], plan.assignments[fold.task][fold.repeat]
    if fold.permutation:
        random, is_dealt = np.random.default_rng([plan.options.seed, fold.permutation]), plan.splitter.is_dealt
        task = task.permuted(shuffled_donors(task, random, None if is_dealt else fold_of))
        fold_of = plan.splitter.assign(task)[0] if is_dealt else fold_of
    known, results = np.concatenate([task.inside, task.outside]), []
    groups = np.arange(len(task.cohort)) if task.cohort.groups is None else task.cohort.groups
    trained = known[~np.isin(groups[known], groups[fold_of == fold.fold])]  # a family may span two sites
    with limited_to(threads), serial_blas():
        cases = task.test_cases(task.inside[fold_of[task.inside] == fold.fold])
        seen: dict[int, Any] = {}
        training = Training(task, trained, plan.options, cases.sample)
        for method in plan.methods[fold.task]:
            if method.auxiliary and fold.permutation:
                break
            fitted = training.fit(method)
            columns = fitted.pipeline.columns(cases, seen)
            predictions = fitted.pipeline.predict(cases, columns)
            refit = {"first_visit": fitted.pipeline.first_visit is not None}
            record = {block.modality: _record(block, training.preparing) | refit for block in fitted.pipeline.blocks}
            importance = fitted.importance
            if not method.auxiliary:
                importance = importance.join(associations(fitted.pipeline, cases, columns.values))
            importance = importance.reset_index(names="feature")
            results.append(MethodResult(predictions, fitted.settings, importance, fitted.notes, record))
    screening, unlabelled = vars(training.preparing).get("screening"), int((task.strata[trained] == OUTSIDE).sum())
    return FoldResult(cases.subjects, cases.table, tuple(results), unlabelled, screening.passed if screening else None)


def _record(block: Any, preparing: Preparing) -> dict[str, Any]:
    features = block.describe()[0]
    record: dict[str, Any] = {"features": len(set(features)), "columns": len(features)}
    if isinstance(block, Measures):
        steps = block.preparation
        record |= {"head_size": bool(steps.head_size), "covariates": bool(steps.covariates)}
        if steps.head_size:
            sized = ~np.isnan(preparing.sample.history(block.modality).head_sizes)
            record["head_size_of_controls"] = (sized & preparing.controls).sum() >= MIN_CONTROLS
        record["dropped"] = tuple(np.array(block.features, dtype=object)[np.isinf(steps.scale)])
        record["sites"] = len(steps.combat.sites) if steps.combat else 0
    return record
