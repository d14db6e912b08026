"""From a model's scores to a predicted value and its interval."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from longmark.outcomes.score_intervals import fit_widths, interval
from longmark.outcomes.score_metrics import alike
from longmark.outcomes.task import Cases, Link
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

    widening: ClassVar[int] = 0  # how many of the leading `facts` may only widen an interval

    score: str
    centre: float
    unit: float
    limits: tuple[float, float]
    slope: float = 1.0
    intercept: float = 0.0
    widths: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))

    @abstractmethod
    def start(self, cases: Cases) -> np.ndarray:
        """Each case's starting value."""

    @abstractmethod
    def facts(self, predicted: np.ndarray, cases: Cases) -> np.ndarray:
        """The columns on which the width of an interval depends."""

    def datafits(self, cases: Cases) -> list[Datafit]:
        observed = (cases.table["observed"].to_numpy() - self.centre) / self.unit
        return [Datafit.of(Loss.ABSOLUTE, observed - self.start(cases), alike(cases.subjects))]

    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        target = self.datafits(cases)[0]
        return -np.average(np.abs(scores[:, :, 0] - target.y), axis=1, weights=target.weight)

    def calibrated(self, scores: np.ndarray, cases: Cases) -> Self:
        target, link = self.datafits(cases)[0], self
        if scores.any():
            slope, intercept = fit_linear(scores, target, 100.0)
            if slope < 0:
                slope, intercept = fit_linear(0 * scores, target, 100.0)
            link = replace(self, slope=float(slope), intercept=float(intercept))
        predicted = link._values(scores, cases)
        errors = (cases.table["observed"].to_numpy() - self.centre) / self.unit - predicted
        return replace(link, widths=fit_widths(errors, self.facts(predicted, cases), target.weight, self.widening))

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        predicted = self._values(scores, cases)
        standard = np.column_stack([predicted, *interval(self.widths, predicted, self.facts(predicted, cases))])
        values = (self.centre + self.unit * standard).clip(*self.limits)
        return pd.DataFrame(values, columns=["predicted", "low", "high"])

    def effects(self) -> dict[int, tuple[str, float]]:
        return {0: (self.score, self.slope * self.unit)}

    def _values(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        limits = (np.array(self.limits) - self.centre) / self.unit
        return (self.start(cases) + self.slope * scores[:, 0] + self.intercept).clip(*limits)
