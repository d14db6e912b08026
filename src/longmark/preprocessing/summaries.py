"""Representations that summarise whole visits: the first, the last, their mean and slope, and enrichment."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from longmark.cohort import Visits
from longmark.options.settings import check_settings
from longmark.preprocessing.attendance import follows_class, gaps_follow_class, schedule_follows_class
from longmark.preprocessing.base import Representation, levels_and_slopes
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import WINDOW, Prepared
from longmark.preprocessing.schedule import positions
from longmark.preprocessing.trajectory import Trajectory
from longmark.solvers.coordinates import coordinates, rotated
from longmark.solvers.enrichment import Enrichment, enrich
from longmark.solvers.principal_axes import principal_axes
from longmark.solvers.quantiles import QuantileMap
from longmark.solvers.trajectories import Curve
from longmark.text import counted


@dataclass(frozen=True, kw_only=True)
class Summary(Representation):
    """A summary of whole visits, in which a missing value is the member's own mean, or else the cohort's.

    Attributes
    ----------
    window : float
        Rows fewer than this many months apart that share no feature are one visit.
    curve : Curve or None
        The cohort's own change over the years, which is removed so that a summary does not tell when visits fell.
    uncertain : bool
        Whether the columns come with their uncertainty.
    """

    window: float = WINDOW
    curve: Curve | None = None
    uncertain: bool = False

    @classmethod
    def learn(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Representation:
        visits, summary = prepared.visits, cls(**settings)
        if guarded and cls is not Baseline and visits.counts.max() > 1:
            summary = replace(summary, curve=Curve.fit(visits.values, prepared.years, visits.offsets, strata))
        if guarded and not linear and (gaps_follow_class(visits, strata) or schedule_follows_class(visits, strata)):
            return summary.evened(prepared, strata)
        return summary

    def evened(self, prepared: Prepared, strata: np.ndarray) -> Representation:
        """What to give a model that could read the class from how much the columns vary."""
        return replace(self, uncertain=True)

    def measured(self, prepared: Prepared) -> Visits:
        """The pooled visits, less the cohort's curve."""
        visits = prepared.visits
        if self.curve:
            visits = replace(visits, values=visits.values - self.curve.at(prepared.years))
        return pooled(visits, self.window)

    def complete(self, prepared: Prepared) -> Visits:
        """The same with no missing value, and with the cohort's curve at the landmark where there is one."""
        visits = self.measured(prepared)
        values, missing = visits.values, np.isnan(visits.values)
        if missing.any():
            own_mean = visits.sums(np.nan_to_num(values)) / np.maximum(visits.sums(~missing), 1)
            values = np.where(missing, own_mean[visits.owners], values)
        if self.curve:
            values = values + self.curve.at(np.nan_to_num(prepared.landmarks / 12))[visits.owners]
        return replace(visits, values=values)


@dataclass(frozen=True, kw_only=True)
class Baseline(Summary):
    """The first visit. It borrows nothing from later ones."""

    def columns(self, prepared: Prepared) -> Columns:
        first = _at(self.measured(prepared), last=False, absent=np.nan)
        return Columns(np.nan_to_num(first), np.isnan(first).astype(float) if self.uncertain else None)


@dataclass(frozen=True, kw_only=True)
class Last(Summary):
    """The last visit."""

    def columns(self, prepared: Prepared) -> Columns:
        return Columns(_at(self.complete(prepared), last=True))

    def evened(self, prepared: Prepared, strata: np.ndarray) -> Representation:
        return _trajectory(prepared, strata, "the last visit", slope_weight=0)


@dataclass(frozen=True, kw_only=True)
class Mean(Summary):
    """The mean of the visits."""

    def columns(self, prepared: Prepared) -> Columns:
        return Columns(_means(self.complete(prepared)))

    def evened(self, prepared: Prepared, strata: np.ndarray) -> Representation:
        return _trajectory(prepared, strata, "the mean", slope_weight=0)


