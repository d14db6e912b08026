"""What every representation does: one row a member, from however many visits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import Prepared
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import moments

LEAST_SCALE = 0.003  # of a feature's standard deviation: a column that varies less holds only the curve's error
BLUR_MEMBERS = 2000
PROBES = 32
BLUR_PER_GAP = 10.0  # enough that nearest neighbours cannot see how well a class was measured
MOST_BLUR = 3.0  # times a column's own variance, for its shape
FULL_GAP = 0.03  # between a stratum's and everyone's share of a column that is drawn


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

    mean: np.ndarray
    scale: np.ndarray
    blur: np.ndarray | None = None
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
            variance = 0 if part.uncertainty is None else (part.uncertainty / self.scale) ** 2
            variance = variance if self.blur is None else variance + self.blur
            if np.any(variance):
                uncertainty = np.zeros(values.shape, np.float32) if uncertainty is None else uncertainty
                uncertainty[members] = np.sqrt(variance)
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
        return replace(self, mean=mean, scale=np.maximum(scale, LEAST_SCALE))

    def blurred(self, prepared: Prepared, strata: np.ndarray) -> Self:
        """With the blur that keeps a model from telling which of these members' values are draws."""
        members = thinned(np.arange(len(prepared)), BLUR_MEMBERS)
        blur = _blur(self.transform(prepared.take(members)), strata[members])
        return replace(self, blur=blur if blur.any() else None)


UNSCALED: dict[str, Any] = {"mean": np.zeros(0), "scale": np.ones(0)}


def levels_and_slopes(features: Sequence[str], sloped: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The description of a level for every feature, and then a slope for those in a mask."""
    changing = [name for name, has_slope in zip(features, sloped, strict=True) if has_slope]
    return [*features, *changing], np.repeat(["level", "slope"], [len(features), len(changing)])


def _redundancy(X: np.ndarray) -> np.ndarray:
    """Each centred column's sum of squared correlations with all, beyond chance. Random probes keep the cost linear."""
    X = X / np.linalg.norm(X, axis=0).clip(1e-12)
    probes = np.random.default_rng(0).normal(size=(X.shape[1], PROBES))
    return np.maximum(np.mean((X.T @ (X @ probes)) ** 2, axis=1) - X.shape[1] / len(X), 1)


def _blur(columns: Columns, strata: np.ndarray) -> np.ndarray:
    """The variance of the noise that each standardised column needs before its draws look alike in every stratum.

    Draws are independent and normal, and measured values are correlated, skewed or coded. So a column needs the more,
    the more the strata differ in how much of it is drawn, the less normal it is, and the more it follows the others.
    """
    if columns.uncertainty is None or len(np.unique(strata)) < 2:
        return np.zeros(columns.values.shape[1])
    drawn, members = columns.uncertainty.astype(float) ** 2, strata == np.unique(strata)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    gap = (np.abs(members @ drawn / sizes - drawn.mean(axis=0)) - drawn.std(axis=0) / np.sqrt(sizes)).max(axis=0)
    known = 1 / (1 + 100 * drawn)  # the shape is that of the values that were measured
    X, squares = columns.values, known / known.sum(axis=0) * columns.values**2
    second, third, fourth = (powers.sum(axis=0) + 1e-12 for powers in (squares, squares * X, squares * X * X))
    oddness = third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4
    return second * np.minimum(2 * oddness, MOST_BLUR) * np.clip(gap / FULL_GAP, 0, 1) + BLUR_PER_GAP * gap.clip(
        0
    ) * _redundancy(X)
