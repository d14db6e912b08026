"""What a report shows of predicted classes. Each function takes the test predictions, with `repeat` and `fold`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from longmark.outcomes.classes.class_metrics import codes, confusion
from longmark.outcomes.classes.class_task import ClassTask
from longmark.outcomes.probabilities import quantile_groups, wilson_interval

FALSE_ALARMS = np.linspace(0, 1, 201)
GROUP_SIZE = 25  # the fewest subjects at a point of the calibration curve, which has 3 to 10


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
    count = np.clip(len(predictions) // repeats // GROUP_SIZE, 3, 10)
    groups = pd.DataFrame({"predicted": probability, "observed": positive}).groupby(quantile_groups(probability, count))
    curve, subjects = groups.mean(), groups.size() / repeats  # a repeat tests the same subjects again
    return curve.assign(**wilson_interval(curve["observed"].to_numpy(), subjects.to_numpy()))


def mean_confusion(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Subjects by true class (rows) and predicted one: means over the repeats, rounded so that each row adds up."""
    y, predicted = (codes(classes, predictions[name]) for name in ("label", "predicted"))
    running = confusion(y, predicted, len(classes)).cumsum(axis=1) / predictions["repeat"].nunique()
    return pd.DataFrame(np.diff(running.round().astype(int), prepend=0), list(classes), list(classes))


def changed_class(task: ClassTask) -> int:
    """How many subjects of a diagnosis task had another diagnosis at first."""
    first = task.cohort.diagnoses.drop_duplicates("subject").set_index("subject")["label"].reindex(task.inside)
    return int((first.notna() & (first != np.array(task.classes, dtype=object)[task.strata[task.inside]])).sum())
