"""Dosages held compactly in memory, or drawn from other dosages."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from longmark.cohort import Dosages
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError

MISSING = -1
SMALL_CALLS = 20_000_000
MAX_HELD_BYTES = 2_000_000_000


@dataclass(frozen=True)
class HeldDosages:
    """Variants x samples, as int8 where all are whole and else as float32. Missing calls are negative."""

    counts: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        counts = self.counts[variants].take(samples, axis=1)
        return np.where(counts < 0, np.float32(np.nan), counts).T


@dataclass(frozen=True)
class Part:
    """Some samples and variants of other dosages: where each is in `dosages`, or -1 if it is not."""

    dosages: Dosages
    rows: np.ndarray
    columns: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        """The block at these positions, which must be ones that this part has."""
        return self.dosages.read(self.rows[samples], self.columns[variants])


@dataclass(frozen=True)
class MergedDosages:
    """Several parts as one. Each call comes from the first that has it."""

    parts: tuple[Part, ...]

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        block = np.full((len(variants), len(samples)), np.nan, dtype=np.float32)
        for part in self.parts:
            present, columns = part.rows[samples] >= 0, np.flatnonzero(part.columns[variants] >= 0)
            if present.any() and len(columns):
                # Reading a stand-in for each absent sample is much quicker than scattering the others' calls.
                counts = part.read(np.where(present, samples, samples[present.argmax()]), variants[columns]).T
                merged = block[columns]
                np.copyto(merged, counts, where=present & np.isnan(merged))
                block[columns] = merged
        return block.T


def compact(counts: np.ndarray) -> np.ndarray:
    """Float counts, with NaN for missing, in the form that `HeldDosages` keeps."""
    counts = np.fmax(counts, MISSING, order="C", dtype=np.float32)
    whole = counts.astype(np.int8)
    return whole if np.array_equal(whole, counts) else counts


def held_if_small(table: GenotypeTable) -> GenotypeTable:
    """The table with small dosages in memory, so that they travel to workers that cannot see the files."""
    if isinstance(table.dosages, HeldDosages) or len(table.samples) * len(table.variants) > SMALL_CALLS:
        return table
    counts = table.dosages.read(np.arange(len(table.samples)), np.arange(len(table.variants)))
    return replace(table, dosages=HeldDosages(compact(counts.T)))


class Collected:
    """Blocks of a text format, which has to be held in memory, up to a limit."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.blocks: list[np.ndarray] = []
        self.calls = 0
        self.itemsize = 1

    def add(self, block: np.ndarray) -> None:
        self.calls += block.size
        self.itemsize = max(self.itemsize, block.itemsize)
        if self.calls * self.itemsize > MAX_HELD_BYTES:
            raise InputError(
                f"{self.source} has over {MAX_HELD_BYTES / 1e9:g} GB of genotypes. Choose some with --variants, "
                "or convert it with plink2 --make-pgen, which is read in blocks."
            )
        self.blocks.append(block)
