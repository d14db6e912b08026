"""What every representation does: one row a member, from however many visits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from longmark.preprocessing.blur import blur_variances
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import Prepared
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import moments

LEAST_SCALE = 0.003  # of a feature's standard deviation: a column that varies less holds only the curve's error
SAMPLED_MEMBERS = 2000  # who set the weights and the blur


@dataclass(frozen=True, kw_only=True)
class Representation:
    """Columns that are ready for a penalised model. `grid` holds the settings that the inner loop tries.

    Attributes
    ----------
    mean, scale : ndarray of shape (columns,)
        They centre and scale the columns.
    blur : ndarray of shape (columns,), or None
        A variance that is added to every member's uncertainty.
    centres_absent : bool
        Whether a member with no visit gets zeros, rather than the columns of an average first visit.
    """

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {}

    mean: np.ndarray = field(default_factory=lambda: np.zeros(0))
    scale: np.ndarray = field(default_factory=lambda: np.ones(0))
    blur: np.ndarray | None = None
    centres_absent: bool = True

    @classmethod
    def candidates(cls, prepared: Prepared, fixed: dict[str, Any]) -> list[dict[str, Any]]:
        """The settings that are worth trying on these members, beside those that the user fixed."""
        grid = cls.grid | {name: (value,) for name, value in fixed.items()}
        return [dict(zip(grid, chosen, strict=True)) for chosen in product(*grid.values())]

    @classmethod
    def fit_transform(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> tuple[Representation, Columns]:
        """The representation that the training members in the task teach, and every member's columns.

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
        in_task, seen = strata >= 0, prepared.visits.counts > 0
        fitted = cls.learn(prepared.in_task(strata), strata[in_task], linear=linear, guarded=guarded, **settings)
        unscaled = Columns.stack(map(fitted.columns, prepared.blocks()), len(prepared))
        mean, scale = moments(unscaled.values[in_task & seen])
        fitted = replace(fitted, mean=mean, scale=np.maximum(scale, LEAST_SCALE))

        sampled = thinned(np.flatnonzero(in_task), SAMPLED_MEMBERS)
        fitted = fitted.weighted(fitted._scaled(unscaled.take(sampled), seen[sampled]).values, strata[sampled])
        if guarded:
            sample = fitted._scaled(unscaled.take(sampled), seen[sampled])
            fitted = replace(fitted, blur=blur_variances(sample, strata[sampled]))
        return fitted, fitted._scaled(unscaled, seen)

    @classmethod
    def fit(cls, prepared: Prepared, strata: np.ndarray, **options: Any) -> Representation:
        """The representation alone."""
        return cls.fit_transform(prepared, strata, **options)[0]

    @classmethod
    def learn(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Representation:
        """Whatever `columns` needs, from the members in the task. It may be of another class that guards better."""
        raise NotImplementedError

    def weighted(self, X: np.ndarray, strata: np.ndarray) -> Self:
        """With some columns given more say than others, judged by some members' standardised ones."""
        return self

    def transform(self, prepared: Prepared) -> Columns:
        """Each member's columns, which depend on no other member."""
        parts = (self._scaled(self.columns(block), block.visits.counts > 0) for block in prepared.blocks())
        return Columns.stack(parts, len(prepared))

    def columns(self, prepared: Prepared) -> Columns:
        """The columns before they are centred and scaled, in new arrays."""
        raise NotImplementedError

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """For each column, the feature that it comes from, and its part, such as "level" or "slope"."""
        return list(features), np.full(len(features), "level")

    def loadings(self, prepared: Prepared) -> np.ndarray | None:
        """Columns x features: how much each draws on each among these members. None if each has its own feature."""
        return None

    def notes(self, features: Sequence[str]) -> list[str]:
        """A sentence for each thing that was cut or changed."""
        return []

    def _scaled(self, unscaled: Columns, seen: np.ndarray) -> Columns:
        """The final columns. To save a large cohort's memory, they overwrite the unscaled ones."""
        values = unscaled.values
        values -= self.mean
        values /= self.scale
        if self.centres_absent:
            values[~seen] = 0
        if unscaled.uncertainty is None and self.blur is None:
            return Columns(values)
        deviation = np.zeros(values.shape, np.float32)
        if unscaled.uncertainty is not None:
            np.divide(unscaled.uncertainty, self.scale, out=deviation, casting="same_kind")
        if self.blur is not None:
            np.square(deviation, out=deviation)
            deviation += self.blur.astype(np.float32)
            np.sqrt(deviation, out=deviation)
        return Columns(values, deviation if deviation.any() else None)


def levels_and_slopes(features: Sequence[str], sloped: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The description of a level for every feature, and then a slope for those in a mask."""
    changing = [name for name, has_slope in zip(features, sloped, strict=True) if has_slope]
    return [*features, *changing], np.repeat(["level", "slope"], [len(features), len(changing)])
