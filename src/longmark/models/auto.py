"""`auto`: no one learner wins on every cohort, so it blends several by how well they do on the inner folds."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from longmark.solvers.threads import spread
from longmark.solvers.trees import Nodes
from longmark.study.models import members
from longmark.study.models.blending import blend_weights
from longmark.study.models.problem import Model, Problem, Settings, one_against_rest
from longmark.study.predictors import Additive

MAX_VALUES = 12_000_000  # that a member sees; beyond it, a sample of the subjects. It bounds time and memory.

LEVEL = ("level",)
CHANGE = ("level", "slope")
HISTORY = ("level", "slope", "last", "enriched")
VARIANTS = ("variants",)


class Member(NamedTuple):
    blocks: tuple[str, ...]
    learn: Callable[[members.Rows], np.ndarray | Nodes]
    prior: float


MEMBERS = {
    "ridge": Member(LEVEL, partial(members.ridge, freedom=0.05), 0.5),
    "looser ridge": Member(LEVEL, partial(members.ridge, freedom=1.0), 0.5),
    "loosest ridge": Member(LEVEL, partial(members.ridge, freedom=15.0), 0.3),
    "weighted ridge": Member(LEVEL, partial(members.weighted_ridge, freedom=0.015), 0.5),
    "components": Member(LEVEL, partial(members.components, freedom=0.15), 0.5),
    "discriminant": Member(LEVEL, members.discriminant, 0.3),
    "leading features": Member(LEVEL, members.leading_features, 0.7),
    "dense ss-HMFSS": Member(LEVEL, partial(members.bagged_hmfss, penalty=0.12, share=0.5), 0.5),
    "sparse ss-HMFSS": Member(LEVEL, partial(members.bagged_hmfss, penalty=0.25, share=0.85), 1),
    "deep trees": Member(CHANGE, partial(members.extra_trees, min_leaf=2, power=0.5), 0.7),
    "shallow trees": Member(CHANGE, partial(members.extra_trees, min_leaf=6, power=0.7), 1),
    "boosted trees": Member(CHANGE, members.boosted_trees, 0.5),
    "ridge on the history": Member(HISTORY, partial(members.ridge, freedom=0.05), 0.7),
    "weighted ridge on the history": Member(HISTORY, partial(members.weighted_ridge, freedom=0.015), 0.5),
    "components of the history": Member(HISTORY, partial(members.components, freedom=0.15), 0.5),
    "discriminant of the history": Member(HISTORY, members.discriminant, 0.3),
    "few variants": Member(VARIANTS, partial(members.lasso, penalty=1.2), 1),
    "more variants": Member(VARIANTS, partial(members.lasso, penalty=0.8), 1),
    "all variants": Member(VARIANTS, partial(members.weighted_ridge, freedom=0.015), 1),
}


def _grid(problem: Problem) -> list[Settings]:
    """The members whose columns exist. Trees do without slopes where there are none."""
    needs = {LEVEL: "level", CHANGE: "level", HISTORY: "last", VARIANTS: "variants"}
    return [{"member": name} for name, member in MEMBERS.items() if needs[member.blocks] in problem.blocks]


def _fit(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    predictors = []
    for blocks, group in groupby(
        (MEMBERS[candidate["member"]] for candidate in candidates), lambda member: member.blocks
    ):
        columns = np.flatnonzero(np.isin(problem.blocks, blocks))
        rows = _sample(problem.y, MAX_VALUES // len(columns))
        X, unlabelled = problem.X[np.ix_(rows, columns)], problem.unlabelled[: members.COMPONENT_ROWS, columns]
        by_target = [members.Rows(X, y[rows], unlabelled, problem.seed) for y in problem.targets]
        fits = spread(lambda job: job[0].learn(job[1]), list(product(group, by_target)))
        for first in range(0, len(fits), len(by_target)):
            predictors.append(_on_all_columns(fits[first : first + len(by_target)], columns, problem.X.shape[1]))
    return predictors


def _sample(y: np.ndarray, most: int) -> np.ndarray:
    """At most about this many rows, taken from the larger classes first."""
    sizes = np.bincount(y)
    quota = next((cap for cap in np.geomspace(len(y), 50, 60) if np.minimum(sizes, cap).sum() <= most), 50)
    by_class = [np.flatnonzero(y == label) for label in range(len(sizes))]
    return np.sort(
        np.concatenate(
            [rows[np.linspace(0, len(rows) - 1, min(len(rows), round(quota))).round().astype(int)] for rows in by_class]
        )
    )


def _on_all_columns(fits: list[np.ndarray | Nodes], columns: np.ndarray, width: int) -> Additive:
    linear = np.zeros((len(fits), width + 1))
    forests = [fit for fit in fits if isinstance(fit, Nodes)]
    if not forests:
        linear[:, [*columns, -1]] = fits
    renamed = np.append(columns, -1).astype(np.int32)  # a leaf's feature, -1, stays -1
    return Additive(linear, tuple(nodes._replace(feature=renamed[nodes.feature]) for nodes in forests))


def _combine(candidates: Sequence[Settings], scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    chosen = [MEMBERS[candidate["member"]] for candidate in candidates]
    targets = np.column_stack(one_against_rest(y, max(2, scores.shape[2])))
    priors, genetic = np.array([m.prior for m in chosen]), np.array([m.blocks == VARIANTS for m in chosen])
    return blend_weights(scores, targets, priors, genetic)


AUTO = Model(_grid, _fit, (), combine=_combine)
