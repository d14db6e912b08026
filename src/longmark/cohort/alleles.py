"""How two files' alleles of one variant relate: which is counted, and on which strand."""

from __future__ import annotations

from functools import lru_cache

import pandas as pd

# The statuses of `orient` under which counts can be used.
USABLE = ("same", "swapped", "flipped")
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}

# The counted allele and the other one. Either is empty where the file does not name it.
Alleles = tuple[str, str]


@lru_cache(maxsize=4096)
def orient(reference: Alleles, alleles: Alleles, same_strand: bool) -> tuple[str, bool]:
    """How the alleles of one biallelic variant relate to the reference's: a status, and whether to reverse the counts.

    The status is "same", "swapped" (the other allele is counted), "flipped" (the other strand), "mismatched" (other
    alleles) or "ambiguous": every reading that the known letters allow is tried, and two give different counts.
    """
    if not any(reference) or not any(alleles):
        # Bare counts can only be compared with bare counts.
        return ("same" if reference == alleles else "mismatched"), False
    if all(reference) and all(alleles):
        reference, alleles = _trimmed(reference), _trimmed(alleles)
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
    """The counted and the other allele of each variant."""
    return list(zip(variants["allele"].tolist(), variants["other_allele"].tolist(), strict=True))


def _agree(reference: Alleles, alleles: Alleles, reverse: bool) -> bool:
    """Whether both can describe one variant, with two different alleles."""
    sides = [set(side) - {""} for side in zip(reference, alleles[::-1] if reverse else alleles, strict=True)]
    return all(len(side) <= 1 for side in sides) and not sides[0] & sides[1]


def _trimmed(alleles: Alleles) -> Alleles:
    """Without the last bases that both share, which a longer allele at their site adds: ATT/AT is AT/A."""
    first, second = alleles
    while min(len(first), len(second)) > 1 and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return first, second