@dataclass(frozen=True, kw_only=True)
class MeanSlope(Summary):
    """The mean of the visits, and the least-squares change a year, which is 0 with one visit.

    Attributes
    ----------
    sloped : ndarray of shape (features,)
        The features that have a slope column.
    shrinkage : float
        In squared years. It damps the slopes of short follow-ups.
    """

    sloped: np.ndarray
    shrinkage: float = 0.0

    @classmethod
    def learn(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Representation:
        sloped = np.zeros(prepared.visits.values.shape[1], dtype=bool)
        for block in prepared.blocks():
            values, starts = block.visits.values, block.visits.baselines
            sloped |= (np.fmax.reduceat(values, starts) > np.fmin.reduceat(values, starts)).any(axis=0)
        return super().learn(prepared, strata, linear=linear, guarded=guarded, sloped=sloped)

    def columns(self, prepared: Prepared) -> Columns:
        visits = self.complete(prepared)
        years = visits.elapsed / 12
        years -= (visits.sums(years) / np.maximum(visits.counts, 1))[visits.owners]
        spread = visits.sums(years**2) + self.shrinkage
        slopes = visits.sums(visits.values, years / np.where(spread > 1e-9, spread, np.inf)[visits.owners])
        return Columns(np.hstack([_means(visits), slopes[:, self.sloped]]))

    def evened(self, prepared: Prepared, strata: np.ndarray) -> Representation:
        return _trajectory(prepared, strata, "the mean and slope", slope_weight=1)

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        return levels_and_slopes(features, self.sloped)


@dataclass(frozen=True, kw_only=True)
class Enriched(Summary):
    """The first visit, projected on the directions that best keep the follow-ups."""

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"p": (0.5, 1.0, 2.0), "n_components": (3,)}

    n_components: int = 3
    p: float = 0.5

    def __post_init__(self) -> None:
        """The kernel checks nothing, and a model file may have been edited."""
        check_settings({"p": self.p, "n_components": self.n_components})

    @classmethod
    def candidates(cls, prepared: Prepared, fixed: dict[str, Any]) -> list[dict[str, Any]]:
        grid = super().candidates(prepared, fixed)
        if prepared.visits.counts.max() - 1 <= grid[0]["n_components"]:
            return [{"n_components": grid[0]["n_components"]}]  # W then spans all the follow-ups, whatever p is
        return grid

    def columns(self, prepared: Prepared) -> Columns:
        visits = self.complete(prepared)
        enriched = self.solve(visits, details=False).reconstruction
        if not self.uncertain:
            return Columns(enriched)
        # Noise makes up for what the projection took away, and for what was never measured.
        lost = ((_at(visits, last=False) - enriched) ** 2).mean(axis=1, keepdims=True)
        return Columns(enriched, np.sqrt(lost + _unmeasured(prepared)))

    def solve(self, visits: Visits, details: bool) -> Enrichment:
        unchanged = np.zeros(visits.values.shape[1]), np.ones(visits.values.shape[1])
        settings: dict[str, Any] = {"n_components": self.n_components, "p": self.p, "details": details}
        return enrich(visits.values, visits.offsets, *unchanged, **settings)


