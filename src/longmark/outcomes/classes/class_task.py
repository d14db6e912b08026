"""Classes as an outcome: who belongs to which, and which visits precede the time of prediction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Sample
from longmark.cohort.spelling import positions_in
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.classes.ages import outside_shared_ages
from longmark.outcomes.classes.class_link import ClassLink
from longmark.outcomes.classes.class_metrics import (
    METRICS,
    calibration_intercept,
    calibration_slope,
    codes,
    measure_classes,
)
from longmark.outcomes.decisions import decision_curve
from longmark.outcomes.severity import severity_cases
from longmark.outcomes.stages import (
    CONTROL,
    DEMENTIA,
    MCI,
    WINDOW,
    landmark_months,
    latest_diagnosis,
    nearest_diagnosis,
    stages,
)
from longmark.outcomes.task import OUTSIDE, Cases, Metric, Task, has_data
from longmark.solvers.datafits import Datafit
from longmark.text import listed

MAX_CLASSES = 20
MAX_CODES = 10  # a label with more numbers is a score, as is one with half as many if some are rare
HORIZON = 24.0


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

    def measure(self, predictions: pd.DataFrame) -> dict[str, float]:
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
        strata, controls = self.strata.copy(), self.controls.copy()
        strata[self.inside], controls[self.inside] = self.strata[donors], self.controls[donors]
        return replace(self, strata=strata, controls=controls)

    def related(self, sample: Sample) -> dict[str, tuple[Cases, Datafit]]:
        severity = severity_cases(sample, self.classes)
        return {"severity": severity} if severity else {}

    def default_methods(self) -> list[str]:
        return [*(["enriched+svm"] if self.has_follow_ups else []), "baseline+ss-hmfss", "baseline+svm"]

    def idle_options(self) -> list[str]:
        return [] if self.progression else ["horizon", "strict_stable"]


def class_task(cohort: Cohort, name: str | None, options: TrainingOptions) -> ClassTask:
    """The classes that the user named, or all those present."""
    cohort = cohort.with_features()
    if cohort.diagnoses.empty:
        raise InputError("The data has no labels. Add a label column, or name it with --label.")
    classes, progression = _parse(cohort, name) if name else (_classes_present(cohort, options.landmark), False)
    task = label_subjects(cohort, classes, options, progression=progression)
    if options.match_ages and "age" in cohort.subjects:
        task = task.without(*outside_shared_ages(cohort.subjects["age"].to_numpy(float), task.strata, task.name))
    return task


def has_classes(cohort: Cohort, landmark: float | None) -> bool:
    """Whether the labels at the time of prediction are classes: more than one, and not a score."""
    return 2 <= _at_landmark(cohort, landmark)[1].nunique() <= MAX_CLASSES


def label_subjects(
    cohort: Cohort, classes: tuple[str, ...], options: TrainingOptions, *, progression: bool
) -> ClassTask:
    """The task of these classes, with everyone who has one of them and any data."""
    landmark = 0.0 if progression and options.landmark is None else options.landmark
    sample, diagnosis = _at_landmark(cohort, landmark)
    outcome, by_then = diagnosis, "" if landmark is None else " at the landmark"
    if progression:
        outcome, onset = _progression(cohort, diagnosis, sample.landmarks, options)
        sample = sample.before(onset)
    elif landmark is not None:
        at_last_visit = _last_labelled_visit(sample)["label"]
        changed = diagnosis.notna() & at_last_visit.notna() & (diagnosis != at_last_visit)
        outcome = diagnosis.mask(changed, "whose diagnosis changed after their last measure")
    measured = has_data(sample)
    strata = np.where(measured, positions_in(classes, outcome), OUTSIDE)
    reasons = outcome.where(outcome.notna(), "no diagnosis" + by_then).where(measured, "no measure" + by_then)
    reasons, controls = np.where(strata == OUTSIDE, reasons, ""), stages(diagnosis) == CONTROL
    return ClassTask(":".join(classes), sample, strata, reasons, controls, classes, landmark, progression)


def _parse(cohort: Cohort, name: str) -> tuple[tuple[str, ...], bool]:
    """The classes in the data's spelling, and whether they are to be derived from diagnoses over time."""
    spellings = {label.casefold(): label for label in cohort.diagnoses["label"].unique()}
    wanted = [part.strip() for part in name.split(":")]
    folded = [part.casefold() for part in wanted]
    if len(set(folded)) < max(2, len(folded)):
        raise InputError(
            f"--task {name} must list two or more different classes, positive first, as in AD:CN; or be one of "
            "time-to:AD, forecast:MMSE and estimate:MMSE."
        )
    if set(folded) == {"pmci", "smci"} and not set(folded) <= set(spellings):
        if cohort.diagnoses["month"].isna().all():
            raise InputError(f"Task {name} needs diagnoses over time, and the data has one label a subject.")
        return tuple(part[0] + "MCI" for part in folded), True
    if absent := [part for part in wanted if part.casefold() not in spellings]:
        known = listed(sorted(spellings.values()), 8)
        raise InputError(f"Task {name}: no subject is labelled {absent[0]!r}. The labels are {known}.")
    return tuple(spellings[part] for part in folded), False


