"""What every kind of outcome gives the rest of longmark: a `Task` to study, and a `Link` to store in a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.solvers.datafits import Datafit
from longmark.text import counted

OUTSIDE = -1
MIN_SLOPE = 0.01  # per standard deviation of the score; above 0, so that calibration never reverses a ranking


class Metric(NamedTuple):
    """A measure of predictions.

    Attributes
    ----------
    label : its name in prose.
    direction : 1 if higher is better, -1 if lower is, 0 if neither.
    chance : its value for a model that knows nothing, where that is fixed.
    bounds : its least and greatest values.
    compared : whether methods are tested against each other on it.
    is_share : whether it is a share of the subjects, whose sampling error is the least that an interval may claim.
    """

    label: str
    direction: int = 1
    chance: float | None = None
    bounds: tuple[float, float] = (0.0, 1.0)
    compared: bool = False
    is_share: bool = False


@dataclass(frozen=True)
class Cases:
    """Things to predict, one a row. Each is about one member of a sample, who may have several or none.

    Attributes
    ----------
    sample : Sample
    members : ndarray of shape (cases,)
    table : DataFrame
        What is asked and, where known, the truth: the first columns of the predictions, after `subject`.
    """

    sample: Sample
    members: np.ndarray
    table: pd.DataFrame

    def __len__(self) -> int:
        return len(self.members)

    @property
    def subjects(self) -> np.ndarray:
        """Each case's position in the cohort."""
        return self.sample.subjects[self.members]

    def take(self, rows: np.ndarray) -> Cases:
        """These cases, of the same sample."""
        return Cases(self.sample, self.members[rows], self.table.iloc[rows].reset_index(drop=True))


class Link(ABC):
    """What lies between a model's scores and its predictions. A subclass is a frozen dataclass of plain values.

    `Task.link` learns what the targets need, and `calibrated` the rest.
    """

    @property
    def last_month(self) -> float | None:
        """The month after which `predict` uses no visit; None if it uses them all."""
        return None

    @property
    def context_names(self) -> tuple[str, ...]:
        """What each column of `context` comes from: a feature, or anything else."""
        return ()

    def asked(self, options: TrainingOptions) -> Self:
        """The link with the columns that the options of `predict` ask for."""
        return self

    def context(self, cases: Cases) -> np.ndarray:
        """Standardised columns that every model gets beside its features, such as the time ahead."""
        return np.zeros((len(cases), 0))

    @abstractmethod
    def datafits(self, cases: Cases) -> list[Datafit]:
        """The targets, each of which gets one score."""

    @abstractmethod
    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        """How good each of (candidates, cases, targets) scores is, for tuning. Higher is better; NaN is unknown."""

    @abstractmethod
    def calibrated(self, scores: np.ndarray, cases: Cases) -> Self:
        """The link fitted to (cases, targets) scores from models that did not see those subjects."""

    @abstractmethod
    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        """The last columns of the predictions, one row a case."""

    @abstractmethod
    def effects(self) -> dict[int, tuple[str, float]]:
        """For each target that explanations speak of: its name, and what a unit of its score adds to the prediction."""

    def moves(self, contributions: np.ndarray, context: np.ndarray, target: int) -> np.ndarray:
        """What each column adds to each case's prediction, from what it adds to a target's score."""
        return contributions * self.effects()[target][1]

    def explained(self, predictions: pd.DataFrame) -> np.ndarray:
        """For each prediction, the target that explains it."""
        return np.zeros(len(predictions), dtype=int)

    @abstractmethod
    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        """What `predict` asks about new subjects, and for each member why they are not scored, or "".

        Member i of the cases' sample is member i of `sample` at their time of prediction, and has at least one case.
        `options` has the `landmark` and `horizon` that were given to `predict`, if any.
        """

    @abstractmethod
    def task(self, cohort: Cohort, options: TrainingOptions) -> Task:
        """The model's task on another cohort. It raises InputError if the outcome is unknown there."""


