"""Each loss and its derivatives, for the linear solver and the tree grower alike."""

from typing import NamedTuple

import numpy as np

from longmark.solvers.compiling import subroutine
from longmark.solvers.datafits import Datafit, Loss

LOGISTIC, HINGE, SQUARED, ABSOLUTE, COX = map(int, Loss)
SMOOTHING = 0.1  # the absolute loss is sqrt(r² + SMOOTHING²), in units of the spread of y


class Target(NamedTuple):
    """A datafit as kernels take it."""

    loss: int
    y: np.ndarray
    weight: np.ndarray
    order: np.ndarray  # Cox: the rows, latest first
    events: np.ndarray  # Cox: along `order`, the weight of each time's events, held by the last of its rows


def prepared(datafit: Datafit) -> tuple[Target, float, float]:
    """The target, the best constant score and the unit of scores. Values are centred on that score, in that unit."""
    loss, y, weight = datafit.loss, datafit.y, datafit.weight
    order: np.ndarray = np.zeros(0, dtype=np.int64)
    events: np.ndarray = np.zeros(0)
    constant, unit = 0.0, 1.0
    if loss == COX:
        order = np.argsort(-datafit.time, kind="stable")
        earlier = -datafit.time[order]
        events = np.bincount(np.searchsorted(earlier, earlier, side="right") - 1, (weight * y)[order], len(y))
    elif loss == ABSOLUTE:
        ranked = np.argsort(y, kind="stable")
        constant = y[ranked[np.searchsorted(weight[ranked].cumsum(), weight.sum() / 2)]]
    else:
        constant = (weight * y).sum() / weight.sum()
    if loss in (SQUARED, ABSOLUTE):
        distances = np.abs(y - constant)
        unit = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        y = (y - constant) / unit
    elif loss != COX:
        constant = 2 * constant - 1 if loss == HINGE else np.log((constant + 1e-9) / (1 - constant + 1e-9))
    return Target(int(loss), np.array(y, float), np.array(weight, float), order, events), float(constant), unit


@subroutine
def evaluate(target: Target, score: np.ndarray, terms: np.ndarray) -> float:
    """The weighted loss of these scores. `terms[0]` gets each row's gradient and `terms[1]` its curvature.

    The Cox loss couples the rows; `terms[2]` and `terms[3]` keep what `couple` needs for the rest of its Hessian.
    """
    if target.loss == COX:
        return _partial_likelihood(target, score, terms)
    total = 0.0
    for i in range(len(score)):
        sign, error = 2 * target.y[i] - 1, score[i] - target.y[i]
        margin = sign * score[i]
        if target.loss == LOGISTIC:
            odds = np.exp(-abs(margin))
            value = np.log1p(odds) - (margin if margin < 0 else 0.0)
            gradient, curvature = -sign * (odds if margin > 0 else 1.0) / (1 + odds), odds / (1 + odds) ** 2 + 1e-300
        elif target.loss == HINGE:
            short = 1 - margin if margin < 1 else 0.0
            value, gradient, curvature = short * short, -2 * sign * short, 2.0 if margin < 1 else 0.0
        elif target.loss == SQUARED:
            value, gradient, curvature = error * error / 2, error, 1.0
        else:  # half the curvature of the parabola that bounds it: the true one vanishes, and steps overshoot
            value = np.sqrt(error * error + SMOOTHING**2)
            gradient, curvature = error / value, (0.5 + 0.5 * SMOOTHING**2 / (value * value)) / value
        total += target.weight[i] * value
        terms[0, i], terms[1, i] = target.weight[i] * gradient, target.weight[i] * curvature
    return total


@subroutine
def _partial_likelihood(target: Target, score: np.ndarray, terms: np.ndarray) -> float:
    highest, at_risk, total, hazard = -np.inf, 1e-150, 0.0, 0.0
    for i in range(len(score)):
        highest = score[i] if score[i] > highest else highest
    for k in range(len(score)):
        i = target.order[k]
        terms[2, k] = target.weight[i] * np.exp(score[i] - highest)
        at_risk += terms[2, k]
        terms[3, k] = at_risk
        total -= target.weight[i] * target.y[i] * (score[i] - highest)
        if target.events[k] > 0:
            total += target.events[k] * np.log(at_risk)
    for k in range(len(score) - 1, -1, -1):
        i = target.order[k]
        hazard += target.events[k] / terms[3, k]
        terms[1, i] = terms[2, k] * hazard
        terms[0, i] = terms[1, i] - target.weight[i] * target.y[i]
    return total


@subroutine
def couple(target: Target, terms: np.ndarray, change: np.ndarray) -> None:
    """Replace a change of the scores by the Cox Hessian's product with it. `terms[4]` is scratch."""
    running, total = 0.0, 0.0
    for k in range(len(change)):
        running += terms[2, k] * change[target.order[k]]
        terms[4, k] = running / terms[3, k]
    for k in range(len(change) - 1, -1, -1):
        i = target.order[k]
        total += target.events[k] * terms[4, k] / terms[3, k]
        change[i] = terms[1, i] * change[i] - terms[2, k] * total
