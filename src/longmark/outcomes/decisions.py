"""The decision curve (Vickers and Elkin, 2006): what acting on a probability gains, at each threshold."""

import numpy as np
import pandas as pd

THRESHOLDS = np.arange(1, 100) / 100


def decision_curve(positive: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None) -> pd.DataFrame:
    """True positives less false ones, per subject, where a false one costs the odds of the threshold."""
    weight = np.ones(len(positive)) if weight is None else weight
    reached = np.searchsorted(THRESHOLDS, probability, side="right")
    hits, alarms = (
        np.bincount(reached, weight * own, len(THRESHOLDS) + 1)[::-1].cumsum()[::-1] / weight.sum()
        for own in (positive, ~positive)
    )
    odds = THRESHOLDS / (1 - THRESHOLDS)
    benefits = {"net_benefit": hits[1:] - alarms[1:] * odds, "treat_all": hits[0] - alarms[0] * odds}
    return pd.DataFrame({"threshold": THRESHOLDS} | benefits)
