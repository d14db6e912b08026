"""From a model's scores to a predicted value and its interval."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from longmark.outcomes.cases import Cases
from longmark.outcomes.link import Link
from longmark.outcomes.scores.score_intervals import fit_widths, interval
from longmark.outcomes.scores.score_metrics import subject_weights
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear


@dataclass(frozen=True, kw_only=True)
class ScoreLink(Link):
    """A prediction is a starting value, plus what a model adds to it. Both are in standard units.

    Attributes
    ----------
    score : the feature's name.
    centre, unit : the training values' median and standard deviation.
    limits : the scale's floor and ceiling, which may be infinite.
    slope, intercept : from the model's score to what it adds.
    widths : as from `fit_widths`.
    """

    kind: ClassVar[str] = "scores"
    widening: ClassVar[int] = 0  # how many of the leading `width_columns` may only widen an interval

    score: str
    centre: float
    unit: float
    limits: tuple[float, float]
    slope: float = 1.0
    intercept: float = 0.0
    widths: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))

    def start(self, context: np.ndarray) -> np.ndarray:
        """Each case's starting value."""
        return np.zeros(len(context))

    def spread(self, context: np.ndarray) -> np.ndarray:
        """How far each case may stray from its start, against a typical case. A model's score is in this unit."""
        return np.ones(len(context))

    @abstractmethod
    def width_columns(self, predicted: np.ndarray, context: np.ndarray) -> np.ndarray:
        """The columns on which the width of an interval depends."""

    def calibration_weights(self, cases: Cases) -> np.ndarray:
        """How much each case counts towards the coverage; 1 is one subject's worth."""
        return subject_weights(cases.subjects)

    def datafits(self, cases: Cases) -> list[Datafit]:
        return [self._datafit(cases, self.context(cases))]

    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        target = self.datafits(cases)[0]
        return -np.average(np.abs(scores[:, :, 0] - target.y), axis=1, weights=target.weight)

    def calibrated(self, scores: np.ndarray, cases: Cases) -> Self:
        context = self.context(cases)
        link = self._scaled(scores, cases, context) if scores.any() else self
        predicted = link._predicted(scores, context)
        errors, columns = self._observed(cases) - predicted, self.width_columns(predicted, context)
        return replace(link, widths=fit_widths(errors, columns, self.calibration_weights(cases), self.widening))

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        context = self.context(cases)
        predicted = self._predicted(scores, context)
        low, high = interval(self.widths, predicted, self.width_columns(predicted, context))
        values = (self.centre + self.unit * np.column_stack([predicted, low, high])).clip(*self.limits)
        return pd.DataFrame(values, columns=["predicted", "low", "high"])

    def effects(self) -> dict[int, tuple[str, float]]:
        return {0: (self.score, self.slope * self.unit)}

    def _scaled(self, scores: np.ndarray, cases: Cases, context: np.ndarray) -> Self:
        """With the slope and intercept that suit these scores. Scores that mislead are not used."""
        target = self._datafit(cases, context)
        slope, intercept = fit_linear(scores, target, 100.0, tol=1e-2)
        if slope < 0:
            slope, intercept = fit_linear(0 * scores, target, 100.0, tol=1e-2)
        return replace(self, slope=float(slope), intercept=float(intercept))

    def _observed(self, cases: Cases) -> np.ndarray:
        """In standard units."""
        return (cases.table["observed"].to_numpy() - self.centre) / self.unit

    def _datafit(self, cases: Cases, context: np.ndarray) -> Datafit:
        """What remains for a model to add to the start, in units of the spread."""
        spread, weights = self.spread(context), training_weights(cases.subjects)
        remainder = (self._observed(cases) - self.start(context)) / spread
        return Datafit.of(Loss.ABSOLUTE, remainder, weights * spread / np.average(spread, weights=weights))

    def _predicted(self, scores: np.ndarray, context: np.ndarray) -> np.ndarray:
        """In standard units, within the scale's limits."""
        added = self.spread(context) * (self.slope * scores[:, 0] + self.intercept)
        return (self.start(context) + added).clip(*(np.array(self.limits) - self.centre) / self.unit)


def training_weights(subjects: np.ndarray) -> np.ndarray:
    """A subject counts as the square root of their number of cases, which overlap; and as 1 on average."""
    weights = subject_weights(subjects)
    return np.sqrt(weights) * weights.sum() / np.sqrt(weights).sum()
