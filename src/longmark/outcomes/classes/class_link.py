"""From scores to the probabilities of classes: Platt's scaling, for any number of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from longmark.cohort import Cohort, Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.classes.class_metrics import auc, codes
from longmark.outcomes.stages import CONTROL, DEMENTIA, WINDOW, landmark_months, latest_diagnosis, stages
from longmark.outcomes.task import MIN_SLOPE, Cases, Link
from longmark.solvers.datafits import Datafit, Loss

if TYPE_CHECKING:
    from longmark.outcomes.classes.class_task import ClassTask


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
        y, targets, mean = codes(self.classes, cases.table["label"]), scores.shape[1], scores.mean(axis=0)
        spread = np.where(scores.std(axis=0) > 1e-9, scores.std(axis=0), 1.0)
        standard = (scores - mean) / spread
        # Platt's softened labels keep the slope finite when the classes separate.
        smoothing, others = 1 / (np.bincount(y)[y] + 2)[:, None], len(self.classes) - 1
        truth = np.where(y[:, None] == np.arange(len(self.classes)), 1 - smoothing, smoothing / others)

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = _log_probabilities(standard * parameters[:targets] + parameters[targets:])
            error = (np.exp(log_p) - truth)[:, :targets]
            return -(truth * log_p).sum() / len(y), np.append((error * standard).mean(axis=0), error.mean(axis=0))

        bounds = [(MIN_SLOPE, None)] * targets + [(None, None)] * targets
        best = minimize(loss, np.repeat([1.0, 0.0], targets), jac=True, method="L-BFGS-B", bounds=bounds).x
        slope = best[:targets] / spread
        return replace(self, slope=slope, intercept=best[targets:] - slope * mean)

    def predict(self, scores: np.ndarray, cases: Cases) -> pd.DataFrame:
        """The class called is the one whose probability rose most above its prevalence, so rare classes count alike."""
        probabilities = np.exp(_log_probabilities(scores * self.slope + self.intercept))
        bars = self.prevalence if self.threshold is None else np.array([self.threshold, 1 - self.threshold])
        called = np.array(self.classes, dtype=object)[(probabilities / bars).argmax(axis=1)]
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
        return Cases(sample, np.arange(len(sample)), pd.DataFrame(index=range(len(sample)))), reasons

    def task(self, cohort: Cohort, options: TrainingOptions) -> ClassTask:
        from longmark.outcomes.classes.class_task import label_subjects

        return label_subjects(cohort, self.classes, options, progression=self.progression)


def _log_probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.shape[1] == 1:
        return -np.logaddexp(0, logits * [-1, 1])
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
