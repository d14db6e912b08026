"""A finished study, as tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.models.methods import Method
from longmark.options.study import StudyOptions
from longmark.outcomes import Task
from longmark.validation.biomarkers import rank_biomarkers
from longmark.validation.comparisons import compare
from longmark.validation.plan import Fold, FoldResult, Plan
from longmark.validation.statistics import holm, sampling_error


@dataclass(frozen=True, repr=False)
class Results:
    """What `evaluate` found. Each table is a DataFrame, and is also written as a CSV file of the same name."""

    plan: Plan
    options: StudyOptions
    folds: dict[Fold, FoldResult]
    skipped: list[str]

    TABLES = ("metrics", "predictions", "biomarkers", "comparisons", "fold_metrics")

    def __repr__(self) -> str:
        tables = (rows.dropna(axis=1, how="all") for _, rows in self.summary.groupby("task", sort=False))
        return "\n\n".join(table.to_string(index=False, float_format="{:.3f}".format) for table in tables)

    def of_task(self, task: int, permutation: int = 0) -> dict[Fold, FoldResult]:
        return {fold: result for fold, result in self.folds.items() if fold[:2] == (task, permutation)}

    @cached_property
    def fold_metrics(self) -> pd.DataFrame:
        """Every metric, and the settings that the inner loop chose, for each method and test fold."""
        return pd.DataFrame(
            {"task": task.name, "method": method.name, "repeat": fold.repeat, "fold": fold.fold}
            | task.measure(result.table(m))
            | {"settings": ",".join(f"{name}={value}" for name, value in result.methods[m].settings.items())}
            | {"subjects": len(np.unique(result.subjects))}
            for task, method, m, folds in self._runs()
            for fold, result in folds.items()
        )

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The mean over test folds, with a 95% interval."""
        rows, tasks = [], {task.name: task for task in self.plan.tasks}
        for (task, method), scores in self.fold_metrics.groupby(["task", "method"], sort=False):
            sizes, tested = scores["subjects"].to_numpy(), scores["subjects"][scores["repeat"] == 0].sum()
            for name, metric in tasks[task].metrics.items():
                least_error = sampling_error(scores[name].mean(), tested) if metric.is_share else 0.0
                mean, low, high, _ = self.plan.splitter.estimate(scores[name].to_numpy(), sizes, least_error)
                rows.append((task, method, name, mean, *np.clip([low, high], *metric.bounds)))
        return pd.DataFrame(rows, columns=["task", "method", "metric", "mean", "low", "high"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row a task and method: the mean of each metric, and the interval of the first."""
        rows = []
        for (task, method), own in self.metrics.groupby(["task", "method"], sort=False):
            first, means = own.iloc[0], dict(zip(own["metric"], own["mean"], strict=True))
            headline = {first["metric"]: first["mean"], "low": first["low"], "high": first["high"]}
            rows.append({"task": task, "method": method} | headline | means)
        return pd.DataFrame(rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every test case's prediction, in every repeat."""
        tables = []
        for task, method, m, folds in self._runs():
            table = pd.concat({fold[2:]: result.table(m) for fold, result in folds.items()}, names=["repeat", "fold"])
            table["subject"] = task.cohort.subjects.index[table["subject"]]
            tables.append(_named(task, method, table.reset_index(["repeat", "fold"])))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def biomarkers(self) -> pd.DataFrame:
        """Each feature's mean share of the importance, the share of folds that selected it, and its direction."""
        tables = (
            _named(task, method, rank_biomarkers(task, method, [fold.methods[m].importance for fold in folds.values()]))
            for task, method, m, folds in self._runs()
        )
        return pd.concat(
            [table for table in tables if len(table)] or [pd.DataFrame(columns=["task", "method"])], ignore_index=True
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences by the corrected t-test, and the permutation test if it was asked for."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            scores = self.fold_metrics[self.fold_metrics["task"] == task.name]
            tables.append(compare(task, self.plan.methods[t], scores, self.plan.splitter))
            if self.plan.permutations:
                tables.append(self._permutation_test(t))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def notes(self) -> list[str]:
        """What the study chose, skipped and cut."""
        notes = list(self.skipped)
        for t, task in enumerate(self.plan.tasks):
            folds = self.of_task(t).values()
            said = Counter(
                note for fold in folds for note in dict.fromkeys(n for fit in fold.methods for n in fit.notes)
            )
            notes += [
                f"{task.name}, in {count} of {len(folds)} training sets. {note}" for note, count in said.most_common(8)
            ]
            passed = [result.variants_passed for result in folds if result.variants_passed is not None]
            total = len(genotypes.variants) if (genotypes := task.cohort.genotypes) else 0
            if passed and min(passed) < total:
                notes.append(
                    f"{task.name}: a median of {np.median(passed):,.0f} of {total:,} variants passed quality control."
                )
        return notes

    def _runs(self) -> Iterator[tuple[Task, Method, int, dict[Fold, FoldResult]]]:
        """Each task and method, the method's position, and the task's folds."""
        for t, task in enumerate(self.plan.tasks):
            folds = self.of_task(t)
            yield from ((task, method, m, folds) for m, method in enumerate(self.plan.methods[t]))

    def _permutation_test(self, t: int) -> pd.DataFrame:
        """The first repeat's mean headline metric against the same statistic on shuffled outcomes."""
        task, names = self.plan.tasks[t], [method.name for method in self.plan.methods[t]]
        folds = {fold: result for fold, result in self.folds.items() if fold.task == t and fold.repeat == 0}
        scores = [
            [task.measure(result.table(m))[task.headline] for m in range(len(names))] for result in folds.values()
        ]
        means = pd.DataFrame(scores).groupby(np.array([fold.permutation for fold in folds])).mean().to_numpy()
        p = (task.metrics[task.headline].direction * (means - means[0]) >= -1e-12).mean(axis=0)
        named = {"task": task.name, "metric": task.headline, "question": "permutation", "method": names}
        tests = {"reference": "shuffled labels", "difference": means[0] - means[1:].mean(axis=0), "p": p}
        return pd.DataFrame(named | tests | {"p_holm": holm(p)})


def _named(task: Task, method: Method, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(task=task.name, method=method.name)[["task", "method", *table]]
