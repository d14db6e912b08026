"""Allele counts from one VCF record: dosages where it has them, else calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from longmark.readers.genotypes.storage import MISSING, compact
from longmark.readers.genotypes.variant_tables import chromosome_name

# In order of preference: the ALT dosage, that of each haplotype, and the probability of each genotype.
DOSAGE_FIELDS = ("DS", "HDS", "GP")
HAPLOID_CHROMOSOMES = ("X", "Y", "MT")
# What cyvcf2 puts in place of an allele that is not called, and of a haploid call's second allele.
UNCALLED, NO_ALLELE = -1, -2
ROUNDING = 0.02


class OddRecordError(Exception):
    """A record that cannot be read as counts. The message is the reason for leaving it out."""


def count_alts(record: Any, samples: int) -> np.ndarray:
    """ALT alleles x samples, as `HeldDosages` keeps them. As in PLINK, a haploid count runs from 0 to 2."""
    fields, alts = record.FORMAT, len(record.ALT)
    dosage_fields = [field for field in DOSAGE_FIELDS if field in fields and alts]
    if "GT" not in fields and not dosage_fields:
        raise OddRecordError("has neither calls (GT) nor dosages (DS, HDS, GP)")
    first, second = _alleles(record) if "GT" in fields else np.full((2, samples), UNCALLED)
    haploid = second == NO_ALLELE
    second = np.where(haploid, first, second)
    numbers = np.arange(1, max(alts, 1) + 1, dtype=first.dtype)[:, None]
    calls = (first == numbers).view(np.int8) + (second == numbers).view(np.int8)
    calls[:, np.minimum(first, second) <= UNCALLED] = MISSING
    if not dosage_fields:
        return calls
    dosages = _dosages(record, dosage_fields, haploid, called=first > UNCALLED)
    if (np.abs(dosages - 1) > 1 + ROUNDING).any():
        raise OddRecordError("has a dosage outside 0 to 2")
    return compact(np.where(np.isnan(dosages), calls, dosages.clip(0, 2)))


def _dosages(record: Any, fields: list[str], haploid: np.ndarray, called: np.ndarray) -> np.ndarray:
    """ALT alleles x samples: each sample's dosage from the first of these fields that has one, or NaN."""
    alts, has_calls = len(record.ALT), "GT" in record.FORMAT
    may_be_haploid = chromosome_name(record.CHROM) in HAPLOID_CHROMOSOMES
    if may_be_haploid and not has_calls:
        fields = [field for field in fields if field != "DS"]
        if not fields:
            raise OddRecordError("has dosages on X, Y or MT without the calls (GT) that say who is haploid")
    dosages = np.full((alts, len(haploid)), np.nan, dtype=np.float32)
    for field in fields:
        values = _numbers(record, field)
        if field == "DS":
            found = _from_dosages(values, alts, haploid, called, may_be_haploid)
        elif field == "HDS":
            found = _from_haplotypes(values, alts, haploid if has_calls else np.isnan(values[1:]).all(axis=0))
        else:
            found = _from_probabilities(values, alts)
        np.copyto(dosages, found, where=np.isnan(dosages))
        if not np.isnan(dosages).any():
            break
    return dosages


def _alleles(record: Any) -> tuple[np.ndarray, np.ndarray]:
    """The number of each sample's first and second allele."""
    alleles = record.genotype.array(NO_ALLELE)[:, :-1].T.copy()
    if len(alleles) > 2:
        raise OddRecordError("has a call with over two alleles")
    if alleles.max() > len(record.ALT):
        raise OddRecordError("has a call with an allele that ALT lacks")
    return alleles[0], alleles[1] if len(alleles) == 2 else np.full_like(alleles[0], NO_ALLELE)


def _numbers(record: Any, field: str) -> np.ndarray:
    """A field's values x samples, with NaN for those that are missing."""
    try:
        values = record.format(field).T
    except Exception as error:  # cyvcf2 raises nothing narrower.
        raise OddRecordError(f"the header gives {field} an unknown type") from error
    if values.dtype.kind not in "fi":
        raise OddRecordError(f"the header does not give {field} the type Float")
    # The lowest integers mark a missing value and the end of a list.
    return values if values.dtype.kind == "f" else np.where(values < -(2**30), np.nan, values)


def _from_dosages(
    values: np.ndarray, alts: int, haploid: np.ndarray, called: np.ndarray, may_be_haploid: bool
) -> np.ndarray | float:
    """DS, doubled for haploid samples unless the program that wrote it has done so already."""
    if len(values) != alts:
        return np.nan
    above_one = (values > 1 + ROUNDING).any(axis=0)
    doubled = haploid & called
    if (doubled & above_one).any():
        return values
    # A lone "." is a missing haploid call, but some programs write it for a diploid one too.
    if (may_be_haploid or doubled.any()) and not (haploid & above_one).any():
        doubled = haploid
    return np.where(doubled, np.minimum(2 * values, 2), values)


def _from_haplotypes(values: np.ndarray, alts: int, haploid: np.ndarray) -> np.ndarray | float:
    """HDS, which is defined for one ALT allele."""
    if alts > 1 or len(values) > 2:
        return np.nan
    second = values[1] if len(values) == 2 else np.nan
    return values[0] + np.where(haploid & np.isnan(second), values[0], second)


def _from_probabilities(values: np.ndarray, alts: int) -> np.ndarray:
    """GP, where it sums to 1: older files hold it on the Phred scale. The number of values gives the ploidy."""
    alleles = np.eye(alts + 1, dtype=np.float32)[1:]
    larger, smaller = np.tril_indices(alts + 1)
    dosages = np.full((alts, values.shape[1]), np.nan, dtype=np.float32)
    given, total = np.isfinite(values).sum(axis=0), np.nansum(values, axis=0)
    for copies in (alleles[:, larger] + alleles[:, smaller], 2 * alleles):
        fitting = (given == copies.shape[1]) & (np.abs(total - 1) < 2 * ROUNDING)
        if fitting.any():
            dosages[:, fitting] = np.minimum(copies @ values[: copies.shape[1], fitting], 2)
    return dosages
