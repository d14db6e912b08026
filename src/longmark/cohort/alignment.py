"""Genotypes as counts of the alleles that a model, or another file, counts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort.alleles import USABLE
from longmark.cohort.genotypes import Dosages, Genotypes
from longmark.cohort.matching import alts_of, match_variants, require_found


@dataclass(frozen=True)
class Aligned:
    """Genotypes in a model's terms. `matches` is from `match_variants`."""

    genotypes: Genotypes
    matches: pd.DataFrame

    @property
    def status(self) -> np.ndarray:
        """The status of each trained variant's match. Its counts are known if that is in `USABLE`."""
        return self.matches["status"].to_numpy(dtype=object)

    @property
    def counts(self) -> np.ndarray:
        """Subjects x trained variants: float32 counts of the trained allele, and NaN where unusable."""
        usable = self.matches[self.matches["status"].isin(USABLE)]
        counts = np.full((len(self.genotypes.samples), len(self.matches)), np.nan, dtype=np.float32)
        if len(usable):
            dosages = OrientedDosages.of(self.genotypes.dosages, self.genotypes.variants, usable)
            counts[:, usable.index] = replace(self.genotypes, dosages=dosages).read(np.arange(len(usable)))
        return counts


@dataclass(frozen=True)
class OrientedDosages:
    """Some `columns` of other dosages, counting the other allele where `reverse` is set.

    Copies of a REF allele are 2 less all the site's ALT alleles, so `other_alts` holds the columns of the rest.
    """

    dosages: Dosages
    columns: np.ndarray
    reverse: np.ndarray
    other_alts: dict[int, list[int]]

    @classmethod
    def of(cls, dosages: Dosages, variants: pd.DataFrame, matches: pd.DataFrame) -> OrientedDosages:
        """One column for each of these usable matches."""
        columns, reverse = matches["column"].to_numpy(np.int32), matches["reverse"].to_numpy(bool)
        site_of = _multiallelic_sites(variants)
        other_alts = {
            column: [other for other in site_of[column] if other != column]
            for column in site_of.keys() & set(columns[reverse].tolist())
        }
        return cls(dosages, columns, reverse, other_alts)

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        columns, reverse = self.columns[variants], self.reverse[variants]
        counts = self.dosages.read(samples, columns)
        counts[:, reverse] = 2 - counts[:, reverse]
        for at in np.flatnonzero(reverse):
            if others := self.other_alts.get(columns[at]):
                counts[:, at] = (counts[:, at] - self.dosages.read(samples, np.array(others)).sum(axis=1)).clip(0)
        return counts


def _multiallelic_sites(variants: pd.DataFrame) -> dict[int, list[int]]:
    """For each column from a site with several ALT alleles, all the columns from that site."""
    alts = alts_of(variants)
    split = variants.reset_index(drop=True).assign(alts=alts)[alts.str.contains(",")]
    site_of: dict[int, list[int]] = {}
    for rows in split.groupby(["chromosome", "position", "other_allele", "alts"]).indices.values():
        columns = split.index[rows].tolist()
        site_of |= dict.fromkeys(columns, columns)
    return site_of


def align(trained: pd.DataFrame, genotypes: Genotypes, same_strand: bool = False) -> Aligned:
    """Find a model's alleles in new genotypes.

    Parameters
    ----------
    trained : DataFrame
        The model's variants, as in `Genotypes.variants`.
    genotypes : Genotypes
        Those of the new subjects.
    same_strand : bool
        Vouches for the variants whose strand is ambiguous.

    Returns
    -------
    Aligned

    Raises
    ------
    InputError
        If the genotypes share neither ids nor positions with the model.
    """
    matches = match_variants(trained, genotypes.variants, same_strand)
    # A few calls typed into a clinical table, such as APOE's, are not meant to be the model's array.
    if genotypes.variants.empty or genotypes.variants["position"].any():
        require_found(trained, genotypes.variants, matches)
    return Aligned(genotypes, matches)
