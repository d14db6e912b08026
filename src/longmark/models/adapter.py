"""scikit-learn's estimators as models: the first paper's other classifiers."""

import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from longmark.models.predictors import Additive
from longmark.models.problem import CLASSES, Model, Problem, Settings, combinations
from longmark.preprocessing.columns import Columns
from longmark.solvers.trees import LEAF, Nodes

DRAWS = 4  # pairs, over which a score is averaged

_WARNING_FILTERS = threading.Lock()  # they are global, so threads take turns to change them


@dataclass(frozen=True)
class Opaque:
    """A model known only through its score for each class."""

    class_scores: Callable[[np.ndarray], np.ndarray]

    def scores(self, columns: Columns) -> np.ndarray:
        """Every row gets the same shocks, so that it depends on no other."""
        shocks = np.random.default_rng(0).normal(size=(DRAWS, columns.values.shape[1]))
        draws = [columns.values] if columns.uncertainty is None else map(columns.draw, [*shocks, *-shocks])
        scores = np.mean([self.class_scores(X) for X in draws], axis=0)
        return scores[:, :1] - scores[:, 1:] if scores.shape[1] == 2 else scores - scores.mean(axis=1, keepdims=True)

    def contributions(self, columns: Columns, target: int) -> np.ndarray:
        """Each column's own linear relation to the score, among these rows."""
        X, scores = columns.values, self.scores(columns)[:, target]
        return X * (X.T @ (scores - scores.mean()) / len(X))


def _training_data(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """A draw of the columns, and each row's class."""
    memberships = problem.memberships
    y = (~memberships[0]).astype(int) if len(memberships) == 1 else np.argmax(memberships, axis=0)
    return problem.columns.draw(np.random.default_rng(problem.seed).normal(size=problem.X.shape)), y


def _fit_tree(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    """Every depth is the top of the deepest tree."""
    from sklearn.tree import DecisionTreeClassifier

    deepest, leaf = max(candidate["max_depth"] for candidate in candidates), min(5, max(1, len(problem.X) // 20))
    model = DecisionTreeClassifier(
        max_depth=deepest, min_samples_leaf=leaf, class_weight="balanced", random_state=problem.seed
    )
    tree = model.fit(*_training_data(problem)).tree_
    order, child = [0], []
    for node in order:  # breadth first, which puts siblings side by side
        child.append(len(order))
        if tree.children_left[node] >= 0:
            order += [tree.children_left[node], tree.children_right[node]]
    depth, shares = tree.compute_node_depths()[order], tree.value[order, 0].astype(np.float32)

    def cut_at(max_depth: int) -> Additive:
        feature = np.where((depth > max_depth) | (tree.feature[order] < 0), LEAF, tree.feature[order]).astype(np.int32)
        shape = np.zeros(1, np.int32), feature, tree.threshold[order].astype(np.float32), np.array(child, np.int32)
        forests = [Nodes(*shape, shares[:, target].copy()) for target in range(len(problem.targets))]
        return Additive.of_forests(forests, problem.X.shape[1])

    return [cut_at(candidate["max_depth"]) for candidate in candidates]


def _fit_bayes(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.naive_bayes import GaussianNB

    X, y = _training_data(problem)
    if not np.ptp(X, axis=0).any():  # with no variance at all it would divide by zero
        return [Opaque(lambda X: np.zeros((len(X), y.max() + 1)))] * len(candidates)
    return [Opaque(GaussianNB(**candidate).fit(X, y).predict_joint_log_proba) for candidate in candidates]


def _fit_mlp(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    def fit(candidate: Settings) -> Opaque:
        # L-BFGS, because the stochastic solvers swallow Ctrl-C and return a half-trained network.
        model = MLPClassifier((16,), solver="lbfgs", max_iter=40, random_state=problem.seed, **candidate)
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(*_training_data(problem))
        return Opaque(lambda X: np.log(model.predict_proba(X) + 1e-12))

    return [fit(candidate) for candidate in candidates]


def _fit_knn(problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    from sklearn.neighbors import KNeighborsClassifier

    X, y = _training_data(problem)
    models = (KNeighborsClassifier(min(candidate["n_neighbors"], len(y) - 1)) for candidate in candidates)
    return [Opaque(model.fit(X, y).predict_proba) for model in models]


_classifier = partial(Model, outcomes=CLASSES, linear=False, storable=False)
TREE = _classifier(
    lambda _: combinations(max_depth=(2, 3, 4, 6)), _fit_tree, ("max_depth",), selects=True, storable=True
)
BAYES = _classifier(lambda _: combinations(var_smoothing=(1.0, 0.1, 1e-3)), _fit_bayes, ("var_smoothing",))
MLP = _classifier(lambda _: combinations(alpha=(30.0, 3.0)), _fit_mlp, ("alpha",))
KNN = _classifier(lambda _: combinations(n_neighbors=(31, 15, 5)), _fit_knn, ("n_neighbors",))
