"""Genotypes as a file holds them, before their samples are matched to a cohort's subjects."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.cohort.cohort import Exclusion
from longmark.cohort.genotypes import Dosages


@dataclass(frozen=True)
class GenotypeTable:
    """Samples x variants, with the names of both.

    Attributes
    ----------
    samples : one text id a row of `dosages`.
    variants : one row a column of `dosages`, as in `Genotypes`.
    families : PLINK's family id of each sample, where the format has one.
    exclusions : the variants, samples and columns that were left out.
    sources : every file that was read.
    notes : what users should know about how the genotypes were understood. They name no subject.
    """

    samples: pd.Index
    variants: pd.DataFrame
    dosages: Dosages
    families: pd.Index | None = None
    exclusions: tuple[Exclusion, ...] = ()
    sources: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What messages call the table."""
        return self.sources[0].name if self.sources else "the genotype table"

    def to_frame(self) -> pd.DataFrame:
        """Every count of `variants["allele"]` in memory: one row a sample, one column a variant."""
        counts = self.dosages.read(np.arange(len(self.samples)), np.arange(len(self.variants)))
        return pd.DataFrame(counts, index=self.samples.rename("subject"), columns=self.variants["id"].rename(None))
