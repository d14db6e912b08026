"""Fitted models: columns in, one score a target out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from longmark.preprocessing.columns import Columns
from longmark.solvers.trees import LEAF, Nodes, join_trees, tree_scores


class Predictor(Protocol):
    """A fitted model."""

    def scores(self, columns: Columns) -> np.ndarray:
        """Rows x targets."""

    def contributions(self, columns: Columns, target: int) -> np.ndarray:
        """Rows x columns: how far each column moves the score."""


@dataclass(frozen=True)
class Additive:
    """A linear part, as targets x (columns + intercept), plus a forest for each target if there are any."""

    linear: np.ndarray
    forests: tuple[Nodes, ...] = ()

    @classmethod
    def of_forests(cls, forests: Sequence[Nodes], width: int) -> Additive:
        """A forest for each target, on this many columns."""
        return cls(np.zeros((len(forests), width + 1)), tuple(forests))

    @classmethod
    def blend(cls, parts: Sequence[Additive], weights: Sequence[float]) -> Additive:
        """The weighted sum of predictors on the same columns."""
        wooded = [(part.forests, weight) for part, weight in zip(parts, weights, strict=True) if part.forests]
        forests = tuple(
            join_trees([of_part[target] for of_part, _ in wooded], [weight for _, weight in wooded])
            for target in range(len(parts[0].linear) if wooded else 0)
        )
        return cls(np.tensordot(weights, [part.linear for part in parts], axes=1), forests)

    def widened(self, positions: np.ndarray, width: int) -> Additive:
        """The same predictor on `width` columns, among which its own stand at these positions."""
        linear = np.zeros((len(self.linear), width + 1))
        linear[:, [*positions, -1]] = self.linear
        renamed = np.append(positions, LEAF).astype(np.int32)  # LEAF is -1, so it stays
        return Additive(linear, tuple(nodes._replace(feature=renamed[nodes.feature]) for nodes in self.forests))

    def scores(self, columns: Columns) -> np.ndarray:
        scores = columns.values @ self.linear[:, :-1].T + self.linear[:, -1]
        for target, forest in enumerate(self.forests):
            scores[:, target] += tree_scores(forest, columns.values, uncertainty=columns.uncertainty)
        return scores

    def contributions(self, columns: Columns, target: int) -> np.ndarray:
        contributions = np.ascontiguousarray(columns.values * self.linear[target, :-1])
        if self.forests:
            tree_scores(self.forests[target], columns.values, contributions, columns.uncertainty)
        return contributions
