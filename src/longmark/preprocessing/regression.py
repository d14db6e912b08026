"""Regressing head size and covariates out of the features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort.spelling import positions_in
from longmark.errors import InputError

MAX_LEVELS = 200


@dataclass(frozen=True)
class Regression:
    """Linear effects of some columns on every feature. A term is a numeric column, or one level of a text column."""

    columns: tuple[str, ...]
    levels: tuple[str | None, ...]
    centre: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, table: pd.DataFrame, affected: np.ndarray) -> Regression:
        """Least squares for the `affected` features, each on the rows where it is known."""
        terms = [(name, level) for name in table for level in _levels(table[name])]
        columns, levels = tuple(name for name, _ in terms), tuple(level for _, level in terms)
        design = _design(table, columns, levels)
        centre = np.nansum(design, axis=0) / np.maximum((~np.isnan(design)).sum(axis=0), 1)
        design = np.nan_to_num(design - centre)
        spread = np.where(design.std(axis=0) > 1e-12 * np.abs(centre), design.std(axis=0), np.inf)
        design, known = design / spread, ~np.isnan(values)
        slopes = np.zeros((len(terms), values.shape[1]))
        complete = known.all(axis=0)
        for features in [np.flatnonzero(affected & complete), *np.flatnonzero(affected & ~complete)[:, None]]:
            rows = known[:, features].all(axis=1)
            if rows.sum() > len(terms) + 1:
                x, targets = design[rows], values[np.ix_(rows, features)]
                slopes[:, features] = np.linalg.lstsq(x - x.mean(axis=0), targets - targets[0], rcond=1e-9)[0]
        return cls(columns, levels, centre, slopes / spread[:, None])

    def apply(self, values: np.ndarray, table: pd.DataFrame) -> None:
        """Subtract the effects in place. A missing covariate counts as the training average."""
        values -= np.nan_to_num(_design(table, self.columns, self.levels) - self.centre) @ self.slopes

    def unknown(self, table: pd.DataFrame) -> np.ndarray:
        """The rows with a covariate that is missing, or a level that training never saw."""
        return np.isnan(_design(table, self.columns, self.levels)).any(axis=1)


def _levels(column: pd.Series) -> list[str | None]:
    if pd.api.types.is_numeric_dtype(column):
        return [None]
    levels = sorted(column.dropna().astype(str).unique())
    if len(levels) > MAX_LEVELS:
        raise InputError(f"Covariate {column.name!r} is text with {len(levels)} values; the limit is {MAX_LEVELS}.")
    return list(levels)


def _design(table: pd.DataFrame, columns: tuple[str, ...], levels: tuple[str | None, ...]) -> np.ndarray:
    design = np.empty((len(table), len(columns)))
    for term, (name, level) in enumerate(zip(columns, levels, strict=True)):
        column = table[name]
        if level is not None:
            seen = [str(other) for owner, other in zip(columns, levels, strict=True) if owner == name]
            position = positions_in(seen, column)
            design[:, term] = np.where(position >= 0, position == seen.index(level), np.nan)
        else:
            design[:, term] = numbers(column)
    return design


def numbers(covariate: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(covariate) and covariate.notna().any():
        raise InputError(
            f"Covariate {covariate.name!r} was numeric in training, and is text here. Code it as in training."
        )
    return covariate.to_numpy(float, na_value=np.nan)
