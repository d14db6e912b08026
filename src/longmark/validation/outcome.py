"""One task's share of a study's results."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from longmark.study.folds import Fold, FoldResult
from longmark.study.methods import Method
from longmark.study.results import Results
from longmark.study.steps.schedule import Schedule
from longmark.study.tasks import Task

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Outcome:
    results: Results
    position: int

    @property
    def task(self) -> Task:
        return self.results.plan.tasks[self.position]

    @cached_property
    def folds(self) -> dict[Fold, FoldResult]:
        return self.results.of_task(self.position)

    @cached_property
    def methods(self) -> dict[str, Method]:
        """By name, in the order of each fold's results."""
        return {method.name: method for method in self.results.plan.methods[self.position]}

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """`mean`, `low` and `high`, indexed by metric and method."""
        return self._own(self.results.metrics).set_index(["metric", "method"]).sort_index()

    @cached_property
    def ranked(self) -> list[str]:
        """The methods by falling AUC, then the controls likewise."""
        areas = self.metrics.loc["auc", "mean"]
        return sorted(self.methods, key=lambda name: (self.methods[name].is_control, -areas[name]))

    @property
    def contenders(self) -> list[str]:
        return [name for name in self.ranked if not self.methods[name].is_control]

    @property
    def controls(self) -> list[str]:
        return [name for name in self.ranked if self.methods[name].is_control]

    @property
    def best(self) -> str:
        """A control only where nothing else ran."""
        return self.ranked[0]

    @property
    def folds_cut(self) -> int:
        """The number of folds in which everyone was cut to a common schedule."""
        return sum(result.schedule != str(Schedule()) for result in self.folds.values())

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """With `verdict`: 1 where the method is significantly above its reference, -1 where below, else 0."""
        table = self._own(self.results.comparisons)
        sign = (table["difference"] > 0).astype(int) - (table["difference"] < 0).astype(int)
        return table.assign(verdict=sign * (table["p_holm"] < SIGNIFICANT))

    def tests(self, question: str, metric: str = "auc") -> pd.DataFrame:
        table = self.comparisons
        return table[(table["question"] == question) & (table["metric"] == metric)]

    def beats_chance(self, method: str) -> bool:
        return bool(self.tests("chance").set_index("method").loc[method, "verdict"] > 0)

    def biomarkers(self, method: str) -> pd.DataFrame:
        """The features that the method used, the most important first; `variant` marks the genetic ones."""
        table, features = self._used, self.task.sample.cohort.features.index
        used = table[table["method"] == method].set_index("feature")
        return used.drop(columns="method").assign(variant=~used.index.isin(features), rank=range(1, len(used) + 1))

    def leading_biomarkers(self, top: int) -> list[tuple[str, str, pd.DataFrame]]:
        """A kind, a method and its biomarkers: first all those of the best method.

        If its `top` hold no measure or no variant, that kind follows, from the best method that used any.
        """
        tables = {method: table for method in self.contenders if len(table := self.biomarkers(method))}
        leading = [("features", method, tables[method]) for method in list(tables)[:1]]
        for kind, variant in (("measures", False), ("variants", True)):
            users = [method for method, table in tables.items() if (table["variant"] == variant).any()]
            if users and not (leading[0][2].head(top)["variant"] == variant).any():
                leading.append((kind, users[0], tables[users[0]].loc[lambda t, v=variant: t["variant"] == v]))
        return leading

    @cached_property
    def _used(self) -> pd.DataFrame:
        table = self._own(self.results.biomarkers)
        return table[table["importance"] > 0]

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["task"] == self.task.name].drop(columns="task")
