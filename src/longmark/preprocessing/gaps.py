"""Missing values that follow the class.

An imputed value varies less than a measured one, so a model can tell who was not measured, and from that the class.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from longmark.cohort import Visits
from longmark.study.sample import Sample
from longmark.study.steps.schedule import NEGLIGIBLE, SAMPLE
from longmark.study.thinning import thinned

DIFFERENT = 3.5  # standard errors: more than for the schedule, since every feature is tested


@dataclass(frozen=True)
class Gaps:
    """Masks of the features that are not used at all, and of those whose follow-up values are not."""

    left_out: np.ndarray
    baseline_only: np.ndarray

    @classmethod
    def none(cls, features: int) -> Gaps:
        return cls(np.zeros(features, dtype=bool), np.zeros(features, dtype=bool))

    @classmethod
    def fit(cls, sample: Sample, y: np.ndarray) -> Gaps:
        """A feature is left out only if its absence at baseline says more of the class than its values do."""
        members = thinned(np.arange(len(y)), SAMPLE)
        scans, y = sample.scans.take(members), y[members]
        values = sample.cohort.visits.values[scans.values]
        if scans.counts.all() and not np.isnan(values).any():
            return cls.none(values.shape[1])
        baseline = np.full((len(y), values.shape[1]), np.nan)
        baseline[scans.counts > 0] = values[scans.baselines]
        left_out = _lead_of_gaps(np.isnan(baseline), y) > _lead_of_values(baseline, y)
        return cls(left_out, (_lead_of_gaps(_missed_follow_ups(scans, values), y) > 0) & ~left_out)

    def describe(self, features: Sequence[str]) -> list[str]:
        """A sentence for each thing that was done."""
        sentences = []
        for mask, action in ((self.left_out, "left out"), (self.baseline_only, "used at baseline only")):
            if names := [name for name, affected in zip(features, mask, strict=True) if affected]:
                listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
                sentences.append(f"These features are {action}, since their missing values follow the class: {listed}.")
        return sentences


def follows_class(missing: np.ndarray, y: np.ndarray) -> bool:
    return bool(_lead_of_gaps(missing[:, None], y)[0] > 0)


def _missed_follow_ups(scans: Visits, values: np.ndarray) -> np.ndarray:
    """The share of each subject's follow-ups that lack each feature."""
    missing = np.isnan(values)
    missing[scans.baselines] = False
    return scans.sums(missing) / np.maximum(scans.counts - 1, 1)[:, None]


def _lead_of_gaps(missing: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each feature, about how far above chance the AUC of its gaps lies; 0 where that may be chance."""
    leads, spread = np.zeros(missing.shape[1]), missing.std(axis=0)
    for own in _each_class(y):
        difference = np.abs(missing[own].mean(axis=0) - missing[~own].mean(axis=0))
        error = spread * np.sqrt(1 / own.sum() + 1 / (~own).sum())
        leads = np.maximum(leads, np.where(difference > DIFFERENT * error, difference / 2, 0))
    return np.where(leads > NEGLIGIBLE, leads, 0)


def _lead_of_values(values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The same for the values that are known, less the two standard errors that chance may have added."""
    known = np.ma.masked_invalid(values)
    leads, spread = np.zeros(values.shape[1]), known.std(axis=0)
    for own in _each_class(y):
        error = np.ma.sqrt(1 / np.ma.array(known[own].count(axis=0)) + 1 / np.ma.array(known[~own].count(axis=0)))
        effect = abs(known[own].mean(axis=0) - known[~own].mean(axis=0)) / spread - 2 * error
        leads = np.maximum(leads, ndtr(effect.filled(0) / np.sqrt(2)) - 0.5)
    return leads


def _each_class(y: np.ndarray) -> list[np.ndarray]:
    labels = np.unique(y)
    return [y == label for label in labels] if len(labels) > 1 else []
