"""Matching one set of variants to another: which is which, and which way round their alleles are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from longmark.cohort.genotypes import Genotypes

USABLE = ("same", "swapped", "flipped")
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}

# The counted allele and the other one. Either is empty where the file does not name it.
Alleles = tuple[str, str]


@dataclass(frozen=True)
class Aligned:
    """Genotypes in a model's terms. `matches` is from `match_variants`."""

    genotypes: Genotypes
    matches: pd.DataFrame

    @property
    def status(self) -> np.ndarray:
        """For each trained variant, whether it can be used.

        It can if "same", "swapped" (the other allele was counted) or "flipped" (the other strand); not if "ambiguous"
        (the letters cannot tell which), "absent" or "mismatched" (other alleles).
        """
        return self.matches["status"].to_numpy(dtype=object)

    @property
    def counts(self) -> np.ndarray:
        """Subjects x trained variants: float32 counts of the trained allele, and NaN where unusable."""
        usable = self.matches[self.matches["status"].isin(USABLE)]
        counts = np.full((len(self.genotypes.samples), len(self.matches)), np.nan, dtype=np.float32)
        if len(usable):
            found = self.genotypes.read(usable["column"].to_numpy())
            counts[:, usable.index] = np.where(usable["reverse"], 2 - found, found)
        return counts

    def take(self, subjects: np.ndarray) -> Aligned:
        return Aligned(self.genotypes.take(subjects), self.matches)


def align(trained: pd.DataFrame, genotypes: Genotypes, same_strand: bool = False) -> Aligned:
    """Find the trained alleles in new genotypes. `same_strand` vouches for the variants whose strand is ambiguous."""
    return Aligned(genotypes, match_variants(trained, genotypes.variants, same_strand))


def match_variants(reference: pd.DataFrame, variants: pd.DataFrame, same_strand: bool = False) -> pd.DataFrame:
    """Find each reference variant by id, else by chromosome and position with matching alleles.

    Returns one row a reference variant: `column` (its row in `variants`, or -1), `status` (as in `Aligned`) and
    `reverse` (whether x must become 2 - x).
    """
    by_id = pd.Index(variants["id"]).get_indexer(pd.Index(reference["id"]))
    rows = np.flatnonzero(by_id >= 0)
    named = _oriented(reference, variants, rows, by_id[rows], same_strand)
    fitting = named[named["status"] != "mismatched"]

    places = _places(reference).drop(fitting.index, errors="ignore").reset_index(names="row")
    nearby = _places(variants)
    nearby = nearby[nearby["position"].isin(places["position"]) & ~nearby.index.isin(fitting["column"])]
    pairs = places.merge(nearby.reset_index(names="column"), on=["chromosome", "position"])
    placed = _oriented(reference, variants, pairs["row"].to_numpy(), pairs["column"].to_numpy(), same_strand)
    # A/C and A/G at one position are two variants, and so are A/C and its mirror image T/G: prefer the same letters.
    placed = pd.concat([placed[placed["status"] == status] for status in (*USABLE, "ambiguous")])

    best = pd.concat([placed, named])
    best = best[~best.index.duplicated()]
    absent = {"column": -1, "status": "absent", "reverse": False}
    return pd.DataFrame({name: best[name].reindex(range(len(reference)), fill_value=absent[name]) for name in absent})


@lru_cache(maxsize=4096)
def orient(reference: Alleles, alleles: Alleles, same_strand: bool) -> tuple[str, bool]:
    """How the alleles of one biallelic variant relate to the reference's: a status, and whether to reverse the counts.

    Every reading that the known letters allow is tried. Where two readings give different counts, none is chosen.
    """
    if not any(reference) or not any(alleles):
        # Bare counts can only be compared with bare counts.
        return ("same" if reference == alleles else "mismatched"), False
    direct = [reverse for reverse in (False, True) if _agree(reference, alleles, reverse)]
    mirrored = [reverse for reverse in (False, True) if _agree(reference, other_strand(alleles), reverse)]
    if len({*direct, *mirrored}) > 1 and not (same_strand and len(direct) == 1):
        return "ambiguous", False
    if direct:
        return ("swapped" if direct[0] else "same"), direct[0]
    return ("flipped", mirrored[0]) if mirrored else ("mismatched", False)


def other_strand(alleles: Alleles) -> Alleles:
    """The same SNP read from the opposite strand. Indels and coded alleles have no such reading."""
    if not set(alleles) <= {*COMPLEMENT, ""}:
        return alleles
    return COMPLEMENT.get(alleles[0], ""), COMPLEMENT.get(alleles[1], "")


def alleles_of(variants: pd.DataFrame) -> list[Alleles]:
    return list(zip(variants["allele"].tolist(), variants["other_allele"].tolist(), strict=True))


def _agree(reference: Alleles, alleles: Alleles, reverse: bool) -> bool:
    """Whether both can describe one variant, with two different alleles."""
    sides = [set(side) - {""} for side in zip(reference, alleles[::-1] if reverse else alleles, strict=True)]
    return all(len(side) <= 1 for side in sides) and not sides[0] & sides[1]


def _places(variants: pd.DataFrame) -> pd.DataFrame:
    """The chromosome and position of the variants that have both, indexed by row."""
    places = variants[["chromosome", "position"]].reset_index(drop=True).astype({"chromosome": str})
    return places[(places["position"] > 0) & (places["chromosome"] != "")]


def _oriented(
    reference: pd.DataFrame, variants: pd.DataFrame, rows: np.ndarray, columns: np.ndarray, same_strand: bool
) -> pd.DataFrame:
    pairs = zip(alleles_of(reference.iloc[rows]), alleles_of(variants.iloc[columns]), strict=True)
    oriented = pd.DataFrame([orient(*pair, same_strand) for pair in pairs], rows, ["status", "reverse"])
    return oriented.astype({"status": object, "reverse": bool}).assign(column=columns)
