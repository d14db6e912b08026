"""How good predictions of a score are. Every subject counts alike, however often they came."""

import numpy as np

from longmark.outcomes.task import Metric, Predictions

METRICS = {
    "mae": Metric("mean absolute error", direction=-1, bounds=(0.0, np.inf), compared=True),
    "rmse": Metric("root mean squared error", direction=-1, bounds=(0.0, np.inf), compared=True),
    "r2": Metric("R²", chance=0.0, bounds=(-np.inf, 1.0)),
    "coverage": Metric("coverage of the 90% intervals", direction=0, is_share=True),
}


def subject_weights(subjects: np.ndarray) -> np.ndarray:
    """Weights for some cases, which add up to 1 for each subject."""
    _, codes, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    return 1 / counts[codes]


def measure_scores(predictions: Predictions) -> dict[str, float]:
    """Every metric of METRICS, from the columns `subject`, `observed`, `predicted`, `low` and `high`."""
    observed, predicted, low, high = (
        np.asarray(predictions[name], float) for name in ("observed", "predicted", "low", "high")
    )
    weights = subject_weights(np.asarray(predictions["subject"]))
    weights /= weights.sum()
    squared, variance = weights @ (observed - predicted) ** 2, weights @ (observed - weights @ observed) ** 2
    return {
        "mae": float(weights @ np.abs(observed - predicted)),
        "rmse": float(np.sqrt(squared)),
        "r2": float(1 - squared / variance) if np.ptp(observed) > 0 else np.nan,
        "coverage": float(weights @ ((low <= observed) & (observed <= high))),
    }
