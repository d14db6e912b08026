"""The time to an event as an outcome: who is at risk at the landmark, and what became of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.options.reading import split_names
from longmark.options.study import TrainingOptions
from longmark.outcomes.decisions import decision_curve
from longmark.outcomes.events.event_link import EventLink, outcomes
from longmark.outcomes.events.event_metrics import (
    cumulative_incidence,
    event_metrics,
    known_by,
    measure_events,
    uncensored,
)
from longmark.outcomes.events.event_times import (
    COMPETING,
    EVENT,
    FROM_COLUMNS,
    Endpoints,
    check_target,
    endpoints,
    is_other,
)
from longmark.outcomes.landmarks import stack_landmarks
from longmark.outcomes.severity import severity_cases
from longmark.outcomes.stages import CONTROL, WINDOW, latest_diagnosis, stages
from longmark.outcomes.task import OUTSIDE, Cases, Metric, Task, has_data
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
        text = super().__str__() + f" The landmark is month {self.landmark:g}{then}."
        nearest = Sample.of(self.cohort).until(self.landmark, WINDOW).schedule
        late = nearest.months[(nearest.months > self.landmark) & (self.strata[nearest.owners] != OUTSIDE)]
        if len(late) > MANY_LATE * len(self.inside):
            text += f" Not used, since they fall just after it: {counted(len(late), 'visit')}."
            text += f" --landmark {np.ceil(late.max()):g} would take them in."
        return text

    def test_cases(self, subjects: np.ndarray) -> Cases:
        return self._cases(self.sample.take(subjects))

    def learning_sample(self, subjects: np.ndarray) -> Sample:
        ends = np.where(self.endpoints.event == EVENT, self.endpoints.end, np.inf)
        sample = Sample.of(self.cohort).take(subjects).before(ends[subjects])
        return replace(sample, landmarks=self.sample.landmarks[subjects])

    def training_cases(self, sample: Sample) -> Cases:
        stacked = stack_landmarks(sample, self.endpoints.end[sample.subjects], sample.landmarks)
        own = (self.strata[stacked.subjects] != OUTSIDE) & (stacked.landmarks == self.landmark)
        further = (_reasons(stacked, self.endpoints) == "") & ~is_other(stacked, self.among)
        return self._cases(stacked.take(np.flatnonzero(own | further)))

    def control_cases(self, cases: Cases) -> Cases:
        """Those at the task's own landmark, since attendance means something else at each."""
        return cases.take(np.flatnonzero(cases.sample.landmarks[cases.members] == self.landmark))

    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> EventLink:
        return EventLink.of(self, cases)

    def measure(self, predictions: pd.DataFrame) -> dict[str, float]:
        risks = {horizon: predictions[f"risk_{horizon:g}"].to_numpy(float) for horizon in self.horizons}
        return measure_events(*outcomes(predictions), risks)

    def calibration(self, predictions: pd.DataFrame) -> dict[str, float]:
        observed = cumulative_incidence(*outcomes(predictions), np.array(self.horizons))[0]
        return {
            f"observed_to_expected_{horizon:g}": float(share / max(predictions[f"risk_{horizon:g}"].mean(), 1e-12))
            for horizon, share in zip(self.horizons, observed, strict=True)
        }

    def decision_curve(self, predictions: pd.DataFrame) -> pd.DataFrame:
        cases, _, weight = known_by(*outcomes(predictions), self.horizons[-1])
        return decision_curve(cases, predictions[f"risk_{self.horizons[-1]:g}"].to_numpy(float), weight)

    def permuted(self, donors: np.ndarray) -> EventTask:
        strata, controls, end, event = map(np.copy, (self.strata, self.controls, *self.endpoints[1:]))
        for values in (strata, controls, end, event):
            values[self.inside] = values[donors]
        return replace(self, strata=strata, controls=controls, endpoints=self.endpoints._replace(end=end, event=event))

    def related(self, sample: Sample) -> dict[str, tuple[Cases, Datafit]]:
        severity = severity_cases(sample, ())
        return {"severity": severity} if severity else {}

    def check_size(self, least: int, purpose: str) -> None:
        """Refuse a task with too few events by its first horizon, or too few who reach its last."""
        (months, event), first, last = outcomes(self._table(self.inside)), self.horizons[0], self.horizons[-1]
        if (events := (event == EVENT).sum()) < least:
            raise InputError(
                f"Task {self.name} has {counted(events, 'event')} among the {counted(len(event), 'subject')} at risk "
                f"at month {self.landmark:g}, and needs at least {least} {purpose}.{self.outside_sentence}"
            )
        reaching = known_by(months, event, last)[1].sum()
        if reaching < 2 * least or uncensored(months, event, last) < LEAST_UNCENSORED:
            raise InputError(
                f"Task {self.name}: only {reaching:,} of {len(event):,} subjects are followed, free of the event, for "
                f"{last:g} months after month {self.landmark:g}. Lower --horizon; half are followed for "
                f"{np.median(months):.3g} months."
            )
        if (events := known_by(months, event, first)[0].sum()) < least:
            raise InputError(
                f"Task {self.name} has {counted(events, 'event')} within {first:g} months, and needs at least {least}. "
                f"Raise --horizon to {np.ceil(np.sort(months[event == EVENT])[least - 1]):g} or more."
            )

    def _cases(self, sample: Sample) -> Cases:
        return Cases(sample, np.arange(len(sample)), self._table(sample.subjects, sample.landmarks))

    def _table(self, subjects: np.ndarray, landmarks: np.ndarray | None = None) -> pd.DataFrame:
        months = self.endpoints.end[subjects] - (self.landmark if landmarks is None else landmarks)
        return pd.DataFrame({"months": months.round(9), "event": self.endpoints.event[subjects]})


