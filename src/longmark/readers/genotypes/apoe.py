"""APOE e4 from the two variants that define it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import Genotypes
from longmark.cohort.alleles import align
from longmark.readers.genotypes.variants import variant_table

# An e4 haplotype has C at both. Each is listed at its GRCh38 position, and again at its GRCh37 one.
APOE = variant_table(
    ["rs429358", "rs7412", "19:45411941", "19:45412079"], "C", "T", "19", [44908684, 44908822, 45411941, 45412079]
)


def with_apoe(wanted: pd.DataFrame) -> pd.DataFrame:
    """A model may use the e4 count without having these variants among its own."""
    return pd.concat([wanted, APOE[~APOE["id"].isin(wanted["id"])]], ignore_index=True)


def count_e4(genotypes: Genotypes) -> np.ndarray | None:
    """Each subject's e4 alleles, or None without rs429358. rs7412 only rules out the very rare e1."""
    variants = genotypes.variants
    if not (variants["id"].isin(APOE["id"]) | variants["position"].isin(APOE["position"])).any():
        return None
    counts = align(APOE, genotypes).counts.round().astype(float)
    rs429358, rs7412 = np.fmax(counts[:, :2], counts[:, 2:]).T
    return None if np.isnan(rs429358).all() else np.where(rs7412 < rs429358, rs7412, rs429358)
