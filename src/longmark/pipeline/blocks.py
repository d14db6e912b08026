"""Blocks: each turns one modality of a sample into columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from longmark.cohort import Sample
from longmark.preprocessing.columns import Columns
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.representations import Representation


class Block(Protocol):
    """The fitted steps of one modality, or the facts of a control."""

    @property
    def modality(self) -> str: ...

    def transform(self, sample: Sample) -> Columns:
        """One row a member."""

    def describe(self) -> tuple[list[str], np.ndarray]:
        """For each column, the feature that it comes from, and its part, such as "level" or "slope"."""

    def measured(self, sample: Sample) -> np.ndarray:
        """Which members have anything in this block."""


@dataclass(frozen=True)
class Measures:
    """The block of a modality that is measured at visits."""

    modality: str
    features: tuple[str, ...]
    preparation: Preparation
    representation: Representation

    def transform(self, sample: Sample) -> Columns:
        return self.representation.transform(self.preparation.transform(sample.history(self.modality)))

    def describe(self) -> tuple[list[str], np.ndarray]:
        return self.representation.describe(list(self.features))

    def measured(self, sample: Sample) -> np.ndarray:
        return sample.rows[self.modality].counts > 0

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing that was cut or left out."""
        return [*self.preparation.notes(list(self.features)), *self.representation.notes(list(self.features))]
