"""How good predicted risks are, when some subjects are censored and some have a competing event.

`months` count from the landmark, and `event` is 0 (censored), 1, or 2 (competing). Where times are tied, events come
before censoring. Each subject whose outcome is known weighs as many as censoring hides.
"""

from typing import NamedTuple

import numpy as np

from longmark.outcomes.events.event_times import CENSORED, EVENT
from longmark.outcomes.probabilities import outranked
from longmark.outcomes.task import Metric


class Status(NamedTuple):
    """What is known of each subject at a horizon.

    Attributes
    ----------
    months, event : their follow-up.
    positive : who has the event by then.
    free : who is free of every event then.
    weight : the inverse of the chance of being uncensored; 0 for those censored before the horizon.
    """

    months: np.ndarray
    event: np.ndarray
    positive: np.ndarray
    free: np.ndarray
    weight: np.ndarray


def event_metrics(horizons: tuple[float, ...]) -> dict[str, Metric]:
    """The metrics of these horizons. The AUC at the last one comes first."""
    metrics = {}
    for horizon in (horizons[-1], *horizons[:-1]):
        label, last = f"AUC at {horizon:g} months", horizon == horizons[-1]
        metrics[f"auc_{horizon:g}"] = Metric(label, chance=0.5, compared=last, is_share=True)
    for horizon in horizons:
        label, last = f"Brier score at {horizon:g} months", horizon == horizons[-1]
        metrics[f"brier_{horizon:g}"] = Metric(label, direction=-1, compared=last)
    return metrics | {"concordance": Metric("concordance", chance=0.5, is_share=True)}


def life_table(months: np.ndarray, event: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the number at risk at each, and the (3, times) counts of each kind of `event`."""
    times, tied = np.unique(months, return_inverse=True)
    counts = np.bincount(event * len(times) + tied, minlength=3 * len(times)).reshape(3, -1)
    return times, counts.sum(axis=0)[::-1].cumsum()[::-1], counts


def uncensored(months: np.ndarray, event: np.ndarray, before: np.ndarray | float) -> np.ndarray:
    """Kaplan and Meier's estimate of the chance of not being censored before these times."""
    times, at_risk, counts = life_table(months, event)
    kept = np.cumprod(1 - counts[CENSORED] / np.maximum(at_risk - counts[1:].sum(axis=0), 1))
    return np.append(1, kept)[np.searchsorted(times, before)]


def cumulative_incidence(months: np.ndarray, event: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Aalen and Johansen's estimate of the share who have had the event by these times, and its standard error."""
    times, at_risk, counts = life_table(months, event)
    own, ended = counts[EVENT], counts[1:].sum(axis=0)
    free = np.append(1, np.cumprod(1 - ended / at_risk))[:-1]
    incidence = np.cumsum(free * own / at_risk)
    # The delta method's variance, with its squares of (incidence now - incidence then) multiplied out.
    a, b = ended / at_risk / np.maximum(at_risk - ended, 1), free * own / at_risk**2
    variance = incidence**2 * a.cumsum() - 2 * incidence * (a * incidence + b).cumsum()
    variance += (a * incidence**2 + 2 * b * incidence + b * free * (1 - own / at_risk)).cumsum()
    passed = np.searchsorted(times, at, side="right")
    return np.append(0, incidence)[passed], np.sqrt(np.append(0, variance.clip(0)))[passed]


def status_at(months: np.ndarray, event: np.ndarray, horizon: float) -> Status:
    """The subjects' status at a horizon, which every metric of that horizon shares."""
    ended = (months <= horizon) & (event != CENSORED)
    free = (months >= horizon) & ~ended
    weight = (ended | free) / uncensored(months, event, np.minimum(months, horizon))
    return Status(months, event, ended & (event == EVENT), free, weight)


def horizon_auc(status: Status, risks: np.ndarray) -> np.ndarray:
    """The chance that one with the event by the horizon outranks one who is free then, for each row of `risks`."""
    positive, free, weight = status.positive, status.free, status.weight
    if not positive.any() or not free.any():
        return np.full(len(risks), np.nan)
    return np.average(outranked(risks[:, positive], risks[:, free]), axis=1, weights=weight[positive]) / free.sum()


def brier_score(status: Status, risk: np.ndarray) -> float:
    """The mean squared error of the risk by the horizon."""
    return float(np.average((status.positive - risk) ** 2, weights=status.weight)) if status.weight.any() else np.nan


def concordance(status: Status, risk: np.ndarray) -> float:
    """Uno's concordance: the chance that one with the event by the horizon outranks one who stays free for longer."""
    positive, weight = status.positive, status.weight[status.positive] ** 2
    leaving = 2 * np.unique(status.months, return_inverse=True)[1] + (status.event == CENSORED)
    order, ranks = np.argsort(-leaving), np.unique(risk, return_inverse=True)[1]
    later = np.searchsorted(-leaving[order], -leaving[positive])  # how many leave after each event
    # The mean of those with a lower risk and of those with no higher one counts a tie as a half.
    wins = _lower_among_first(ranks[order], later, ranks[positive] + np.array([[0], [1]])).mean(axis=0)
    return float(weight @ wins / (weight @ later)) if later.any() else np.nan


def measure_events(months: np.ndarray, event: np.ndarray, risks: dict[float, np.ndarray]) -> dict[str, float]:
    """Every metric of `event_metrics`, from the risks by each horizon."""
    values = {}
    for horizon, risk in risks.items():
        status = status_at(months, event, horizon)
        values[f"auc_{horizon:g}"] = float(horizon_auc(status, risk[None])[0])
        values[f"brier_{horizon:g}"] = brier_score(status, risk)
        if horizon == max(risks):
            values["concordance"] = concordance(status, risk)
    return {name: values[name] for name in event_metrics(tuple(risks))}


def _lower_among_first(ranks: np.ndarray, first: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """How many of the `first` ranks are below each bound. Each binary digit of `first` stands for one sorted run."""
    n, counts = len(ranks), np.zeros(bounds.shape)
    for digit in range(n.bit_length()):
        runs, run = np.sort((np.arange(n) >> digit) * n + ranks), (first >> digit) - 1
        counts += (first >> digit & 1) * (np.searchsorted(runs, run * n + bounds) - (run << digit))
    return counts
