"""The link of a forecast: a score's own past, and the course that it suggests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Sample, Visits
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.outcomes.landmarks import last_month
from longmark.outcomes.scores.score_intervals import fit_error_sizes
from longmark.outcomes.scores.score_link import ScoreLink, training_weights
from longmark.outcomes.scores.score_metrics import subject_weights
from longmark.outcomes.scores.score_past import COLUMNS, TIMES, UNITLESS, own_past
from longmark.outcomes.scores.score_task import values_of
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear
from longmark.solvers.trajectories import MixedModel

AHEAD = COLUMNS.index("time ahead")
# The weights of the columns that add up to the usual start, and to the last value.
START, CARRIED = (np.isin(COLUMNS, names).astype(float) for names in (["start"], ["start", "last"]))
WIDENING = ("time ahead", "time unseen", "uncertainty")
WIDTHS = [COLUMNS.index(name) for name in (*WIDENING, "follow-up so far", "roughness", "level", "extremity")]
LEAST_SCALE = 0.3  # a column that hardly varied in training, as the time ahead may not, must not explode later
MIN_Z = 1.5  # standard errors by which forecasts must beat the last value to be trusted at all
COURSE_C = 0.08  # inverse penalty of the regression on the score's own past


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

    prediction_options: ClassVar[tuple[str, ...]] = ("landmark", "horizon")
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
        observed = (cases.table["observed"].to_numpy() - centre) / unit
        typical = np.where(np.arange(len(COLUMNS)) < UNITLESS, 1, np.abs(observed - columns @ START).mean() + 1e-9)
        mean, scale = columns.mean(axis=0), np.maximum(columns.std(axis=0), LEAST_SCALE * typical)
        X = (columns - mean) / scale
        first = CARRIED if carry_forward else START
        course = _course_of(first, mean, scale)
        if not carry_forward:
            course += fit_linear(X, Datafit.of(Loss.ABSOLUTE, observed - columns @ first, weights), COURSE_C, tol=1e-2)
        errors = np.abs(observed - X @ course[:-1] - course[-1])
        growth = fit_error_sizes(_width_columns(X), errors, weights, cls.widening)[:-1]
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
        return np.exp(_width_columns(context) @ self.growth) * self._elapsed(context)

    def width_columns(self, predicted: np.ndarray, context: np.ndarray) -> np.ndarray:
        return _width_columns(context)

    def moves(self, contributions: np.ndarray, context: np.ndarray, target: int) -> np.ndarray:
        moves = super().moves(contributions, context, target) * self.spread(context)[:, None]
        moves[:, -context.shape[1] :] += context * self._courses(context)[:, :-1] * self.unit
        return moves

    def calibration_weights(self, cases: Cases) -> np.ndarray:
        """Every landmark counts alike, or those who left early would stand for too much."""
        return subject_weights(cases.members) * len(np.unique(cases.subjects)) / len(np.unique(cases.members))

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        horizons = options.horizon or self.horizons
        if horizons[-1] > self.horizons[-1]:
            raise InputError(
                f"The model forecasts up to {self.horizons[-1]:g} months ahead. For {horizons[-1]:g}, fit it again "
                f"with --horizon {horizons[-1]:g}, on visits that reach that far."
            )
        latest = np.nan_to_num(last_month(sample.schedule))
        sample = sample.until(latest if options.landmark is None else options.landmark)
        table = pd.DataFrame({"month": np.add.outer(sample.landmarks, horizons).ravel()})
        reasons = np.where(values_of(sample, self.score).counts > 0, "", f"no {self.score} to start from")
        return Cases(sample, np.repeat(np.arange(len(sample)), len(horizons)), table), reasons.astype(object)

    def _scaled(self, scores: np.ndarray, cases: Cases, context: np.ndarray) -> ForecastLink:
        """Also drawn back to the last value, as far as it is in doubt that the forecasts beat it."""
        link = super()._scaled(scores, cases, context)
        last, observed = self._carried, self._observed(cases)
        gains = np.abs(observed - context @ last[:-1] - last[-1]) - np.abs(observed - link._predicted(scores, context))
        by_subject = pd.Series(gains * self.calibration_weights(cases)).groupby(cases.subjects).sum()
        gain, margin = by_subject.mean(), MIN_Z * by_subject.sem()
        trust = float(1 - (margin / gain) ** 4) if gain > margin else 0.0
        course = last + trust * (link.course - last)
        return replace(link, course=course, slope=trust * link.slope, intercept=trust * link.intercept)

    def _elapsed(self, context: np.ndarray) -> np.ndarray:
        """The share of `soonest` that each case looks ahead, up to 1."""
        return ((context[:, AHEAD] * self.scale[AHEAD] + self.mean[AHEAD]) ** 2 / self.soonest).clip(1e-3, 1)

    def _courses(self, context: np.ndarray) -> np.ndarray:
        """Each case's `course`, which sets out from the last value."""
        return self._carried + np.outer(self._elapsed(context), self.course - self._carried)

    @property
    def _carried(self) -> np.ndarray:
        """The `course` that gives the last value."""
        return _course_of(CARRIED, self.mean, self.scale)


def _course_of(weights: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The coefficients and constant that add up the columns of `own_past` with these weights, once standardised."""
    return np.append(weights * scale, weights @ mean)


def _width_columns(context: np.ndarray) -> np.ndarray:
    return context[:, WIDTHS].clip(-3, 3)
