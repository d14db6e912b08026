"""A fitted method, from raw visits to predictions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.models.predictors import Predictor
from longmark.models.problem import CONTEXT
from longmark.options.study import TrainingOptions
from longmark.outcomes import Cases, Link
from longmark.pipeline.blocks import Block
from longmark.pipeline.first_visits import seen_once
from longmark.preprocessing.columns import Columns


@dataclass(frozen=True)
class Pipeline:
    """The columns of the blocks and then those of the link go to the predictor, and its scores to the link.

    `first_visit`, if there is one, has the predictor and link that take the same columns of subjects with one visit.
    """

    blocks: tuple[Block, ...]
    predictor: Predictor
    link: Link
    first_visit: Pipeline | None = None

    @cached_property
    def layout(self) -> pd.DataFrame:
        return layout_of(self.blocks, self.link)

    def asked(self, options: TrainingOptions) -> Pipeline:
        """The pipeline that gives what the options of `predict` ask for."""
        return replace(
            self, link=self.link.asked(options), first_visit=self.first_visit and self.first_visit.asked(options)
        )

    def columns(self, cases: Cases, seen: dict[int, Columns] | None = None) -> Columns:
        """One row a case. `seen` keeps each block's columns for other pipelines that share it, on the same cases."""
        seen = {} if seen is None else seen
        for block in self.blocks:
            if id(block) not in seen:
                seen[id(block)] = block.transform(cases.sample).take(cases.members)
        return Columns.join([*(seen[id(block)] for block in self.blocks), Columns(self.link.context(cases))])

    def predict(self, cases: Cases, columns: Columns | None = None) -> pd.DataFrame:
        """The link's columns for each case."""
        columns = self.columns(cases) if columns is None else columns
        table = self.link.predict(self.predictor.scores(columns), cases)
        if self.first_visit and (once := seen_once(self.blocks, cases.sample)[cases.members]).any():
            return table.mask(pd.Series(once, table.index), self.first_visit.predict(cases, columns), axis=0)
        return table

    def moves(self, columns: Columns, target: int) -> np.ndarray:
        """How far each column moves each case's prediction of a target."""
        context = columns.values[:, columns.values.shape[1] - len(self.link.context_names) :]
        return self.link.moves(self.predictor.contributions(columns, target), context, target)

    def contributions(self, cases: Cases, columns: Columns, target: int) -> pd.DataFrame:
        """How far each feature or variant moves each case's prediction of a target, from the average subject's."""
        moves = self.moves(columns, target)
        if other := self.first_visit:
            once = np.flatnonzero(seen_once(self.blocks, cases.sample)[cases.members])
            moves[once] = other.moves(columns.take(once), target)
        codes, names = pd.factorize(self.layout["feature"].to_numpy(object))
        totals = np.zeros((len(names), len(moves)))
        np.add.at(totals, codes, moves.T)
        return pd.DataFrame(totals.T, columns=names)


def layout_of(blocks: Sequence[Block], link: Link) -> pd.DataFrame:
    """The `modality`, `feature` and `part` of each column."""
    rows = [(block.modality, *column) for block in blocks for column in zip(*block.describe(), strict=True)]
    rows += [(CONTEXT, name, CONTEXT) for name in link.context_names]
    return pd.DataFrame(
        np.array(rows, dtype=object).reshape(-1, 3), columns=["modality", "feature", "part"], dtype=object
    )
