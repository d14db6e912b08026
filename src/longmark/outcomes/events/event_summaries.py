"""What a report shows of predicted risks.

`predictions` is one method's table of `subject`, `months`, `event` and `risk_<horizon>`. Where repeats test a subject
several times, counts and intervals are those of one repeat.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from longmark.outcomes.events.event_link import EventLink, outcomes
from longmark.outcomes.events.event_metrics import cumulative_incidence, known_by
from longmark.outcomes.events.event_times import CENSORED, COMPETING, EVENT
from longmark.outcomes.task import Cases

Z = float(ndtri(0.975))
GROUP_SIZE = 30
CURVE_POINTS = 61


def follow_up(predictions: pd.DataFrame, months: np.ndarray) -> pd.DataFrame:
    """At each `month`: how many are `at_risk`, and how many `events`, `competing` and `censored` there were by then."""
    ends, event = outcomes(predictions.drop_duplicates("subject"))
    rows = []
    for month in months:
        free = known_by(ends, event, month)[1]
        gone = np.bincount(event[~free], minlength=3)
        rows.append([month, free.sum(), gone[EVENT], gone[COMPETING], gone[CENSORED]])
    return pd.DataFrame(rows, columns=["month", "at_risk", "events", "competing", "censored"])


def calibration_groups(predictions: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """Groups of like risk: `subjects`, the mean `predicted`, and the `observed` incidence with `low` and `high`."""
    count, rows = int(np.clip(predictions["subject"].nunique() // GROUP_SIZE, 2, 10)), []
    for group in _risk_groups(predictions, horizon, count):
        curve = _incidence(group, np.array([horizon]), _repeats(predictions))
        size, risk = len(group) / _repeats(predictions), group[f"risk_{horizon:g}"].mean()
        rows.append(curve.assign(subjects=round(size), predicted=risk))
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
            "month": np.add.outer(cases.sample.landmarks[cases.members], ahead).ravel(),
            "risk": link.risks(scores, cases, ahead).ravel(),
        }
    )


def _repeats(predictions: pd.DataFrame) -> float:
    return len(predictions) / predictions["subject"].nunique()


def _risk_groups(predictions: pd.DataFrame, horizon: float, count: int) -> list[pd.DataFrame]:
    """From the lowest risk up. Tied risks share a group, so there may be fewer."""
    risk = predictions[f"risk_{horizon:g}"].to_numpy()
    edges = np.quantile(risk, np.linspace(0, 1, count + 1)[1:-1])
    return [group for _, group in predictions.groupby(np.searchsorted(edges, risk))]


def _incidence(group: pd.DataFrame, months: np.ndarray, repeats: float) -> pd.DataFrame:
    """With Wilson's interval for as many uncensored subjects as would give the same error."""
    ends, event = outcomes(group)
    share, error = cumulative_incidence(ends, event, months)
    at_risk = (len(ends) - np.searchsorted(np.sort(ends), months)) / repeats
    size = np.where(error > 1e-6, share * (1 - share) / error.clip(1e-6) ** 2 / repeats, at_risk.clip(1))
    centre, margin = share * size + Z**2 / 2, Z * np.sqrt((size * share * (1 - share)).clip(0) + Z**2 / 4)
    low, high = (centre - margin) / (size + Z**2), (centre + margin) / (size + Z**2)
    return pd.DataFrame({"month": months, "observed": share, "low": low, "high": high, "at_risk": at_risk.round()})
