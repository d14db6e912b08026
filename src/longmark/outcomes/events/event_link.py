"""From scores to risks: a hazard for each cause in each interval of time, and so the cumulative incidence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import exprel

from longmark.cohort import Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.outcomes.events.event_metrics import horizon_auc, status_at
from longmark.outcomes.events.event_times import (
    CENSORED,
    COMPETING,
    EVENT,
    endpoints,
    has_other_diagnosis,
    months_and_events,
)
from longmark.outcomes.landmarks import last_month
from longmark.outcomes.link import MIN_SLOPE, Link
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.linear import fit_linear

INTERVALS = 24
FEWEST_COMPETING = 10  # subjects, for the competing event to get a score of its own
FEWEST_FOLLOWED = 5  # subjects, up to whose follow-up a model gives risks
MAX_LOG_RATIO = 20.0
MAX_STEPS = 50  # towards each interval's baseline hazard
REACH = 1.25  # times the last horizon: later events do not teach the scores
# What another landmark weighs beside the task's own. A weight that fell with a subject's number of landmarks would
# tell their outcome.
LEARNING_WEIGHT, CALIBRATION_WEIGHT = 0.3, 0.1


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

    kind: ClassVar[str] = "events"
    prediction_options: ClassVar[tuple[str, ...]] = ("landmark", "horizon")

    target: str
    among: tuple[str, ...]
    landmark: float
    horizons: tuple[float, ...]
    landmarks: np.ndarray
    knots: np.ndarray
    hazards: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(
        cls, cases: Cases, target: str, among: tuple[str, ...], landmark: float, horizons: tuple[float, ...]
    ) -> EventLink:
        """The link for these training cases, not yet calibrated."""
        (months, event), at = months_and_events(cases.table), cases.landmarks
        followed = pd.Series(months).groupby(cases.subjects).max().nlargest(FEWEST_FOLLOWED).min()
        steps = np.quantile(months, np.linspace(0, 1, INTERVALS)[1:], method="lower")
        knots = np.unique([0, *horizons, followed, *steps[steps < followed]])
        targets = 1 + (len(np.unique(cases.subjects[event == COMPETING])) >= FEWEST_COMPETING)
        landmarks = np.array([at.min(), at.max(), max(at.std(), 1.0)])
        hazards, coefficients = np.zeros((2, len(knots) - 1)), np.zeros((targets, 3))
        return cls(target, among, landmark, horizons, landmarks, knots, hazards, coefficients)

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
        return (cases.landmarks.clip(least, greatest)[:, None] - self.landmark) / spread

    def datafits(self, cases: Cases, further_weight: float = LEARNING_WEIGHT) -> list[Datafit]:
        (months, event), last = months_and_events(cases.table), REACH * self.horizons[-1]
        weight = np.where(cases.landmarks == self.landmark, 1.0, further_weight)
        causes = (EVENT, COMPETING)[: len(self.coefficients)]
        # Tied events, as at yearly visits, would shrink the hazard ratios. So they take a random order.
        times = months - 1e-6 * (event != CENSORED) * np.random.default_rng(0).random(len(months))
        return [Datafit.of(Loss.COX, (event == cause) & (months <= last), weight, times) for cause in causes]

    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        return horizon_auc(status_at(*months_and_events(cases.table), self.horizons[-1]), scores[..., 0])

    def calibrated(self, scores: np.ndarray, cases: Cases) -> EventLink:
        context, datafits, coefficients = self.context(cases), self.datafits(cases, CALIBRATION_WEIGHT), []
        for score, datafit in zip(scores.T, datafits, strict=True):
            spread = score.std() if score.std() > 1e-9 else 1.0
            slope, trend, _ = fit_linear(np.column_stack([(score - score.mean()) / spread, context]), datafit, 1.0)
            slope = max(slope, MIN_SLOPE) / spread
            coefficients.append([slope, trend, -slope * score.mean()])
        link = replace(self, coefficients=np.array(coefficients))
        (months, event), ratios = months_and_events(cases.table), link._hazard_ratios(scores, cases)
        return replace(link, hazards=_baseline_hazards(self.knots, months, event, datafits[0].weight, ratios))

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        risks = self.risks(scores, cases, np.array(self.horizons))
        return pd.DataFrame(risks, columns=list(map(risk_column, self.horizons)))

    def risks(self, scores: np.ndarray, cases: Cases, months: np.ndarray) -> np.ndarray:
        """The (cases, months) chance of having had the event by each of these months after the landmark."""
        times = np.union1d(self.knots, months)
        baseline = np.diff([np.interp(times, self.knots, np.append(0, own.cumsum())) for own in self.hazards])
        ratios = self._hazard_ratios(scores, cases)
        total = ratios @ baseline
        free = np.exp(total - total.cumsum(axis=1))
        incidence = np.cumsum(free * ratios[:, :1] * baseline[0] * exprel(-total), axis=1)
        return np.pad(incidence, ((0, 0), (1, 0)))[:, np.searchsorted(times, months)].clip(0, 1)

    def effects(self) -> dict[int, tuple[str, float]]:
        return {0: (self.target, float(self.coefficients[0, 0]))}

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        sample = sample.until(_latest_visits(sample) if options.landmark is None else options.landmark)
        reasons = endpoints(sample.cohort, self.target).ended(sample)
        reasons[(reasons == "") & has_other_diagnosis(sample, self.among)] = f"not {' or '.join(self.among)}"
        reasons = np.where(reasons == "", reasons, "not at risk: " + reasons)
        return Cases.of(sample, landmark=sample.landmarks), reasons

    def _hazard_ratios(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        """Each case's hazard ratios, of the event and of the competing event."""
        slope, trend, intercept = self.coefficients.T
        logs = np.zeros((len(cases), 2))
        logs[:, : len(slope)] = scores * slope + self.context(cases) * trend + intercept
        return np.exp(logs.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO))


def risk_column(horizon: float) -> str:
    """The name of the column of predictions for a horizon."""
    return f"risk_{horizon:g}"


def _latest_visits(sample: Sample) -> np.ndarray:
    """The month of each member's last measure or diagnosis."""
    diagnosed = sample.cohort.diagnoses.groupby("subject")["month"].max().reindex(sample.subjects).to_numpy(float)
    return np.nan_to_num(np.fmax(last_month(sample.schedule), diagnosed))


def _baseline_hazards(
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