@dataclass(frozen=True, kw_only=True)
class Coordinates(Enriched):
    """The enriched visit as a few numbers that mean the same for every member.

    Attributes
    ----------
    axes : ndarray of shape (components, features)
        The principal axes of the training members' first visits.
    most_visits : int or None
        How many of a member's visits are used, if not all.
    """

    axes: np.ndarray
    most_visits: int | None = None

    @classmethod
    def learn(
        cls, prepared: Prepared, strata: np.ndarray, *, linear: bool, guarded: bool, **settings: Any
    ) -> Representation:
        first = Baseline().columns(prepared).values
        axes = principal_axes(first, settings.get("n_components", cls.n_components))
        return super().learn(prepared, strata, linear=linear, guarded=guarded, axes=axes, **settings)

    def evened(self, prepared: Prepared, strata: np.ndarray) -> Representation:
        counts = pooled(prepared.visits, self.window).counts
        most = next((k for k in range(counts.max(), 1, -1) if not follows_class(counts.clip(1, k), strata)), 1)
        return Summary.evened(replace(self, most_visits=most if most < counts.max() else None), prepared, strata)

    def measured(self, prepared: Prepared) -> Visits:
        visits = super().measured(prepared)
        return visits.where(positions(visits) < self.most_visits) if self.most_visits else visits

    def columns(self, prepared: Prepared) -> Columns:
        values = coordinates(self.solve(self.complete(prepared), details=True), self.axes)
        return Columns(values, np.sqrt(_unmeasured(prepared) @ self.axes.T**2) if self.uncertain else None)

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        return [f"coordinate{k + 1}" for k in range(self.n_components)], np.full(self.n_components, "level")

    def notes(self, features: Sequence[str]) -> list[str]:
        reason = "the number of visits follows the class, and a model that is not linear could tell"
        most = self.most_visits
        return [f"The coordinates use at most {counted(most, 'visit')} a subject, since {reason}."] if most else []

    def loadings(self, prepared: Prepared) -> np.ndarray:
        """How much each coordinate draws on each feature: the mean size of the members' coefficients."""
        solved = (self.solve(self.complete(block), details=True) for block in prepared.blocks())
        totals = [np.abs(rotated(one.projections, self.axes)).sum(axis=0) for one in solved]
        return np.sum(totals, axis=0) / len(prepared)


@dataclass(frozen=True, kw_only=True)
class Stack(Representation):
    """Several summaries side by side, drawn towards a normal distribution. Only models of format version 1 have one."""

    parts: tuple[Representation, ...]
    quantiles: QuantileMap

    def columns(self, prepared: Prepared) -> Columns:
        return Columns(self.quantiles.apply(np.hstack([part.columns(prepared).values for part in self.parts])))

    def describe(self, features: Sequence[str]) -> tuple[list[str], np.ndarray]:
        described = [part.describe(features) for part in self.parts]
        return [name for names, _ in described for name in names], np.concatenate([kinds for _, kinds in described])


def pooled(visits: Visits, window: float) -> Visits:
    """With each row merged into the one before, if that is under `window` months earlier and lacks its features."""
    known, order = ~np.isnan(visits.values), positions(visits)
    close = (order > 0) & (np.diff(visits.months, prepend=np.nan) < window)
    if not close.any() or known.all():
        return visits
    values, into = visits.values.copy(), np.arange(len(order))
    for position in np.unique(order[close]):
        rows = np.flatnonzero(close & (order == position))
        earlier = into[rows - 1]
        joins = (visits.months[rows] - visits.months[earlier] < window) & ~(known[rows] & known[earlier]).any(axis=1)
        rows, earlier = rows[joins], earlier[joins]
        values[earlier] = np.where(known[rows], values[rows], values[earlier])
        known[earlier] |= known[rows]
        into[rows] = earlier
    return replace(visits, values=values).where(into == np.arange(len(into)))


def _at(visits: Visits, last: bool, absent: float = 0.0) -> np.ndarray:
    """Each subject's first or last visit."""
    result, seen = np.full((len(visits), visits.values.shape[1]), absent), visits.counts > 0
    result[seen] = visits.values[visits.offsets[1:][seen] - 1 if last else visits.baselines]
    return result


def _unmeasured(prepared: Prepared) -> np.ndarray:
    return prepared.visits.sums(~np.isnan(prepared.visits.values)) == 0


def _means(visits: Visits) -> np.ndarray:
    return visits.sums(visits.values) / np.maximum(visits.counts, 1)[:, None]


def _trajectory(prepared: Prepared, strata: np.ndarray, replaces: str, slope_weight: float) -> Trajectory:
    fitted = Trajectory.learn(prepared, strata, linear=False, guarded=True, slope_weight=slope_weight)
    return replace(fitted, replaces=replaces)
