"""The mixed model of trajectories as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from longmark.cohort import Visits
from longmark.estimators.stacking import Subjects, VisitsTransformer
from longmark.options.settings import NOT_NEGATIVE, check_settings
from longmark.solvers.trajectories import MixedModel, Posterior
from longmark.solvers.vectors import moments


class TrajectoryTransformer(VisitsTransformer):
    """Turn each subject's visits, however many and whenever, into a level and a slope for every feature.

    X is a sequence of `(n_visits, 1 + n_features)` arrays or DataFrames, in which one column holds the time, in any
    unit, and NaN is a missing value. The output is the posterior mean of a linear mixed model, as a departure from the
    cohort's own curve over time. Its expectation does not depend on when or how often a subject was seen.

    Parameters
    ----------
    time : int or str, default=0
        The position or name of the column of times.
    at : float, default=None
        The time of the level, counted from each subject's first visit. By default, that of their last visit.
    p : float in (0, 2], default=0.1
        Order of the distances. Smaller values give outlying visits less say, and 2 is the ordinary mixed model.

    Attributes
    ----------
    changing_ : ndarray of shape (n_features,)
        The features that vary within training subjects. Only they have a slope.
    mean_, scale_ : ndarray of shape (n_features,)
    model_ : MixedModel
        Of the standardised features.

    Examples
    --------
    >>> X = [[[0, 5.0], [12, 4.0]], [[0, 6.0], [6, 6.1], [24, 5.9]], [[0, 4.0]]]
    >>> TrajectoryTransformer().fit_transform(X).shape
    (3, 2)
    """

    _allows_missing = True

    def __init__(self, time: int | str = 0, at: float | None = None, p: float = 0.1) -> None:
        self.time = time
        self.at = at
        self.p = p

    def fit(self, X: Subjects, y: object = None) -> TrajectoryTransformer:
        """Learn the cohort's curve and how much subjects vary about it.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, 1 + n_features)
        y : ignored

        Returns
        -------
        self
        """
        check_settings({"p": self.p})
        check_settings({"at": self.at or 0}, {"at": NOT_NEGATIVE})
        visits = self._visits(*self._stack_training(X))
        self.mean_, self.scale_ = moments(visits.values)
        self.scale_[np.isinf(self.scale_)] = 1
        self.model_ = MixedModel.fit(
            (visits.values - self.mean_) / self.scale_, visits.elapsed, visits.offsets, p=self.p
        )
        self.changing_ = self.model_.changing
        return self

    def transform(self, X: Subjects) -> np.ndarray:
        """Each subject's levels and then slopes, which depend on no other subject in X.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, 1 + n_features)

        Returns
        -------
        ndarray of shape (n_subjects, n_features + n_changing)
            In each feature's unit, and for slopes per unit of time.
        """
        line = self._posterior(X)
        return self._columns(line.level, line.slope)

    def uncertainty(self, X: Subjects) -> np.ndarray:
        """The posterior standard deviation of each value that `transform` gives.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, 1 + n_features)

        Returns
        -------
        ndarray of shape (n_subjects, n_features + n_changing)
        """
        line = self._posterior(X)
        return self._columns(np.sqrt(line.level_variance), np.sqrt(line.slope_variance))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The features' names, followed by `_level` or `_slope`."""
        names = np.delete(self._input_names(input_features), self._time_column())
        return np.array([*(f"{x}_level" for x in names), *(f"{x}_slope" for x in names[self.changing_])], dtype=object)

    def _time_column(self) -> int:
        known = list(
            getattr(self, "feature_names_in_", ()) if isinstance(self.time, str) else range(self.n_features_in_)
        )
        if self.time not in known:
            raise ValueError(f"time={self.time!r} is not the position or the name of a column of X.")
        if self.n_features_in_ < 2:
            raise ValueError("X needs a column of times and at least one feature.")
        return known.index(self.time)

    def _visits(self, table: np.ndarray, offsets: np.ndarray) -> Visits:
        column = self._time_column()
        times, owners = table[:, column], np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        if np.isnan(times).any():
            raise ValueError(f"Subject {owners[np.isnan(times)][0]} has a visit with no time.")
        order = np.lexsort((times, owners))
        return Visits(np.delete(table[order], column, axis=1), times[order], offsets)

    def _posterior(self, X: Subjects) -> Posterior:
        visits = self._visits(*self._stack_like_training(X))
        at = visits.elapsed[visits.offsets[1:] - 1] if self.at is None else np.full(len(visits), float(self.at))
        return self.model_.posterior((visits.values - self.mean_) / self.scale_, visits.elapsed, visits.offsets, at)

    def _columns(self, levels: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        return np.hstack([levels * self.scale_, (slopes * self.scale_)[:, self.changing_]])
