"""The task of predicting an event: who is at risk at the landmark, and what became of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.options.reading import split_names
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases, has_data
from longmark.outcomes.events.event_link import EventLink, risk_column
from longmark.outcomes.events.event_metrics import (
    cumulative_incidence,
    event_metrics,
    measure_events,
    status_at,
    uncensored,
)
from longmark.outcomes.events.event_times import (
    COMPETING,
    EVENT,
    FROM_COLUMNS,
    Endpoints,
    check_target,
    endpoints,
    has_other_diagnosis,
    months_and_events,
)
from longmark.outcomes.landmarks import stack_landmarks
from longmark.outcomes.probabilities import decision_curve
from longmark.outcomes.severity import severity_target
from longmark.outcomes.stages import CONTROL, WINDOW, latest_diagnosis, stages
from longmark.outcomes.task import OUTSIDE, Metric, Predictions, Task
from longmark.solvers.datafits import Datafit
from longmark.text import counted

USUAL_HORIZONS = (12.0, 24.0, 36.0, 60.0)
ENOUGH = 10  # subjects with the event by a default horizon, and subjects free of it then
ENOUGH_UNCENSORED = 0.2  # at a default horizon
LEAST_UNCENSORED = 0.02  # at any horizon; below it, each of those who are left would stand for over 50
MANY_LATE = 0.1  # visits a subject that just miss the landmark


@dataclass(frozen=True)
class EventTask(Task):
    """A task whose strata are those with the event by the last horizon, and the others.

    `target` is a diagnosis, or "event" for the event columns. `among` lists the diagnoses of those who are studied.
    """

    kind: ClassVar[str] = "events"
    linear_model: ClassVar[str] = "cox"
    control_methods: ClassVar[tuple[str, ...]] = ("visits", "demographics")
    tuned_by: ClassVar[str] = "time-dependent AUC"

    target: str
    among: tuple[str, ...]
    landmark: float
    horizons: tuple[float, ...]
    endpoints: Endpoints

    @property
    def metrics(self) -> dict[str, Metric]:
        return event_metrics(self.horizons)

    @property
    def strata_names(self) -> tuple[str, ...]:
        return f"with the event within {self.horizons[-1]:g} months", "others"

    def __str__(self) -> str:
        competing = (self.endpoints.event[self.inside] == COMPETING).sum()
        then = f", and {counted(competing, 'subject')} later had a competing event" if competing else ""
        return f"{super().__str__()} The landmark is month {self.landmark:g}{then}.{self._late_visits_sentence()}"

    def test_cases(self, subjects: np.ndarray) -> Cases:
        return self._cases(self.sample.take(subjects))

    def learning_sample(self, subjects: np.ndarray) -> Sample:
        ends = np.where(self.endpoints.event == EVENT, self.endpoints.end, np.inf)
        sample = Sample.of(self.cohort).take(subjects).before(ends[subjects])
        return replace(sample, landmarks=self.sample.landmarks[subjects])

    def training_cases(self, sample: Sample) -> Cases:
        # A test taken days before the diagnosis that it led to would teach that the event can come within days.
        stacked = stack_landmarks(sample, self.endpoints.ending[sample.subjects], sample.landmarks)
        own = (self.strata[stacked.subjects] != OUTSIDE) & (stacked.landmarks == self.landmark)
        further = (_reasons(stacked, self.endpoints) == "") & ~has_other_diagnosis(stacked, self.among)
        return self._cases(stacked.take(np.flatnonzero(own | further)))

    def control_cases(self, cases: Cases) -> Cases:
        """Those at the task's own landmark, since attendance means something else at each."""
        return cases.take(np.flatnonzero(cases.landmarks == self.landmark))

    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> EventLink:
        return EventLink.of(cases, self.target, self.among, self.landmark, self.horizons)

    def measure(self, predictions: Predictions) -> dict[str, float]:
        risks = {horizon: np.asarray(predictions[risk_column(horizon)], float) for horizon in self.horizons}
        return measure_events(*months_and_events(predictions), risks)

    def calibration(self, predictions: pd.DataFrame) -> dict[str, float]:
        observed = cumulative_incidence(*months_and_events(predictions), np.array(self.horizons))[0]
        return {
            f"observed_to_expected_{horizon:g}": float(share / max(predictions[risk_column(horizon)].mean(), 1e-12))
            for horizon, share in zip(self.horizons, observed, strict=True)
        }

    def decision_curve(self, predictions: pd.DataFrame) -> pd.DataFrame:
        status = status_at(*months_and_events(predictions), self.horizons[-1])
        risk = predictions[risk_column(self.horizons[-1])].to_numpy(float)
        return decision_curve(status.positive, risk, status.weight)

    def permuted(self, donors: np.ndarray) -> EventTask:
        sources, (start, *outcome) = self._donor_of_each(donors), self.endpoints
        ends = Endpoints(start, *(part[sources] for part in outcome))
        return replace(self, strata=self.strata[sources], controls=self.controls[sources], endpoints=ends)

    def pinned(self, options: TrainingOptions) -> TrainingOptions:
        return replace(options, horizon=self.horizons)

    def related(self, sample: Sample) -> dict[str, tuple[Cases, Datafit]]:
        return severity_target(sample)

    def check_size(self, least: int, purpose: str) -> None:
        """Refuse a task with too few events by its first horizon, or too few who reach its last."""
        months, event = self.endpoints.after(self.inside, self.landmark)
        first, last = self.horizons[0], self.horizons[-1]
        if (events := (event == EVENT).sum()) < least:
            raise InputError(
                f"Task {self.name} has {counted(events, 'event')} among the {counted(len(event), 'subject')} at risk "
                f"at month {self.landmark:g}, and needs at least {least} {purpose}.{self.outside_sentence}"
            )
        reaching = status_at(months, event, last).free.sum()
        if reaching < 2 * least or uncensored(months, event, last) < LEAST_UNCENSORED:
            raise InputError(
                f"Task {self.name}: only {reaching:,} of {len(event):,} subjects are followed, free of the event, for "
                f"{last:g} months after month {self.landmark:g}. Lower --horizon; half are followed for "
                f"{np.median(months):.3g} months."
            )
        if (events := status_at(months, event, first).positive.sum()) < least:
            raise InputError(
                f"Task {self.name} has {counted(events, 'event')} within {first:g} months, and needs at least {least}. "
                f"Raise --horizon to {np.ceil(np.sort(months[event == EVENT])[least - 1]):g} or more."
            )

    def _late_visits_sentence(self) -> str:
        """Advice, after a space, if many visits just miss the landmark."""
        nearest = Sample.of(self.cohort).until(self.landmark, WINDOW).schedule
        late = nearest.months[(nearest.months > self.landmark) & (self.strata[nearest.owners] != OUTSIDE)]
        if len(late) <= MANY_LATE * len(self.inside):
            return ""
        return (
            f" Not used, since they fall just after it: {counted(len(late), 'visit')}. "
            f"--landmark {np.ceil(late.max()):g} would take them in."
        )

    def _cases(self, sample: Sample) -> Cases:
        months, event = self.endpoints.after(sample.subjects, sample.landmarks)
        return Cases.of(sample, months=months, event=event)


