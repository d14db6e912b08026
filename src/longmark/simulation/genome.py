"""SNPs in blocks of linkage: in each block, a person inherits two of a few founder haplotypes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable

POPULATION_SEED = 2098
BLOCK_SIZE = 10
FOUNDERS = 16
CAUSAL_EFFECTS = (0.95, -0.85, 0.8, 0.75, -0.7, 0.65)
CAUSAL_FREQUENCY = 0.3
CALLS_PER_MISSING = 250

# Arrays avoid A/T and C/G variants, whose strand cannot be told from their letters.
CLEAR_PAIRS = np.array([list(pair) for pair in ("AG", "GA", "CT", "TC") * 4 + ("AC", "CA", "GT", "TG")])
AMBIGUOUS_PAIRS = np.array([list(pair) for pair in ("AT", "TA", "CG", "GC")])
AMBIGUOUS_SHARE = 0.03


@dataclass(frozen=True)
class InheritedDosages:
    """Counts worked out when they are read, which takes a tenth of the memory of keeping them.

    Attributes
    ----------
    carriers : (variants, FOUNDERS) whether each founder has the counted allele.
    inherited : (blocks, samples) the two founders of each sample, as `first * FOUNDERS + second`.
    sample_keys, variant_keys : a call is missing where the two are equal.
    """

    carriers: np.ndarray
    inherited: np.ndarray
    sample_keys: np.ndarray
    variant_keys: np.ndarray

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        carriers = self.carriers[variants].astype(np.float32)
        count_of_pair = (carriers[:, :, None] + carriers[:, None, :]).ravel()
        pairs = self.inherited[variants // BLOCK_SIZE].take(samples, axis=1)
        counts = count_of_pair.take(pairs + FOUNDERS**2 * np.arange(len(variants))[:, None])
        counts[self.variant_keys[variants, None] == self.sample_keys[samples]] = np.nan
        return counts.T


def draw_genotypes(people: pd.DataFrame, snps: int, rng: np.random.Generator) -> tuple[GenotypeTable, pd.Series]:
    """The people's genotypes, and the log odds ratio of each causal variant."""
    population = np.random.default_rng(POPULATION_SEED)
    carriers = _founder_alleles(snps, population)
    effects = _causal_effects(carriers)
    variants = _variant_table(snps, effects.index, population)

    inherited = rng.integers(FOUNDERS**2, size=(-(-snps // BLOCK_SIZE), len(people)), dtype=np.uint8)
    for variant, effect in effects.items():
        # Sampling by diagnosis tilts each founder's odds. The largest Gumbel-perturbed log odds is a draw from them.
        log_odds = effect * np.outer(people["genetic_risk"], carriers[variant])
        first, second = (log_odds + rng.gumbel(size=(2, *log_odds.shape))).argmax(axis=-1)
        inherited[variant // BLOCK_SIZE] = first * FOUNDERS + second

    keys = (rng.integers(CALLS_PER_MISSING, size=size, dtype=np.uint8) for size in (len(people), snps))
    table = GenotypeTable(pd.Index(people["subject"]), variants, InheritedDosages(carriers, inherited, *keys))
    return table, effects.set_axis(variants["id"][effects.index])


def _founder_alleles(snps: int, rng: np.random.Generator) -> np.ndarray:
    """Low-numbered founders tend to carry the minor alleles of a block, which is what links its variants."""
    rank = (np.arange(FOUNDERS) + rng.normal(0, 4, (snps, FOUNDERS))).argsort(axis=1).argsort(axis=1)
    return rank < rng.integers(1, FOUNDERS // 2 + 1, size=(snps, 1))


def _causal_effects(carriers: np.ndarray) -> pd.Series:
    """Effects by variant position: one common variant in each of a few evenly spaced blocks."""
    starts = np.arange(0, len(carriers), BLOCK_SIZE)
    distance = np.abs(carriers.mean(axis=1) - CAUSAL_FREQUENCY)
    parts = np.array_split(starts, min(len(starts), len(CAUSAL_EFFECTS)))
    chosen = [part[len(part) // 2] for part in parts]
    causal = [start + distance[start : start + BLOCK_SIZE].argmin() for start in chosen]
    return pd.Series(CAUSAL_EFFECTS[: len(causal)], index=causal)


def _variant_table(snps: int, causal: pd.Index, rng: np.random.Generator) -> pd.DataFrame:
    number = np.arange(snps)
    block = number // BLOCK_SIZE
    chromosome = 1 + block * 22 // (block[-1] + 1)
    place = number - np.searchsorted(chromosome, chromosome)
    spacing = min(20_000, 100_000_000 // (place.max() + 1))
    ambiguous = (rng.random(snps) < AMBIGUOUS_SHARE) & ~np.isin(number, causal)
    alleles = np.where(ambiguous[:, None], rng.choice(AMBIGUOUS_PAIRS, snps), rng.choice(CLEAR_PAIRS, snps))
    return pd.DataFrame(
        {
            "id": [f"snp{variant + 1}" for variant in range(snps)],
            "chromosome": chromosome.astype(str),
            "position": 1_000_000 + spacing * place + rng.integers(spacing, size=snps),
            "allele": alleles[:, 0],
            "other_allele": alleles[:, 1],
        }
    )
