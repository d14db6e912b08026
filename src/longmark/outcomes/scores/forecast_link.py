"""The link of a forecast: a score's own past, and the course that it suggests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.scores.score_intervals import error_sizes
from longmark.outcomes.scores.score_link import ScoreLink, training_weights
from longmark.outcomes.scores.score_metrics import alike
from longmark.outcomes.scores.score_past import COLUMNS, TIMES, UNITLESS, own_past
from longmark.outcomes.scores.score_task import of_each, values_of
from longmark.outcomes.task import Cases
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear
from longmark.solvers.trajectories import MixedModel

if TYPE_CHECKING:
    from longmark.outcomes.scores.forecast_task import ForecastTask

AHEAD = COLUMNS.index("time ahead")
START, CARRIED = (np.isin(COLUMNS, names).astype(float) for names in (["start"], ["start", "last"]))
WIDENING = ("time ahead", "time unseen", "uncertainty")
WIDTHS = [COLUMNS.index(name) for name in (*WIDENING, "follow-up so far", "roughness", "level", "extremity")]
LEAST_SCALE = 0.3  # a column that hardly varied in training, as the time ahead may not, must not explode later
DOUBT = 1.5  # standard errors by which forecasts must beat the last value to be trusted at all
FREEDOM = 0.08  # C of the regression on the score's own past


@dataclass(frozen=True, kw_only=True)
class ForecastLink(ScoreLink):
    """A forecast starts from a median regression on the score's own past, and on the time ahead.

    Attributes
    ----------
    horizons : the months ahead that it was trained for, and that the training visits reached.
    model : of the score in standard units, in years from a subject's first value.
    mean, scale : they standardise the context.
    course : from the context and a constant to the starting value.
    soonest : the years ahead from which the training cases are many. Before that, change is in proportion to time.
    growth : from the WIDTHS of the context to the logarithm of the spread.
    """

    widening: ClassVar[int] = len(WIDENING)

    horizons: tuple[float, ...]
    model: MixedModel
    mean: np.ndarray
    scale: np.ndarray
    course: np.ndarray
    soonest: float
    growth: np.ndarray

    @classmethod
    def fit(cls, cases: Cases, known: Visits, carry_forward: bool = False, **fields: Any) -> ForecastLink:
        """Learn from the training cases, and every `known` value of their subjects."""
        centre, unit = fields["centre"], fields["unit"]
        model = MixedModel.fit((known.values[:, None] - centre) / unit, known.elapsed / 12, known.offsets, p=2)
        columns, weights = own_past(cases, fields["score"], centre, unit, model), training_weights(cases.subjects)
        observed, first = (cases.table["observed"].to_numpy() - centre) / unit, CARRIED if carry_forward else START
        typical = np.where(np.arange(len(COLUMNS)) < UNITLESS, 1, np.abs(observed - columns @ START).mean() + 1e-9)
        mean, scale = columns.mean(axis=0), np.maximum(columns.std(axis=0), LEAST_SCALE * typical)
        X, course = (columns - mean) / scale, np.append(first * scale, first @ mean)
        if not carry_forward:
            course += fit_linear(X, Datafit.of(Loss.ABSOLUTE, observed - columns @ first, weights), FREEDOM, tol=1e-2)
        errors = np.abs(observed - X @ course[:-1] - course[-1])
        growth = error_sizes(X[:, WIDTHS].clip(-3, 3), errors, weights, cls.widening)[:-1]
        soonest = float(np.quantile(columns[:, AHEAD], 0.02) ** 2)
        return cls(model=model, mean=mean, scale=scale, course=course, soonest=soonest, growth=growth, **fields)

    @property
    def context_names(self) -> tuple[str, ...]:
        return (*COLUMNS[:TIMES], *[self.score] * (len(COLUMNS) - TIMES))

    def context(self, cases: Cases) -> np.ndarray:
        return (own_past(cases, self.score, self.centre, self.unit, self.model) - self.mean) / self.scale

    def start(self, context: np.ndarray) -> np.ndarray:
        course = self._courses(context)
        return (context * course[:, :-1]).sum(axis=1) + course[:, -1]

    def spread(self, context: np.ndarray) -> np.ndarray:
        return np.exp(context[:, WIDTHS].clip(-3, 3) @ self.growth) * self._elapsed(context)

    def facts(self, predicted: np.ndarray, context: np.ndarray) -> np.ndarray:
        return context[:, WIDTHS].clip(-3, 3)

    def moves(self, contributions: np.ndarray, context: np.ndarray, target: int) -> np.ndarray:
        moves = super().moves(contributions, context, target) * self.spread(context)[:, None]
        moves[:, -context.shape[1] :] += context * self._courses(context)[:, :-1] * self.unit
        return moves

    def calibration_weights(self, cases: Cases) -> np.ndarray:
        """Every landmark counts alike, or those who left early would stand for too much."""
        return alike(cases.members) * len(np.unique(cases.subjects)) / len(np.unique(cases.members))

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        horizons = options.horizon or self.horizons
        if horizons[-1] > self.horizons[-1]:
            raise InputError(
                f"The model forecasts up to {self.horizons[-1]:g} months ahead. For {horizons[-1]:g}, fit it again "
                f"with --horizon {horizons[-1]:g}, on visits that reach that far."
            )
        days = sample.schedule
        latest = np.nan_to_num(of_each(days, days.months, -1))
        sample = sample.until(latest if options.landmark is None else options.landmark)
        table = pd.DataFrame({"month": np.add.outer(sample.landmarks, horizons).ravel()})
        reasons = np.where(values_of(sample, self.score).counts > 0, "", f"no {self.score} to start from")
        return Cases(sample, np.repeat(np.arange(len(sample)), len(horizons)), table), reasons.astype(object)

    def task(self, cohort: Cohort, options: TrainingOptions) -> ForecastTask:
        from longmark.outcomes.scores.forecast_task import forecast_task

        return forecast_task(cohort, self.score, replace(options, horizon=options.horizon or self.horizons))

    def _scaled(self, scores: np.ndarray, cases: Cases, context: np.ndarray) -> ForecastLink:
        """Also drawn back to the last value, as far as it is in doubt that the forecasts beat it."""
        link, last, observed = super()._scaled(scores, cases, context), self._course_of(CARRIED), self._observed(cases)
        gains = np.abs(observed - context @ last[:-1] - last[-1]) - np.abs(observed - link._values(scores, context))
        gains = pd.Series(gains * self.calibration_weights(cases)).groupby(cases.subjects).sum()
        trust = float(1 - (DOUBT * gains.sem() / gains.mean()) ** 4 if gains.mean() > DOUBT * gains.sem() else 0)
        course = last + trust * (link.course - last)
        return replace(link, course=course, slope=trust * link.slope, intercept=trust * link.intercept)

    def _elapsed(self, context: np.ndarray) -> np.ndarray:
        """The share of `soonest` that each case looks ahead, up to 1."""
        return ((context[:, AHEAD] * self.scale[AHEAD] + self.mean[AHEAD]) ** 2 / self.soonest).clip(1e-3, 1)

    def _courses(self, context: np.ndarray) -> np.ndarray:
        """Each case's `course`, which sets out from the last value."""
        last = self._course_of(CARRIED)
        return last + np.outer(self._elapsed(context), self.course - last)

    def _course_of(self, weights: np.ndarray) -> np.ndarray:
        """The `course` that adds up the columns of `own_past` with these weights."""
        return np.append(weights * self.scale, weights @ self.mean)
