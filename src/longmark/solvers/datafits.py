"""What a model is fitted to: a loss and its data. One solver of each kind serves them all."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Loss(IntEnum):
    """The loss of a score. Kernels take it as a number."""

    LOGISTIC = 0
    HINGE = 1  # squared, as in scikit-learn's LinearSVC
    SQUARED = 2
    ABSOLUTE = 3
    COX = 4  # Breslow's partial likelihood


@dataclass(frozen=True)
class Datafit:
    """One target of some rows. A higher score means the positive class, a higher value or a higher hazard.

    Attributes
    ----------
    loss : Loss
    y : ndarray of shape (rows,)
        Floats: 1 or 0 for a class or an event, else the value.
    weight : ndarray of shape (rows,)
        How much each row counts; 1 is one subject's worth.
    time : ndarray of shape (rows,)
        For the Cox loss, the time of the event or of censoring; else zeros.
    """

    loss: Loss
    y: np.ndarray
    weight: np.ndarray
    time: np.ndarray

    @classmethod
    def of(cls, loss: Loss, y: np.ndarray, weight: np.ndarray | None = None, time: np.ndarray | None = None) -> Datafit:
        weight, time = np.ones(len(y)) if weight is None else weight, np.zeros(len(y)) if time is None else time
        return cls(loss, *(np.array(part, dtype=float) for part in (y, weight, time)))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> Datafit:
        return Datafit(self.loss, self.y[rows], self.weight[rows], self.time[rows])

    def balanced(self) -> Datafit:
        """With both classes given equal total weight, if it is a class."""
        if self.loss not in (Loss.LOGISTIC, Loss.HINGE):
            return self
        share = (self.weight * self.y).sum() / self.weight.sum()
        return Datafit(self.loss, self.y, self.weight / np.where(self.y > 0, 2 * share, 2 - 2 * share), self.time)

    def residual(self) -> np.ndarray:
        """What the best constant score leaves unexplained in each row: for the Cox loss, the martingale residual."""
        if self.loss != Loss.COX:
            return self.y - np.average(self.y, weights=self.weight)
        tied = np.unique(self.time, return_inverse=True)[1]
        at_risk = np.bincount(tied, self.weight)[::-1].cumsum()[::-1]
        return self.y - (np.bincount(tied, self.weight * self.y) / at_risk).cumsum()[tied]