@dataclass(frozen=True)
class Task(ABC):
    """One question about a cohort: who is studied, what is known of them, and how predictions are judged.

    Attributes
    ----------
    name : str
        As in `--task`.
    sample : Sample
        The whole cohort in order, each subject at their time of prediction.
    strata : ndarray of shape (subjects,)
        Like outcomes share a number, from 0 for the most affected. Folds are balanced by it, and guards test
        attendance against it. OUTSIDE for subjects who are not in the task.
    reasons : ndarray of shape (subjects,)
        Why each subject is outside the task, or "".
    controls : ndarray of shape (subjects,)
        Who is known to be healthy, and may serve the head-size regression.
    """

    kind: ClassVar[str]  # its row in the table of outcomes, which models and report sections name
    linear_model: ClassVar[str]  # the plain model that others are judged against
    control_methods: ClassVar[tuple[str, ...]] = ("visits", "missing", "demographics")
    inner_folds: ClassVar[int] = 5  # unless the user says otherwise
    tuned_by: ClassVar[str]  # what `Link.merit` measures, in prose

    name: str
    sample: Sample
    strata: np.ndarray
    reasons: np.ndarray
    controls: np.ndarray

    @property
    @abstractmethod
    def metrics(self) -> dict[str, Metric]:
        """By name, the headline first."""

    @property
    @abstractmethod
    def strata_names(self) -> tuple[str, ...]:
        """What each stratum is called, as in the cohort table."""

    @abstractmethod
    def test_cases(self, subjects: np.ndarray) -> Cases:
        """What these subjects of the task are tested on."""

    @abstractmethod
    def training_cases(self, sample: Sample) -> Cases:
        """What a model learns from, given the `learning_sample` of the training subjects."""

    @abstractmethod
    def link(self, cases: Cases, options: TrainingOptions, **settings: Any) -> Link:
        """The link for these training cases, not yet calibrated."""

    @abstractmethod
    def measure(self, predictions: pd.DataFrame) -> dict[str, float]:
        """Every metric of some test cases: `subject`, their table and the link's columns. NaN where undefined."""

    @abstractmethod
    def permuted(self, donors: np.ndarray) -> Self:
        """The task with each of `inside` given the outcome of a donor."""

    def calibration(self, predictions: pd.DataFrame) -> dict[str, float]:
        """Figures of calibration, which need more cases than a fold has."""
        return {}

    def decision_curve(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """The `net_benefit` of acting at each `threshold`, and that of `treat_all`; empty if there is no decision."""
        return pd.DataFrame()

    def learning_sample(self, subjects: np.ndarray) -> Sample:
        """These training subjects, in or outside the task, with every visit that preprocessing may learn from."""
        return self.sample.take(subjects)

    def control_cases(self, cases: Cases) -> Cases:
        """Those of the training cases that the controls learn from."""
        return cases

    def related(self, sample: Sample) -> dict[str, tuple[Cases, Datafit]]:
        """Other things that are known of a `learning_sample`, whose prediction may help with the task."""
        return {}

    def default_methods(self) -> list[str]:
        """What is compared with `auto` unless the user names the methods."""
        sources = ["trajectory", "last", "baseline"] if self.has_follow_ups else ["baseline"]
        return [f"{source}+{self.linear_model}" for source in sources]

    @property
    def given_features(self) -> set[str]:
        """The features that every method gets through the link, whatever its modalities."""
        return set()

    def idle_options(self) -> list[str]:
        """The options about time that this task has no use for."""
        return ["strict_stable", "threshold"]

    @property
    def cohort(self) -> Cohort:
        return self.sample.cohort

    @property
    def headline(self) -> str:
        """The metric that ranks the methods."""
        return next(iter(self.metrics))

    @property
    def inside(self) -> np.ndarray:
        """The subjects of the task."""
        return np.flatnonzero(self.strata != OUTSIDE)

    @property
    def outside(self) -> np.ndarray:
        """The subjects outside the task who have any data."""
        return np.flatnonzero((self.strata == OUTSIDE) & has_data(self.sample))

    @property
    def outside_because(self) -> dict[str, int]:
        """How many subjects are outside the task for each reason, the commonest first."""
        return dict(Counter(self.reasons[self.strata == OUTSIDE]).most_common())

    @property
    def has_follow_ups(self) -> bool:
        return any(self.sample.rows[name].counts[self.inside].max(initial=0) > 1 for name in self.sample.dated)

    @property
    def counts(self) -> np.ndarray:
        """The number of subjects in each stratum."""
        return np.bincount(self.strata[self.inside], minlength=len(self.strata_names))

    @property
    def sizes(self) -> str:
        return sizes(self.strata_names, self.counts)

    @property
    def outside_sentence(self) -> str:
        """Who is outside the task, after a space; empty if nobody is."""
        outside = ", ".join(f"{count:,} {reason}" for reason, count in self.outside_because.items())
        return f" Outside the task: {outside}." if outside else ""

    def __str__(self) -> str:
        return f"Task {self.name}: {self.sizes}.{self.outside_sentence}"

    def without(self, subjects: np.ndarray, reason: str | np.ndarray) -> Self:
        """The task less the subjects that a mask marks. Those outside already keep their reason."""
        leaving = subjects & (self.strata != OUTSIDE)
        reasons = np.where(leaving, reason, self.reasons).astype(object)
        return replace(self, strata=np.where(leaving, OUTSIDE, self.strata), reasons=reasons)

    def check_size(self, least: int, purpose: str) -> None:
        """Refuse a task with too few subjects of any stratum."""
        if self.counts.min() < least:
            raise InputError(
                f"Task {self.name} has {self.sizes}, but each needs at least {counted(least, 'subject')} {purpose}."
                f"{self.outside_sentence}"
            )


def sizes(names: Any, counts: Any) -> str:
    """As in "91 impaired, 242 control". A name that is a number is put in quotes."""
    quoted = (repr(name) if name[:1].isdigit() else name for name in names)
    return ", ".join(f"{count:,} {name}" for name, count in zip(quoted, counts, strict=True))


def has_data(sample: Sample) -> np.ndarray:
    """Who has anything that a method uses by default. Demographics count only where there is nothing else."""
    used = sample.cohort.default_modalities
    measured = [name for name in sample.rows if name in used and (name != DEMOGRAPHICS or len(used) == 1)]
    return np.any([sample.genotyped, *(sample.rows[name].counts > 0 for name in measured)], axis=0)
