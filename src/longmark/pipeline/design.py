"""One method's columns for every training subject, and the problem that each inner fold makes of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from longmark.study.models.problem import Problem, Settings
from longmark.study.pipeline import Measures
from longmark.study.steps.controls import Control
from longmark.study.steps.screening import Screening

BLOCK = 1024  # rows gathered at a time, or a biobank would be in memory twice more


@dataclass(frozen=True)
class Targets:
    """The labelled subjects' classes, and the inner fold that validates each."""

    y: np.ndarray
    classes: int
    fold_of: np.ndarray
    seed: int


@dataclass(frozen=True)
class Design:
    """`X` is `source`'s output, standardised, with the labelled subjects first. Each fold has its own variants."""

    settings: Settings
    source: Measures | Control | None
    mean: np.ndarray
    scale: np.ndarray
    X: np.ndarray
    sources: list[str]
    blocks: np.ndarray
    screening: Screening | None

    def problem(self, targets: Targets, fold: int | None = None) -> Problem:
        """What an inner fold trains on; with no fold, everyone."""
        trained, unlabelled = np.flatnonzero(targets.fold_of != fold), np.arange(len(targets.y), len(self.X))
        blocks = np.concatenate([self.blocks, np.full(self._variants(fold).shape[1], "variants")])
        seed = (targets.seed + (0 if fold is None else fold + 1)) % 2**32
        return Problem(
            self.rows(trained, fold), targets.y[trained], targets.classes, self.rows(unlabelled, fold), blocks, seed
        )

    def rows(self, subjects: np.ndarray, fold: int | None) -> np.ndarray:
        variants = self._variants(fold)
        X = np.empty((len(subjects), self.X.shape[1] + variants.shape[1]))
        for first in range(0, len(X), BLOCK):
            some = subjects[first : first + BLOCK]
            np.concatenate([self.X[some], variants[some]], axis=1, out=X[first : first + BLOCK])
        return X

    def _variants(self, fold: int | None) -> np.ndarray:
        return self.screening.columns[-1 if fold is None else fold] if self.screening else self.X[:, :0]
