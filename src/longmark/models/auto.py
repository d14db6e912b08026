"""`auto`: no one learner wins on every cohort, so it blends several by how well they do on the inner folds."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from longmark.cohort import SNP
from longmark.models.blending import blend_weights
from longmark.models.class_members import FOR_CLASSES
from longmark.models.event_members import FOR_EVENTS
from longmark.models.members import Member, Rows
from longmark.models.predictors import Additive
from longmark.models.problem import CONTEXT, Model, Problem, Settings, View
from longmark.models.score_members import FOR_SCORES
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.threads import spread
from longmark.solvers.trees import Nodes

MAX_VALUES = 12_000_000  # that a member sees; beyond it, a sample of the rows. It bounds time and memory.

# The members for each loss, by name.
MEMBERS: dict[Loss, dict[str, Member]] = {
    Loss.LOGISTIC: FOR_CLASSES,
    Loss.COX: FOR_EVENTS,
    Loss.ABSOLUTE: FOR_SCORES,
}


def _views(modalities: View) -> list[View]:
    """Each modality alone, and the measured ones together."""
    measured = tuple(name for name in modalities if name != SNP)
    return [(name,) for name in modalities] + ([measured] if len(measured) > 1 else [])


def _widest_views(modalities: View) -> list[View]:
    """The measured modalities together, and the genotypes."""
    views = _views(modalities)
    return [view for view in views if not any(set(view) < set(other) for other in views)]


def _grid(problem: Problem, quick: bool = False) -> list[Settings]:
    """The members that have what they need."""
    at_hand = {*problem.parts, *problem.related}
    alone = not quick and len(set(problem.modalities) - {CONTEXT}) <= 1
    return [
        {"member": name}
        for name, member in MEMBERS[problem.targets[0].loss].items()
        if member.needs in at_hand and not at_hand.isdisjoint(member.parts) and (alone or member.joint)
    ]


def _fit(problem: Problem, candidates: Sequence[Settings]) -> list[Additive]:
    chosen = [MEMBERS[problem.targets[0].loss][candidate["member"]] for candidate in candidates]
    width, predictors = problem.X.shape[1], {}
    for parts in dict.fromkeys(member.parts for member in chosen):
        group = [member for member in chosen if member.parts == parts]
        kept = np.flatnonzero(np.isin(problem.parts, [*parts, CONTEXT]))
        by_target = _rows(problem, kept)
        fits = iter(spread(lambda job: job[0].learn(job[1]), list(product(group, by_target))))
        for member in group:
            own = [next(fits) for _ in by_target]
            predictor = Additive.of_forests(own, len(kept)) if isinstance(own[0], Nodes) else Additive(np.array(own))
            predictors[member] = predictor.widened(kept, width)
    return [predictors[member] for member in chosen]


def _rows(problem: Problem, kept: np.ndarray) -> list[Rows]:
    """Each target on these columns, among those who were measured, so that no member learns who was."""
    related = cache(lambda name: _rows(problem.related[name](), kept)[0])
    measured = np.flatnonzero(problem.measured | (problem.parts == CONTEXT).all())
    targets = [target.take(measured) for target in problem.targets]
    if not all(len(target) and np.ptp(target.y) for target in targets):  # there is no contrast to learn
        blank = np.zeros((len(problem.X), len(kept)))
        return [Rows(blank, None, target.balanced(), related, problem.seed) for target in problem.targets]
    rows = measured[_sample(targets, MAX_VALUES // len(kept))]
    columns = problem.columns if len(rows) == len(problem.X) else problem.columns.take(rows)
    columns = columns if len(kept) == len(problem.parts) else columns.take(kept, axis=1)
    return [
        Rows(columns.values, columns.uncertainty, target.take(rows).balanced(), related, problem.seed)
        for target in problem.targets
    ]


def _sample(targets: list[Datafit], most: int) -> np.ndarray:
    """At most about this many rows, taken from the commoner outcomes first."""
    if len(targets[0]) <= most:
        return np.arange(len(targets[0]))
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
    return blend_weights(scores, residuals, targets[0].weight, priors, views)


QUICK = Model(partial(_grid, quick=True), _fit, views=_widest_views, combine=_combine)
AUTO = Model(_grid, _fit, views=_views, combine=_combine, quick=QUICK)
