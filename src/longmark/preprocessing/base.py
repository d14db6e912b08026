"""What every representation does: one row a member, from however many visits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import Prepared
from longmark.solvers.vectors import moments

NEGLIGIBLE = 1e-8  # of a feature's standard deviation: a column that varies less holds only rounding


@dataclass(frozen=True, kw_only=True)
class Representation:
    """Columns that are ready for a penalised model. `grid` holds the settings that the inner loop tries.

    Attributes
    ----------
    mean, scale : ndarray of shape (columns,)
        They centre and scale the columns.
    centres_absent : bool
        Whether a member with no visit gets zeros, rather than the columns of an average first visit.
    """

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {}

    mean: np.ndarray
    scale: np.ndarray
    centres_absent: bool = True

    @classmethod
    def candidates(cls, prepared: Prepared, fixed: dict[str, Any]) -> list[dict[str, Any]]:
        """The settings that are worth trying on these members, beside those that the user fixed."""
        grid = cls.grid | {name: (value,) for name, value in fixed.items()}
        return [dict(zip(grid, chosen, strict=True)) for chosen in product(*grid.values())]

    @classmethod
    def fit(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Representation:
        """Learn from the training members in the task.

        Parameters
        ----------
        prepared : Prepared
        strata : ndarray of shape (members,)
            Each member's class, or -1 outside the task.
        linear : bool
            Whether the model is blind to how much a column varies.
        guarded : bool
            Keep attendance and missing values from giving the class away.
        **settings
            One value for any of the settings in `grid`.
        """
        raise NotImplementedError

    def transform(self, prepared: Prepared) -> Columns:
        """Each member's columns, which depend on no other member."""
        values, uncertainty = np.empty((len(prepared), len(self.mean))), None
        for members, block in prepared.blocks():
            part = self.columns(block)
            np.divide(part.values - self.mean, self.scale, out=values[members])
            if part.uncertainty is not None and part.uncertainty.any():
                uncertainty = np.zeros(values.shape, np.float32) if uncertainty is None else uncertainty
                uncertainty[members] = part.uncertainty / self.scale
        if self.centres_absent:
            values[prepared.visits.counts == 0] = 0
        return Columns(values, uncertainty)

    def columns(self, prepared: Prepared) -> Columns:
        """The columns before they are centred and scaled."""
        raise NotImplementedError

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """For each column, the feature that it comes from, and its part, such as "level" or "slope"."""
        return list(features), np.full(len(features), "level")

    def notes(self, features: Sequence[str]) -> list[str]:
        """A sentence for each thing that was cut or changed."""
        return []

    def standardized(self, prepared: Prepared) -> Self:
        """With the mean and scale of those of these members who have a visit."""
        parts = [self.columns(block).values[block.visits.counts > 0] for _, block in prepared.blocks()]
        mean, scale = moments(np.vstack(parts))
        return replace(self, mean=mean, scale=np.where(scale > NEGLIGIBLE, scale, np.inf))


UNSCALED: dict[str, Any] = {"mean": np.zeros(0), "scale": np.ones(0)}


def years_to_landmark(prepared: Prepared) -> np.ndarray:
    """From each member's first visit; NaN for a member who has no landmark or no visit."""
    visits, start = prepared.visits, np.full(len(prepared), np.nan)
    start[visits.counts > 0] = visits.months[visits.baselines]
    return np.maximum(prepared.landmarks - start, 0) / 12
