"""Longitudinal enrichment as a scikit-learn transformer."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from longmark.estimators.stacking import Subjects, VisitsTransformer
from longmark.options.settings import check_settings
from longmark.solvers.coordinates import coordinates
from longmark.solvers.enrichment import Enrichment, enrich
from longmark.solvers.principal_axes import principal_axes
from longmark.solvers.vectors import moments

SOLVER_SETTINGS = ("n_components", "p", "tol", "max_iter")


class LongitudinalEnricher(VisitsTransformer):
    """Turn each subject's scans, however many, into one row: the baseline seen through the follow-ups.

    X is a sequence of `(n_visits, n_features)` arrays, baseline first. The transformer never sees labels, so it cannot
    tell whether the number of visits reveals them; `longmark.evaluate` and `longmark.enrich` guard against that.

    Parameters
    ----------
    n_components : int, default=3
        Columns of each subject's projection W.
    p : float in (0, 2], default=0.5
        Order of the distances. Smaller values give outlying scans less say.
    output : {"reconstruction", "coordinates"}, default="reconstruction"
        W W'x, with one column a feature; or W'x, after W is rotated towards the training baselines' principal axes.
    standardize : bool, default=True
        Whether to centre and scale the features on the training scans. The output is then in those units.
    tol : float, default=1e-8
        A subject is solved once a step lowers the ratio by less than this share.
    max_iter : int, default=200
        Most steps for a subject.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features,)
        What each feature is centred on and divided by.
    axes_ : ndarray of shape (n_components, n_features)
        The training baselines' principal axes; only for `output="coordinates"`.
    n_features_in_ : int
        Features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if the subjects were DataFrames.

    References
    ----------
    .. [1] "Longitudinal Enrichment of Imaging Biomarker Representations for Improved Alzheimer's Disease Diagnosis".

    Examples
    --------
    >>> import numpy as np
    >>> from longmark import LongitudinalEnricher
    >>> random = np.random.default_rng(0)
    >>> subjects = [random.normal(size=(visits, 20)) for visits in (1, 4, 6)]
    >>> LongitudinalEnricher().fit_transform(subjects).shape
    (3, 20)
    """

    mean_: np.ndarray
    scale_: np.ndarray

    def __init__(
        self,
        n_components: int = 3,
        p: float = 0.5,
        output: str = "reconstruction",
        standardize: bool = True,
        tol: float = 1e-8,
        max_iter: int = 200,
    ) -> None:
        self.n_components = n_components
        self.p = p
        self.output = output
        self.standardize = standardize
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Subjects, y: object = None) -> LongitudinalEnricher:
        """Learn the scale of the features and, for coordinates, the common axes.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, n_features)
            Each subject's scans, baseline first.
        y : None
            Ignored.

        Returns
        -------
        LongitudinalEnricher
            This transformer, fitted.
        """
        self._fit(X)
        return self

    def transform(self, X: Subjects) -> np.ndarray:
        """One row a subject, which depends on no other subject in X.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, n_features)
            Each subject's scans, baseline first.

        Returns
        -------
        ndarray of shape (n_subjects, n_features) or (n_subjects, n_components)
            The reconstructions, or the coordinates.
        """
        return self._transform(*self._stack_like_training(X))

    def fit_transform(self, X: Subjects, y: object = None) -> np.ndarray:
        """Fit, and transform the same subjects.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, n_features)
            Each subject's scans, baseline first.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_subjects, n_features) or (n_subjects, n_components)
            The reconstructions, or the coordinates.
        """
        return self._transform(*self._fit(X))

    def projections(self, X: Subjects) -> np.ndarray:
        """Each subject's projection W.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, n_features)
            Each subject's scans, baseline first.

        Returns
        -------
        ndarray of shape (n_subjects, n_features, n_components)
            Orthonormal columns, then zero ones where the follow-ups span fewer dimensions.
        """
        return self._solve(*self._stack_like_training(X), details=True).projections.transpose(0, 2, 1)

    def objectives(self, X: Subjects) -> list[np.ndarray]:
        """Each subject's ratio at every step.

        Parameters
        ----------
        X : sequence of arrays of shape (n_visits, n_features)
            Each subject's scans, baseline first.

        Returns
        -------
        list of ndarray of shape (n_steps,)
            Empty where W simply spans all the follow-ups.
        """
        solved = self._solve(*self._stack_like_training(X), details=True)
        return [ratios[:steps] for ratios, steps in zip(solved.ratios, solved.steps, strict=True)]

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The names of the output's columns.

        Parameters
        ----------
        input_features : sequence of str, optional
            The input's names; by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            The input's names for the reconstruction; `coordinate1`, ... otherwise.
        """
        names = self._input_names(input_features)
        if self.output == "coordinates":
            return np.array([f"coordinate{k + 1}" for k in range(self.n_components)], dtype=object)
        return names

    def _fit(self, X: Subjects) -> tuple[np.ndarray, np.ndarray]:
        check_settings({name: getattr(self, name) for name in (*SOLVER_SETTINGS, "output", "standardize")})
        scans, offsets = self._stack_training(X)
        unchanged = np.zeros(scans.shape[1]), np.ones(scans.shape[1])
        self.mean_, self.scale_ = moments(scans) if self.standardize else unchanged
        self.scale_[np.isinf(self.scale_)] = 1
        if self.output == "coordinates":
            self.axes_ = principal_axes(scans[offsets[:-1]] / self.scale_, self.n_components)
        return scans, offsets

    def _transform(self, scans: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        if self.output == "reconstruction":
            return self._solve(scans, offsets, details=False).reconstruction
        return coordinates(self._solve(scans, offsets, details=True), self.axes_)

    def _solve(self, scans: np.ndarray, offsets: np.ndarray, details: bool) -> Enrichment:
        settings: dict[str, Any] = {name: getattr(self, name) for name in SOLVER_SETTINGS}
        solved = enrich(scans, offsets, self.mean_, self.scale_, details=details, **settings)
        unfinished = np.mean(solved.steps == self.max_iter)
        if unfinished > 0.1:  # a few subjects always creep along a flat ratio
            message = f"{unfinished:.0%} of the subjects had not converged after max_iter={self.max_iter} steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return solved
