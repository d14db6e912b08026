"""The task of telling classes apart."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.cohort.spelling import positions_in
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases, has_data
from longmark.outcomes.classes.ages import outside_shared_ages
from longmark.outcomes.classes.class_link import ClassLink
from longmark.outcomes.classes.class_metrics import (
    METRICS,
    calibration_intercept,
    calibration_slope,
    codes,
    measure_classes,
)
from longmark.outcomes.classes.labels import (
    classes_present,
    diagnoses_at,
    last_labelled_visit,
    named_classes,
    progression_labels,
)
from longmark.outcomes.probabilities import decision_curve
from longmark.outcomes.severity import severity_target
from longmark.outcomes.stages import CONTROL, stages
from longmark.outcomes.task import OUTSIDE, Metric, Predictions, Task
from longmark.solvers.datafits import Datafit


@dataclass(frozen=True)
class ClassTask(Task):
    """A task whose strata are its classes, the positive one first.

    `progression` says that they are pMCI and sMCI, derived from diagnoses over time.
    """

    kind: ClassVar[str] = "classes"
    linear_model: ClassVar[str] = "logistic"
    tuned_by: ClassVar[str] = "AUC"

    classes: tuple[str, ...]
    landmark: float | None
    progression: bool

    @property
    def metrics(self) -> dict[str, Metric]:
        return METRICS

    @property
    def strata_names(self) -> tuple[str, ...]:
        return self.classes

    def __str__(self) -> str:
        return super().__str__() + (f" The positive class is {self.classes[0]}." if len(self.classes) == 2 else "")

    def test_cases(self, subjects: np.ndarray) -> Cases:
        return self.training_cases(self.sample.take(subjects))

    def training_cases(self, sample: Sample) -> Cases:
        y = self.strata[sample.subjects]
        members = np.flatnonzero(y != OUTSIDE)
        return Cases(sample, members, pd.DataFrame({"label": np.array(self.classes, dtype=object)[y[members]]}))

    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> ClassLink:
        prevalence = np.bincount(self.strata[cases.subjects]) / len(cases)
        targets = 1 if len(self.classes) == 2 else len(self.classes)
        link = ClassLink(self.classes, self.landmark, self.progression, prevalence, np.ones(targets), np.zeros(targets))
        return link.asked(options)

    def measure(self, predictions: Predictions) -> dict[str, float]:
        probabilities = np.column_stack([predictions[f"p_{name}"] for name in self.classes])
        y, predicted = (codes(self.classes, predictions[name]) for name in ("label", "predicted"))
        return measure_classes(y, probabilities, predicted)

    def calibration(self, predictions: pd.DataFrame) -> dict[str, float]:
        first = self._first_class(predictions)
        return {"calibration_slope": calibration_slope(*first), "calibration_intercept": calibration_intercept(*first)}

    def decision_curve(self, predictions: pd.DataFrame) -> pd.DataFrame:
        return decision_curve(*self._first_class(predictions)) if len(self.classes) == 2 else pd.DataFrame()

    def _first_class(self, predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return (predictions["label"] == self.classes[0]).to_numpy(), predictions[f"p_{self.classes[0]}"].to_numpy(float)

    def permuted(self, donors: np.ndarray) -> ClassTask:
        sources = self._donor_of_each(donors)
        return replace(self, strata=self.strata[sources], controls=self.controls[sources])

    def subject_columns(self) -> dict[str, np.ndarray]:
        return {"label": np.array([*self.classes, None], dtype=object)[self.strata]}  # OUTSIDE is -1

    def related(self, sample: Sample) -> dict[str, tuple[Cases, Datafit]]:
        return severity_target(sample, self.classes)

    def default_methods(self) -> list[str]:
        return [*(["enriched+svm"] if self.has_follow_ups else []), "baseline+ss-hmfss", "baseline+svm"]

    def idle_options(self) -> list[str]:
        return [] if self.progression else ["horizon", "strict_stable"]


def class_task(cohort: Cohort, name: str, options: TrainingOptions) -> ClassTask:
    """The classes that the user named, or all those present."""
    cohort = cohort.with_features()
    if cohort.diagnoses.empty:
        raise InputError("The data has no labels. Add a label column, or name it with --label.")
    classes, progression = named_classes(cohort, name) if name else (classes_present(cohort, options.landmark), False)
    task = _task(cohort, classes, options, progression=progression)
    if options.match_ages and "age" in cohort.subjects:
        task = task.without(*outside_shared_ages(cohort.subjects["age"].to_numpy(float), task.strata, task.name))
    return task


def class_task_of(link: ClassLink, cohort: Cohort, options: TrainingOptions) -> ClassTask:
    """A model's task on another cohort, which may lack some of its classes and keeps all its ages."""
    return _task(cohort, link.classes, options, progression=link.progression)


def _task(cohort: Cohort, classes: tuple[str, ...], options: TrainingOptions, *, progression: bool) -> ClassTask:
    """The task of these classes, with everyone who has one of them and any data."""
    landmark = 0.0 if progression and options.landmark is None else options.landmark
    sample, diagnosis = diagnoses_at(cohort, landmark)
    outcome = diagnosis  # a class, or why the subject has none
    if progression:
        outcome, onset = progression_labels(cohort, diagnosis, sample.landmarks, options)
        sample = sample.before(onset)
    elif landmark is not None:
        at_last_visit = last_labelled_visit(sample)["label"]
        changed = diagnosis.notna() & at_last_visit.notna() & (diagnosis != at_last_visit)
        outcome = diagnosis.mask(changed, "whose diagnosis changed after their last measure")
    measured, by_then = has_data(sample), "" if landmark is None else " at the landmark"
    strata = np.where(measured, positions_in(classes, outcome), OUTSIDE)
    reasons = outcome.where(outcome.notna(), "no diagnosis" + by_then).where(measured, "no measure" + by_then)
    reasons = np.where(strata == OUTSIDE, reasons, "")
    controls = stages(diagnosis) == CONTROL
    return ClassTask(":".join(classes), sample, strata, reasons, controls, classes, landmark, progression)
