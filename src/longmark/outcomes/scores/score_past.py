"""What a score's own past says about a later visit."""

import numpy as np

from longmark.outcomes.cases import Cases
from longmark.outcomes.landmarks import first_month
from longmark.outcomes.scores.score_task import values_of
from longmark.solvers.trajectories import MixedModel

# The columns of `own_past`. Model files rely on their order.
COLUMNS = (
    *("time ahead", "follow-up so far", "time unseen", "uncertainty", "roughness"),
    *("level", "start", "extremity", "last", "trend", "mean"),
    *("later start", "later extremity", "later last", "later mean"),
)
TIMES = 3  # leading columns that hold only times
UNITLESS = 5  # leading columns that are not in the score's unit


def own_past(cases: Cases, score: str, centre: float, unit: float, model: MixedModel) -> np.ndarray:
    """One row a case, in standard units. A member with no value so far is taken to be typical.

    `start` is the mean of the last value and the mixed model's line; `last` and `mean` count from it. Times are square
    roots of years, and the `later` columns let an effect change with the time ahead.
    """
    scores, members = values_of(cases.sample, score), cases.members
    values, years, count = (scores.values - centre) / unit, scores.elapsed / 12, scores.counts.clip(1)
    noise = model.variances[3]

    # One value a member. Years count from their first score.
    first = np.nan_to_num(first_month(scores))
    seen = np.nan_to_num(scores.last(years))
    unseen = ((cases.sample.landmarks - first) / 12 - seen).clip(0)
    steps = np.abs(np.diff(values, prepend=0)) * (years > 0)
    roughness = (scores.sums(steps) + np.sqrt(noise)) / count
    posterior = model.posterior(values[:, None], years, scores.offsets, seen)

    # One value a case. `offset` and `slope` are the member's departure from the cohort's curve.
    offset, slope, offset_variance, slope_variance, covariance = (part[members, 0] for part in posterior)
    last = np.nan_to_num(scores.last(values))[members]
    mean = (scores.sums(values) / count)[members]
    then = (cases.table["month"].to_numpy() - first[members]) / 12
    ahead = (then - seen[members]).clip(0)
    level = model.curve.at(seen)[members, 0] + offset
    line = model.curve.at(then)[:, 0] + offset + slope * ahead
    variance = offset_variance + ahead * (2 * covariance + ahead * slope_variance) + noise
    start = (last + line) / 2
    later = np.sqrt(ahead) - np.sqrt(model.curve.knots[-1] / 2)
    columns = {
        "time ahead": np.sqrt(ahead),
        "follow-up so far": np.sqrt(seen[members]),
        "time unseen": np.sqrt(unseen[members]),
        "uncertainty": np.log(variance + 1e-9),
        "roughness": np.log(roughness[members] + 1e-9),
        "level": level,
        "start": start,
        "extremity": np.abs(start),
        "last": last - start,
        "trend": line - level,
        "mean": mean - start,
        "later start": later * start,
        "later extremity": later * np.abs(start),
        "later last": later * (last - level),
        "later mean": later * (mean - start),
    }
    return np.column_stack([columns[name] for name in COLUMNS])
