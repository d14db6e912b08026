"""ss-HMFSS as a scikit-learn classifier."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from longmark.options.settings import check_settings
from longmark.solvers.hierarchy import Selection, descend_levels, final_svm
from longmark.solvers.level import Level
from longmark.solvers.threads import serial_blas, spread
from longmark.solvers.vectors import moments, standardized_columns


class HMFSSClassifier(ClassifierMixin, BaseEstimator):
    """Select features and subjects over several levels, guided by unlabelled rows, then fit a linear SVM.

    Parameters
    ----------
    n_levels : int, default=3
        Rounds of selection.
    sparsity : float, default=0.1
        Weight of the L1 penalty. Larger values keep fewer features.
    manifold : float, default=0.1
        Weight of the term that keeps the scores of similarly labelled rows close.
    smoothing : float, default=1.0
        Keeps the subjects' weights from gathering on a few of them.
    n_neighbors : int, default=5
        Labelled neighbours that give an unlabelled row its soft label.
    discard : float, default=0.05
        Share of each class that a level drops.
    threshold : float, default=1e-3
        A level drops features whose coefficient is smaller.
    C : float, default=1.0
        Inverse penalty of the final SVM, which weighs the classes equally.
    tol : float, default=1e-6
        A level ends once a step lowers its objective by less than this share.
    max_iter : int, default=100
        Most steps in a level.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        The final SVM in the units of X: one row for two classes, else one a class, against the rest.
    support_, sample_support_ : ndarray of bool
        The features and the labelled rows that were kept; with more than two classes, for any class.
    levels_ : list of Level
        `coef` (standardised units), `intercept`, `sample_weight` and `objective` (one value a step), with zeros for
        what an earlier level dropped. With more than two classes, one such list a class.
    """

    def __init__(
        self,
        n_levels: int = 3,
        sparsity: float = 0.1,
        manifold: float = 0.1,
        smoothing: float = 1.0,
        n_neighbors: int = 5,
        discard: float = 0.05,
        threshold: float = 1e-3,
        C: float = 1.0,
        tol: float = 1e-6,
        max_iter: int = 100,
    ) -> None:
        self.n_levels = n_levels
        self.sparsity = sparsity
        self.manifold = manifold
        self.smoothing = smoothing
        self.n_neighbors = n_neighbors
        self.discard = discard
        self.threshold = threshold
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, X_unlabeled: ArrayLike | None = None) -> HMFSSClassifier:
        """Standardise on X and fit. `X_unlabeled` has X's columns and units, and must hold no test subject."""
        settings = self.get_params()
        check_settings(settings)
        if _is_plain(X) and isinstance(y, np.ndarray) and y.dtype.kind in "biu" and y.shape == np.shape(X)[:1]:
            features, labels = validate_data(self, X, y, skip_check_array=True)
        else:
            features, labels = validate_data(self, X, y, dtype=np.float64)
            check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must hold at least two classes; got one class, {self.classes_[0]!r}.")
        tables = [features]
        if X_unlabeled is not None and np.shape(X_unlabeled)[:1] != (0,):
            plain = _is_plain(X_unlabeled)
            tables.append(validate_data(self, X_unlabeled, reset=False, skip_check_array=plain, dtype=np.float64))
        mean, scale = moments(features)
        columns = standardized_columns(tables, mean, scale)
        if len(tables) > 1:
            _refuse_other_scale(tables[1], mean, scale)

        del settings["C"]
        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        with serial_blas():
            fits = spread(lambda positive: self._fit_one(columns, codes == positive, settings), positives)
        levels, selections, svms = zip(*fits, strict=True)
        self.levels_ = levels[0] if len(fits) == 1 else list(levels)
        self.support_, self.sample_support_ = np.zeros(len(mean), dtype=bool), np.zeros(len(codes), dtype=bool)
        for kept in selections:
            self.support_[kept.features] = self.sample_support_[kept.rows] = True
        self.coef_ = np.array(svms)[:, :-1] / scale
        self.intercept_ = np.array(svms)[:, -1] - self.coef_ @ mean
        self.n_iter_ = max(len(level.objective) for of_class in levels for level in of_class)
        if self.n_iter_ == self.max_iter:
            warnings.warn(f"A level had not converged after max_iter={self.max_iter} steps.", ConvergenceWarning, 2)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The SVM's score: positive for `classes_[1]`, or one column a class."""
        check_is_fitted(self)
        scores = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _fit_one(
        self, columns: np.ndarray, y: np.ndarray, settings: dict[str, Any]
    ) -> tuple[list[Level], Selection, np.ndarray]:
        levels, kept = [], Selection.everything(len(columns), len(y))
        for level, left in descend_levels(columns, y, **settings):
            coef, weights = np.zeros(len(columns)), np.zeros(len(y))
            coef[kept.features], weights[kept.rows] = level.coef * kept.scales, level.sample_weight
            levels.append(level._replace(coef=coef, sample_weight=weights))
            kept = left
            if np.abs(level.coef).max() < self.threshold:
                message = (
                    f"Level {len(levels)} would leave no feature at sparsity={self.sparsity}, "
                    f"so the {len(kept.features)} features from before it are kept."
                )
                warnings.warn(message, stacklevel=2)
        return levels, kept, final_svm(columns, y, kept, self.C)


def _is_plain(X: object) -> bool:
    """Whether scikit-learn's checks, which take a sixth of a small fit, would return X as it is."""
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0 and bool(np.isfinite(X).all())


def _refuse_other_scale(unlabeled: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> None:
    own_mean, own_scale = moments(unlabeled)
    varies = np.isfinite(scale)
    shift, stretch = np.abs(own_mean - mean)[varies] / scale[varies], own_scale[varies] / scale[varies]
    stretched = (len(unlabeled) >= 20) & np.isfinite(stretch) & ((stretch > 4) | (stretch < 1 / 4))
    if np.sum((shift > 3) | stretched) > len(shift) / 2:
        raise ValueError(
            "X_unlabeled is on another scale than X in most features. In a Pipeline it skips the earlier steps, unless "
            'you enable metadata routing and pass transform_input=["X_unlabeled"].'
        )
