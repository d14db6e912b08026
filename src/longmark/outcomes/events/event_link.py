"""From scores to risks: a hazard for each cause in each interval of time, and so the cumulative incidence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import exprel

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.events.event_metrics import horizon_auc
from longmark.outcomes.events.event_times import CENSORED, COMPETING, EVENT, endpoints, is_other
from longmark.outcomes.task import MIN_SLOPE, Cases, Link
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear

if TYPE_CHECKING:
    from longmark.outcomes.events.event_task import EventTask

INTERVALS = 24
FEWEST_COMPETING = 10  # subjects, for the competing event to get a score of its own
FEWEST_FOLLOWED = 5  # subjects, up to whose follow-up a model gives risks
MAX_LOG_RATIO = 20.0
MAX_STEPS = 50
REACH = 1.25  # times the last horizon: later events do not teach the scores
# What another landmark weighs beside the task's own. A weight that fell with a subject's number of landmarks would
# tell their outcome.
IN_LEARNING, IN_CALIBRATION = 0.3, 0.1


@dataclass(frozen=True)
class EventLink(Link):
    """The link of a time to an event. The event has a target, and so has the competing event unless it is rare.

    Attributes
    ----------
    target : the diagnosis to reach, or "event".
    among : the diagnoses of those who are scored; empty for all.
    landmark : the task's month of prediction.
    horizons : the months ahead that have a column.
    landmarks : the least, the greatest and the spread of the training landmarks.
    knots : the months ahead that bound the intervals, from 0.
    hazards : (2, intervals): the baseline hazard of the event and of the competing event, over each interval.
    coefficients : (targets, 3): from a target's score, the landmark's column and 1, to its log hazard ratio.
    """

    target: str
    among: tuple[str, ...]
    landmark: float
    horizons: tuple[float, ...]
    landmarks: np.ndarray
    knots: np.ndarray
    hazards: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(cls, task: EventTask, cases: Cases) -> EventLink:
        """The link for these training cases, not yet calibrated."""
        (months, event), at = outcomes(cases.table), _landmarks(cases)
        followed = np.sort(pd.Series(months).groupby(cases.subjects).max())[-FEWEST_FOLLOWED:][0]
        steps = np.quantile(months, np.linspace(0, 1, INTERVALS)[1:], method="lower")
        knots = np.unique([0, *task.horizons, followed, *steps[steps < followed]])
        targets = 1 + (len(np.unique(cases.subjects[event == COMPETING])) >= FEWEST_COMPETING)
        landmarks = np.array([at.min(), at.max(), max(at.std(), 1.0)])
        hazards, coefficients = np.zeros((2, len(knots) - 1)), np.zeros((targets, 3))
        return cls(task.target, task.among, task.landmark, task.horizons, landmarks, knots, hazards, coefficients)

    @property
    def context_names(self) -> tuple[str, ...]:
        return ("month of prediction",)

    def asked(self, options: TrainingOptions) -> EventLink:
        horizons = options.horizon or self.horizons
        if horizons[-1] > self.knots[-1]:
            raise InputError(
                f"--horizon {horizons[-1]:g} is too far: few training subjects were followed beyond "
                f"{np.floor(self.knots[-1]):g} months. Lower it."
            )
        return replace(self, horizons=horizons)

    def context(self, cases: Cases) -> np.ndarray:
        least, greatest, spread = self.landmarks
        return (_landmarks(cases).clip(least, greatest)[:, None] - self.landmark) / spread

    def datafits(self, cases: Cases, further: float = IN_LEARNING) -> list[Datafit]:
        (months, event), last = outcomes(cases.table), REACH * self.horizons[-1]
        weight = np.where(_landmarks(cases) == self.landmark, 1.0, further)
        causes = (EVENT, COMPETING)[: len(self.coefficients)]
        # Tied events, as at yearly visits, would shrink the hazard ratios. So they take a random order.
        times = months - 1e-6 * (event != CENSORED) * np.random.default_rng(0).random(len(months))
        return [Datafit.of(Loss.COX, (event == cause) & (months <= last), weight, times) for cause in causes]

    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        return horizon_auc(*outcomes(cases.table), scores[..., 0], self.horizons[-1])

    def calibrated(self, scores: np.ndarray, cases: Cases) -> EventLink:
        context, datafits, coefficients = self.context(cases), self.datafits(cases, IN_CALIBRATION), []
        for score, datafit in zip(scores.T, datafits, strict=True):
            spread = score.std() if score.std() > 1e-9 else 1.0
            slope, trend, _ = fit_linear(np.column_stack([(score - score.mean()) / spread, context]), datafit, 1.0)
            slope = max(slope, MIN_SLOPE) / spread
            coefficients.append([slope, trend, -slope * score.mean()])
        link = replace(self, coefficients=np.array(coefficients))
        ratios = link._ratios(scores, cases)
        return replace(link, hazards=_baseline(self.knots, *outcomes(cases.table), datafits[0].weight, ratios))

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        risks = self.risks(scores, cases, np.array(self.horizons))
        return pd.DataFrame(risks, columns=[f"risk_{horizon:g}" for horizon in self.horizons])

    def risks(self, scores: np.ndarray, cases: Cases, months: np.ndarray) -> np.ndarray:
        """The (cases, months) chance of having had the event by each of these months after the landmark."""
        times = np.union1d(self.knots, months)
        baseline = np.diff([np.interp(times, self.knots, np.append(0, own.cumsum())) for own in self.hazards])
        ratios = self._ratios(scores, cases)
        total = ratios @ baseline
        free = np.exp(total - total.cumsum(axis=1))
        incidence = np.cumsum(free * ratios[:, :1] * baseline[0] * exprel(-total), axis=1)
        return np.pad(incidence, ((0, 0), (1, 0)))[:, np.searchsorted(times, months)].clip(0, 1)

    def effects(self) -> dict[int, tuple[str, float]]:
        return {0: (self.target, float(self.coefficients[0, 0]))}

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        sample = sample.until(_latest_visits(sample) if options.landmark is None else options.landmark)
        reasons = endpoints(sample.cohort, self.target).ended(sample)
        reasons[(reasons == "") & is_other(sample, self.among)] = f"not {' or '.join(self.among)}"
        reasons = np.where(reasons == "", reasons, "not at risk: " + reasons)
        return Cases(sample, np.arange(len(sample)), pd.DataFrame({"landmark": sample.landmarks})), reasons

    def task(self, cohort: Cohort, options: TrainingOptions) -> EventTask:
        from longmark.outcomes.events.event_task import event_task

        return event_task(cohort, self.target, replace(options, horizon=options.horizon or self.horizons))

    def _ratios(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        """Each case's hazard ratios, of the event and of the competing event."""
        slope, trend, intercept = self.coefficients.T
        logs = np.zeros((len(cases), 2))
        logs[:, : len(slope)] = scores * slope + self.context(cases) * trend + intercept
        return np.exp(logs.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO))


