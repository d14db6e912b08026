"""The enrichment paper's other classifiers: a tree, naive Bayes, a small network and nearest neighbours."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from longmark.models.adapter import Opaque, class_codes, drawn_columns, fit_estimator
from longmark.models.predictors import Additive
from longmark.models.problem import CLASSES, Model, Problem, Settings, combinations
from longmark.solvers.trees import LEAF, Nodes

_WARNING_FILTERS = threading.Lock()  # they are global, so threads take turns to change them


def _classifier(make: Callable[..., Any], **grid: Sequence[Any]) -> Model:
    """The model that tunes the grid's settings of a classifier. `make` also gets the number of rows."""

    def fit(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
        return [fit_estimator(make(len(problem.X), **candidate), problem) for candidate in candidates]

    return Model(lambda _: combinations(**grid), fit, tuple(grid), CLASSES, linear=False, storable=False)


def _bayes(rows: int, var_smoothing: float) -> Any:
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB(var_smoothing=var_smoothing)


def _knn(rows: int, n_neighbors: int) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(min(n_neighbors, rows - 1))


def _mlp(rows: int, alpha: float) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    class StoppedEarly(MLPClassifier):
        def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
            with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return super().fit(X, y)

    # L-BFGS, because the stochastic solvers swallow Ctrl-C and return a half-trained network.
    return StoppedEarly((16,), solver="lbfgs", max_iter=40, alpha=alpha)


def _fit_tree(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    """Every depth is the top of the deepest tree."""
    from sklearn.tree import DecisionTreeClassifier

    deepest, leaf = max(candidate["max_depth"] for candidate in candidates), min(5, max(1, len(problem.X) // 20))
    model = DecisionTreeClassifier(
        max_depth=deepest, min_samples_leaf=leaf, class_weight="balanced", random_state=problem.seed
    )
    tree = model.fit(drawn_columns(problem), class_codes(problem)).tree_
    order, child = [0], []
    for node in order:  # breadth first, which puts siblings side by side
        child.append(len(order))
        if tree.children_left[node] >= 0:
            order += [tree.children_left[node], tree.children_right[node]]
    depth, shares = tree.compute_node_depths()[order], tree.value[order, 0, -len(problem.targets) :].astype(np.float32)

    def cut_at(max_depth: int) -> Additive:
        feature = np.where((depth > max_depth) | (tree.feature[order] < 0), LEAF, tree.feature[order]).astype(np.int32)
        shape = np.zeros(1, np.int32), feature, tree.threshold[order].astype(np.float32), np.array(child, np.int32)
        forests = [Nodes(*shape, shares[:, target].copy()) for target in range(len(problem.targets))]
        return Additive.of_forests(forests, problem.X.shape[1])

    return [cut_at(candidate["max_depth"]) for candidate in candidates]


TREE = Model(
    lambda _: combinations(max_depth=(2, 3, 4, 6)), _fit_tree, ("max_depth",), CLASSES, selects=True, linear=False
)
BAYES = _classifier(_bayes, var_smoothing=(1.0, 0.1, 1e-3))
MLP = _classifier(_mlp, alpha=(30.0, 3.0))
KNN = _classifier(_knn, n_neighbors=(31, 15, 5))
