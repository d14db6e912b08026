"""The link of a forecast: a score's own past, and the course that it suggests."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.score_link import ScoreLink
from longmark.outcomes.scores import of_each, values_of
from longmark.outcomes.task import Cases
from longmark.solvers.trajectories import MixedModel
from longmark.solvers.vectors import moments

if TYPE_CHECKING:
    from longmark.outcomes.score_forecasts import ForecastTask

TIMES = ("time ahead", "landmark")
PAST = ("last", "line", "level", "mean", "lowest", "highest")
WIDTHS = ("time ahead", "uncertainty", "level", "roughness")


@dataclass(frozen=True, kw_only=True)
class ForecastLink(ScoreLink):
    """A forecast starts from the mean of the last value and the mixed model's line.

    Attributes
    ----------
    horizons : the months ahead that it was trained for.
    model : of the score in standard units, in years from a subject's first value.
    mean, scale : of the columns of `past`.
    carry_forward : whether it starts from the last value alone.
    """

    widening: ClassVar[int] = 2

    horizons: tuple[float, ...]
    model: MixedModel
    mean: dict[str, float]
    scale: dict[str, float]
    carry_forward: bool = False

    @classmethod
    def fit(cls, cases: Cases, known: Visits, **fields: Any) -> ForecastLink:
        """Learn from the training cases, and every value of their subjects."""
        values = (known.values[:, None] - fields["centre"]) / fields["unit"]
        link = cls(model=MixedModel.fit(values, known.elapsed / 12, known.offsets, p=2), mean={}, scale={}, **fields)
        past = link.past(cases)
        mean, scale = (dict(zip(past, row.tolist(), strict=True)) for row in moments(np.column_stack([*past.values()])))
        return replace(link, mean=mean, scale=scale)

    @property
    def context_names(self) -> tuple[str, ...]:
        return (*TIMES, *[self.score] * len(PAST))

    def past(self, cases: Cases) -> dict[str, np.ndarray]:
        """What each case's earlier values say, in standard units. A member who has none is taken to be typical."""
        scores, members, model = values_of(cases.sample, self.score), cases.members, self.model
        values, years, count = (scores.values - self.centre) / self.unit, scores.elapsed / 12, scores.counts.clip(1)
        first, seen = (np.nan_to_num(of_each(scores, column, at)) for column, at in ((scores.months, 0), (years, -1)))
        line = [part[members, 0] for part in model.posterior(values[:, None], years, scores.offsets, seen)]
        level, slope, level_variance, slope_variance, covariance = line
        then = (cases.table["month"].to_numpy() - first[members]) / 12
        ahead, lowest, highest = then - seen[members], np.zeros(len(scores)), np.zeros(len(scores))
        if len(values):
            lowest[scores.counts > 0] = np.minimum.reduceat(values, scores.baselines)
            highest[scores.counts > 0] = np.maximum.reduceat(values, scores.baselines)
        variance = level_variance + ahead * (2 * covariance + ahead * slope_variance) + model.variances[3]
        steps = np.abs(np.diff(values, prepend=0)) * (years > 0)
        noise = np.sqrt(model.variances[3])
        return {
            "time ahead": np.sqrt(ahead.clip(0)),
            "landmark": np.sqrt(seen[members]),
            "last": np.nan_to_num(of_each(scores, values, -1))[members],
            "line": model.curve.at(then)[:, 0] + level + slope * ahead,
            "level": model.curve.at(seen)[members, 0] + level,
            "mean": (scores.sums(values) / count)[members],
            "lowest": lowest[members],
            "highest": highest[members],
            "uncertainty": np.log(variance + 1e-9),
            "roughness": np.log((scores.sums(steps) + noise) / count + 1e-9)[members],
        }

    def start(self, cases: Cases) -> np.ndarray:
        past = self.past(cases)
        return past["last"] if self.carry_forward else (past["last"] + past["line"]) / 2

    def context(self, cases: Cases) -> np.ndarray:
        return self._standard(cases, (*TIMES, *PAST))

    def facts(self, predicted: np.ndarray, cases: Cases) -> np.ndarray:
        return self._standard(cases, WIDTHS).clip(-3, 3)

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

    def _standard(self, cases: Cases, names: tuple[str, ...]) -> np.ndarray:
        past = self.past(cases)
        return np.column_stack([(past[name] - self.mean[name]) / self.scale[name] for name in names])
