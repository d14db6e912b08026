"""Statistics of predicted probabilities, which classes and events share."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

THRESHOLDS = np.arange(1, 100) / 100  # of the decision curve
Z = float(ndtri(0.975))


def outranked(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """How many negatives each positive scores above, with a tie as a half. Both have a row for each candidate."""
    pairs = zip(positives, np.sort(negatives), strict=True)
    return np.array([rest.searchsorted(own, "left") + rest.searchsorted(own, "right") for own, rest in pairs]) / 2


def quantile_groups(probability: np.ndarray, count: int) -> np.ndarray:
    """The group of each probability, from 0 for the lowest. Ties share a group, so there may be fewer."""
    edges = np.quantile(probability, np.linspace(0, 1, count + 1)[1:-1])
    return np.searchsorted(edges, probability)


def wilson_interval(share: np.ndarray, subjects: np.ndarray) -> dict[str, np.ndarray]:
    """The `low` and `high` ends of Wilson's 95% interval for a share of so many subjects."""
    centre = share * subjects + Z**2 / 2
    margin = Z * np.sqrt((subjects * share * (1 - share)).clip(0) + Z**2 / 4)
    return {"low": (centre - margin) / (subjects + Z**2), "high": (centre + margin) / (subjects + Z**2)}


def decision_curve(positive: np.ndarray, probability: np.ndarray, weight: np.ndarray | None = None) -> pd.DataFrame:
    """The net benefit of acting on a probability at each threshold, and of treating all (Vickers and Elkin, 2006).

    It is true positives less false ones, per subject, where a false one costs the odds of the threshold.
    """
    weight = np.ones(len(positive)) if weight is None else weight
    reached = np.searchsorted(THRESHOLDS, probability, side="right")
    hits, alarms = (
        np.bincount(reached, weight * own, len(THRESHOLDS) + 1)[::-1].cumsum()[::-1] / weight.sum()
        for own in (positive, ~positive)
    )
    odds = THRESHOLDS / (1 - THRESHOLDS)
    benefits = {"net_benefit": hits[1:] - alarms[1:] * odds, "treat_all": hits[0] - alarms[0] * odds}
    return pd.DataFrame({"threshold": THRESHOLDS} | benefits)
