"""What the tasks of forecasting and of estimating a score have in common."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from longmark.cohort import Cohort, Sample, Visits
from longmark.errors import InputError
from longmark.outcomes.cases import Cases, first_reason
from longmark.outcomes.scores.score_intervals import scale_limits
from longmark.outcomes.scores.score_metrics import METRICS, measure_scores
from longmark.outcomes.stages import CONTROL, latest_diagnosis, stages
from longmark.outcomes.task import OUTSIDE, Metric, Predictions, Task
from longmark.text import counted, key

MOST_VALUES = 10_000_000  # training cases times features, which bounds time and memory
MOST_CASES = 100_000


@dataclass(frozen=True)
class ScoreTask(Task):
    """A task whose outcome is a number. Its strata are the thirds of the subjects, by their mean observed value.

    Attributes
    ----------
    score : str
        The feature's name.
    observed : Visits
        The values to predict, for the whole cohort.
    """

    kind: ClassVar[str] = "scores"
    linear_model: ClassVar[str] = "ridge"
    tuned_by: ClassVar[str] = "mean absolute error"

    score: str
    observed: Visits

    @classmethod
    def of(
        cls, name: str, sample: Sample, lacks: dict[str, np.ndarray], score: str, observed: Visits, **fields: Any
    ) -> Self:
        """The task of those who lack nothing. `lacks` marks the subjects who are outside it for each reason."""
        reasons = first_reason(lacks)
        controls = stages(latest_diagnosis(sample.cohort, np.nan_to_num(sample.landmarks))) == CONTROL
        strata = np.where(reasons == "", 0, OUTSIDE)
        task = cls(name, sample, strata, reasons, controls, score, observed, **fields)
        if not len(task.inside):
            raise InputError(f"{task} Check the times, in the data and in the options.")
        return task._stratified()

    @property
    def metrics(self) -> dict[str, Metric]:
        return METRICS

    @property
    def strata_names(self) -> tuple[str, ...]:
        return tuple(f"with {third} {self.score}" for third in ("low", "middling", "high"))

    @property
    def sizes(self) -> str:
        return counted(len(self.inside), "subject")

    def check_size(self, least: int, purpose: str) -> None:
        if self.counts.min() < least:
            raise InputError(f"{self} It needs at least {least * len(self.counts)} subjects {purpose}.")

    def measure(self, predictions: Predictions) -> dict[str, float]:
        return measure_scores(predictions)

    def without(self, subjects: np.ndarray, reason: str | np.ndarray) -> Self:
        return super().without(subjects, reason)._stratified()

    def permuted(self, donors: np.ndarray) -> Self:
        """A donor's scores lie as far from the recipient's landmark as they did from the donor's."""
        sources, landmarks = self._donor_of_each(donors), np.nan_to_num(self.sample.landmarks)
        given = self.observed.take(sources)
        given = replace(given, months=given.months + (landmarks - landmarks[sources])[given.owners])
        return replace(self, observed=given, strata=self.strata[sources])

    def _scale_fields(self, cases: Cases) -> dict[str, Any]:
        """The fields of a link that describe the scale, from the training subjects' values."""
        scores = self.observed.take(np.unique(cases.subjects))
        centre, span = float(np.median(scores.values)), np.ptp(scores.values)
        if span == 0:
            raise InputError(f"Task {self.name}: {self.score} is {centre:g} at every visit of the training subjects.")
        if not 1e-100 < span < 1e100:
            raise InputError(f"Task {self.name}: {self.score} spans {span:g}, too extreme to compute with. Rescale it.")
        unit = float(scores.values.std())
        return {"score": self.score, "centre": centre, "unit": unit, "limits": scale_limits(key(self.score), scores)}

    def _affordable(self, owners: np.ndarray) -> np.ndarray:
        """Which training cases to keep: all, or in a large cohort a sample that has one of each owner's at least."""
        ranks, room = random_ranks(owners), min(MOST_CASES, MOST_VALUES // max(len(self.cohort.features), 1))
        most_each = np.searchsorted(np.bincount(ranks).cumsum(), room, side="right")
        return ranks < max(1, most_each)

    def _stratified(self) -> Self:
        """With the subjects of the task dealt into thirds."""
        cases, strata = self.test_cases(self.inside), self.strata.copy()
        means = cases.table["observed"].groupby(cases.subjects).mean().to_numpy()
        shuffled = np.random.default_rng(0).permutation(len(means))  # so that ties do not follow the order of the ids
        strata[self.inside[np.lexsort((shuffled, means))]] = np.arange(len(means)) * 3 // max(len(means), 1)
        return replace(self, strata=strata)


def find_score(cohort: Cohort, kind: str, name: str) -> str:
    """The feature that a task names, in the data's spelling."""
    if not name:
        raise InputError(f"--task {kind}: needs the name of a column, as in {kind}:MMSE.")
    features = cohort.features
    found = [name] if name in features.index else [own for own in features.index if key(own) == key(name)]
    if not found:
        raise InputError(f"Task {kind}:{name}: the data has no feature {name!r}. `longmark inspect` lists them.")
    return found[0]


def values_of(sample: Sample, score: str) -> Visits:
    """Each member's known values of one feature."""
    name = sample.cohort.features.loc[score, "modality"]
    modality, rows = sample.cohort.modalities[name], sample.rows[name]
    values = modality.visits.values[rows.values, modality.features.index.get_loc(score)]
    return replace(rows, values=values).where(~np.isnan(values))


def random_ranks(owners: np.ndarray) -> np.ndarray:
    """Each row's place, from 0, in a random order of its owner's rows."""
    order, ranks = np.lexsort((np.random.default_rng(0).random(len(owners)), owners)), np.empty(len(owners), dtype=int)
    ranks[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return ranks