def event_task(cohort: Cohort, target: str, options: TrainingOptions) -> EventTask:
    """The task of everyone who is at risk at the landmark, is followed after it, and has any data by then."""
    target = FROM_COLUMNS if target.casefold() == FROM_COLUMNS else target
    check_target(cohort, target)
    cohort, landmark = cohort.with_features(), float(options.landmark or 0)
    sample, ends = Sample.of(cohort).until(landmark), endpoints(cohort, target)
    reasons, among = _reasons(sample, ends), tuple(split_names(options.among))
    months, event = ends.after(sample.subjects, landmark)
    if not (horizons := options.horizon):
        studied = (reasons == "") & ~has_other_diagnosis(sample, among)
        horizons = _default_horizons(months[studied], event[studied])
    strata = np.select([reasons != "", (event == EVENT) & (months <= horizons[-1])], [OUTSIDE, 0], 1)
    controls = stages(latest_diagnosis(cohort, landmark)) == CONTROL
    return EventTask(f"time-to:{target}", sample, strata, reasons, controls, target, among, landmark, horizons, ends)


def event_task_of(link: EventLink, cohort: Cohort, options: TrainingOptions) -> EventTask:
    """A model's task on another cohort."""
    return event_task(cohort, link.target, replace(options, horizon=options.horizon or link.horizons))


def _reasons(sample: Sample, ends: Endpoints) -> np.ndarray:
    """Why each member cannot be studied at their landmark, or ""."""
    ended, unknown = ends.ended(sample), ends.unknown(sample)
    return np.select(
        [ended != "", unknown != "", ~has_data(sample)], [ended, unknown, "no measure by the landmark"], ""
    )


def _default_horizons(months: np.ndarray, event: np.ndarray) -> tuple[float, ...]:
    """The last three of the usual horizons that follow-up can bear; failing those, the median time of an event."""

    def is_borne(horizon: float) -> bool:
        status = status_at(months, event, horizon)
        fewest = min(status.positive.sum(), status.free.sum())
        return bool(fewest >= ENOUGH and uncensored(months, event, horizon) >= ENOUGH_UNCENSORED)

    if not (event == EVENT).any():
        return USUAL_HORIZONS[:1]
    return tuple(filter(is_borne, USUAL_HORIZONS))[-3:] or (float(np.ceil(np.median(months[event == EVENT]))),)
