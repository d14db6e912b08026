"""PLINK 1 binary filesets: .bed, .bim and .fam."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.fam import ids_of, read_samples
from longmark.readers.genotypes.plink_text import companion, read_sites
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_tables import variant_table, with_unique_ids

VARIANT_MAJOR = b"\x6c\x1b\x01"
SAMPLE_MAJOR = b"\x6c\x1b\x00"
PADDING_ROWS_CHECKED = 1000


@dataclass(frozen=True)
class BedDosages:
    """Counts of A1 for the file's variants at `columns`, read when asked for."""

    path: Path
    shape: tuple[int, int]
    columns: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        from bed_reader import open_bed  # It imports scipy.

        with open_bed(self.path, *self.shape, count_A1=True, num_threads=1) as bed:
            return bed.read((samples, self.columns[variants]), dtype="float32")


def read_bed(path: Path, choose: VariantFilter) -> GenotypeTable:
    """Read a fileset's samples and variants, and leave its calls on disk."""
    bim, fam = companion(path, ".bim"), companion(path, ".fam")
    samples, families = ids_of(read_samples(fam))
    sites = read_sites(bim)
    _check_size(path, len(samples), len(sites))
    variants = choose(variant_table(sites["ID"], sites["ALT"], sites["REF"], sites["CHROM"], sites["POS"]))
    dosages = BedDosages(path.resolve(), (len(samples), len(sites)), variants.index.to_numpy())
    return GenotypeTable(samples, with_unique_ids(variants), dosages, families, sources=(path, bim, fam))


def _check_size(path: Path, samples: int, variants: int) -> None:
    """Refuse a .bed of the wrong size, which is the only sign that the .fam and .bim are not its own."""
    fix = "Copy all three files again from one fileset, and edit them only with PLINK."
    with path.open("rb") as file:
        magic = file.read(3)
        if magic not in (VARIANT_MAJOR, SAMPLE_MAJOR):
            raise InputError(f"{path} is not a PLINK .bed file. Make one with plink --make-bed.")
        rows, calls = (variants, samples) if magic == VARIANT_MAJOR else (samples, variants)
        width = -(-calls // 4)
        size, expected = path.stat().st_size, len(magic) + rows * width
        if size != expected:
            raise InputError(
                f"{path} has {size:,} bytes, but {samples:,} samples and {variants:,} variants need {expected:,}: "
                f"it is truncated, or the .fam or .bim is not its own. {fix}"
            )
        last_bytes = np.frombuffer(file.read(PADDING_ROWS_CHECKED * width), np.uint8)[width - 1 :: width]
    # Four calls share a byte, so a .fam that lost a line can leave the size right. The spare bits then hold calls.
    spare = last_bytes >> 2 * (calls % 4)
    if calls % 4 and (spare != spare[0]).any():
        raise InputError(f"{path} holds more samples than the {samples:,} in its .fam. {fix}")