def event_task(cohort: Cohort, target: str, options: TrainingOptions) -> EventTask:
    """The task of everyone who is at risk at the landmark, is followed after it, and has any data by then."""
    target = FROM_COLUMNS if target.casefold() == FROM_COLUMNS else target
    check_target(cohort, target)
    cohort, landmark = cohort.with_features(), float(options.landmark or 0)
    sample, ends, among = Sample.of(cohort).until(landmark), endpoints(cohort, target), split_names(options.among or "")
    reasons = _reasons(sample, ends)
    months, studied = (ends.end - landmark).round(9), (reasons == "") & ~is_other(sample, among)
    horizons = options.horizon or _default_horizons(months[studied], ends.event[studied])
    strata = np.select([reasons != "", (ends.event == EVENT) & (months <= horizons[-1])], [OUTSIDE, 0], 1)
    controls = stages(latest_diagnosis(cohort, landmark)) == CONTROL
    name = f"time-to:{target}"
    return EventTask(name, sample, strata, reasons, controls, target, tuple(among), landmark, horizons, ends)


def _reasons(sample: Sample, ends: Endpoints) -> np.ndarray:
    """Why each member cannot be studied at their landmark, or ""."""
    ended, unknown = ends.ended(sample), ends.unknown(sample)
    return np.select(
        [ended != "", unknown != "", ~has_data(sample)], [ended, unknown, "no measure by the landmark"], ""
    )


def _default_horizons(months: np.ndarray, event: np.ndarray) -> tuple[float, ...]:
    """The last three of the usual horizons that follow-up can bear; failing those, the median time of an event."""

    def is_borne(horizon: float) -> bool:
        cases, free, _ = known_by(months, event, horizon)
        return bool(min(cases.sum(), free.sum()) >= ENOUGH and uncensored(months, event, horizon) >= ENOUGH_UNCENSORED)

    if not (event == EVENT).any():
        return USUAL_HORIZONS[:1]
    return tuple(filter(is_borne, USUAL_HORIZONS))[-3:] or (float(np.ceil(np.median(months[event == EVENT]))),)
