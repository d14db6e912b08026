"""A finished study, as tables."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.options.study import StudyOptions
from longmark.study.comparisons import compare
from longmark.study.folds import Fold, FoldResult, Plan
from longmark.study.metrics import METRICS, auc, measure
from longmark.study.statistics import corrected_mean, holm, sampling_error
from longmark.study.steps.schedule import Schedule

TOP = 10  # a model that uses every feature counts as selecting its most important ones


@dataclass(frozen=True, repr=False)
class Results:
    """What `evaluate` found. Each table is a DataFrame, and is also written as a CSV file of the same name."""

    plan: Plan
    options: StudyOptions
    folds: dict[Fold, FoldResult]
    skipped: list[str]

    TABLES = ("metrics", "predictions", "biomarkers", "comparisons", "fold_metrics")

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3f}".format)

    def of_task(self, task: int, permutation: int = 0) -> dict[Fold, FoldResult]:
        return {fold: result for fold, result in self.folds.items() if fold[:2] == (task, permutation)}

    @cached_property
    def fold_metrics(self) -> pd.DataFrame:
        """Every metric, and the settings that the inner loop chose, for each method and test fold."""
        return pd.DataFrame(
            {"task": task.name, "method": method.name, "repeat": fold.repeat, "fold": fold.fold}
            | measure(result.y, result.methods[m].probabilities, result.methods[m].predicted)
            | {"settings": ",".join(f"{name}={value}" for name, value in result.methods[m].settings.items())}
            for t, task in enumerate(self.plan.tasks)
            for m, method in enumerate(self.plan.methods[t])
            for fold, result in self.of_task(t).items()
        )

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The mean over test folds, with a 95% interval."""
        rows, subjects = [], {task.name: len(task.labelled) for task in self.plan.tasks}
        for (task, method), scores in self.fold_metrics.groupby(["task", "method"], sort=False):
            for metric in METRICS:
                values = scores[metric].to_numpy()
                least_error = 0.0 if metric == "brier" else sampling_error(values.mean(), subjects[task])
                mean, low, high, _ = corrected_mean(values, self.plan.n_folds, least_error)
                rows.append((task, method, metric, mean, max(low, 0.0), min(high, 2.0 if mean > 1 else 1.0)))
        return pd.DataFrame(rows, columns=["task", "method", "metric", "mean", "low", "high"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row a task and method: the mean of each metric, and the interval of the AUC."""
        means = self.fold_metrics.groupby(["task", "method"], sort=False)[list(METRICS)].mean().reset_index()
        of_auc = self.metrics[self.metrics["metric"] == "auc"]
        means.insert(3, "low", of_auc["low"].to_numpy())
        means.insert(4, "high", of_auc["high"].to_numpy())
        return means

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every test subject's prediction, in every repeat."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            folds, classes = self.of_task(t), np.array(task.classes, dtype=object)
            sizes, tested = (
                [len(result.y) for result in folds.values()],
                np.concatenate([r.tested for r in folds.values()]),
            )
            shared = {
                "repeat": np.repeat([fold.repeat for fold in folds], sizes),
                "fold": np.repeat([fold.fold for fold in folds], sizes),
                "subject": task.sample.cohort.subjects.index[tested],
                "label": classes[task.y[tested]],
            }
            for m, method in enumerate(self.plan.methods[t]):
                predicted = np.concatenate([result.methods[m].predicted for result in folds.values()])
                probabilities = np.concatenate([result.methods[m].probabilities for result in folds.values()])
                by_class = {f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
                named = {"task": task.name, "method": method.name}
                tables.append(pd.DataFrame(named | shared | {"predicted": classes[predicted]} | by_class))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def biomarkers(self) -> pd.DataFrame:
        """Each feature's mean share of the importance, and the share of folds that selected it."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            for m, method in enumerate(self.plan.methods[t]):
                fits = [result.methods[m] for result in self.of_task(t).values()]
                shares = pd.concat([pd.Series(fit.importance, fit.features) for fit in fits], axis=1).fillna(0)
                leading = method.model.selects | (shares.rank(ascending=False, method="first") <= TOP)
                table = {
                    "importance": shares.mean(axis=1),
                    "selection_frequency": ((shares > 0) & leading).mean(axis=1),
                }
                ranked = pd.DataFrame(table).sort_values("importance", ascending=False, kind="stable")
                named = pd.DataFrame({"task": task.name, "method": method.name, "feature": ranked.index})
                tables.append(named.join(ranked.reset_index(drop=True)))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences by the corrected t-test, and the permutation test if it was asked for."""
        tables = []
        for t, task in enumerate(self.plan.tasks):
            scores = self.fold_metrics[self.fold_metrics["task"] == task.name]
            tables.append(compare(task.name, self.plan.methods[t], scores, self.plan.n_folds))
            if self.plan.permutations:
                tables.append(self._permutation_test(t))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def notes(self) -> list[str]:
        """What the study chose, skipped and cut."""
        notes = list(self.skipped)
        for t, task in enumerate(self.plan.tasks):
            folds = self.of_task(t).values()
            cuts = Counter(result.schedule for result in folds if result.schedule != str(Schedule()))
            if cuts:
                lost = 1 - sum(result.scans_kept for result in folds) / sum(result.scans_offered for result in folds)
                notes.append(
                    f"{task.name}: the classes' visit schedules differ in {cuts.total()} of {len(folds)} training "
                    f"sets, so everyone was cut to a common one, most often {cuts.most_common(1)[0][0]}. "
                    f"That left out {lost:.0%} of the scans."
                )
            if gaps := [result.gaps for result in folds if result.gaps]:
                usual = " ".join(Counter(gaps).most_common(1)[0][0])
                notes.append(f"{task.name}, in {len(gaps)} of {len(folds)} training sets. {usual}")
            enriching = [fit.settings for result in folds for fit in result.methods if "n_components" in fit.settings]
            if self.options.suite and enriching and not any("p" in settings for settings in enriching):
                notes.append(f"{task.name}: nobody has more follow-ups than components, so p makes no difference.")
            passed = [result.variants_passed for result in folds if result.variants_passed is not None]
            total = len(genotypes.variants) if (genotypes := task.sample.cohort.genotypes) else 0
            if passed and min(passed) < total:
                notes.append(
                    f"{task.name}: a median of {np.median(passed):,.0f} of {total:,} variants passed quality control."
                )
        return notes

    def _permutation_test(self, t: int) -> pd.DataFrame:
        """The first repeat's mean AUC against the same statistic on shuffled labels."""
        areas = np.zeros((self.plan.permutations + 1, len(self.plan.methods[t])))
        for fold, result in self.folds.items():
            if fold.task == t and fold.repeat == 0:
                areas[fold.permutation] += auc(result.y, np.array([fit.probabilities for fit in result.methods]))
        areas /= self.plan.n_folds
        named = {"task": self.plan.tasks[t].name, "metric": "auc", "question": "permutation"}
        tests = {
            "method": [method.name for method in self.plan.methods[t]],
            "reference": "shuffled labels",
            "difference": areas[0] - areas[1:].mean(axis=0),
            "p": (areas >= areas[0] - 1e-12).mean(axis=0),
        }
        return pd.DataFrame(named | tests | {"p_holm": holm(tests["p"])})
