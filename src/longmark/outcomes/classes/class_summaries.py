"""A closer look at predictions of classes. Each function takes the test predictions, with `repeat` and `fold`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from longmark.outcomes.classes.class_metrics import codes, confusion
from longmark.outcomes.classes.class_task import ClassTask

FALSE_ALARMS = np.linspace(0, 1, 201)
Z = float(ndtri(0.975))


def roc(predictions: pd.DataFrame, positive: str) -> pd.Series:
    """Sensitivity for one class, indexed by the share of false alarms, averaged over the folds as the AUC is."""
    from sklearn.metrics import roc_curve

    cases = predictions.assign(positive=predictions["label"] == positive)
    curves = [
        np.interp(FALSE_ALARMS, *roc_curve(fold["positive"], fold[f"p_{positive}"])[:2])
        for _, fold in cases.groupby(["repeat", "fold"])
        if fold["positive"].nunique() == 2
    ]
    return pd.Series([0, *np.mean(curves or [FALSE_ALARMS], axis=0)], [0, *FALSE_ALARMS])


def calibration_curve(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """`predicted` and `observed` shares in groups of like predictions, with Wilson's interval `low` to `high`.

    With more than two classes, every class's probabilities are pooled.
    """
    targets, repeats = classes[:1] if len(classes) == 2 else classes, predictions["repeat"].nunique()
    probability = np.concatenate([predictions[f"p_{name}"] for name in targets])
    positive = np.concatenate([predictions["label"] == name for name in targets])
    edges = np.quantile(probability, np.linspace(0, 1, np.clip(len(predictions) // repeats // 25, 3, 10) + 1)[1:-1])
    groups = pd.DataFrame({"predicted": probability, "observed": positive}).groupby(np.searchsorted(edges, probability))
    curve, subjects = groups.mean(), groups.size() / repeats  # a repeat tests the same subjects again
    centre = (curve["observed"] * subjects + Z**2 / 2) / (subjects + Z**2)
    margin = Z * np.sqrt(subjects * curve["observed"] * (1 - curve["observed"]) + Z**2 / 4) / (subjects + Z**2)
    return curve.assign(low=centre - margin, high=centre + margin)


def mean_confusion(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Subjects by true class (rows) and predicted one: means over the repeats, rounded so that each row adds up."""
    y, predicted = (codes(classes, predictions[name]) for name in ("label", "predicted"))
    running = confusion(y, predicted, len(classes)).cumsum(axis=1) / predictions["repeat"].nunique()
    return pd.DataFrame(np.diff(running.round().astype(int), prepend=0), list(classes), list(classes))


def changed_class(task: ClassTask) -> int:
    """How many subjects of a diagnosis task had another diagnosis at first."""
    first = task.cohort.diagnoses.drop_duplicates("subject").set_index("subject")["label"].reindex(task.inside)
    return int((first.notna() & (first != np.array(task.classes, dtype=object)[task.strata[task.inside]])).sum())
