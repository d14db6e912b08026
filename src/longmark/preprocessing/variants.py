"""The variants that a model uses, and how their counts become its columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Variants:
    """Standardises and imputes the counts of `table`'s variants, and removes ancestry from the `selected` ones.

    Beside the selected variants, `table` holds those that measure ancestry.
    """

    table: pd.DataFrame
    mean: np.ndarray
    scale: np.ndarray
    selected: np.ndarray
    loadings: np.ndarray  # variants x components
    slopes: np.ndarray  # components x selected

    @property
    def names(self) -> list[str]:
        return list(self.table["id"].iloc[self.selected])

    def transform(self, counts: np.ndarray) -> np.ndarray:
        standard = np.nan_to_num((counts - self.mean) / self.scale)
        return standard[:, self.selected] - standard @ self.loadings @ self.slopes
