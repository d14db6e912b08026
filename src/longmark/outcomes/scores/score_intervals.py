"""Conformal intervals around a predicted score, and the limits of its scale."""

import re

import numpy as np

from longmark.cohort import Visits

COVERAGE = 0.9
PENALTY = 30.0  # subjects' worth of evidence that every interval is equally wide
PILE = 0.02  # the share of the values that must lie at an end of the scale to show that it is one
# Tests whose scales run from 0 to a known top, by a pattern for their plain names.
CEILINGS = {"mmse|mmscore|moca|faq": 30, "cdrs(um)?o?b|sumbox": 18, "adas(cog)?11": 70, "adas(cog)?13": 85, "pasat": 60}


def fit_widths(errors: np.ndarray, columns: np.ndarray, weights: np.ndarray, widening: int) -> np.ndarray:
    """Learn the usual size of an error on each side, and stretch it until it covers enough of the subjects.

    Parameters
    ----------
    errors : ndarray of shape (cases,)
        Observed less predicted, by models that did not see the subject.
    columns : ndarray of shape (cases, k)
        What the width depends on, standardised.
    weights : ndarray of shape (cases,)
        1 is one subject's worth.
    widening : int
        This many leading columns may only widen an interval.

    Returns
    -------
    ndarray of shape (2, k + 1)
        From the columns and a constant to the logarithm of the distances below and above a prediction.
    """
    X, sides = np.column_stack([columns, np.ones(len(columns))]), (errors <= 0, errors >= 0)
    widths = np.array([fit_error_sizes(columns[side], np.abs(errors[side]), weights[side], widening) for side in sides])
    ratios = np.abs(errors) / np.exp(np.where(errors < 0, *(widths @ X.T)))
    # A new subject needs a margin of one. The others are for the start and the widths, which saw these subjects.
    level = min(COVERAGE * (1 + 3 / weights.sum()), 1)
    widths[:, -1] += np.log(np.quantile(ratios, level, weights=weights, method="inverted_cdf") + 1e-9)
    return widths


def interval(widths: np.ndarray, predicted: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends."""
    below, above = np.exp(widths[:, :-1] @ columns.T + widths[:, -1:])
    return predicted - below, predicted + above


def scale_limits(name: str, scores: Visits) -> tuple[float, float]:
    """A scale's floor and ceiling: a known test's, or an end at which values pile up, or 0 if none is below it."""
    values = scores.values
    least, most = float(values.min()), float(values.max())
    top = next((top for names, top in CEILINGS.items() if re.fullmatch(f"(total)?({names})(tot(al)?|score)?", name)), 0)
    if least >= 0 and most <= top:
        return 0.0, float(top)

    def piles_up(end: float) -> bool:
        return np.mean(values == end) >= PILE and len(np.unique(scores.owners[values == end])) >= 3

    floor = 0.0 if least >= 0 else -np.inf
    return (least if piles_up(least) else floor), (most if piles_up(most) else np.inf)


def fit_error_sizes(columns: np.ndarray, sizes: np.ndarray, weights: np.ndarray, widening: int) -> np.ndarray:
    """A penalised regression of the mean size of an error, on a logarithmic scale. Its constant comes last."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    X = np.column_stack([columns, np.ones(len(columns))])
    usual = (weights @ sizes + 1e-3) / (weights.sum() + 1e-3)
    ridge = np.append(np.full(X.shape[1] - 1, PENALTY), 1.0)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        logs = X @ w
        ratios = sizes / usual * np.exp(-logs)
        return weights @ (logs + ratios) + ridge @ w**2 / 2, (weights * (1 - ratios)) @ X + ridge * w

    bounds = [(0, 3)] * widening + [(-3, 3)] * (X.shape[1] - widening)
    w = minimize(loss, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return np.append(w[:-1], w[-1] + np.log(usual))
