"""`auto`: no one learner wins on every cohort, so it blends several by how well they do on the inner folds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product

import numpy as np

from longmark.cohort import SNP
from longmark.models import members
from longmark.models.blending import blend_weights
from longmark.models.members import Member, Rows
from longmark.models.predictors import Additive
from longmark.models.problem import CONTEXT, Model, Problem, Settings, View
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.threads import spread
from longmark.solvers.trees import Nodes

MAX_VALUES = 12_000_000  # that a member sees; beyond it, a sample of the rows. It bounds time and memory.

# The members for each loss, by name.
MEMBERS: dict[Loss, dict[str, Member]] = {
    Loss.LOGISTIC: members.FOR_CLASSES,
    Loss.COX: members.FOR_ANY,
    Loss.ABSOLUTE: members.FOR_ANY,
}


def _views(modalities: View) -> list[View]:
    """Each modality alone, and the measured ones together."""
    measured = tuple(name for name in modalities if name != SNP)
    return [(name,) for name in modalities] + ([measured] if len(measured) > 1 else [])


def _grid(problem: Problem) -> list[Settings]:
    """The members whose columns exist."""
    return [
        {"member": name} for name, member in MEMBERS[problem.targets[0].loss].items() if member.needs in problem.parts
    ]


def _fit(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    predictors, table = [], MEMBERS[problem.targets[0].loss]
    for parts, group in groupby((table[candidate["member"]] for candidate in candidates), lambda member: member.parts):
        kept = np.flatnonzero(np.isin(problem.parts, [*parts, CONTEXT]))
        rows = _sample(problem.targets, MAX_VALUES // len(kept))
        columns, cells = problem.columns, np.ix_(rows, kept)
        uncertainty = None if columns.uncertainty is None else columns.uncertainty[cells]
        first = Rows(
            columns.values[cells],
            uncertainty,
            problem.targets[0],
            problem.unlabelled[: members.COMPONENT_ROWS, kept],
            problem.seed,
        )
        by_target = [replace(first, target=target.take(rows).balanced()) for target in problem.targets]
        fits = spread(lambda job: job[0].learn(job[1]), list(product(group, by_target)))
        for start in range(0, len(fits), len(by_target)):
            own = fits[start : start + len(by_target)]
            predictor = Additive.of_forests(own, len(kept)) if isinstance(own[0], Nodes) else Additive(np.array(own))
            predictors.append(predictor.widened(kept, problem.X.shape[1]))
    return predictors


def _sample(targets: list[Datafit], most: int) -> np.ndarray:
    """At most about this many rows, taken from the commoner outcomes first."""
    y = np.sum([(target.y == 1) * (k + 1) for k, target in enumerate(targets)], axis=0)
    sizes = np.bincount(y)
    quota = next((cap for cap in np.geomspace(len(y), 50, 60) if np.minimum(sizes, cap).sum() <= most), 50)
    by_class = [np.flatnonzero(y == label) for label in np.flatnonzero(sizes)]
    picks = [rows[np.linspace(0, len(rows) - 1, min(len(rows), round(quota))).round().astype(int)] for rows in by_class]
    return np.sort(np.concatenate(picks))


def _combine(
    candidates: Sequence[Settings], views: Sequence[View], scores: np.ndarray, targets: list[Datafit]
) -> np.ndarray:
    priors = np.array([MEMBERS[targets[0].loss][candidate["member"]].prior for candidate in candidates])
    residuals = np.column_stack([target.residual() for target in targets])
    return blend_weights(scores, residuals, priors, np.array(["+".join(view) for view in views]))


AUTO = Model(_grid, _fit, views=_views, combine=_combine)
