"""What the training subjects looked like, so that other units are refused and unusual subjects flagged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from longmark.cohort import History
from longmark.errors import InputError
from longmark.preprocessing.regression import numbers
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import moments

MIN_REACH = 6.0  # standard deviations, for one value
MIN_OVERALL_REACH = 3.0  # for the root mean square of a scan
OTHER_UNIT = 8.0  # times larger or smaller
FEWEST_CODES = 10  # values that are all 1 or 2; fewer may be counts, with no 0 by chance
SAMPLE = 20_000  # scans


@dataclass(frozen=True)
class Ranges:
    """The usual values of some columns.

    Attributes
    ----------
    names, mean, spread : of each column. `spread` is its standard deviation.
    magnitude : the geometric mean of its sizes; NaN where they vary too much to show its unit.
    reach : the standard deviations within which a value is in range.
    overall_reach : the same for the root mean square of a row.
    """

    names: tuple[str, ...]
    mean: np.ndarray
    spread: np.ndarray
    magnitude: np.ndarray
    reach: np.ndarray
    overall_reach: float

    @classmethod
    def fit(cls, names: tuple[str, ...], values: np.ndarray) -> Ranges:
        values = thinned(values, SAMPLE)
        mean, spread = moments(values)
        distance = np.nan_to_num(np.abs(values - mean) / spread)
        reach = np.ceil(1.25 * distance.max(axis=0, initial=0)).clip(MIN_REACH)
        overall = np.ceil(1.25 * _root_mean_square(distance).max(initial=0)).clip(MIN_OVERALL_REACH)
        # The size of a feature shows its unit only where it is steady: a count or a z-score is often near 0.
        logs = np.log(np.where(values == 0, np.nan, np.abs(values)))
        typical, variation = moments(logs)
        return cls(names, mean, spread, np.where(variation < 0.5, np.exp(typical), np.nan), reach, float(overall))

    def refuse_other_units(self, values: np.ndarray) -> None:
        """Refuse a feature in which most values are of another size than in training, or that is coded otherwise."""
        values = thinned(values, SAMPLE)
        known = (~np.isnan(values) & (values != 0)).sum(axis=0)
        self._refuse_other_codes(values, known)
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

    def _refuse_other_codes(self, values: np.ndarray, known: np.ndarray) -> None:
        share = self.mean.clip(0, 1)
        was_binary = np.isclose(self.spread, np.sqrt(share * (1 - share)), atol=0)  # true only of zeros and ones
        is_shifted = (np.isin(values, (1, 2)) | np.isnan(values)).all(axis=0) & (values == 2).any(axis=0)
        if len(wrong := np.flatnonzero(was_binary & is_shifted & (known >= FEWEST_CODES))):
            raise InputError(f"{self.names[wrong[0]]!r} is 1 or 2 here, and was 0 or 1 in training. Code it as it was.")

    def outside(self, values: np.ndarray) -> np.ndarray:
        """For each row, the name of the column that is furthest out of range, or ""."""
        if not self.names:
            return np.full(len(values), "", dtype=object)
        distance, ratio = np.nan_to_num(np.abs(values - self.mean) / self.spread), np.abs(values) / self.magnitude
        excess = np.where((values != 0) & (ratio < OTHER_UNIT**-2), np.inf, distance / self.reach)
        unusual = (excess.max(axis=1) > 1) | (_root_mean_square(distance) > self.overall_reach)
        return np.where(unusual, np.array(self.names, dtype=object)[excess.argmax(axis=1)], "")


@dataclass(frozen=True)
class Limits:
    """The ranges of one modality's features, and of the head size and numeric covariates that adjust them."""

    values: Ranges
    head_size: Ranges | None
    covariates: Ranges

    @classmethod
    def fit(cls, history: History, adjusts_head_size: bool) -> Limits:
        """The limits of a modality of the training subjects."""
        modality = history.modality
        numeric = modality.covariates.select_dtypes("number")
        return cls(
            Ranges.fit(tuple(modality.features.index), modality.visits.values),
            Ranges.fit(("head size",), history.head_sizes[:, None]) if adjusts_head_size else None,
            Ranges.fit(tuple(numeric), numeric.to_numpy(float, na_value=np.nan)),
        )

    def refuse_other_units(self, history: History) -> None:
        """Refuse new subjects whose features, head sizes or covariates are not in the training units."""
        self.values.refuse_other_units(history.modality.visits.values)
        if self.head_size:
            if "head_size" not in history.modality.context and history.rows.counts.any():
                raise InputError(
                    "The model adjusts for head size, and the data has none. Add it as a column named icv."
                )
            self.head_size.refuse_other_units(history.head_sizes[:, None])
        self.covariates.refuse_other_units(self.numeric_covariates(history))

    def numeric_covariates(self, history: History) -> np.ndarray:
        """The (visits, covariates) values of those that have a range."""
        covariates = history.covariates.reindex(columns=list(self.covariates.names))
        return np.column_stack([np.zeros((len(covariates), 0)), *(numbers(own) for _, own in covariates.items())])


def _root_mean_square(distance: np.ndarray) -> np.ndarray:
    return np.sqrt((distance**2).sum(axis=1) / max(distance.shape[1], 4))
