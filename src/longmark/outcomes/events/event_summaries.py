"""What a report shows of predicted risks.

`predictions` is one method's table of `subject`, `months`, `event` and `risk_<horizon>`. Where repeats test a subject
several times, counts and intervals are those of one repeat.
"""

import numpy as np
import pandas as pd

from longmark.outcomes.cases import Cases
from longmark.outcomes.events.event_link import EventLink, risk_column
from longmark.outcomes.events.event_metrics import cumulative_incidence, status_at
from longmark.outcomes.events.event_times import CENSORED, COMPETING, EVENT, months_and_events
from longmark.outcomes.probabilities import quantile_groups, wilson_interval

GROUP_SIZE = 30  # the fewest subjects at a point of the calibration curve, which has 2 to 10
CURVE_POINTS = 61


def follow_up(predictions: pd.DataFrame, months: np.ndarray) -> pd.DataFrame:
    """At each `month`: how many are `at_risk`, and how many `events`, `competing` and `censored` there were by then."""
    ends, event = months_and_events(predictions.drop_duplicates("subject"))
    rows = []
    for month in months:
        free = status_at(ends, event, month).free
        gone = np.bincount(event[~free], minlength=3)
        rows.append([month, free.sum(), gone[EVENT], gone[COMPETING], gone[CENSORED]])
    return pd.DataFrame(rows, columns=["month", "at_risk", "events", "competing", "censored"])


def calibration_groups(predictions: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """Groups of like risk: `subjects`, the mean `predicted`, and the `observed` incidence with `low` and `high`."""
    count = int(np.clip(predictions["subject"].nunique() // GROUP_SIZE, 2, 10))
    repeats, rows = _repeats(predictions), []
    for group in _risk_groups(predictions, horizon, count):
        curve = _incidence(group, np.array([horizon]), repeats)
        rows.append(curve.assign(subjects=round(len(group) / repeats), predicted=group[risk_column(horizon)].mean()))
    return pd.concat(rows, ignore_index=True)[["subjects", "predicted", "observed", "low", "high"]]


def incidence_curves(predictions: pd.DataFrame, horizon: float, groups: int = 3) -> pd.DataFrame:
    """For each `group` of risk, 0 the lowest: the `observed` incidence by `month`, `low`, `high`, `at_risk`."""
    months = np.linspace(0, horizon, CURVE_POINTS)
    curves = [_incidence(group, months, _repeats(predictions)) for group in _risk_groups(predictions, horizon, groups)]
    return pd.concat([curve.assign(group=number) for number, curve in enumerate(curves)], ignore_index=True)


def risk_curves(link: EventLink, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
    """Each `subject`'s `risk` by each `month` on the input's clock, from their landmark to the last horizon."""
    ahead = np.linspace(0, link.horizons[-1], CURVE_POINTS)
    return pd.DataFrame(
        {
            "subject": cases.sample.cohort.subjects.index[cases.subjects].repeat(len(ahead)),
            "month": np.add.outer(cases.landmarks, ahead).ravel(),
            "risk": link.risks(scores, cases, ahead).ravel(),
        }
    )


def _repeats(predictions: pd.DataFrame) -> float:
    return len(predictions) / predictions["subject"].nunique()


def _risk_groups(predictions: pd.DataFrame, horizon: float, count: int) -> list[pd.DataFrame]:
    """From the lowest risk up. Tied risks share a group, so there may be fewer."""
    groups = quantile_groups(predictions[risk_column(horizon)].to_numpy(), count)
    return [group for _, group in predictions.groupby(groups)]


def _incidence(group: pd.DataFrame, months: np.ndarray, repeats: float) -> pd.DataFrame:
    """A group's incidence, with Wilson's interval for as many uncensored subjects as would give the same error."""
    ends, event = months_and_events(group)
    share, error = cumulative_incidence(ends, event, months)
    at_risk = (len(ends) - np.searchsorted(np.sort(ends), months)) / repeats
    size = np.where(error > 1e-6, share * (1 - share) / error.clip(1e-6) ** 2 / repeats, at_risk.clip(1))
    return pd.DataFrame(
        {"month": months, "observed": share, **wilson_interval(share, size), "at_risk": at_risk.round()}
    )