def _at_landmark(cohort: Cohort, landmark: float | None) -> tuple[Sample, pd.Series]:
    """The usable visits, and each subject's diagnosis at the time of prediction."""
    everything = Sample.of(cohort)
    if landmark is not None:
        months = landmark_months(cohort, landmark)
        return everything.until(months, WINDOW), nearest_diagnosis(cohort, months)
    last = _last_labelled_visit(everything)
    unmeasured = ~has_data(replace(everything, cohort=replace(cohort, genotypes=None))) | (not everything.dated)
    sample = replace(everything.until(last["month"].to_numpy(float)), landmarks=everything.landmarks)
    return sample, last["label"].mask(unmeasured, latest_diagnosis(cohort, np.inf))


def _last_labelled_visit(sample: Sample) -> pd.DataFrame:
    """For each subject, the `month` and `label` of the last visit that has a diagnosis and a default feature."""
    used = [name for name in sample.cohort.default_modalities if name in sample.rows and name != DEMOGRAPHICS]
    visits = [
        pd.DataFrame({"month": history.rows.months, "label": history.context("label")}, history.rows.owners)
        for history in map(sample.history, used)
    ]
    labelled = pd.concat(visits).dropna() if visits else pd.DataFrame({"month": [], "label": []})
    labelled = labelled.sort_values("month", kind="stable").astype({"label": object})
    return labelled[~labelled.index.duplicated(keep="last")].reindex(range(len(sample)))


def _progression(
    cohort: Cohort, diagnosis: pd.Series, landmarks: np.ndarray, options: TrainingOptions
) -> tuple[pd.Series, np.ndarray]:
    """pMCI or sMCI, or for anyone else with a diagnosis why they are neither; and each subject's month of dementia."""
    if len(options.horizon or ()) > 1:
        raise InputError("pMCI:sMCI takes one --horizon. For several, use --task time-to:AD --among MCI.")
    later = cohort.diagnoses[cohort.diagnoses["month"] > landmarks[cohort.diagnoses["subject"]]]
    everyone, horizon = range(len(cohort)), landmarks + (options.horizon or (HORIZON,))[0]
    demented = later[stages(later["label"]) == DEMENTIA]
    onset = demented.groupby("subject")["month"].min().reindex(everyone).fillna(np.inf).to_numpy()
    last_free = later[later["month"] < onset[later["subject"]]].groupby("subject")["month"].max().reindex(everyone)
    at_risk = stages(diagnosis) == MCI
    cases = {
        "not MCI at the landmark": ~at_risk,
        "pMCI": onset <= horizon + WINDOW,
        "outcome at the horizon unknown": ~(last_free >= horizon - WINDOW),
        "converted after the horizon": np.isfinite(onset) & options.strict_stable,
    }
    outcome = pd.Series(np.select(list(cases.values()), list(cases), "sMCI"), dtype=object)
    return outcome.where(diagnosis.notna()), np.where(at_risk, onset, np.inf)


def _classes_present(cohort: Cohort, landmark: float | None) -> tuple[str, ...]:
    """Dementia first and controls last; otherwise the rarer first."""
    counts = _at_landmark(cohort, landmark)[1].value_counts().sort_index()
    if len(counts) < 2:
        found = f"only one class, {counts.index[0]!r}," if len(counts) else "no diagnosis"
        raise InputError(f"The subjects have {found} at the time of prediction. Check --label and --landmark.")
    names, column = counts.index.to_series(), cohort.reading.label or "COLUMN"
    is_fine = len(counts) > MAX_CODES or (len(counts) > MAX_CODES // 2 and counts.min() < 4)
    if is_fine and pd.to_numeric(names, errors="coerce").notna().all():
        raise InputError(
            f"The label has {len(counts)} numeric values, so it seems to be a score. Leave out --label, and use --task "
            f"forecast:{column} or estimate:{column}. If they are classes, list them with --task."
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"The label has {len(counts)} values ({listed(names, 8)}); the limit is {MAX_CLASSES}. "
            "Name a column of classes with --label, or choose some with --task."
        )
    return tuple(counts.index[np.lexsort((counts, stages(names) != DEMENTIA, stages(names) == CONTROL))])
