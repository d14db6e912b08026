"""APOE e4 from the two variants that define it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import Genotypes
from longmark.cohort.alignment import Aligned
from longmark.cohort.alleles import USABLE
from longmark.cohort.matching import aliases, match_variants
from longmark.readers.genotypes.variant_tables import variant_table

# An e4 haplotype has C at both.
IDS = ["rs429358", "rs7412"]
POSITIONS = [[44908684, 44908822], [45411941, 45412079]]  # in GRCh38 and GRCh37


def may_be_apoe(variants: pd.DataFrame) -> np.ndarray:
    """Which variants have one of the two ids, or one of their positions and nothing that marks them as others."""
    names = aliases(variants)["id"]
    placed = variants[variants["position"].isin(np.ravel(POSITIONS)) & (variants["chromosome"] == "19")]
    numbered = aliases(placed)["id"].str.fullmatch(r"rs\d+")
    # A file that knows the genome's allele is on its strand.
    mirrored = (placed.get("alts", "") != "") & placed["other_allele"].isin(["A", "G"])
    plausible = placed.index[~mirrored].difference(numbered.index[numbered])
    return variants.index.isin(names.index[names.isin(IDS)].append(plausible))


def count_e4(genotypes: Genotypes) -> np.ndarray | None:
    """Each subject's e4 alleles, or None without rs429358. rs7412 only rules out the very rare e1."""
    rows = np.flatnonzero(may_be_apoe(genotypes.variants))
    if not len(rows):
        return None
    matches = _in_likelier_build(genotypes.variants.iloc[rows])
    if matches is None:
        return None
    counts = Aligned(genotypes, matches.assign(column=rows[matches["column"]])).counts
    rs429358, rs7412 = counts.round().astype(float).T
    return None if np.isnan(rs429358).all() else np.where(rs7412 < rs429358, rs7412, rs429358)


def _in_likelier_build(candidates: pd.DataFrame) -> pd.DataFrame | None:
    """The matches of the two variants in the build that fits better; None if both fit alike, and differ."""
    (evidence, matches), (other_evidence, other) = (_in_build(positions, candidates) for positions in POSITIONS)
    if evidence == other_evidence and matches["column"][0] != other["column"][0]:
        return None
    return matches if evidence > other_evidence else other


def _in_build(positions: list[int], candidates: pd.DataFrame) -> tuple[tuple[int, ...], pd.DataFrame]:
    """The evidence that a file is on the build with these positions, strongest kind first, and the matches there."""
    matches = match_variants(variant_table(IDS, "C", "T", "19", positions), candidates)
    usable = matches["status"].isin(USABLE)
    in_place = usable[0] and candidates["position"].iloc[matches["column"][0]] == positions[0]
    return (usable[0], in_place, usable[1], matches["status"].isin(["same", "swapped"]).sum()), matches
