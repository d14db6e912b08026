"""What a model is given, and the form in which it is declared."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from longmark.models.predictors import Additive, Predictor
from longmark.preprocessing.columns import Columns
from longmark.solvers.datafits import Datafit

Settings = dict[str, Any]
View = tuple[str, ...]  # the modalities that a model is fitted on

CONTEXT = "context"  # the modality and the part of a link's own columns
CLASSES = ("classes",)


@dataclass(frozen=True)
class Problem:
    """Training rows, ready for a penalised model.

    Attributes
    ----------
    columns : Columns
    targets : list of Datafit
    modalities, parts : ndarray of shape (columns,)
        Where each column comes from, and its kind: "level", "slope", "variants", CONTEXT, ...
    subjects : ndarray of shape (rows,)
        Whose each row is. A subject may have several.
    measured : ndarray of shape (rows,)
        Whether the row has any of these modalities.
    unlabelled : callable
        Gives the same columns of the training subjects who have no row.
    related : dict of str to callable
        Each gives a problem on the same columns whose target may help with this one.
    seed : int
    """

    columns: Columns
    targets: list[Datafit]
    modalities: np.ndarray
    parts: np.ndarray
    subjects: np.ndarray
    measured: np.ndarray
    unlabelled: Callable[[], np.ndarray]
    related: Mapping[str, Callable[[], Problem]]
    seed: int

    @property
    def X(self) -> np.ndarray:
        return self.columns.values

    @cached_property
    def transposed(self) -> np.ndarray:
        """X as columns x rows."""
        return np.ascontiguousarray(self.X.T)

    @cached_property
    def memberships(self) -> list[np.ndarray]:
        """Targets that are classes, as booleans."""
        return [target.y > 0 for target in self.targets]


@dataclass(frozen=True)
class Model:
    """A row of the model table.

    Attributes
    ----------
    grid : the settings to try, simplest first, since ties go to the first.
    fit : one predictor a candidate. It gets the candidates together, so that it can share their work.
    settings : those that a user may fix.
    outcomes : the kinds of outcome that it takes; None for all.
    views : the sets of a method's modalities on which it is fitted. Methods that have a view in common share its fits.
    combine : a weight for each candidate, from the candidates, their views, their validation scores and the targets.
        Its predictors must be `Additive`. Without it, the best candidate takes all.
    quick : a cheaper model, if there is one, for the predictor of first visits.
    selects : whether it keeps only some features.
    linear : whether it cannot read a class from how much a column varies, or takes draws where it could.
    storable : whether its predictors are plain arrays, which a model file can hold.
    semi_supervised : whether it learns from the unlabelled rows.
    """

    grid: Callable[[Problem], list[Settings]]
    fit: Callable[[Problem, Sequence[Settings]], Sequence[Predictor]]
    settings: tuple[str, ...] = ()
    outcomes: tuple[str, ...] | None = None
    views: Callable[[View], list[View]] = lambda modalities: [modalities]
    combine: Callable[[Sequence[Settings], Sequence[View], np.ndarray, list[Datafit]], np.ndarray] | None = None
    quick: Model | None = None
    selects: bool = False
    linear: bool = True
    storable: bool = True
    semi_supervised: bool = False


def combinations(**values: Sequence[Any]) -> list[Settings]:
    """Every choice of one value for each setting."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def linear_predictors(by_target: list[list[np.ndarray]]) -> list[Additive]:
    """One predictor a candidate, from each target's list of coefficients that end in the intercept."""
    return [Additive(np.array(coefficients)) for coefficients in zip(*by_target, strict=True)]
