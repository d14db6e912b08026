"""Forecasting a score: who can be tested, at which visits, and what a model learns from."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.outcomes.landmarks import first_month, last_month, stack_landmarks
from longmark.outcomes.scores.forecast_link import ForecastLink
from longmark.outcomes.scores.score_task import ScoreTask, find_score, random_ranks, values_of
from longmark.outcomes.stages import WINDOW
from longmark.outcomes.task import OUTSIDE

LATER_VISITS = 2  # of each further landmark in training
STRETCH = 1.25  # how far a horizon may exceed the longest training forecast
INSTANT = 1e-6  # months; times that differ by less differ by rounding

log = logging.getLogger("longmark")


@dataclass(frozen=True)
class ForecastTask(ScoreTask):
    """A case is a subject at a landmark and one later visit, within the last of the `horizons`.

    `eligible` marks whom a model may learn from: those who cannot be tested may have other visits to teach with.
    """

    control_methods: ClassVar[tuple[str, ...]] = ("carry-forward",)
    inner_folds: ClassVar[int] = 3  # the link does most of the work, so more would only cost time

    horizons: tuple[float, ...]
    eligible: np.ndarray

    def __str__(self) -> str:
        return f"{super().__str__()} The horizon is {self.horizons[-1]:g} months."

    @property
    def given_features(self) -> set[str]:
        return {self.score}

    def test_cases(self, subjects: np.ndarray) -> Cases:
        return self._cases(self.sample.take(subjects))

    def without(self, subjects: np.ndarray, reason: str | np.ndarray) -> ForecastTask:
        return replace(super().without(subjects, reason), eligible=self.eligible & ~subjects)

    def permuted(self, donors: np.ndarray) -> ForecastTask:
        return replace(super().permuted(donors), eligible=self.strata != OUTSIDE)

    def pinned(self, options: TrainingOptions) -> TrainingOptions:
        return replace(options, horizon=self.horizons)

    def default_methods(self) -> list[str]:
        return ["trajectory+ridge", "last+ridge"]

    def learning_sample(self, subjects: np.ndarray) -> Sample:
        return Sample.of(self.cohort).take(subjects)

    def training_cases(self, sample: Sample) -> Cases:
        sample = sample.take(np.flatnonzero(self.eligible[sample.subjects]))
        scores, is_inside = self.observed.take(sample.subjects), self.strata[sample.subjects] != OUTSIDE
        first = np.where(is_inside, self.sample.landmarks[sample.subjects], np.nan)
        cases = self._cases(stack_landmarks(sample, last_month(scores), first))
        # Forecasts from one landmark have much in common, so a few of them teach nearly all that they can.
        is_further = cases.members >= is_inside.sum()
        cases = cases.take(np.flatnonzero(~is_further | (random_ranks(cases.members) < LATER_VISITS)))
        cases = cases.take(np.flatnonzero(self._affordable(cases.subjects)))
        members, renumbered = np.unique(cases.members, return_inverse=True)
        return Cases(cases.sample.take(members), renumbered, cases.table)

    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> ForecastLink:
        known = values_of(self.learning_sample(np.unique(cases.subjects)), self.score)
        reach = float((cases.table["month"] - cases.landmarks).max())
        horizons = {horizon if horizon <= STRETCH * reach else float(np.ceil(reach)) for horizon in self.horizons}
        return ForecastLink.fit(cases, known, horizons=tuple(sorted(horizons)), **self._scale_fields(cases), **settings)

    def _cases(self, sample: Sample) -> Cases:
        """The later visits of those members who have a score so far."""
        later = _within(self.observed.take(sample.subjects), sample.landmarks, self.horizons[-1])
        later = later.where((values_of(sample, self.score).counts > 0)[later.owners])
        return Cases(sample, later.owners, pd.DataFrame({"month": later.months, "observed": later.values}))


def forecast_task(cohort: Cohort, name: str, options: TrainingOptions) -> ForecastTask:
    """The task `forecast:name`, for everyone who has the score by the landmark and again within the horizon."""
    score = find_score(cohort, "forecast", name)
    if cohort.features.loc[score, "modality"] == DEMOGRAPHICS:
        raise InputError(f"Task forecast:{name}: {score} is a fact about the subject, not a measure at each visit.")
    everything = Sample.of(cohort.with_features(added=[score]))
    observed = values_of(everything, score)
    sample = everything.until(_baselines(everything, observed) if options.landmark is None else options.landmark)
    known = values_of(sample, score).counts > 0
    later = _within(observed, np.where(known, sample.landmarks, np.nan), np.inf)
    if not len(later.months):
        raise InputError(_why_nobody(score, observed, options.landmark))
    horizons = options.horizon or _usual_horizons(later, sample.landmarks)
    if options.horizon and horizons[-1] > STRETCH * (span := observed.elapsed.max()):
        log.warning(
            f"{score} is followed for at most {span:.3g} months, so this data can neither teach nor check a forecast "
            f"of {horizons[-1]:g}."
        )
    lacks = {
        f"no {score} by the landmark": ~known,
        "never came back": later.counts == 0,
        "came back only after the horizon": _within(later, sample.landmarks, horizons[-1]).counts == 0,
    }
    everyone = np.ones(len(cohort), dtype=bool)
    return ForecastTask.of(f"forecast:{score}", sample, lacks, score, observed, horizons=horizons, eligible=everyone)


def forecast_task_of(link: ForecastLink, cohort: Cohort, options: TrainingOptions) -> ForecastTask:
    """A model's task on another cohort."""
    return forecast_task(cohort, link.score, replace(options, horizon=options.horizon or link.horizons))


def _within(scores: Visits, landmarks: np.ndarray, horizon: float) -> Visits:
    """The scores after each subject's landmark, up to the horizon."""
    ahead = scores.months - landmarks[scores.owners]
    return scores.where((ahead > 0) & (ahead <= horizon + INSTANT))


def _baselines(sample: Sample, scores: Visits) -> np.ndarray:
    """Month 0, or a later first score. A baseline may take weeks, so it waits for each modality's first visit."""
    start = np.fmax(first_month(scores), 0)
    firsts = np.array([first_month(rows) for rows in sample.rows.values()])
    return np.where(firsts <= start + WINDOW, np.maximum(firsts, start), start).max(axis=0)


def _usual_horizons(later: Visits, landmarks: np.ndarray) -> tuple[float, ...]:
    """Up to three steps, each the whole years within which most subjects first return."""
    ahead = replace(later, months=later.months - landmarks[later.owners])
    step = 12 * max(1, round(np.median(ahead.months[ahead.baselines]) / 12))
    steps = np.clip(np.ceil(np.quantile(ahead.months, 0.9) / step), 1, 3)
    return tuple((step * np.arange(1.0, steps + 1)).tolist())


def _why_nobody(score: str, observed: Visits, landmark: float | None) -> str:
    if observed.counts.max(initial=0) < 2 or landmark is None:
        return f"Task forecast:{score} needs {score} at a later visit, and nobody has it. Try estimate:{score}."
    span = f"It is measured from month {observed.months.min():g} to {observed.months.max():g}"
    return f"Task forecast:{score}: nobody has {score} both by month {landmark:g} and after. {span}; change --landmark."
