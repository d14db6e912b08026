"""How good predictions of classes are. Classes are counted from 0, and with two, class 0 is the positive one.

scikit-learn's metrics take a millisecond each, and tuning and resampling need them thousands of times.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from longmark.outcomes.probabilities import outranked
from longmark.outcomes.task import Metric
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear

METRICS = {
    "auc": Metric("AUC", chance=0.5, compared=True, is_share=True),
    "accuracy": Metric("accuracy", compared=True, is_share=True),
    "balanced_accuracy": Metric("balanced accuracy", is_share=True),
    "sensitivity": Metric("sensitivity", is_share=True),
    "specificity": Metric("specificity", is_share=True),
    "f1_weighted": Metric("weighted F1", compared=True, is_share=True),
    "brier": Metric("Brier score", direction=-1, bounds=(0.0, 2.0)),
    "ppv": Metric("PPV", is_share=True),
    "npv": Metric("NPV", is_share=True),
    "sensitivity_at_90": Metric("sensitivity at 90% specificity", is_share=True),
}


def codes(classes: Sequence[str], labels: pd.Series | np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or -1."""
    positions = {name: position for position, name in enumerate(classes)}
    return np.array([positions.get(label, -1) for label in labels.tolist()], dtype=int)


def auc(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area under the ROC curve; with more than two classes, the mean of each against the rest.

    `scores` is (..., subjects, classes), or has one column for two classes. NaN unless two classes are present.
    """
    flat, areas = scores.reshape(-1, *scores.shape[-2:]), []
    for target in range(1 if scores.shape[-1] <= 2 else scores.shape[-1]):
        positives, negatives = flat[:, y == target, target], flat[:, y != target, target]
        if positives.size and negatives.size:
            areas.append(outranked(positives, negatives).sum(axis=1) / (positives.shape[1] * negatives.shape[1]))
    return (np.mean(areas, axis=0) if areas else np.full(len(flat), np.nan)).reshape(scores.shape[:-2])


def sensitivity_at(specificity: float, positive: np.ndarray, score: np.ndarray) -> float:
    """The height of the ROC curve at a specificity. Tied scores are crossed in a straight line."""
    if positive.all() or not positive.any():
        return np.nan
    level = np.unique(-score, return_inverse=True)[1] + 1
    hits, alarms = (np.bincount(level, own).cumsum() / own.sum() for own in (positive, ~positive))
    return float(np.interp(1 - specificity + 1e-12, alarms, hits))


def confusion(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def measure_classes(y: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Every metric of METRICS. With more than two classes, those of one class are means over them."""
    classes = probabilities.shape[1]
    scored = slice(1 if classes == 2 else classes)  # the positive class of two, or else all
    counts = confusion(y, predicted, classes)
    right, actual, called = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    true_negatives = len(y) - actual - called + right
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = right / actual
        values = {
            "auc": auc(y, probabilities),
            "accuracy": right.sum() / len(y),
            "balanced_accuracy": recall[actual > 0].mean(),
            "sensitivity": recall[scored].mean(),
            "specificity": (true_negatives / (len(y) - actual))[scored].mean(),
            "f1_weighted": (2 * right / np.maximum(actual + called, 1)) @ actual / len(y),
            "brier": ((probabilities - np.eye(classes)[y])[:, scored] ** 2).sum(axis=1).mean(),
            "ppv": (right / called)[scored].mean(),
            "npv": (true_negatives / (len(y) - called))[scored].mean(),
            "sensitivity_at_90": np.mean(
                [sensitivity_at(0.9, y == k, probabilities[:, k]) for k in range(classes)[scored]]
            ),
        }
    return {name: float(value) for name, value in values.items()}


def calibration_slope(positive: np.ndarray, probability: np.ndarray) -> float:
    """The slope of a logistic regression of the outcome on the predicted log odds: below 1 means overconfident."""
    if positive.all() or not positive.any():
        return float("nan")
    return float(fit_linear(_log_odds(probability)[:, None], Datafit.of(Loss.LOGISTIC, positive), 1e4)[0])


def calibration_intercept(positive: np.ndarray, probability: np.ndarray) -> float:
    """What the log odds would have to gain for as many to be expected as were seen: above 0 means too low."""
    from scipy.optimize import brentq  # slow to import, and only validation needs it

    if positive.all() or not positive.any():
        return float("nan")
    log_odds = _log_odds(probability)
    return float(brentq(lambda gain: expit(log_odds + gain).mean() - positive.mean(), -40, 40))


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(probability.clip(1e-6, 1 - 1e-6))
