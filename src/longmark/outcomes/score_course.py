"""The link of a forecast: a score's own past, and the course that it suggests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.score_intervals import error_sizes
from longmark.outcomes.score_link import ScoreLink, training_weights
from longmark.outcomes.score_metrics import alike
from longmark.outcomes.scores import of_each, values_of
from longmark.outcomes.task import Cases
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear
from longmark.solvers.trajectories import MixedModel
from longmark.solvers.vectors import moments

if TYPE_CHECKING:
    from longmark.outcomes.score_forecasts import ForecastTask

TIMES = ("time ahead", "follow-up so far")  # the names of the first columns of `history_columns`
WIDTHS = [0, 2, 1, 3, 4, 9]  # the columns on which the size of an error depends; the first two only add to it
START, LAST = 5, 6
FREEDOM = 0.15  # C of the regression on the score's own past


@dataclass(frozen=True, kw_only=True)
class ForecastLink(ScoreLink):
    """A forecast starts from a median regression on the score's own past, and on the time ahead.

    Attributes
    ----------
    horizons : the months ahead that it was trained for.
    model : of the score in standard units, in years from a subject's first value.
    mean, scale : they standardise the context.
    course : from the context and a constant to the starting value.
    growth : from the WIDTHS of the context to the logarithm of the spread.
    """

    widening: ClassVar[int] = 2

    horizons: tuple[float, ...]
    model: MixedModel
    mean: np.ndarray
    scale: np.ndarray
    course: np.ndarray
    growth: np.ndarray

    @classmethod
    def fit(cls, cases: Cases, known: Visits, carry_forward: bool = False, **fields: Any) -> ForecastLink:
        """Learn from the training cases, and every `known` value of their subjects."""
        centre, unit = fields["centre"], fields["unit"]
        model = MixedModel.fit((known.values[:, None] - centre) / unit, known.elapsed / 12, known.offsets, p=2)
        columns = history_columns(cases, fields["score"], centre, unit, model)
        mean, scale = moments(columns)
        X, weights = (columns - mean) / scale, training_weights(cases.subjects)
        observed, units = (cases.table["observed"].to_numpy() - centre) / unit, np.nan_to_num(scale, posinf=0)
        first = np.zeros(len(mean))
        first[START], first[LAST] = 1, 1 if carry_forward else 0
        course = np.append(first * units, first @ mean)
        if not carry_forward:
            course += fit_linear(X, Datafit.of(Loss.ABSOLUTE, observed - columns @ first, weights), FREEDOM, tol=1e-2)
        errors = np.abs(observed - X @ course[:-1] - course[-1])
        growth = error_sizes(X[:, WIDTHS].clip(-3, 3), errors, weights, cls.widening)[:-1]
        return cls(model=model, mean=mean, scale=scale, course=course, growth=growth, **fields)

    @property
    def context_names(self) -> tuple[str, ...]:
        return (*TIMES, *[self.score] * (len(self.mean) - len(TIMES)))

    def context(self, cases: Cases) -> np.ndarray:
        return (history_columns(cases, self.score, self.centre, self.unit, self.model) - self.mean) / self.scale

    def start(self, context: np.ndarray) -> np.ndarray:
        return context @ self.course[:-1] + self.course[-1]

    def spread(self, context: np.ndarray) -> np.ndarray:
        return np.exp(context[:, WIDTHS].clip(-3, 3) @ self.growth)

    def facts(self, predicted: np.ndarray, context: np.ndarray) -> np.ndarray:
        return context[:, WIDTHS].clip(-3, 3)

    def moves(self, contributions: np.ndarray, context: np.ndarray, target: int) -> np.ndarray:
        moves = super().moves(contributions, context, target) * self.spread(context)[:, None]
        moves[:, -context.shape[1] :] += context * self.course[:-1] * self.unit
        return moves

    def calibration_weights(self, cases: Cases) -> np.ndarray:
        """Every landmark counts alike, or those who left early would stand for too much."""
        return alike(cases.members) * len(np.unique(cases.subjects)) / len(np.unique(cases.members))

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        horizons = options.horizon or self.horizons
        if horizons[-1] > self.horizons[-1]:
            raise InputError(
                f"The model forecasts up to {self.horizons[-1]:g} months ahead. For {horizons[-1]:g}, fit it again "
                f"with --horizon {horizons[-1]:g}."
            )
        days = sample.schedule
        latest = np.nan_to_num(of_each(days, days.months, -1))
        sample = sample.until(latest if options.landmark is None else options.landmark)
        table = pd.DataFrame({"month": np.add.outer(sample.landmarks, horizons).ravel()})
        reasons = np.where(values_of(sample, self.score).counts > 0, "", f"no {self.score} to start from")
        return Cases(sample, np.repeat(np.arange(len(sample)), len(horizons)), table), reasons.astype(object)

    def task(self, cohort: Cohort, options: TrainingOptions) -> ForecastTask:
        from longmark.outcomes.score_forecasts import forecast_task

        return forecast_task(cohort, self.score, replace(options, horizon=options.horizon or self.horizons))


def history_columns(cases: Cases, score: str, centre: float, unit: float, model: MixedModel) -> np.ndarray:
    """What each case's earlier values say, in standard units. A member who has none is taken to be typical."""
    scores, members = values_of(cases.sample, score), cases.members
    values, years, count = (scores.values - centre) / unit, scores.elapsed / 12, scores.counts.clip(1)
    first, seen = (np.nan_to_num(of_each(scores, column, at)) for column, at in ((scores.months, 0), (years, -1)))
    posterior = model.posterior(values[:, None], years, scores.offsets, seen)
    level, slope, level_variance, slope_variance, covariance = (part[members, 0] for part in posterior)
    then = (cases.table["month"].to_numpy() - first[members]) / 12
    ahead, noise = (then - seen[members]).clip(0), model.variances[3]
    line, level = model.curve.at(then)[:, 0] + level + slope * ahead, model.curve.at(seen)[members, 0] + level
    last, mean = np.nan_to_num(of_each(scores, values, -1))[members], (scores.sums(values) / count)[members]
    variance = level_variance + ahead * (2 * covariance + ahead * slope_variance) + noise
    roughness = (scores.sums(np.abs(np.diff(values, prepend=0)) * (years > 0)) + np.sqrt(noise)) / count
    start, wait = (last + line) / 2, np.sqrt(ahead)
    late = wait - np.sqrt(model.curve.knots[-1] / 2)
    return np.column_stack(
        [
            *(wait, np.sqrt(seen)[members], np.log(variance + 1e-9), level, np.log(roughness + 1e-9)[members]),
            *(start, last - start, line - level, mean - start, np.abs(start)),
            *(late * start, late * (last - level), late * (mean - start), late * np.abs(start)),
        ]
    )
