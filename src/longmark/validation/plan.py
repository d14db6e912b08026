"""A study's plan: its tasks, its methods, and who is held out in each fold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from longmark.models.methods import Method
from longmark.options.study import TrainingOptions
from longmark.outcomes import Task
from longmark.validation.splitters import Splitter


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
    contrasts: list[list[Contrast]]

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
