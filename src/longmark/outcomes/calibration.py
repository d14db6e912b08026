"""From scores to probabilities: Platt's scaling, for any number of classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MIN_SLOPE = 0.01  # per standard deviation of the score; above 0, so that calibration never reverses a ranking


@dataclass(frozen=True)
class Calibration:
    """`prevalence` is each class's share of the training subjects."""

    slope: np.ndarray
    intercept: np.ndarray
    prevalence: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, prevalence: np.ndarray) -> Calibration:
        """Fit to scores of subjects whom the model did not see."""
        from scipy.optimize import minimize

        targets, mean = scores.shape[1], scores.mean(axis=0)
        spread = np.where(scores.std(axis=0) > 1e-9, scores.std(axis=0), 1.0)
        standard = (scores - mean) / spread
        # Platt's softened labels keep the slope finite when the classes separate.
        doubt = 1 / (np.bincount(y)[y] + 2)[:, None]
        truth = np.where(y[:, None] == np.arange(len(prevalence)), 1 - doubt, doubt / (len(prevalence) - 1))

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            log_p = _log_probabilities(standard * parameters[:targets] + parameters[targets:])
            error = (np.exp(log_p) - truth)[:, :targets]
            return -(truth * log_p).sum() / len(y), np.concatenate(
                [(error * standard).mean(axis=0), error.mean(axis=0)]
            )

        bounds = [(MIN_SLOPE, None)] * targets + [(None, None)] * targets
        best = minimize(loss, np.repeat([1.0, 0.0], targets), jac=True, method="L-BFGS-B", bounds=bounds).x
        slope = best[:targets] / spread
        return cls(slope, best[targets:] - slope * mean, prevalence)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(_log_probabilities(scores * self.slope + self.intercept))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class whose probability rose most above its prevalence, which treats rare and common classes alike."""
        return (probabilities / self.prevalence).argmax(axis=1)


def _log_probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.shape[1] == 1:
        return -np.logaddexp(0, logits * [-1, 1])
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
