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
from longmark.solvers.hierarchy import Selection, descend_levels, final_svms
from longmark.solvers.level import Level
from longmark.solvers.threads import spread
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
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_, intercept_ : ndarray of shape (1 or n_classes, n_features) and (1 or n_classes,)
        The final SVM in the units of X: one row for two classes, else one a class, against the rest.
    support_, sample_support_ : ndarray of bool
        The features and the labelled rows that were kept; with more than two classes, for any class.
    levels_ : list of Level
        `coef` (standardised units), `intercept`, `sample_weight` and `objective` (one value a step), with zeros for
        what an earlier level dropped. With more than two classes, one such list a class.
    n_iter_ : int
        The most steps that a level took.
    n_features_in_ : int
        Features seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X was a DataFrame.

    References
    ----------
    .. [1] L. An, E. Adeli, M. Liu, J. Zhang and D. Shen, "Semi-supervised Hierarchical Multimodal Feature and Sample
       Selection for Alzheimer's Disease Diagnosis", MICCAI 2016, doi:10.1007/978-3-319-46723-8_10.

    Examples
    --------
    >>> import numpy as np
    >>> from longmark import HMFSSClassifier
    >>> X = np.random.default_rng(0).normal(size=(300, 20))
    >>> model = HMFSSClassifier(sparsity=0.3).fit(X[:200], X[:200, 4] > 0, X_unlabeled=X[200:])
    >>> np.flatnonzero(model.support_)
    array([4])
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
        """Standardise on X, select features and rows, and fit the SVM.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The labelled rows, with no missing value.
        y : array-like of shape (n_samples,)
            Their classes.
        X_unlabeled : array-like of shape (n_unlabeled, n_features), optional
            Further rows, in X's columns and units. They must hold no test subject.

        Returns
        -------
        HMFSSClassifier
            This estimator, fitted.
        """
        settings = {name: getattr(self, name) for name in SETTINGS}
        check_settings(settings)
        tables, labels = self._validated(X, y, X_unlabeled)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"y must hold at least two classes; got one class, {self.classes_[0]!r}.")
        mean, scale = moments(tables[0])
        columns = standardized_columns(tables, mean, scale)
        if len(tables) > 1:
            _refuse_other_scale(tables[1], mean, scale)

        del settings["C"]
        positives = list(self.classes_[1:] if len(self.classes_) == 2 else self.classes_)
        fits = spread(lambda positive: self._fit_one(columns, labels == positive, settings), positives)
        levels, selections, svms = zip(*fits, strict=True)
        self.levels_ = levels[0] if len(fits) == 1 else list(levels)
        self.support_, self.sample_support_ = np.zeros(len(mean), dtype=bool), np.zeros(len(labels), dtype=bool)
        for kept in selections:
            self.support_[kept.features] = self.sample_support_[kept.rows] = True
        svm = np.array(svms)
        self.coef_ = svm[:, :-1] / scale
        self.intercept_ = svm[:, -1] - (self.coef_ * mean).sum(axis=1)
        self.n_iter_ = max(len(level.objective) for of_class in levels for level in of_class)
        if self.n_iter_ == self.max_iter:
            warnings.warn(f"A level had not converged after max_iter={self.max_iter} steps.", ConvergenceWarning, 2)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The SVM's score of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Positive for `classes_[1]`; with more than two classes, one column a class.
        """
        check_is_fitted(self)
        scores = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _validated(self, X: Any, y: Any, X_unlabeled: Any) -> tuple[list[np.ndarray], np.ndarray]:
        """X and any unlabelled rows, and y. Plain arrays skip scikit-learn's checks, which would slow a small fit."""
        if _is_plain(X) and type(y) is np.ndarray and y.dtype.kind in "biu" and y.shape == X.shape[:1]:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64)
            check_classification_targets(y)
        if X_unlabeled is None or np.shape(X_unlabeled)[:1] == (0,):
            return [X], y
        if not _is_plain(X_unlabeled) or X_unlabeled.shape[1] != X.shape[1] or hasattr(self, "feature_names_in_"):
            X_unlabeled = validate_data(self, X_unlabeled, reset=False, dtype=np.float64)
        return [X, X_unlabeled], y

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
        return levels, kept, final_svms(columns, y, kept, [self.C])[0]


SETTINGS = tuple(HMFSSClassifier().get_params())  # looked up once: it is slow beside a small fit


def _is_plain(X: object) -> bool:
    """Whether scikit-learn's checks would return X as it is."""
    return type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0 and bool(np.isfinite(X).all())


def _refuse_other_scale(unlabeled: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> None:
    own_mean, own_scale = moments(unlabeled)
    varies = np.isfinite(scale)
    shift, stretch = np.abs(own_mean - mean)[varies] / scale[varies], own_scale[varies] / scale[varies]
    stretched = (len(unlabeled) >= 20) & np.isfinite(stretch) & ((stretch > 4) | (stretch < 1 / 4))
    if np.count_nonzero((shift > 3) | stretched) > len(shift) / 2:
        raise ValueError(
            "X_unlabeled is on another scale than X in most features. In a Pipeline it skips the earlier steps, unless "
            'you enable metadata routing and pass transform_input=["X_unlabeled"].'
        )
