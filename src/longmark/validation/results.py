"""A finished study, as tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, product
from typing import Any

import numpy as np
import pandas as pd

from longmark.models.methods import Method
from longmark.options.reading import split_names
from longmark.options.study import StudyOptions
from longmark.outcomes import Task
from longmark.validation import added_value
from longmark.validation.biomarkers import rank_biomarkers
from longmark.validation.comparisons import COLUMNS, compare, permutation_test, with_one_p_each
from longmark.validation.fold_scores import FoldScores
from longmark.validation.outer_fold import FoldResult
from longmark.validation.plan import Fold, Plan
from longmark.validation.shift import feature_shift
from longmark.validation.splitters import LeaveOneSiteOut, SecondCohort, sites_of
from longmark.validation.statistics import sampling_error
from longmark.validation.subgroups import performance, subgroup_table

MOST_NOTES = 8  # of the training sets', for each task


@dataclass(frozen=True, repr=False)
class Results:
    """What `evaluate` found.

    Each of `TABLES` is a DataFrame, and is also written as a CSV file of the same name. So is each of `EXTRA_TABLES`,
    unless the study leaves it empty.
    """

    plan: Plan
    options: StudyOptions
    folds: dict[Fold, FoldResult]
    skipped: list[str]

    TABLES = ("metrics", "predictions", "biomarkers", "comparisons", "fold_metrics")
    EXTRA_TABLES = ("added_value", "subgroup_metrics", "site_metrics", "feature_shift", "calibration", "decision_curve")

    def __repr__(self) -> str:
        tables = (rows.dropna(axis=1, how="all") for _, rows in self.summary.groupby("task", sort=False))
        return "\n\n".join(table.to_string(index=False, float_format="{:.3f}".format) for table in tables)

    def of_task(self, task: int, permutation: int = 0) -> dict[Fold, FoldResult]:
        return {fold: result for fold, result in self.folds.items() if fold[:2] == (task, permutation)}

    def ranked(self, t: int) -> list[str]:
        """A task's methods from best to worst; then any that run unguarded, and the controls, likewise."""
        task, table = self.plan.tasks[t], self.metrics
        means = table[(table["task"] == task.name) & (table["metric"] == task.headline)].set_index("method")["mean"]
        merit = (task.metrics[task.headline].direction * means).fillna(-np.inf)
        own = (method for method in self.plan.methods[t] if not method.auxiliary)
        return [one.name for one in sorted(own, key=lambda one: (not one.contends, one.is_control, -merit[one.name]))]

    def best(self, t: int) -> str:
        """The name of a task's best method: a control only if nothing else ran."""
        return self.ranked(t)[0]

    def harmonised(self, t: int) -> bool:
        """Whether ComBat knew the sites of most of the subjects that were tested."""
        return self._combat_ran(t) and self.plan.share_at_known_sites(t) > 0.5

    @cached_property
    def fold_metrics(self) -> pd.DataFrame:
        """Every metric, and the settings that the inner loop chose, for each method and test fold."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            folds = self.of_task(t)
            for m, (method, scores) in enumerate(self._scores[t].items()):
                settings = [result.methods[m].settings for result in folds.values()]
                columns: dict[str, Any] = {
                    "repeat": [fold.repeat for fold in folds],
                    "fold": [fold.fold for fold in folds],
                }
                columns |= {name: values[: len(folds)] for name, values in scores.by_metric.items()}
                columns["settings"] = [",".join(f"{name}={value}" for name, value in own.items()) for own in settings]
                tables.append(_named(task, method, pd.DataFrame(columns).assign(subjects=scores.sizes)))
        return _stacked(tables)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The mean over test folds, with a 95% interval."""
        rows = []
        for t, task in enumerate(self.plan.tasks):
            tested = len(self.plan.tested(t))
            for (method, scores), (name, metric) in product(self._scores[t].items(), task.metrics.items()):
                least_error = sampling_error(scores.mean(name), tested) if metric.is_share else 0.0
                mean, low, high, _ = scores.estimate(name, least_error=least_error)
                rows.append((task.name, method, name, mean, *np.clip([low, high], *metric.bounds)))
        return pd.DataFrame(rows, columns=["task", "method", "metric", "mean", "low", "high"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row a task and method: the mean of each metric, and the interval of the first."""
        rows, by_method = [], self.metrics.groupby(["task", "method"])
        for task, method, _, _ in self._runs():
            own = by_method.get_group((task.name, method.name))
            first, means = own.iloc[0], dict(zip(own["metric"], own["mean"], strict=True))
            headline = {first["metric"]: first["mean"], "low": first["low"], "high": first["high"]}
            rows.append({"task": task.name, "method": method.name} | headline | means)
        return pd.DataFrame(rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every test case's prediction, in every repeat."""
        tables = []
        for task, method, m, folds in self._runs(auxiliary=True):
            table = pd.concat({fold[2:]: result.table(m) for fold, result in folds.items()}, names=["repeat", "fold"])
            table["subject"] = task.cohort.subjects.index[table["subject"]]
            tables.append(_named(task, method.name, table.reset_index(["repeat", "fold"])))
        return _stacked(tables)

    @cached_property
    def biomarkers(self) -> pd.DataFrame:
        """Each feature's mean share of the importance, the share of folds that selected it, and its direction."""
        return _stacked(
            _named(task, method.name, rank_biomarkers(task, method, [f.methods[m].importance for f in folds.values()]))
            for task, method, m, folds in self._runs()
        )

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences with their tests, and the permutation test if it was asked for."""
        tests = [table[table["reference"].notna()] for table in self._tests]
        return _stacked((table.filter([*COLUMNS, "modality", "among"]) for table in tests), COLUMNS)

    @cached_property
    def added_value(self) -> pd.DataFrame:
        """Each modality alone, added to the reference and left out of the whole, by the headline metric."""
        columns = [name for name in added_value.COLUMNS if name != "question"]
        tables = (
            table.reindex(columns=columns)[table["metric"] == task.headline].dropna(subset="contrast")
            for task, table in zip(self.plan.tasks, self._tests, strict=True)
        )
        return _stacked(tables, columns).astype({"subjects": int})

    @cached_property
    def subgroup_metrics(self) -> pd.DataFrame:
        """The best method's metrics by sex, age, site and `subgroups`, with the interval of the first."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            m = [method.name for method in self.plan.methods[t]].index(self.best(t))
            table = subgroup_table(task, _repeats(self.of_task(t), m), split_names(self.options.subgroups))
            tables.append(_named(task, self.best(t), table))
        return _stacked(tables)

    @cached_property
    def site_metrics(self) -> pd.DataFrame:
        """Each held-out site's metrics. The best method's first metric has an interval."""
        rows, best = [], {task.name: self.best(t) for t, task in enumerate(self.plan.tasks)}
        for task, method, m, folds in self._runs() if isinstance(self.plan.splitter, LeaveOneSiteOut) else ():
            for site, result in zip(sites_of(task), folds.values(), strict=True):
                own = performance(task, [result.table(m)], with_interval=method.name == best[task.name])
                rows.append({"task": task.name, "method": method.name, "site": site} | own)
        return _stacked([pd.DataFrame(rows)], ["task", "method", "site"])

    @cached_property
    def site_spread(self) -> pd.DataFrame:
        """How far the first metric varies between the held-out sites that can be scored."""
        tables = []
        for task in self.plan.tasks if len(self.site_metrics) else ():
            scores = self.site_metrics[self.site_metrics["task"] == task.name].groupby(["task", "method"], sort=False)
            tables.append(scores[task.headline].agg(sites="count", sd="std", min="min", max="max").reset_index())
        return _stacked(tables)

    @cached_property
    def feature_shift(self) -> pd.DataFrame:
        """How each feature of the test cohort differs from training's, the largest shift first."""
        tasks = enumerate(self.plan.tasks if isinstance(self.plan.splitter, SecondCohort) else ())
        return _stacked((feature_shift(task, self.plan.tested(t)) for t, task in tasks), ["task", "feature"])

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Figures of calibration on all the tested subjects, averaged over the repeats."""
        figures = (
            (task, method, pd.DataFrame(map(task.calibration, _repeats(folds, m))).mean())
            for task, method, m, folds in self._runs()
        )
        return _stacked(_named(task, method.name, own.to_frame().T) for task, method, own in figures if len(own))

    @cached_property
    def decision_curve(self) -> pd.DataFrame:
        """The net benefit of acting on those whose probability reaches each threshold, and of acting on all."""
        tables = []
        for task, method, m, folds in self._runs():
            if len(curves := pd.concat(map(task.decision_curve, _repeats(folds, m)))):
                tables.append(_named(task, method.name, curves.groupby("threshold", as_index=False).mean()))
        return _stacked(tables)

    @cached_property
    def notes(self) -> list[str]:
        """What the study chose, skipped and cut."""
        return [*self.skipped, *(note for t in range(len(self.plan.tasks)) for note in self._notes(t))]

    def _notes(self, t: int) -> Iterator[str]:
        task, folds = self.plan.tasks[t], self.of_task(t).values()
        said = Counter(note for fold in folds for note in dict.fromkeys(n for fit in fold.methods for n in fit.notes))
        for note, count in said.most_common(MOST_NOTES):
            yield f"{task.name}, in {count} of {len(folds)} training sets. {note}"
        passed = [result.variants_passed for result in folds if result.variants_passed is not None]
        total = len(genotypes.variants) if (genotypes := task.cohort.genotypes) else 0
        if passed and min(passed) < total:
            yield f"{task.name}: a median of {np.median(passed):,.0f} of {total:,} variants passed quality control."
        if self._combat_ran(t) and not self.harmonised(t):
            yield f"{task.name}: the held-out sites are new to ComBat, so they are tested as measured."
        scores = self._scores[t][self.plan.methods[t][0].name].by_metric[task.headline]
        if not self.plan.splitter.is_dealt and (unscored := np.isnan(scores[: len(folds)]).sum()):
            label = task.metrics[task.headline].label
            yield f"{task.name}: {unscored} of {len(folds)} test sets have one kind of outcome, and so no {label}."

    @cached_property
    def _scores(self) -> list[dict[str, FoldScores]]:
        """For each task, its methods' scores by name."""
        return [
            {
                method.name: FoldScores.of(task, _tables(self.of_task(t), m), self.plan.splitter)
                for m, method in enumerate(self.plan.methods[t])
            }
            for t, task in enumerate(self.plan.tasks)
        ]

    def _scored(self, t: int, method: str, among: np.ndarray | None) -> FoldScores:
        """A method's scores, for all or for a mask of subjects."""
        if among is None:
            return self._scores[t][method]
        tables = _tables(self.of_task(t), list(self._scores[t]).index(method))
        return FoldScores.of(self.plan.tasks[t], [own[among[own["subject"]]] for own in tables], self.plan.splitter)

    @cached_property
    def _tests(self) -> list[pd.DataFrame]:
        tables = []
        for t, task in enumerate(self.plan.tasks):
            questions = compare(task, self.plan.methods[t], self._scores[t])
            modalities = added_value.compare_modalities(self.plan, t, partial(self._scored, t))
            permutations = [permutation_test(task, self._permuted_means(t))] if self.plan.permutations else []
            table = with_one_p_each(_stacked([questions, modalities, *permutations], COLUMNS))
            spans = table["metric"].map({name: np.ptp(metric.bounds) for name, metric in task.metrics.items()})
            tables.append(table.assign(low=table["low"].clip(-spans, None), high=table["high"].clip(None, spans)))
        return tables

    def _permuted_means(self, t: int) -> pd.DataFrame:
        """The first repeat's headline metric: a column for each method, and a row for each permutation."""
        task, names = self.plan.tasks[t], [method.name for method in self.plan.methods[t] if not method.auxiliary]
        means = np.empty((self.plan.permutations + 1, len(names)))
        for permutation, m in np.ndindex(means.shape):
            folds = {fold: result for fold, result in self.of_task(t, permutation).items() if fold.repeat == 0}
            scores = FoldScores.of(task, _tables(folds, m), self.plan.splitter, resampled=False)
            means[permutation, m] = scores.mean(task.headline)
        return pd.DataFrame(means, columns=names)

    def _combat_ran(self, t: int) -> bool:
        return any(block.sites for result in self.of_task(t).values() for fit in result.methods for block in fit.blocks)

    def _runs(self, auxiliary: bool = False) -> Iterator[tuple[Task, Method, int, dict[Fold, FoldResult]]]:
        """Each task and method, the method's position, and the task's folds."""
        for t, task in enumerate(self.plan.tasks):
            folds, methods = self.of_task(t), enumerate(self.plan.methods[t])
            yield from ((task, method, m, folds) for m, method in methods if auxiliary or not method.auxiliary)


def _tables(folds: dict[Fold, FoldResult], m: int) -> list[pd.DataFrame]:
    """A method's predictions in each fold."""
    return [result.table(m) for result in folds.values()]


def _repeats(folds: dict[Fold, FoldResult], m: int) -> list[pd.DataFrame]:
    """A method's predictions for all the tested subjects, in each repeat."""
    repeats = groupby(folds, lambda fold: fold.repeat)
    return [pd.concat([folds[fold].table(m) for fold in own], ignore_index=True) for _, own in repeats]


def _named(task: Task, method: str, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(task=task.name, method=method)[["task", "method", *table]]


def _stacked(tables: Iterable[pd.DataFrame], columns: Iterable[str] = ("task", "method")) -> pd.DataFrame:
    """The tables that have rows, one below another; failing any, an empty one with these columns."""
    return pd.concat([own for own in tables if len(own)] or [pd.DataFrame(columns=list(columns))], ignore_index=True)
