"""How good a set of predictions is. Classes are counted from 0, and with two, class 0 is the positive one."""

import numpy as np

from longmark.solvers.linear import fit_linear

METRICS = ("auc", "accuracy", "balanced_accuracy", "sensitivity", "specificity", "f1_weighted", "brier")


def auc(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The area under the ROC curve; with more than two classes, the mean of each against the rest.

    `scores` is (..., subjects, classes), or has one column for two classes. NaN unless two classes are present.
    """
    flat, areas = scores.reshape(-1, *scores.shape[-2:]), []
    for target in range(1 if scores.shape[-1] <= 2 else scores.shape[-1]):
        positives, negatives = flat[:, y == target, target], np.sort(flat[:, y != target, target])
        if positives.size and negatives.size:
            pairs = zip(positives, negatives, strict=True)
            wins = [(rest.searchsorted(own, "left") + rest.searchsorted(own, "right")).sum() for own, rest in pairs]
            areas.append(np.array(wins) / (2 * positives.shape[1] * negatives.shape[1]))
    return (np.mean(areas, axis=0) if areas else np.full(len(flat), np.nan)).reshape(scores.shape[:-2])


def confusion(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def measure(y: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Every metric of METRICS. With more than two classes, sensitivity and specificity are means over them."""
    classes = probabilities.shape[1]
    counts = confusion(y, predicted, classes)
    right, actual, called = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        recall, specificity = right / actual, 1 - (called - right) / (len(y) - actual)
    scored = slice(1 if classes == 2 else classes)
    values = (
        auc(y, probabilities),
        right.sum() / len(y),
        recall[actual > 0].mean(),
        recall[scored].mean(),
        specificity[scored].mean(),
        (2 * right / np.maximum(actual + called, 1)) @ actual / len(y),
        ((probabilities - np.eye(classes)[y])[:, scored] ** 2).sum(axis=1).mean(),
    )
    return dict(zip(METRICS, map(float, values), strict=True))


def calibration_slope(positive: np.ndarray, probability: np.ndarray) -> float:
    """The slope of a logistic regression of the outcome on the predicted log odds: below 1 means overconfident."""
    if positive.all() or not positive.any():
        return float("nan")
    probability = probability.clip(1e-6, 1 - 1e-6)
    log_odds = np.log(probability / (1 - probability))
    return float(fit_linear(log_odds[:, None], positive, 1e4, hinge=False, balanced=False)[0])
