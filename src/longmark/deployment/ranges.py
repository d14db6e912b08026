"""What the training subjects looked like, so that other units are refused and unusual subjects flagged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from longmark.errors import InputError
from longmark.study.steps.preparation import moments

MIN_REACH = 6.0  # standard deviations, for one value
MIN_OVERALL_REACH = 3.0  # for the root mean square of a scan
OTHER_UNIT = 8.0  # times larger or smaller
SAMPLE = 20_000  # scans


@dataclass(frozen=True)
class Ranges:
    """A value is in range within `reach` standard deviations, which is wider than any seen in training."""

    names: tuple[str, ...]
    mean: np.ndarray
    spread: np.ndarray
    magnitude: np.ndarray
    reach: np.ndarray
    overall_reach: float

    @classmethod
    def fit(cls, names: tuple[str, ...], values: np.ndarray) -> Ranges:
        values = values[:: max(1, len(values) // SAMPLE)]
        mean, spread = moments(values)
        distance = np.nan_to_num(np.abs(values - mean) / spread)
        reach = np.ceil(1.25 * distance.max(axis=0, initial=0)).clip(MIN_REACH)
        overall = np.ceil(1.25 * _root_mean_square(distance).max(initial=0)).clip(MIN_OVERALL_REACH)
        # The size of a feature shows its unit only where it is steady: a count or a z-score is often near 0.
        logs = np.log(np.where(values == 0, np.nan, np.abs(values)))
        typical, variation = moments(logs)
        return cls(names, mean, spread, np.where(variation < 0.5, np.exp(typical), np.nan), reach, float(overall))

    def refuse_other_units(self, values: np.ndarray) -> None:
        """Refuse a feature in which most values are of another size than in training."""
        values = values[:: max(1, len(values) // SAMPLE)]
        known = (~np.isnan(values) & (values != 0)).sum(axis=0)
        # One or two scans may simply be failed ones, so they must be further off.
        factor = np.where(known > 2, OTHER_UNIT, OTHER_UNIT**2)
        ratio = np.where(values == 0, np.nan, np.abs(values)) / self.magnitude
        off = (ratio > factor) | (ratio < 1 / factor) | (np.abs(values - self.mean) / self.spread > factor * self.reach)
        wrong = np.flatnonzero((off & (values != 0)).sum(axis=0) > 0.8 * known)
        if len(wrong):
            others = f", as do {len(wrong) - 1} other columns" if len(wrong) > 1 else ""
            raise InputError(
                f"{self.names[wrong[0]]!r} seems to be in other units{others}: it is about "
                f"{np.nanmedian(values[:, wrong[0]]):.4g} here, and was {self.mean[wrong[0]]:.4g} in training. "
                "Convert it to the training units (for volumes, 1 ml is 1,000 mm3)."
            )

    def outside(self, values: np.ndarray) -> np.ndarray:
        """For each row, the column that is furthest out of range, or -1."""
        distance, ratio = np.nan_to_num(np.abs(values - self.mean) / self.spread), np.abs(values) / self.magnitude
        excess = np.where((values != 0) & (ratio < OTHER_UNIT**-2), np.inf, distance / self.reach)
        unusual = (excess.max(axis=1, initial=0) > 1) | (_root_mean_square(distance) > self.overall_reach)
        return np.where(unusual, excess.argmax(axis=1), -1) if self.names else np.full(len(values), -1)


def _root_mean_square(distance: np.ndarray) -> np.ndarray:
    return np.sqrt((distance**2).sum(axis=1) / max(distance.shape[1], 4))
