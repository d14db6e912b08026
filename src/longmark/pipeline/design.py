"""Some blocks' columns for every training case, and the problem that each inner fold makes of them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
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
    def validated_cases(self) -> Cases:
        return self.cases.take(self.validated)

    @cached_property
    def inner_tests(self) -> list[tuple[np.ndarray, Cases]]:
        """For each inner fold, which of the validated cases it holds out, and those cases."""
        folds = self.folds[self.validated]
        return [(folds == fold, self.cases.take(self.validated[folds == fold])) for fold in np.unique(folds)]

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
    related : the same, for members of the sample of the related target that is named first.
    """

    block: Block
    columns: Callable[[np.ndarray, int], Columns]
    related: Callable[[str, np.ndarray, int], Columns]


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
        return Columns.join(self._parts(self.lesson.cases.members[cases], fold, self.lesson.context[cases]))

    def problem(self, fold: int = ALL) -> Problem:
        """What an inner fold trains on."""
        lesson, rows = self.lesson, np.flatnonzero(self.lesson.folds != fold)
        parts = self._parts(lesson.cases.members[rows], fold, lesson.context[rows])
        related = {name: partial(self._related, name, fold) for name in lesson.related()}
        return self._problem(lesson.cases, lesson.targets, rows, parts, fold, related)

    def _related(self, name: str, fold: int) -> Problem:
        cases, target = self.lesson.related()[name]
        rows = np.flatnonzero(self.lesson.fold_of[cases.subjects] != fold)
        parts = [source.related(name, cases.members[rows], fold) for source in self.sources]
        return self._problem(cases, [target], rows, [*parts, Columns(self._no_context(rows))], fold, {})

    def _unlabelled(self, fold: int) -> np.ndarray:
        members = self.lesson.unlabelled
        return Columns.join(self._parts(members, fold, self._no_context(members))).values

    def _parts(self, members: np.ndarray, fold: int, context: np.ndarray) -> list[Columns]:
        return [*(source.columns(members, fold) for source in self.sources), Columns(context)]

    def _no_context(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros((len(rows), self.lesson.context.shape[1]))

    def _problem(
        self,
        cases: Cases,
        targets: list[Datafit],
        rows: np.ndarray,
        parts: list[Columns],
        fold: int,
        related: Mapping[str, Callable[[], Problem]],
    ) -> Problem:
        """The problem of some of these cases, whose columns are given by source."""
        blocks, widths = [source.block for source in self.sources], [part.values.shape[1] for part in parts]
        kinds = [*(block.describe()[1] for block in blocks), np.array([CONTEXT])]
        measured = np.zeros(len(cases.sample), dtype=bool)
        for block in blocks:
            measured |= block.measured(cases.sample)
        return Problem(
            columns=Columns.join(parts),
            targets=[target.take(rows) for target in targets],
            modalities=np.repeat([*(block.modality for block in blocks), CONTEXT], widths),
            parts=np.concatenate([np.resize(own, width) for own, width in zip(kinds, widths, strict=True)]),
            subjects=cases.subjects[rows],
            measured=measured[cases.members[rows]],
            unlabelled=partial(self._unlabelled, fold),
            related=related,
            seed=(self.lesson.seed + max(0, fold + 1)) % 2**32,
        )
