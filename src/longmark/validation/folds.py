"""One outer fold: the unit of work that is run, sent to workers and checkpointed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longmark.options.study import TrainingOptions
from longmark.solvers.threads import limited_to, serial_blas
from longmark.study.methods import Method
from longmark.study.models.problem import Settings
from longmark.study.splits import families, outer_folds, shuffled_donors
from longmark.study.tasks import Task
from longmark.study.training import Training

TEST_BLOCK = 10_000  # subjects at a time


class Fold(NamedTuple):
    """Permutation 0 has the true labels."""

    task: int
    permutation: int
    repeat: int
    fold: int


@dataclass(frozen=True)
class Plan:
    """Everything that a worker needs. `methods` and `assignments` have one entry a task."""

    tasks: list[Task]
    methods: list[list[Method]]
    assignments: list[np.ndarray]  # from `outer_folds`
    n_folds: int
    permutations: int
    options: TrainingOptions

    @property
    def folds(self) -> list[Fold]:
        return [
            Fold(task, permutation, repeat, fold)
            for task, assigned in enumerate(self.assignments)
            for permutation in range(self.permutations + 1)
            for repeat in range(1 if permutation else len(assigned))
            for fold in range(self.n_folds)
        ]


@dataclass(frozen=True)
class MethodResult:
    probabilities: np.ndarray
    predicted: np.ndarray
    settings: Settings
    features: tuple[str, ...]
    importance: np.ndarray


@dataclass(frozen=True)
class FoldResult:
    """`tested` are positions in the cohort. `schedule` and the scan counts say what the common schedule cut.

    `gaps` says what was done about missing values that follow the class.
    """

    tested: np.ndarray
    y: np.ndarray
    methods: tuple[MethodResult, ...]
    schedule: str
    scans_offered: int
    scans_kept: int
    variants_passed: int | None
    gaps: tuple[str, ...] = ()


def run_fold(plan: Plan, fold: Fold, threads: int | None = 1) -> FoldResult:
    task, fold_of = plan.tasks[fold.task], plan.assignments[fold.task][fold.repeat]
    if fold.permutation:
        task = task.relabelled(shuffled_donors(task, np.random.default_rng([plan.options.seed, fold.permutation])))
        fold_of = outer_folds(task, plan.n_folds, 1, plan.options.seed)[0]
    tested, unlabelled, groups = task.labelled[fold_of == fold.fold], task.unlabelled, families(task)
    if groups is not None:
        unlabelled = unlabelled[~np.isin(groups[unlabelled], groups[tested])]
    with limited_to(threads), serial_blas():
        training = Training(task, task.labelled[fold_of != fold.fold], unlabelled, plan.options)
        results = tuple(_test(training, method, task, tested) for method in plan.methods[fold.task])
        schedule, scans = training.preparation.schedule, task.sample.scans.take(tested)
    screening = vars(training).get("screening")
    passed = screening.passed if screening else None
    kept = len(schedule.apply(scans).months)
    gaps = tuple(training.preparation.gaps.describe(list(task.sample.cohort.features.index)))
    if withheld := [method.name for method in plan.methods[fold.task] if training.withholds_variants(method)]:
        gaps += (f"Who has genotypes follows the class, so they are withheld from {', '.join(withheld)}.",)
    return FoldResult(tested, task.y[tested], results, str(schedule), len(scans.months), kept, passed, gaps)


def _test(training: Training, method: Method, task: Task, tested: np.ndarray) -> MethodResult:
    fitted, blocks = training.fit(method), []
    for first in range(0, len(tested), TEST_BLOCK):
        sample = task.sample.take(tested[first : first + TEST_BLOCK])
        genotypes, screening = sample.genotypes, training.screening if fitted.pipeline.variants else None
        counts = genotypes.read(screening.positions) if genotypes and screening else None
        blocks.append(fitted.pipeline.probabilities(fitted.pipeline.columns(sample, counts)))
    probabilities = np.concatenate(blocks)
    predicted, importance = fitted.pipeline.calibration.decide(probabilities), fitted.importance
    return MethodResult(probabilities, predicted, fitted.settings, tuple(importance.index), importance.to_numpy())
