"""One method's test predictions, looked at closely: ROC, calibration, confusion and subgroups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from longmark.study.metrics import auc, calibration_slope, confusion
from longmark.study.reporting.outcome import Outcome
from longmark.study.statistics import LEVEL

FALSE_ALARMS = np.linspace(0, 1, 201)
Z = float(ndtri((1 + LEVEL) / 2))
SMALLEST_GROUP = 10
SMALLEST_CLASS = 5  # within a subgroup, for a figure that rests on that class
MOST_SITES = 10


@dataclass(frozen=True)
class Tested:
    """The task's subjects: `y` is (subjects,), `predicted` (repeats, subjects), `probabilities` has classes last."""

    y: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome, method: str) -> Tested:
        task, position = outcome.task, list(outcome.methods).index(method)
        labelled = task.labelled
        shape = len(outcome.results.plan.assignments[outcome.position]), len(labelled)
        predicted, probabilities = np.zeros(shape, dtype=int), np.zeros((*shape, len(task.classes)))
        for fold, result in outcome.folds.items():
            rows, fit = np.searchsorted(labelled, result.tested), result.methods[position]
            predicted[fold.repeat, rows], probabilities[fold.repeat, rows] = fit.predicted, fit.probabilities
        return cls(task.y[labelled], predicted, probabilities)

    def take(self, rows: np.ndarray) -> Tested:
        return Tested(self.y[rows], self.predicted[:, rows], self.probabilities[:, rows])

    @property
    def classes(self) -> int:
        return self.probabilities.shape[-1]

    @property
    def confusion(self) -> np.ndarray:
        """Subjects by true class (rows) and predicted one, averaged over the repeats."""
        return np.mean([confusion(self.y, predicted, self.classes) for predicted in self.predicted], axis=0)

    @property
    def recalls(self) -> np.ndarray:
        """`confusion`, as shares of each true class."""
        counts = self.confusion
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)


def roc(outcome: Outcome, method: str, target: int) -> np.ndarray:
    """Sensitivity for one class at each of FALSE_ALARMS, averaged over the folds as the AUC is."""
    position, curves = list(outcome.methods).index(method), []
    for result in outcome.folds.values():
        # Counted here, since importing scikit-learn would take as long as the rest of the report.
        level = np.unique(-result.methods[position].probabilities[:, target], return_inverse=True)[1] + 1
        hits, false_alarms = (
            np.bincount(level, members).cumsum() / members.sum() for members in (result.y == target, result.y != target)
        )
        curves.append(np.interp(FALSE_ALARMS, false_alarms, hits))
    return np.mean(curves, axis=0)


def calibration(tested: Tested) -> tuple[pd.DataFrame, float]:
    """The observed share against the predicted one, in groups of like predictions; and the calibration slope.

    With more than two classes, every class's probabilities are pooled.
    """
    repeats, targets = len(tested.predicted), 1 if tested.classes == 2 else tested.classes
    probability = tested.probabilities[..., :targets].ravel()
    positive = np.tile((tested.y[:, None] == np.arange(targets)).ravel(), repeats)
    edges = np.quantile(probability, np.linspace(0, 1, np.clip(len(tested.y) // 25, 3, 10) + 1)[1:-1])
    groups = pd.DataFrame({"predicted": probability, "observed": positive}).groupby(np.searchsorted(edges, probability))
    curve, subjects = groups.mean(), groups.size() / repeats  # a repeat tests the same subjects again
    centre = (curve["observed"] * subjects + Z**2 / 2) / (subjects + Z**2)
    margin = Z * np.sqrt(subjects * curve["observed"] * (1 - curve["observed"]) + Z**2 / 4) / (subjects + Z**2)
    slope = calibration_slope(positive, probability) if probability.std() > 0.01 else np.nan
    return curve.assign(low=centre - margin, high=centre + margin), slope


def subgroups(outcome: Outcome, tested: Tested) -> pd.DataFrame:
    """Performance by sex, age and site. A figure that would rest on a handful of subjects is NaN."""
    rows = []
    for factor, groups in _groupings(outcome.task.sample.cohort.subjects.iloc[outcome.task.labelled]).items():
        large = {name: members for name, members in groups.items() if members.sum() >= SMALLEST_GROUP}
        if len(groups) > 1:
            rows += [{"factor": factor, "group": name} | _performance(tested.take(m)) for name, m in large.items()]
    return pd.DataFrame(rows)


def auc_interval(area: float, positives: np.ndarray, negatives: np.ndarray) -> tuple[float, float]:
    """Newcombe's (2006) score interval, which keeps its width at an AUC of 1. The counts have one entry a target."""
    theta = np.linspace(0, 1, 2001)[:, None]
    pairs = 1 + ((positives + negatives) / 2 - 1) * ((1 - theta) / (2 - theta) + theta / (1 + theta))
    variance = (theta * (1 - theta) * pairs / (positives * negatives)).mean(axis=1)
    inside = np.append(theta[(theta[:, 0] - area) ** 2 <= Z**2 * variance], area)
    return float(inside.min()), float(inside.max())


def _performance(tested: Tested) -> dict[str, float]:
    sizes = np.bincount(tested.y, minlength=tested.classes)
    recalls = np.where(sizes >= SMALLEST_CLASS, np.diag(tested.recalls), np.nan)
    area = low = high = np.nan
    if sizes.min() >= SMALLEST_CLASS:
        area = float(auc(tested.y, tested.probabilities).mean())
        low, high = auc_interval(area, sizes, sizes.sum() - sizes)
    if tested.classes == 2:
        rates = {"positives": sizes[0], "sensitivity": recalls[0], "specificity": recalls[1]}
    else:
        rates = {"accuracy": (tested.predicted == tested.y).mean(), "balanced_accuracy": recalls.mean()}
    return {"subjects": sizes.sum(), "auc": area, "low": low, "high": high} | rates


def _groupings(subjects: pd.DataFrame) -> dict[str, dict[str, np.ndarray]]:
    sex, age = subjects.reindex(columns=["sex", "age"]).to_numpy(float, na_value=np.nan).T
    groupings = {"Sex": {"Female": sex == 0, "Male": sex == 1}, "Age": _age_bands(age)}
    if "site" in subjects:
        groupings["Site"] = pooled_sites(subjects["site"])
    return {
        factor: {name: members for name, members in groups.items() if members.any()}
        for factor, groups in groupings.items()
    }


def _age_bands(age: np.ndarray) -> dict[str, np.ndarray]:
    """Thirds, cut at whole years."""
    if np.isnan(age).all():
        return {}
    young, old = np.nanquantile(age, [1 / 3, 2 / 3]).round()
    return {
        f"under {young:.0f}": age < young,
        f"{young:.0f} to {old - 1:.0f}": (age >= young) & (age < old),
        f"{old:.0f} and over": age >= old,
    }


def pooled_sites(sites: pd.Series) -> dict[str, np.ndarray]:
    """The largest sites, and the rest as one group that is itself not small."""
    sizes = sites.dropna().astype(str).value_counts()
    shown = min(int((sizes >= 2 * SMALLEST_GROUP).sum()), MOST_SITES)
    if shown and 0 < sizes.iloc[shown:].sum() < SMALLEST_GROUP:
        shown -= 1
    groups = {name: [name] for name in sizes.index[:shown]}
    groups[f"{len(sizes) - shown:,} other, pooled"] = list(sizes.index[shown:])
    return {name: (sites.notna() & sites.astype(str).isin(members)).to_numpy() for name, members in groups.items()}
