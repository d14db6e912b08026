"""From scores to the probabilities of classes: Platt's scaling, for any number of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.outcomes.classes.class_metrics import auc, codes
from longmark.outcomes.landmarks import landmark_months
from longmark.outcomes.link import MIN_SLOPE, Link
from longmark.outcomes.stages import CONTROL, DEMENTIA, WINDOW, latest_diagnosis, stages
from longmark.solvers.datafits import Datafit, Loss


@dataclass(frozen=True)
class ClassLink(Link):
    """The link of a task of classes. Two classes have one target, and more have one each.

    Attributes
    ----------
    classes : the positive one first.
    landmark : the month after which no visit is used; None to use them all.
    progression : whether the classes are pMCI and sMCI, derived from diagnoses over time.
    prevalence : each class's share of the training subjects.
    slope, intercept : from each target's score to its log odds.
    at_risk_only : whether a model of progression refuses to score controls and patients with dementia.
    threshold : the probability at which the first of two classes is called; None for its prevalence.
    """

    kind: ClassVar[str] = "classes"
    prediction_options: ClassVar[tuple[str, ...]] = ("landmark", "threshold")

    classes: tuple[str, ...]
    landmark: float | None
    progression: bool
    prevalence: np.ndarray
    slope: np.ndarray
    intercept: np.ndarray
    at_risk_only: bool = True
    threshold: float | None = None

    @property
    def last_month(self) -> float | None:
        return self.landmark

    def asked(self, options: TrainingOptions) -> ClassLink:
        if options.threshold is not None and len(self.classes) > 2:
            raise InputError(f"--threshold needs two classes, not {':'.join(self.classes)}. Choose two with --task.")
        return self if options.threshold is None else replace(self, threshold=options.threshold)

    def datafits(self, cases: Cases) -> list[Datafit]:
        y = codes(self.classes, cases.table["label"])
        return [Datafit.of(Loss.LOGISTIC, y == positive) for positive in range(len(self.slope))]

    def merit(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        y = codes(self.classes, cases.table["label"])
        return auc(y, scores) if len(np.unique(y)) == len(self.classes) else np.full(len(scores), np.nan)

    def calibrated(self, scores: np.ndarray, cases: Cases) -> ClassLink:
        mean, spread = scores.mean(axis=0), scores.std(axis=0)
        spread = np.where(spread > 1e-9, spread, 1.0)
        y = codes(self.classes, cases.table["label"])
        slope, intercept = _platt_scaling((scores - mean) / spread, y, len(self.classes))
        return replace(self, slope=slope / spread, intercept=intercept - slope / spread * mean)

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        """The class called is the one whose probability rose most above its prevalence, so rare classes count alike."""
        probabilities = np.exp(_log_probabilities(scores * self.slope + self.intercept))
        thresholds = self.prevalence if self.threshold is None else np.array([self.threshold, 1 - self.threshold])
        called = np.array(self.classes, dtype=object)[(probabilities / thresholds).argmax(axis=1)]
        by_class = {f"p_{name}": column for name, column in zip(self.classes, probabilities.T, strict=True)}
        return pd.DataFrame({"predicted": called} | by_class)

    def effects(self) -> dict[int, tuple[str, float]]:
        return {target: (self.classes[target], float(slope)) for target, slope in enumerate(self.slope)}

    def explained(self, predictions: pd.DataFrame) -> np.ndarray:
        return np.minimum(codes(self.classes, predictions["predicted"]), len(self.slope) - 1)

    def ask(self, sample: Sample, options: TrainingOptions) -> tuple[Cases, np.ndarray]:
        landmark = self.landmark if options.landmark is None else options.landmark
        reasons, months = np.full(len(sample), "", dtype=object), landmark_months(sample.cohort, landmark or 0.0)
        if self.progression and self.at_risk_only:
            stage = stages(latest_diagnosis(sample.cohort, months))[sample.subjects]
            reasons[(stage == CONTROL) | (stage == DEMENTIA)] = "not at risk: not MCI"
        sample = sample if landmark is None else sample.until(months[sample.subjects], WINDOW)
        return Cases.of(sample), reasons


def _platt_scaling(scores: np.ndarray, y: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each target's slope and intercept, from its standardised scores to log odds."""
    from scipy.optimize import minimize  # slow to import, and only training needs it

    targets = scores.shape[1]
    # Platt's softened labels keep the slope finite when the classes separate.
    smoothing = 1 / (np.bincount(y)[y] + 2)[:, None]
    truth = np.where(y[:, None] == np.arange(classes), 1 - smoothing, smoothing / (classes - 1))

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = _log_probabilities(scores * parameters[:targets] + parameters[targets:])
        error = (np.exp(log_p) - truth)[:, :targets]
        return -(truth * log_p).sum() / len(y), np.append((error * scores).mean(axis=0), error.mean(axis=0))

    bounds = [(MIN_SLOPE, None)] * targets + [(None, None)] * targets
    best = minimize(loss, np.repeat([1.0, 0.0], targets), jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:targets], best[targets:]


def _log_probabilities(logits: np.ndarray) -> np.ndarray:
    """One column a class. A single column of logits is the first of two classes'."""
    if logits.shape[1] == 1:
        return -np.logaddexp(0, logits * [-1, 1])
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
