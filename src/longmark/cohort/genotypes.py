"""Genotypes, read block by block so that a whole array never has to fit in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd


class Dosages(Protocol):
    """A picklable samples x variants matrix of allele counts."""

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """A fresh float32 block for these positions, in any order, with NaN for missing calls."""


@dataclass(frozen=True)
class ArrayDosages:
    """Dosages held in memory."""

    counts: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        return self.counts[np.ix_(samples, variants)].astype(np.float32, copy=False)


@dataclass(frozen=True)
class Genotypes:
    """The variants of a cohort's subjects.

    Attributes
    ----------
    variants : one row a column of `dosages`: `id` (unique text), `chromosome` (text), `position`, `allele` (the one
        that is counted) and `other_allele` (empty if unknown). From a VCF or .pvar it also has `alts`: all the ALT
        alleles of the site, with commas, or empty unless the file vouches that `other_allele` is the genome's own.
    samples : each subject's row in `dosages`, or -1 for a subject without genotypes.
    """

    variants: pd.DataFrame
    samples: np.ndarray
    dosages: Dosages

    @property
    def present(self) -> np.ndarray:
        """Whether each subject has genotypes."""
        return self.samples >= 0

    def take(self, subjects: np.ndarray) -> Genotypes:
        """The genotypes of the subjects at these positions."""
        return replace(self, samples=self.samples[subjects])

    def read(self, variants: np.ndarray) -> np.ndarray:
        """A subjects x variants float32 block; NaN for missing calls and for subjects without genotypes."""
        if self.present.all():
            return self.dosages.read(self.samples, variants)
        block = np.full((len(self.samples), len(variants)), np.nan, dtype=np.float32, order="F")
        if self.present.any():
            block[self.present] = self.dosages.read(self.samples[self.present], variants)
        return block
