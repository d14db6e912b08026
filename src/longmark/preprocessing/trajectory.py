"""The `trajectory` representation: each feature's level and slope, from a mixed model of every visit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from longmark.preprocessing.attendance import separations
from longmark.preprocessing.base import Representation, levels_and_slopes
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import Prepared
from longmark.solvers.quantiles import QuantileMap
from longmark.solvers.thinning import thinned
from longmark.solvers.trajectories import MixedModel

QUANTILE_VISITS = 4000
SLOPE_WEIGHTS = (0.5, 1.25)  # the least and the most, unless the user sets one


@dataclass(frozen=True, kw_only=True)
class Trajectory(Representation):
    """Posterior means, whose expectation is the same on every schedule, and their uncertainty.

    The level is that at the landmark, or else at the member's last visit.

    Attributes
    ----------
    quantiles : QuantileMap
    model : MixedModel
        In years.
    follow_up : float
        The mean time of the training members' last visits.
    sloped : ndarray of shape (features,)
        The features that have a slope column.
    slope_weight : float or None
        The say of a slope against that of a level, if it is not learned.
    replaces : str
        The representation that it stands in for, if any.
    """

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"slope_weight": ()}

    quantiles: QuantileMap
    model: MixedModel
    follow_up: float
    sloped: np.ndarray
    slope_weight: float | None = None
    replaces: str = ""

    @classmethod
    def candidates(cls, prepared: Prepared, fixed: dict[str, Any]) -> list[dict[str, Any]]:
        return [fixed]

    @classmethod
    def learn(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Trajectory:
        visits, weight = prepared.visits, settings.get("slope_weight")
        quantiles = QuantileMap.fit(thinned(visits.values, QUANTILE_VISITS))
        model = MixedModel.fit(quantiles.apply(visits.values), prepared.years, visits.offsets, strata)
        follow_up = float(prepared.last_years.sum() / max(len(visits.baselines), 1))
        sloped = model.changing & (weight != 0)
        return cls(quantiles=quantiles, model=model, follow_up=follow_up, sloped=sloped, slope_weight=weight)

    def weighted(self, X: np.ndarray, strata: np.ndarray) -> Trajectory:
        """Slopes, by how well they separate the strata beside the levels. Inner folds would choose less steadily."""
        if not self.sloped.any():
            return self
        levels, slopes = np.split(separations(X, strata) + 1e-9, [len(self.sloped)])
        weight = self.slope_weight or np.clip(np.sqrt(slopes.mean() / levels.mean()), *SLOPE_WEIGHTS)
        return replace(self, scale=self.scale / np.repeat([1, weight], [len(levels), len(slopes)]))

    def columns(self, prepared: Prepared) -> Columns:
        visits, model, landmarks = prepared.visits, self.model, prepared.landmarks / 12
        at = np.where(np.isnan(landmarks), prepared.last_years, landmarks)
        line = model.posterior(self.quantiles.apply(visits.values), prepared.years, visits.offsets, at)
        # When the last visit falls may follow the class. So its level takes the mean and spread of one usual time.
        usual = np.where(np.isnan(landmarks), self.follow_up, landmarks)
        stretch = np.sqrt(model.prior_variance(usual) / model.prior_variance(at))
        level, variance = line.level * stretch + model.curve.at(usual), line.level_variance * stretch**2
        variance[variance < 1e-6] = 0
        values = np.hstack([level, line.slope[:, self.sloped]])
        return Columns(values, np.sqrt(np.hstack([variance, line.slope_variance[:, self.sloped]])))

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        return levels_and_slopes(features, self.sloped)

    def notes(self, features: Sequence[str]) -> list[str]:
        reason = "attendance or missing values follow the class, and a model that is not linear could tell"
        return [f"Draws from each trajectory stand in for {self.replaces}, since {reason}."] if self.replaces else []
