"""Some blocks' columns for every training case, and the problem that each inner fold makes of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.models.problem import CONTEXT, Problem
from longmark.outcomes import Cases, Link
from longmark.pipeline.blocks import Block
from longmark.pipeline.fitted import layout_of
from longmark.preprocessing.columns import Columns
from longmark.solvers.datafits import Datafit

ALL = -2  # the fold that leaves nobody out


@dataclass(frozen=True)
class Lesson:
    """What every model of a training set is taught.

    Attributes
    ----------
    cases : the training cases.
    link : not yet calibrated.
    fold_of : for each subject of the cohort, the inner fold that validates them, or -1.
    related : gives `Task.related`.
    seed : fixes every random choice.
    """

    cases: Cases
    link: Link
    fold_of: np.ndarray
    related: Callable[[], dict[str, tuple[Cases, Datafit]]]
    seed: int

    @cached_property
    def targets(self) -> list[Datafit]:
        return self.link.datafits(self.cases)

    @cached_property
    def context(self) -> np.ndarray:
        return self.link.context(self.cases)

    @cached_property
    def folds(self) -> np.ndarray:
        """The inner fold of each case."""
        return self.fold_of[self.cases.subjects]

    @cached_property
    def validated(self) -> np.ndarray:
        """The cases that some inner fold validates."""
        return np.flatnonzero(self.folds >= 0)

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """The members who have no case."""
        return np.setdiff1d(np.arange(len(self.cases.sample)), self.cases.members)


class Source(NamedTuple):
    """A fitted block, and its training columns.

    Attributes
    ----------
    block : Block
    columns : gives those of some members of the training cases' sample, as an inner fold has them.
    related : gives those of every member of a related target's sample, by its name, as an inner fold has them.
    """

    block: Block
    columns: Callable[[np.ndarray, int], Columns]
    related: Callable[[str, int], Columns]


@dataclass(frozen=True)
class Design:
    """A lesson on the columns of some sources. Only the variants differ between inner folds."""

    lesson: Lesson
    sources: list[Source]

    @cached_property
    def layout(self) -> pd.DataFrame:
        """That of the final columns."""
        return layout_of([source.block for source in self.sources], self.lesson.link)

    def columns(self, cases: np.ndarray, fold: int = ALL) -> Columns:
        """The columns of these training cases."""
        members = self.lesson.cases.members[cases]
        parts = [source.columns(members, fold) for source in self.sources]
        return Columns.join([*parts, Columns(self.lesson.context[cases])])

    def problem(self, fold: int = ALL) -> Problem:
        """What an inner fold trains on."""
        lesson, trained = self.lesson, np.flatnonzero(self.lesson.folds != fold)
        others = [source.columns(lesson.unlabelled, fold).values for source in self.sources]
        others.append(np.zeros((len(lesson.unlabelled), lesson.context.shape[1])))
        widths = [part.shape[1] for part in others]
        modalities = np.repeat([*(source.block.modality for source in self.sources), CONTEXT], widths)
        parts = [
            np.resize(source.block.describe()[1], width) for source, width in zip(self.sources, widths, strict=False)
        ]

        def problem_of(cases: Cases, rows: np.ndarray, columns: Columns, targets: list[Datafit]) -> Problem:
            measured = np.any([source.block.measured(cases.sample) for source in self.sources], axis=0)
            return Problem(
                columns,
                [target.take(rows) for target in targets],
                modalities,
                np.concatenate([*parts, np.full(widths[-1], CONTEXT)]),
                cases.subjects[rows],
                np.broadcast_to(measured, len(cases.sample))[cases.members[rows]],
                unlabelled,
                dict,
                (lesson.seed + max(0, fold + 1)) % 2**32,
            )

        def related() -> dict[str, Problem]:
            problems = {}
            for name, (cases, target) in lesson.related().items():
                rows = np.flatnonzero(lesson.fold_of[cases.subjects] != fold)
                own = [source.related(name, fold).take(cases.members[rows]) for source in self.sources]
                columns = Columns.join([*own, Columns(np.zeros((len(rows), widths[-1])))])
                problems[name] = problem_of(cases, rows, columns, [target])
            return problems

        unlabelled = np.hstack(others)
        return replace(problem_of(lesson.cases, trained, self.columns(trained, fold), lesson.targets), related=related)
