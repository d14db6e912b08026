"""Splitters: who is held out in each outer fold, and what the folds' scores say of a method."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from longmark.errors import InputError
from longmark.outcomes import Task
from longmark.pipeline.dealing import deal
from longmark.validation.statistics import Estimate, corrected_mean


class Splitter(Protocol):
    """A way to divide subjects into training and test sets."""

    def assign(self, task: Task) -> np.ndarray:
        """The fold that holds out each subject of the cohort, or -1; one row a repeat.

        Those who are held out but outside the task are neither trained on nor tested.
        """

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        """The mean of scores, or of paired differences, from test folds of these sizes. NaN scores are passed over."""


@dataclass(frozen=True)
class StratifiedFolds:
    """Repeated, stratified folds of subjects. Relatives share a fold."""

    folds: int
    repeats: int
    seed: int

    def assign(self, task: Task) -> np.ndarray:
        task.check_size(max(self.folds, 4), f"for {self.folds} folds. Lower --folds, or choose another --task")
        strata, groups, random = task.strata[task.inside], task.cohort.groups, np.random.RandomState(self.seed)
        group_of = np.arange(len(task.cohort)) if groups is None else groups
        assigned = np.full((self.repeats, len(task.cohort)), -1)
        for of_group in assigned:
            fold_of = deal(strata, None if groups is None else groups[task.inside], self.folds, random)
            if len(np.unique(strata * self.folds + fold_of)) < self.folds * len(np.unique(strata)):
                raise InputError(
                    f"Task {task.name}: the groups cannot be dealt into {self.folds} folds that each hold every "
                    "class. Lower --folds, or check --group."
                )
            of_group[group_of[task.inside]] = fold_of
        return assigned[:, group_of]

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        return corrected_mean(scores[~np.isnan(scores)], self.folds, least_error)


def shuffled_donors(task: Task, random: np.random.Generator) -> np.ndarray:
    """For each subject of the task, whose outcome to take. Families swap with whole families of their size."""
    if task.cohort.groups is None:
        return random.permutation(task.inside)
    _, group, sizes = np.unique(task.cohort.groups[task.inside], return_inverse=True, return_counts=True)
    donors = np.empty_like(task.inside)
    donors[np.lexsort((group, sizes[group]))] = np.lexsort((random.permutation(len(sizes))[group], sizes[group]))
    return task.inside[donors]
