"""The `Task`: what every kind of outcome gives a study."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases, has_data
from longmark.outcomes.link import Link
from longmark.solvers.datafits import Datafit
from longmark.text import counted

OUTSIDE = -1

Predictions: TypeAlias = pd.DataFrame | Mapping[str, np.ndarray]  # bare columns are far cheaper to resample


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
        """The link for these training cases, not yet calibrated. `settings` are a control's."""

    @abstractmethod
    def measure(self, predictions: Predictions) -> dict[str, float]:
        """Every metric of some test cases: `subject`, their table and the link's columns. NaN where undefined."""

    @abstractmethod
    def permuted(self, donors: np.ndarray) -> Self:
        """The task with each of `inside` given the outcome of a donor."""

    def pinned(self, options: TrainingOptions) -> TrainingOptions:
        """The options with what the task chose from its cohort written in, so that they make it again on another."""
        return options

    def subject_columns(self) -> dict[str, np.ndarray]:
        """What an exported table, with one row for each of the cohort's subjects, says of their outcome."""
        return {}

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
        """Those of the options that only some tasks use, which this one does not."""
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
        """Whether any subject of the task has two visits of one modality."""
        return any(self.sample.rows[name].counts[self.inside].max(initial=0) > 1 for name in self.sample.dated)

    @property
    def counts(self) -> np.ndarray:
        """The number of subjects in each stratum."""
        return np.bincount(self.strata[self.inside], minlength=len(self.strata_names))

    @property
    def sizes(self) -> str:
        """The numbers of subjects, in words."""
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

    def _donor_of_each(self, donors: np.ndarray) -> np.ndarray:
        """Whose outcome each of the cohort's subjects has in a permutation. Those outside the task keep their own."""
        sources = np.arange(len(self.cohort))
        sources[self.inside] = donors
        return sources


def sizes(names: Iterable[str], counts: Iterable[int]) -> str:
    """As in "91 impaired, 242 control". A name that is a number is put in quotes."""
    quoted = (repr(name) if name[:1].isdigit() else name for name in names)
    return ", ".join(f"{count:,} {name}" for name, count in zip(quoted, counts, strict=True))
