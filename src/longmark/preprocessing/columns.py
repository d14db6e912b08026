"""What a model is given about each subject."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Columns:
    """Estimates, and how uncertain each is.

    A linear model takes the estimates. Any other could read the visit schedule from their spread, so it takes draws.

    Attributes
    ----------
    values : ndarray of shape (rows, columns)
        Never missing.
    uncertainty : ndarray of shape (rows, columns), or None
        Posterior standard deviations, as float32. None if every value is exact.
    """

    values: np.ndarray
    uncertainty: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Columns:
        return Columns(self.values[rows], None if self.uncertainty is None else self.uncertainty[rows])

    def draw(self, shocks: np.ndarray) -> np.ndarray:
        """A draw from the posterior, given standard normal shocks for each column or each value."""
        return self.values if self.uncertainty is None else self.values + self.uncertainty * shocks

    @classmethod
    def join(cls, parts: Sequence[Columns]) -> Columns:
        """The parts side by side."""
        if len(parts) == 1:
            return parts[0]
        values = np.hstack([part.values for part in parts])
        if all(part.uncertainty is None for part in parts):
            return cls(values)
        exact = [np.broadcast_to(np.float32(0), part.values.shape) for part in parts]
        known = [
            zero if part.uncertainty is None else part.uncertainty for part, zero in zip(parts, exact, strict=True)
        ]
        return cls(values, np.hstack(known))
