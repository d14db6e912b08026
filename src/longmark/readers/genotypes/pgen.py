"""PLINK 2 filesets: .pgen, .pvar and .psam."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from longmark.cohort.genotype_table import GenotypeTable
from longmark.cohort.visits import offsets_of
from longmark.errors import InputError, require_extra
from longmark.readers.genotypes.fam import ids_of, read_samples
from longmark.readers.genotypes.plink_text import companion, read_sites
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_tables import from_sites, with_unique_ids, without_faults


@dataclass(frozen=True)
class PgenDosages:
    """Dosages of allele `alts[i]` at site `sites[i]`, read when asked for.

    `allele_offsets` is the running count of alleles over all sites, which pgenlib needs to decode multi-allelic ones.
    """

    path: Path
    sample_count: int
    allele_offsets: np.ndarray
    sites: np.ndarray
    alts: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        block = np.empty((len(variants), len(samples)), dtype=np.float32)
        everyone = np.empty(self.sample_count, dtype=np.float32)
        with self.opened() as reader:
            for row, site, alt in zip(block, self.sites[variants].tolist(), self.alts[variants].tolist(), strict=True):
                reader.read_dosages(site, everyone, alt)
                row[:] = everyone[samples]
        block[block < 0] = np.nan
        return block.T

    @contextmanager
    def opened(self) -> Iterator[Any]:
        pgenlib = require_extra("pgenlib", "pgen")
        site_count = len(self.allele_offsets) - 1
        offsets = self.allele_offsets if self.allele_offsets[-1] > 2 * site_count else None
        try:
            with pgenlib.PgenReader(os.fsencode(self.path), self.sample_count, site_count, None, offsets) as reader:
                yield reader
        except RuntimeError as error:
            detail = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            raise InputError(
                f"{self.path} is damaged, or the .psam or .pvar is not its own ({detail.strip()}). "
                "Copy all three files again from one fileset."
            ) from error


def read_pgen(path: Path, choose: VariantFilter) -> GenotypeTable:
    """Read a fileset's samples and variants, and leave its dosages on disk."""
    pvar, psam = companion(path, ".pvar", ".pvar.zst", ".bim"), companion(path, ".psam", ".fam")
    samples, families = ids_of(read_samples(psam))
    everything = from_sites(read_sites(pvar))
    offsets = offsets_of(np.bincount(everything["site"]) + 1).astype(np.uintp)
    variants, exclusions = without_faults(choose(everything), pvar.name)
    dosages = PgenDosages(
        path.resolve(), len(samples), offsets, variants["site"].to_numpy(), variants["alt"].to_numpy()
    )
    with dosages.opened() as reader:
        # A truncated file should fail now, not in the middle of a study.
        reader.read_dosages(len(offsets) - 2, np.empty(len(samples), dtype=np.float32))
    return GenotypeTable(samples, with_unique_ids(variants), dosages, families, exclusions, (path, pvar, psam))
