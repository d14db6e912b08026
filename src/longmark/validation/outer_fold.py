"""One outer fold: the unit of work that is run, sent to workers and checkpointed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.models.methods import Method
from longmark.models.problem import Settings
from longmark.outcomes import OUTSIDE, Cases, Task
from longmark.pipeline.preparing import BlockRecord
from longmark.pipeline.training import Training
from longmark.preprocessing.columns import Columns
from longmark.solvers.threads import limited_to, serial_blas
from longmark.validation.biomarkers import associations
from longmark.validation.plan import Fold, Plan
from longmark.validation.splitters import shuffled_donors, with_relatives


@dataclass(frozen=True)
class MethodResult:
    """One method in one fold.

    Attributes
    ----------
    predictions : the link's columns, one row a test case.
    settings, notes : as in `Fitted`.
    importance : as in `Fitted`, with the column `feature`, and the test cases' `associations`.
    blocks : what was done to each modality.
    has_first_visit_fit : whether subjects with one visit had a predictor of their own.
    """

    predictions: pd.DataFrame
    settings: Settings
    importance: pd.DataFrame
    notes: tuple[str, ...]
    blocks: tuple[BlockRecord, ...]
    has_first_visit_fit: bool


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
    task, trained, tested = _split(plan, fold)
    methods = plan.methods[fold.task]
    if fold.permutation:  # only the scores of the study's own methods count, so none needs its biomarkers
        methods = [replace(method, auxiliary=True) for method in methods if not method.auxiliary]
    with limited_to(threads), serial_blas():
        cases, seen = task.test_cases(tested), dict[int, Columns]()
        training = Training(task, trained, plan.options, cases.sample)
        results = tuple(_run_method(method, training, cases, seen) for method in methods)
    unlabelled = int((task.strata[trained] == OUTSIDE).sum())
    return FoldResult(cases.subjects, cases.table, results, unlabelled, training.preparing.variants_passed)


def _split(plan: Plan, fold: Fold) -> tuple[Task, np.ndarray, np.ndarray]:
    """The task, with shuffled outcomes in a permutation; and the subjects to train on and to test."""
    task, fold_of = plan.tasks[fold.task], plan.assignments[fold.task][fold.repeat]
    if fold.permutation:
        random, is_dealt = np.random.default_rng([plan.options.seed, fold.permutation]), plan.splitter.is_dealt
        task = task.permuted(shuffled_donors(task, random, None if is_dealt else fold_of))
        fold_of = plan.splitter.assign(task)[0] if is_dealt else fold_of
    known = np.concatenate([task.inside, task.outside])
    trained = known[~with_relatives(task, fold_of == fold.fold)[known]]
    return task, trained, task.inside[fold_of[task.inside] == fold.fold]


def _run_method(method: Method, training: Training, cases: Cases, seen: dict[int, Columns]) -> MethodResult:
    fitted = training.fit(method)
    pipeline, importance = fitted.pipeline, fitted.importance
    columns = pipeline.columns(cases, seen)
    if not method.auxiliary:
        importance = importance.join(associations(pipeline, cases, columns.values))
    return MethodResult(
        predictions=pipeline.predict(cases, columns),
        settings=fitted.settings,
        importance=importance.reset_index(names="feature"),
        notes=fitted.notes,
        blocks=tuple(map(training.preparing.record, pipeline.blocks)),
        has_first_visit_fit=pipeline.first_visit is not None,
    )
