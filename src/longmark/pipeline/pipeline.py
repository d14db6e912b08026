"""A fitted method, from raw scans to probabilities. What `evaluate` validates is what `fit` stores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.study.predictors import Predictor
from longmark.study.sample import Sample
from longmark.study.steps.calibration import Calibration
from longmark.study.steps.controls import Control
from longmark.study.steps.preparation import Preparation
from longmark.study.steps.representations import Representation
from longmark.study.steps.variants import Variants


@dataclass(frozen=True)
class Measures:
    """The columns that come from scans."""

    preparation: Preparation
    representation: Representation

    def transform(self, sample: Sample) -> np.ndarray:
        return self.representation.transform(self.preparation.transform(sample))


@dataclass(frozen=True)
class Pipeline:
    """The columns of `source`, standardised, then those of `variants`. `sources` names what each column comes from."""

    source: Measures | Control | None
    mean: np.ndarray
    scale: np.ndarray
    variants: Variants | None
    sources: tuple[str, ...]
    predictor: Predictor
    calibration: Calibration

    def columns(self, sample: Sample, counts: np.ndarray | None) -> np.ndarray:
        """`counts` are the subjects' allele counts for `variants.table`, if there is one."""
        parts = [np.zeros((len(sample), 0))]
        if self.source:
            parts.append((self.source.transform(sample) - self.mean) / self.scale)
        if self.variants and counts is not None:
            parts.append(self.variants.transform(counts))
        return np.hstack(parts)

    def probabilities(self, columns: np.ndarray) -> np.ndarray:
        return self.calibration.probabilities(self.predictor.scores(columns))

    def contributions(self, columns: np.ndarray, target: int) -> pd.DataFrame:
        """How far each feature or variant moves each subject's log odds of a class, from the average subject's."""
        moves = self.predictor.contributions(columns, target) * self.calibration.slope[target]
        codes, names = pd.factorize(np.array(self.sources, dtype=object))
        totals = np.zeros((len(names), len(moves)))
        np.add.at(totals, codes, moves.T)
        return pd.DataFrame(totals.T, columns=names)
