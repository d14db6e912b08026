"""Representations: one row a subject, from however many scans."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from longmark.solvers.coordinates import coordinates, principal_axes, rotated
from longmark.solvers.enrichment import Enrichment, enrich
from longmark.study.steps.preparation import Scans


@dataclass(frozen=True)
class Representation:
    """`grid` holds the settings that the inner loop tries."""

    grid: ClassVar[dict[str, tuple[Any, ...]]] = {}

    @classmethod
    def fit(cls, scans: Scans, labelled: int, **settings: Any) -> Self:
        """Learn from the first `labelled` subjects."""
        return cls(**settings)

    def transform(self, scans: Scans) -> np.ndarray:
        """A new array of subjects x columns."""
        raise NotImplementedError

    def describe(self, features: list[str]) -> tuple[list[str], np.ndarray]:
        """For each column, the feature that it comes from, and its block."""
        return features, np.full(len(features), "level")


@dataclass(frozen=True)
class Baseline(Representation):
    def transform(self, scans: Scans) -> np.ndarray:
        return scans.baseline.copy()


@dataclass(frozen=True)
class Last(Representation):
    def transform(self, scans: Scans) -> np.ndarray:
        visits, last = scans.visits, scans.baseline.copy()
        last[visits.counts > 0] = visits.values[visits.offsets[1:][visits.counts > 0] - 1]
        return last


@dataclass(frozen=True)
class Mean(Representation):
    def transform(self, scans: Scans) -> np.ndarray:
        return scans.visits.sums(scans.visits.values) / np.maximum(scans.visits.counts, 1)[:, None]


@dataclass(frozen=True)
class MeanSlope(Representation):
    def transform(self, scans: Scans) -> np.ndarray:
        return np.hstack([Mean().transform(scans), yearly_slopes(scans)])

    def describe(self, features: list[str]) -> tuple[list[str], np.ndarray]:
        return features * 2, np.repeat(["level", "slope"], len(features))


@dataclass(frozen=True)
class Enriched(Representation):
    grid: ClassVar[dict[str, tuple[Any, ...]]] = {"p": (0.5, 1.0, 2.0), "n_components": (3,)}

    n_components: int
    p: float = 0.5

    def transform(self, scans: Scans) -> np.ndarray:
        return self.solve(scans, details=False).reconstruction

    def solve(self, scans: Scans, details: bool) -> Enrichment:
        values, offsets = scans.visits.values, scans.visits.offsets
        unchanged = np.zeros(values.shape[1]), np.ones(values.shape[1])
        return enrich(values, offsets, *unchanged, n_components=self.n_components, p=self.p, details=details)


@dataclass(frozen=True)
class Coordinates(Enriched):
    axes: np.ndarray = field(kw_only=True)

    @classmethod
    def fit(cls, scans: Scans, labelled: int, **settings: Any) -> Self:
        return cls(**settings, axes=principal_axes(scans.baseline[:labelled], settings["n_components"]))

    def transform(self, scans: Scans) -> np.ndarray:
        return coordinates(self.solve(scans, details=True), self.axes)

    def describe(self, features: list[str]) -> tuple[list[str], np.ndarray]:
        return [f"coordinate{k + 1}" for k in range(self.n_components)], np.full(self.n_components, "level")

    def loadings(self, scans: Scans) -> np.ndarray:
        """How much each coordinate draws on each feature: the mean size of the subjects' coefficients."""
        return np.abs(rotated(self.solve(scans, details=True).projections, self.axes)).mean(axis=0)


def yearly_slopes(scans: Scans, shrinkage: float = 0.0) -> np.ndarray:
    """Least-squares change a year; 0 with one scan. `shrinkage`, in squared years, damps those of short follow-ups."""
    visits = scans.visits
    years = visits.months / 12
    years = years - (visits.sums(years) / np.maximum(visits.counts, 1))[visits.owners]
    spread = visits.sums(years**2) + shrinkage
    return visits.sums(visits.values, years / np.where(spread > 1e-9, spread, np.inf)[visits.owners])
