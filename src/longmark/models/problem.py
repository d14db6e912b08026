"""What a model is given, and the form in which it is declared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from longmark.study.predictors import Additive, Predictor

Settings = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    """Standardised training rows. `y` counts classes from 0, and `blocks` says what kind each column is."""

    X: np.ndarray
    y: np.ndarray
    classes: int
    unlabelled: np.ndarray
    blocks: np.ndarray
    seed: int

    @cached_property
    def targets(self) -> list[np.ndarray]:
        return one_against_rest(self.y, self.classes)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.X.T)


@dataclass(frozen=True)
class Model:
    """A row of the model table.

    Attributes
    ----------
    grid : the values to try for each setting, simplest first, since ties go to the first.
    fit : one predictor a candidate. It gets the candidates together, so that it can share their work.
    combine : a weight for each candidate, from their validation scores; by default the best takes all.
    selects : whether it keeps only some features.
    linear_in_variants : if so, it cannot tell an imputed genotype by its lying at the mean.
    storable : whether its predictors are plain arrays, which a model file can hold.
    """

    grid: Callable[[Problem], list[Settings]]
    fit: Callable[[Problem, Sequence[Settings]], Sequence[Predictor]]
    settings: tuple[str, ...]
    combine: Callable[[Sequence[Settings], np.ndarray, np.ndarray], np.ndarray] | None = None
    selects: bool = False
    storable: bool = True
    linear_in_variants: bool = True


def one_against_rest(y: np.ndarray, classes: int) -> list[np.ndarray]:
    """One boolean target for two classes, else one a class."""
    return [y == positive for positive in range(1 if classes == 2 else classes)]


def combinations(**values: Sequence[Any]) -> list[Settings]:
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def linear_predictors(by_target: list[list[np.ndarray]]) -> list[Additive]:
    """One predictor a candidate, from each target's list of coefficients that end in the intercept."""
    return [Additive(np.array(coefficients)) for coefficients in zip(*by_target, strict=True)]
