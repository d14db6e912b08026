"""The input of the transformers: one array of visits for each subject."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from longmark.cohort.visits import offsets_of

Subjects = Sequence[np.ndarray] | np.ndarray


class VisitsTransformer(TransformerMixin, BaseEstimator):
    """A transformer that checks its subjects' arrays and stacks them in one matrix."""

    _allows_missing = False

    def _stack_training(self, X: Subjects) -> tuple[np.ndarray, np.ndarray]:
        scans, offsets, names = _stack(X, None, self._allows_missing)
        self.n_features_in_ = scans.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        return scans, offsets

    def _stack_like_training(self, X: Subjects) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        scans, offsets, _ = _stack(X, getattr(self, "feature_names_in_", None), self._allows_missing)
        if scans.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {scans.shape[1]} features, but the transformer was fitted on {self.n_features_in_}."
            )
        return scans, offsets

    def _input_names(self, given: Sequence[str] | None) -> np.ndarray:
        check_is_fitted(self)
        unnamed = [f"x{j}" for j in range(self.n_features_in_)]
        return np.array(getattr(self, "feature_names_in_", unnamed) if given is None else given, object)


def _stack(
    X: Subjects, names: Sequence[str] | None, allows_missing: bool
) -> tuple[np.ndarray, np.ndarray, Sequence[str] | None]:
    """All scans in one matrix, where each subject's begin, and the column names if the subjects are DataFrames."""
    if hasattr(X, "columns") or hasattr(X, "groups"):
        raise ValueError(
            "X must hold one array of scans for each subject, as in [scans[features] for _, scans in "
            'table.groupby("subject")]. For a table as it is, use longmark.enrich.'
        )
    subjects: list[Any] = list(X)
    if subjects and hasattr(subjects[0], "columns"):
        names = list(subjects[0].columns) if names is None else names
        for position, subject in enumerate(subjects):
            if not np.array_equal(getattr(subject, "columns", names), names):
                raise ValueError(
                    f"Subject {position} has other columns, or another order, than the first training one."
                )
    try:
        scans, counts = np.concatenate(subjects), np.fromiter(map(len, subjects), np.int64)
    except ValueError:
        scans, counts = np.zeros(0), np.zeros(0, np.int64)
    if scans.ndim != 2 or not scans.size or not counts.all():
        _refuse_shapes(subjects)
    scans, offsets = scans.astype(np.float64, copy=False), offsets_of(counts)
    if np.isinf(scans).any() if allows_missing else not np.isfinite(scans).all():
        _refuse_values(scans, offsets, allows_missing)
    return scans, offsets, names


def _refuse_shapes(subjects: list[Any]) -> None:
    for position, shape in enumerate(map(np.shape, subjects)):
        if len(shape) != 2 or 0 in shape or shape[1] != np.shape(subjects[0])[1]:
            raise ValueError(
                "X must be a sequence of (n_visits, n_features) arrays, each with at least one visit and the same "
                f"features; subject {position} has shape {shape}."
            )
    raise ValueError("X holds no subject.")


def _refuse_values(scans: np.ndarray, offsets: np.ndarray, allows_missing: bool) -> None:
    row, feature = np.argwhere(np.isinf(scans) if allows_missing else ~np.isfinite(scans))[0]
    subject = np.searchsorted(offsets, row, side="right") - 1
    if allows_missing:
        raise ValueError(f"Subject {subject} has infinity in feature {feature}.")
    raise ValueError(f"Subject {subject} has NaN or infinity in feature {feature}. Impute missing values first.")
