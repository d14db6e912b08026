"""What a model is given about each subject."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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
        parts = [part for part in parts if part.values.shape[1]] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        values = np.hstack([part.values for part in parts])
        if all(part.uncertainty is None for part in parts):
            return cls(values)
        return cls(values, np.hstack([part._deviations for part in parts]))

    @classmethod
    def stack(cls, parts: Iterable[Columns], rows: int) -> Columns:
        """The parts, of this many rows in all, one below the other. Only one is held at a time."""
        values, uncertainty, start = np.empty((rows, 0)), None, 0
        for part in parts:
            values = values if start else np.empty((rows, part.values.shape[1]))
            values[start : start + len(part)] = part.values
            if part.uncertainty is not None:
                uncertainty = np.zeros(values.shape, np.float32) if uncertainty is None else uncertainty
                uncertainty[start : start + len(part)] = part.uncertainty
            start += len(part)
        return cls(values, uncertainty)

    @property
    def _deviations(self) -> np.ndarray:
        return np.broadcast_to(np.float32(0), self.values.shape) if self.uncertainty is None else self.uncertainty
