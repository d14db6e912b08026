"""One method's metrics over the test folds, and what they say of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from longmark.outcomes import Task
from longmark.validation.splitters import Splitter
from longmark.validation.statistics import Estimate, resamples


@dataclass(frozen=True)
class FoldScores:
    """A method's scores.

    Attributes
    ----------
    by_metric : dict of str to ndarray
        The scores of the test folds, and then those of each bootstrap draw. NaN where a fold cannot be scored.
    sizes : ndarray of shape (folds,)
        The number of subjects in each.
    splitter : Splitter
    """

    by_metric: dict[str, np.ndarray]
    sizes: np.ndarray
    splitter: Splitter

    @classmethod
    def of(cls, task: Task, folds: Sequence[pd.DataFrame], splitter: Splitter, resampled: bool = True) -> FoldScores:
        """From each fold's predictions. Scores that are not `resampled` may give a mean and no interval."""
        draws = splitter.draws if resampled else 0

        def measured(table: pd.DataFrame) -> list[dict[str, float]]:
            if table.empty:
                return [{}] * (draws + 1)
            return [task.measure(sample) for sample in chain([table], resamples(table, task.strata, draws))]

        rows = list(chain.from_iterable(zip(*map(measured, folds), strict=True)))
        by_metric = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in task.metrics}
        return cls(by_metric, np.array([table["subject"].nunique() for table in folds]), splitter)

    def mean(self, metric: str) -> float:
        return self.estimate(metric).mean

    def estimate(self, metric: str, less: FoldScores | float = 0.0, least_error: float = 0.0) -> Estimate:
        """A metric's mean over the folds, or its difference from a constant or another method on the same folds."""
        reference = less.by_metric[metric] if isinstance(less, FoldScores) else less
        return self.splitter.estimate(self.by_metric[metric] - reference, self.sizes, least_error)
