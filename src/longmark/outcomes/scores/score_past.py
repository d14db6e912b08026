"""What a score's own past says about a later visit."""

import numpy as np

from longmark.outcomes.scores.score_task import of_each, values_of
from longmark.outcomes.task import Cases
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
    first, seen = np.nan_to_num(of_each(scores, scores.months, 0)), np.nan_to_num(of_each(scores, years, -1))
    posterior = model.posterior(values[:, None], years, scores.offsets, seen)
    level, slope, level_variance, slope_variance, covariance = (part[members, 0] for part in posterior)
    then = (cases.table["month"].to_numpy() - first[members]) / 12
    ahead, noise = (then - seen[members]).clip(0), model.variances[3]
    line, level = model.curve.at(then)[:, 0] + level + slope * ahead, model.curve.at(seen)[members, 0] + level
    last, mean = np.nan_to_num(of_each(scores, values, -1))[members], (scores.sums(values) / count)[members]
    variance = level_variance + ahead * (2 * covariance + ahead * slope_variance) + noise
    roughness = (scores.sums(np.abs(np.diff(values, prepend=0)) * (years > 0)) + np.sqrt(noise)) / count
    unseen, start = ((cases.sample.landmarks - first) / 12 - seen).clip(0), (last + line) / 2
    later = np.sqrt(ahead) - np.sqrt(model.curve.knots[-1] / 2)
    return np.column_stack(
        [
            *np.sqrt([ahead, seen[members], unseen[members]]),
            *np.log([variance + 1e-9, roughness[members] + 1e-9]),
            *(level, start, np.abs(start), last - start, line - level, mean - start),
            *(later * np.array([start, np.abs(start), last - level, mean - start])),
        ]
    )
