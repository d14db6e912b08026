"""The `Link`: what every kind of outcome gives a model to store."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from longmark.cohort import Sample
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.solvers.datafits import Datafit

MIN_SLOPE = 0.01  # per standard deviation of the score; above 0, so that calibration never reverses a ranking


class Link(ABC):
    """What lies between a model's scores and its predictions. A subclass is a frozen dataclass of plain values.

    `Task.link` learns what the targets need, and `calibrated` the rest.
    """

    kind: ClassVar[str]  # as that of its task
    prediction_options: ClassVar[tuple[str, ...]]  # those of `predict` that have an effect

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
