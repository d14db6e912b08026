"""The variants that a model uses, and how their counts become its columns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from longmark.cohort import SNP, Sample
from longmark.preprocessing.columns import Columns


@dataclass(frozen=True)
class Variants:
    """The block of genotypes: counts standardised and imputed, with ancestry removed from the `selected` variants.

    Beside the selected variants, `table` holds those that measure ancestry.
    """

    modality: ClassVar[str] = SNP

    table: pd.DataFrame
    mean: np.ndarray
    scale: np.ndarray
    selected: np.ndarray
    loadings: np.ndarray  # variants x components
    slopes: np.ndarray  # components x selected

    @cached_property
    def names(self) -> list[str]:
        """The ids of the selected variants."""
        return self.table["id"].iloc[self.selected].tolist()

    def counts(self, sample: Sample) -> np.ndarray:
        """Each member's counts of the table's variants, which the sample must count alike if it has genotypes."""
        if (genotypes := sample.genotypes) is None:
            return np.full((len(sample), len(self.table)), np.nan)
        return genotypes.read(pd.Index(genotypes.variants["id"]).get_indexer(self.table["id"]))

    def transform(self, sample: Sample) -> Columns:
        standard = np.nan_to_num((self.counts(sample) - self.mean) / self.scale)
        return Columns(standard[:, self.selected] - standard @ self.loadings @ self.slopes)

    def describe(self) -> tuple[list[str], np.ndarray]:
        return self.names, np.full(len(self.selected), "variants")

    def measured(self, sample: Sample) -> np.ndarray:
        return sample.genotyped
