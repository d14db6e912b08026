"""One task's share of a study's results."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.models.methods import Method
from longmark.outcomes import Metric, Task
from longmark.solvers.thinning import thinned
from longmark.validation.outer_fold import FoldResult, MethodResult
from longmark.validation.plan import Fold
from longmark.validation.results import Results

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class TaskResults:
    """The results of the plan's task at `position`. Methods are called by their names."""

    results: Results
    position: int

    @property
    def task(self) -> Task:
        return self.results.plan.tasks[self.position]

    @property
    def headline(self) -> Metric:
        return self.task.metrics[self.task.headline]

    @cached_property
    def folds(self) -> dict[Fold, FoldResult]:
        return self.results.of_task(self.position)

    @cached_property
    def methods(self) -> dict[str, Method]:
        """In the order of each fold's results, without those that serve only to measure added value."""
        return {method.name: method for method in self.results.plan.methods[self.position] if not method.auxiliary}

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`mean`, `low` and `high`, indexed by metric and method."""
        return self.table("metrics").set_index(["metric", "method"])[["mean", "low", "high"]].sort_index()

    @cached_property
    def ranked(self) -> list[str]:
        return self.results.ranked(self.position)

    @property
    def contenders(self) -> list[str]:
        """Those that may be called the best, or failing that any but the controls."""
        real = [name for name in self.ranked if not self.methods[name].is_control]
        return [name for name in real if self.methods[name].contends] or real

    @cached_property
    def tested(self) -> np.ndarray:
        """The subjects who were held out."""
        return self.results.plan.tested(self.position)

    @property
    def tested_sizes(self) -> str:
        """How many of each stratum were held out."""
        untested = ~np.isin(np.arange(len(self.task.cohort)), self.tested)
        is_all = len(self.tested) == len(self.task.inside)
        return self.task.sizes if is_all else f"tested on {self.task.without(untested, '').sizes}"

    @property
    def controls(self) -> list[str]:
        return [name for name in self.ranked if self.methods[name].is_control]

    @property
    def best(self) -> str:
        """A control only where nothing else ran."""
        return self.ranked[0]

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self.judged(self.table("comparisons"))

    @cached_property
    def stacks_landmarks(self) -> bool:
        """Whether a training subject may teach at several times of prediction."""
        cases = self.task.training_cases(self.task.learning_sample(thinned(self.task.inside, 500)))
        return len(np.unique(cases.members)) > len(np.unique(cases.subjects))

    def judged(self, tests: pd.DataFrame) -> pd.DataFrame:
        """With `verdict`: 1 where the method is significantly better than its reference, -1 where worse, else 0."""
        direction = [
            self.task.metrics[name].direction for name in tests.get("metric", [self.task.headline] * len(tests))
        ]
        better = np.sign(tests["difference"].astype(float) * direction)
        return tests.assign(verdict=better.where(tests["p_holm"] < SIGNIFICANT, 0))

    def table(self, name: str) -> pd.DataFrame:
        """The task's rows of one of the study's tables."""
        table = getattr(self.results, name)
        return table[table["task"] == self.task.name].drop(columns="task")

    def tests(self, question: str, metric: str | None = None) -> pd.DataFrame:
        """The comparisons that answer a question, by default on the headline metric."""
        table = self.comparisons
        return table[(table["question"] == question) & (table["metric"] == (metric or self.task.headline))]

    def clears_chance(self, method: str) -> bool:
        """Whether its interval lies above chance, in the first metric that has such a level."""
        name, metric = next((name, metric) for name, metric in self.task.metrics.items() if metric.chance is not None)
        return bool(self.metrics.loc[(name, method), "low"] > metric.chance)

    def beats_chance(self, method: str) -> bool:
        """Whether it also passes the test against chance, which allows for the number of methods."""
        tests = self.tests("chance")
        return self.clears_chance(method) and bool((tests["verdict"][tests["method"] == method] > 0).all())

    def fits(self, method: str) -> list[MethodResult]:
        """What a method did in each fold."""
        position = list(self.methods).index(method)
        return [result.methods[position] for result in self.folds.values()]

    def predictions(self, method: str) -> pd.DataFrame:
        """What `Task.measure` takes, from every fold, with the columns `repeat` and `fold`."""
        position = list(self.methods).index(method)
        tables = {(fold.repeat, fold.fold): result.table(position) for fold, result in self.folds.items()}
        return pd.concat(tables, names=["repeat", "fold"]).reset_index(["repeat", "fold"]).reset_index(drop=True)

    def biomarkers(self, method: str) -> pd.DataFrame:
        """The features that a method used, indexed by name, with their `rank`."""
        used = self._used[self._used["method"] == method].set_index("feature").drop(columns="method")
        return used.assign(rank=range(1, len(used) + 1))

    @cached_property
    def _used(self) -> pd.DataFrame:
        table = self.table("biomarkers")
        return table[table["importance"] > 0] if len(table) else table.assign(feature="")
