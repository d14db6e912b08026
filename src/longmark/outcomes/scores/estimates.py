"""Estimating a score from the other features of the same time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Any, ClassVar

import numpy as np

from longmark.cohort import COGNITION, DEMOGRAPHICS, Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.options.reading import split_names
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases, has_data
from longmark.outcomes.landmarks import is_last, last_month
from longmark.outcomes.scores.score_link import ScoreLink
from longmark.outcomes.scores.score_task import ScoreTask, find_score, values_of
from longmark.outcomes.stages import WINDOW
from longmark.outcomes.task import OUTSIDE
from longmark.text import key

RECENT = 6.0  # months within which a measure speaks of a score


@dataclass(frozen=True)
class EstimateTask(ScoreTask):
    """A case is a visit with the score. `observed` holds only those that have other measures beside them."""

    control_methods: ClassVar[tuple[str, ...]] = ("demographics",)

    landmark: float | None

    def test_cases(self, subjects: np.ndarray) -> Cases:
        return _cases(self.sample.take(subjects), self.observed.take(subjects))

    def training_cases(self, sample: Sample) -> Cases:
        scores = self.observed.take(sample.subjects)
        scores = scores.where((self.strata[sample.subjects] != OUTSIDE)[scores.owners])
        return _cases(sample, scores.where(self._affordable(scores.owners)))

    def learning_sample(self, subjects: np.ndarray) -> Sample:
        return _undated(self.sample.take(subjects))

    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> EstimateLink:
        if settings:
            raise InputError(f"{self.name} uses no earlier {self.score}, so there is none to carry forward.")
        return EstimateLink(**self._scale_fields(cases), landmark=self.landmark)

    def idle_options(self) -> list[str]:
        return ["horizon", *super().idle_options()]


@dataclass(frozen=True, kw_only=True)
class EstimateLink(ScoreLink):
    """The link of an estimate, which starts from the median. No visit after `landmark` is used, if there is one."""

    prediction_options: ClassVar[tuple[str, ...]] = ("landmark",)

    landmark: float | None

    @property
    def last_month(self) -> float | None:
        return self.landmark

    def width_columns(self, predicted: np.ndarray, context: np.ndarray) -> np.ndarray:
        return predicted.clip(-3, 3)[:, None]

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        landmark = self.landmark if options.landmark is None else options.landmark
        sample = sample if landmark is None else _undated(sample.until(landmark, WINDOW))
        return Cases.of(sample, month=np.nan_to_num(_last_measured(sample))), np.full(len(sample), "", dtype=object)


def estimate_task(cohort: Cohort, name: str, options: TrainingOptions) -> EstimateTask:
    """The task `estimate:name`. Other test scores are features only for a method, or `--features`, that names them."""
    score = find_score(cohort, "estimate", name)
    if key(score) in map(key, split_names(cohort.reading.covariates)):
        raise InputError(f"--covariates: {score} is what the task estimates, which would leak. Leave it out.")
    seen = cohort.with_features(removed=[score])
    seen = replace(seen, subjects=seen.subjects.drop(columns=score, errors="ignore"))  # the control reads these
    if tests := seen.modalities.get(COGNITION):
        patterns = [pattern.lstrip("+").casefold() for pattern in split_names(cohort.reading.features)]
        asked = [any(fnmatch(own.casefold(), pattern) for pattern in patterns) for own in tests.features.index]
        tests = replace(tests, features=tests.features.assign(use=tests.features["use"].where(asked, "named")))
        seen = replace(seen, modalities=seen.modalities | {COGNITION: tests}).with_features()
    if not seen.default_modalities:
        raise InputError(
            f"Task estimate:{score} has no features, since it leaves out test scores. Name some with --features."
        )
    return _task(cohort, score, seen, options)


def estimate_task_of(link: EstimateLink, cohort: Cohort, options: TrainingOptions) -> EstimateTask:
    """A model's task on another cohort, which was read with the model's features."""
    score = find_score(cohort, "estimate", link.score)
    return _task(cohort, score, cohort.with_features(removed=[score]), options)


def _task(cohort: Cohort, score: str, seen: Cohort, options: TrainingOptions) -> EstimateTask:
    """The task on the features that are `seen`: at every visit, or at the one nearest to `--landmark`."""
    everything, scored, by_then = Sample.of(seen), Sample.of(cohort), ""
    if options.landmark is None:
        scores = values_of(scored, score)
    else:
        everything, by_then = everything.until(options.landmark, WINDOW), " at the landmark"
        scores = values_of(scored.until(options.landmark, WINDOW), score)
        scores = scores.where(is_last(scores) & (scores.months >= options.landmark - WINDOW))
    usable = scores.where(_is_measured(everything, scores))
    sample = everything.until(last_month(usable), WINDOW)
    lacks = {f"no {score}{by_then}": scores.counts == 0, f"no measure at the time of their {score}": usable.counts == 0}
    return EstimateTask.of(f"estimate:{score}", sample, lacks, score, usable, landmark=options.landmark)


def _cases(sample: Sample, scores: Visits) -> Cases:
    """One member for each of these scores, with the visits up to it."""
    then = _undated(sample.take(scores.owners).until(scores.months, WINDOW))
    return Cases.of(then, month=scores.months, observed=scores.values)


def _undated(sample: Sample) -> Sample:
    """When a subject was last seen may follow the score, so representations must not be told."""
    return replace(sample, landmarks=np.full(len(sample), np.nan))


def _last_measured(sample: Sample) -> np.ndarray:
    """The month of each member's last visit with a default feature, or NaN."""
    used = sample.cohort.default_modalities
    return last_month(replace(sample, rows={name: rows for name, rows in sample.rows.items() if name in used}).schedule)


def _is_measured(sample: Sample, scores: Visits) -> np.ndarray:
    """Which of the members' scores have a recent measure. Where no default feature is dated, any data will do."""
    if not (set(sample.cohort.default_modalities) & set(sample.rows)) - {DEMOGRAPHICS}:
        return has_data(sample)[scores.owners]
    return _last_measured(sample.take(scores.owners).until(scores.months, WINDOW)) >= scores.months - RECENT
