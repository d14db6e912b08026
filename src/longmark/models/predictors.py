"""Fitted models: standardised columns in, one score a target out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from longmark.solvers.trees import Nodes, join_trees, tree_scores


class Predictor(Protocol):
    def scores(self, X: np.ndarray) -> np.ndarray:
        """Rows x targets."""

    def contributions(self, X: np.ndarray, target: int) -> np.ndarray:
        """Rows x columns: how far each column moves the score."""


@dataclass(frozen=True)
class Additive:
    """A linear part, as targets x (columns + intercept), plus a forest for each target if there are any."""

    linear: np.ndarray
    forests: tuple[Nodes, ...] = ()

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.linear[:, :-1].T + self.linear[:, -1]
        for target, forest in enumerate(self.forests):
            scores[:, target] += tree_scores(forest, X)
        return scores

    def contributions(self, X: np.ndarray, target: int) -> np.ndarray:
        contributions = np.ascontiguousarray(X * self.linear[target, :-1])
        if self.forests:
            tree_scores(self.forests[target], X, contributions)
        return contributions

    @classmethod
    def blend(cls, parts: Sequence[Additive], weights: Sequence[float]) -> Additive:
        wooded = [(part.forests, weight) for part, weight in zip(parts, weights, strict=True) if part.forests]
        forests = tuple(
            join_trees([of_part[target] for of_part, _ in wooded], [weight for _, weight in wooded])
            for target in range(len(parts[0].linear) if wooded else 0)
        )
        return cls(np.tensordot(weights, [part.linear for part in parts], axes=1), forests)
