"""The representation of `auto`: several summaries of the visits, each drawn halfway towards a normal distribution."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from longmark.study.steps.preparation import Scans
from longmark.study.steps.representations import Enriched, Last, Mean, Representation, yearly_slopes
from longmark.study.thinning import thinned

QUANTILES = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
CLIP = 4.0  # standard deviations
SAMPLE = 4000  # subjects that place the quantiles
BLOCK = 512

_SUMMARIES = {
    "level": Mean().transform,
    "slope": lambda scans: yearly_slopes(scans, shrinkage=0.5),
    "last": Last().transform,
    "enriched": Enriched(n_components=3, p=1.0).transform,
}


@dataclass(frozen=True)
class Summaries(Representation):
    """Skewed measures and corrupt scans then weigh on a linear model no more than they do on a tree."""

    longitudinal: bool
    knots: np.ndarray  # quantiles x columns
    spread: np.ndarray

    @classmethod
    def fit(cls, scans: Scans, labelled: int, **settings: Any) -> Self:
        longitudinal = bool(scans.visits.counts[:labelled].max() > 1)
        scanned = np.flatnonzero(scans.visits.counts > 0)
        sample = scans.take(thinned(scanned, SAMPLE) if len(scanned) else np.arange(1))
        X = np.hstack([_SUMMARIES[block](sample) for block in _blocks(longitudinal)])
        return cls(
            longitudinal, np.quantile(X, QUANTILES, axis=0), np.where(X.std(axis=0) > 1e-9, X.std(axis=0), np.inf)
        )

    def transform(self, scans: Scans) -> np.ndarray:
        widths = np.diff(self.knots, axis=0)
        slopes = np.diff(ndtri(QUANTILES))[:, None] / np.where(widths > 1e-6 * self.spread, widths, np.inf)
        result = np.empty((len(scans.baseline), len(self.spread)))
        for first in range(0, len(result), BLOCK):
            block = scans.take(np.arange(first, min(first + BLOCK, len(result))))
            X = np.hstack([_SUMMARIES[name](block) for name in _blocks(self.longitudinal)])
            total = ((X - self.knots[len(QUANTILES) // 2]) / self.spread).clip(-CLIP, CLIP)
            for low, high, slope in zip(self.knots, self.knots[1:], slopes, strict=False):
                total += (X.clip(low, high) - low) * slope
            result[first : first + BLOCK] = total
        return result

    def describe(self, features: list[str]) -> tuple[list[str], np.ndarray]:
        blocks = _blocks(self.longitudinal)
        return features * len(blocks), np.repeat(blocks, len(features))


def _blocks(longitudinal: bool) -> list[str]:
    return list(_SUMMARIES) if longitudinal else ["level"]
