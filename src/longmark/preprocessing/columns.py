"""What a model is given about each subject."""

from __future__ import annotations

from collections.abc import Callable, Sequence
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

    def take(self, positions: np.ndarray, axis: int = 0) -> Columns:
        """The rows at these positions or, along axis 1, the columns."""
        return Columns(
            self.values.take(positions, axis),
            None if self.uncertainty is None else self.uncertainty.take(positions, axis),
        )

    def draw(self, shocks: np.ndarray) -> np.ndarray:
        """A draw from the posterior, given standard normal shocks for each column or each value."""
        return self.values if self.uncertainty is None else self.values + self.uncertainty * shocks

    @classmethod
    def join(cls, parts: Sequence[Columns]) -> Columns:
        """The parts side by side."""
        return cls._concatenated([part for part in parts if part.values.shape[1]] or parts[:1], np.hstack)

    @classmethod
    def stack(cls, parts: Sequence[Columns]) -> Columns:
        """The parts one below the other."""
        return cls._concatenated(parts, np.vstack)

    @classmethod
    def _concatenated(cls, parts: Sequence[Columns], concatenate: Callable[..., np.ndarray]) -> Columns:
        if len(parts) == 1:
            return parts[0]
        values = concatenate([part.values for part in parts])
        if all(part.uncertainty is None for part in parts):
            return cls(values)
        deviations = [
            np.zeros(part.values.shape, np.float32) if part.uncertainty is None else part.uncertainty for part in parts
        ]
        return cls(values, concatenate(deviations))
