"""The first paper's other classifiers, from scikit-learn."""

import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from longmark.solvers.trees import LEAF, Nodes
from longmark.study.models.problem import Model, Problem, Settings, combinations
from longmark.study.predictors import Additive

_WARNING_FILTERS = threading.Lock()  # they are global, so threads take turns to change them


@dataclass(frozen=True)
class Opaque:
    """A model known only through its score for each class."""

    class_scores: Callable[[np.ndarray], np.ndarray]

    def scores(self, X: np.ndarray) -> np.ndarray:
        scores = self.class_scores(X)
        return scores[:, :1] - scores[:, 1:] if scores.shape[1] == 2 else scores - scores.mean(axis=1, keepdims=True)

    def contributions(self, X: np.ndarray, target: int) -> np.ndarray:
        """Each column's own linear relation to the score, among these rows."""
        scores = self.scores(X)[:, target]
        return X * (X.T @ (scores - scores.mean()) / len(X))


def _fit_tree(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    """Every depth is the top of the deepest tree."""
    from sklearn.tree import DecisionTreeClassifier

    deepest, leaf = max(candidate["max_depth"] for candidate in candidates), min(5, max(1, len(problem.y) // 20))
    model = DecisionTreeClassifier(
        max_depth=deepest, min_samples_leaf=leaf, class_weight="balanced", random_state=problem.seed
    )
    tree = model.fit(problem.X, problem.y).tree_
    order, child = [0], []
    for node in order:  # breadth first, which puts siblings side by side
        child.append(len(order))
        if tree.children_left[node] >= 0:
            order += [tree.children_left[node], tree.children_right[node]]
    depth, shares = tree.compute_node_depths()[order], tree.value[order, 0].astype(np.float32)
    no_linear_part = np.zeros((len(problem.targets), problem.X.shape[1] + 1))

    def cut_at(max_depth: int) -> Additive:
        feature = np.where((depth > max_depth) | (tree.feature[order] < 0), LEAF, tree.feature[order]).astype(np.int32)
        shape = np.zeros(1, np.int32), feature, tree.threshold[order].astype(np.float32), np.array(child, np.int32)
        return Additive(no_linear_part, tuple(Nodes(*shape, shares[:, k].copy()) for k in range(len(problem.targets))))

    return [cut_at(candidate["max_depth"]) for candidate in candidates]


def _fit_bayes(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.naive_bayes import GaussianNB

    if not np.ptp(problem.X, axis=0).any():  # with no variance at all it would divide by zero
        return [Opaque(lambda X: np.zeros((len(X), problem.classes)))] * len(candidates)
    return [
        Opaque(GaussianNB(**candidate).fit(problem.X, problem.y).predict_joint_log_proba) for candidate in candidates
    ]


def _fit_mlp(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    def fit(candidate: Settings) -> Opaque:
        # L-BFGS, because the stochastic solvers swallow Ctrl-C and return a half-trained network.
        model = MLPClassifier((16,), solver="lbfgs", max_iter=40, random_state=problem.seed, **candidate)
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(problem.X, problem.y)
        return Opaque(lambda X: np.log(model.predict_proba(X) + 1e-12))

    return [fit(candidate) for candidate in candidates]


def _fit_knn(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.neighbors import KNeighborsClassifier

    def fit(candidate: Settings) -> Opaque:
        model = KNeighborsClassifier(min(candidate["n_neighbors"], len(problem.y) - 1)).fit(problem.X, problem.y)
        return Opaque(model.predict_proba)

    return [fit(candidate) for candidate in candidates]


_nonlinear = partial(Model, linear_in_variants=False)
TREE = _nonlinear(lambda _: combinations(max_depth=(2, 3, 4, 6)), _fit_tree, ("max_depth",), selects=True)
BAYES = _nonlinear(
    lambda _: combinations(var_smoothing=(1.0, 0.1, 1e-3)), _fit_bayes, ("var_smoothing",), storable=False
)
MLP = _nonlinear(lambda _: combinations(alpha=(30.0, 3.0)), _fit_mlp, ("alpha",), storable=False)
KNN = _nonlinear(lambda _: combinations(n_neighbors=(31, 15, 5)), _fit_knn, ("n_neighbors",), storable=False)