def outcomes(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The `months` and the `event` of a table of cases."""
    return table["months"].to_numpy(float), table["event"].to_numpy(int)


def _landmarks(cases: Cases) -> np.ndarray:
    return cases.sample.landmarks[cases.members]


def _latest_visits(sample: Sample) -> np.ndarray:
    """The month of each member's last measure or diagnosis."""
    days, latest = sample.schedule, np.full(len(sample), np.nan)
    latest[days.owners] = days.months
    diagnosed = sample.cohort.diagnoses.groupby("subject")["month"].max().reindex(sample.subjects).to_numpy(float)
    return np.nan_to_num(np.fmax(latest, diagnosed))


def _baseline(
    knots: np.ndarray, months: np.ndarray, event: np.ndarray, weight: np.ndarray, ratios: np.ndarray
) -> np.ndarray:
    """The hazards under which each interval expects as many events as it saw. Breslow's are too low under ties."""
    hazards = np.zeros((2, len(knots) - 1))
    for hazard, start, end in zip(hazards.T, knots, knots[1:], strict=False):
        own = months > start
        seen = [weight[own & (months <= end) & (event == cause)].sum() for cause in (EVENT, COMPETING)]
        watched = np.where(event == CENSORED, (np.minimum(months, end) - start) / (end - start), 1.0)
        exposure = ratios[own] * watched[own, None]
        for _ in range(MAX_STEPS):
            before = hazard.sum()
            hazard[:] = seen / np.maximum((weight[own] * exprel(-exposure @ hazard)) @ exposure, 1e-300)
            if hazard.sum() <= before * 1.001:
                break
    return hazards
