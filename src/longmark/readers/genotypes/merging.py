"""Several sets of genotypes as one: other chromosomes, other subjects, or both."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from longmark.cohort import Exclusion
from longmark.cohort.alignment import OrientedDosages
from longmark.cohort.alleles import USABLE, alleles_of, other_strand
from longmark.cohort.genotype_table import GenotypeTable
from longmark.cohort.matching import match_variants, require_found
from longmark.errors import InputError
from longmark.readers.genotypes.apoe import may_be_apoe
from longmark.readers.genotypes.storage import MergedDosages, Part, held_if_small
from longmark.readers.genotypes.variant_tables import left_out, with_unique_ids

UNMERGED = {
    "ambiguous": "left out of a later file, because its strand cannot be told from its alleles",
    "mismatched": "left out of a later file, where it has other alleles",
}
COMPARED_CALLS = 1000
# Two arrays agree on nearly every call of one person, and on about half the calls of two.
MAX_DISCORDANCE = 0.2
MIN_DISCORDANT_CALLS = 5


def merge(tables: Sequence[GenotypeTable], wanted: pd.DataFrame | None = None) -> GenotypeTable:
    """Every sample and every variant, counted as in the first table that has the variant.

    With a model's `wanted` variants, only those and APOE's are kept, counted as the model counts them.
    """
    if len(tables) == 1:
        return tables[0]
    samples, families, rows = _all_samples(tables)
    variants, placements, unmerged = _all_variants(tables, wanted)
    kept = np.unique(np.concatenate([placed.index for placed in placements]))
    parts = []
    for table, own_rows, placed in zip(tables, rows, placements, strict=True):
        dosages = OrientedDosages.of(table.dosages, table.variants, placed)
        parts.append(Part(dosages, own_rows, placed.index.get_indexer(kept).astype(np.int32)))
    notes = [note for table in tables for note in table.notes]
    for (first, one), (second, other) in combinations(zip(tables, parts, strict=True), 2):
        if _overlap_agrees(one, other, samples, f"{first.name} and {second.name}"):
            notes.append("Some subjects are in two genotype files. Each call comes from the first file that has it.")
    merged = GenotypeTable(
        samples,
        with_unique_ids(variants.iloc[kept]),
        MergedDosages(tuple(parts)),
        families,
        exclusions=(*(exclusion for table in tables for exclusion in table.exclusions), *unmerged),
        sources=tuple(path for table in tables for path in table.sources),
        notes=tuple(dict.fromkeys(notes)),
    )
    return held_if_small(merged)


def _all_variants(
    tables: Sequence[GenotypeTable], wanted: pd.DataFrame | None
) -> tuple[pd.DataFrame, list[pd.DataFrame], list[Exclusion]]:
    """Every variant once, each table's placements, and what could not be merged.

    A table's placements are indexed by the variants that it has, with its `column` for each and whether to `reverse`.
    """
    variants = with_unique_ids(tables[0].variants.iloc[:0] if wanted is None else wanted)
    placements, of_model = [], []
    exclusions: list[Exclusion] = []
    for table in tables:
        # A model's ambiguous variants are read by their letters here, and left to `align` to refuse.
        matches = match_variants(variants, table.variants, same_strand=wanted is not None)
        usable = matches[matches["status"].isin(USABLE)]
        new = np.setdiff1d(np.arange(len(table.variants)), matches["column"])
        if wanted is None:
            _require_same_alleles(matches, table)
            _learn_alleles(variants, table.variants, usable)
        else:
            of_model.append(matches[: len(wanted)])
            new = new[may_be_apoe(table.variants)[new]]
        for status, reason in UNMERGED.items():
            exclusions += left_out(variants["id"][matches["status"] == status], reason, table.name)
        added = pd.DataFrame({"column": new, "reverse": False}, index=len(variants) + np.arange(len(new)))
        placements.append(pd.concat([usable[["column", "reverse"]], added]))
        variants = pd.concat([variants, table.variants.iloc[new]], ignore_index=True)
    if wanted is not None:
        # The merged variants bear the model's ids, so `align` could no longer tell.
        require_found(wanted, pd.concat([table.variants for table in tables]), pd.concat(of_model))
    return variants, placements, exclusions


def _all_samples(tables: Sequence[GenotypeTable]) -> tuple[pd.Index, pd.Index | None, list[np.ndarray]]:
    """The ids and families of everyone, and their rows in each table. The family counts only where ids repeat."""
    listed = [
        pd.DataFrame({"id": table.samples, "family": "" if table.families is None else table.families})
        for table in tables
    ]
    key = ["id"] if all(table.samples.is_unique for table in tables) else ["id", "family"]
    everyone = pd.concat(listed).drop_duplicates(key)
    rows = []
    for table, own in zip(tables, listed, strict=True):
        if (repeated := own.duplicated(key)).any():
            raise InputError(f"{table.name} lists sample {own['id'][repeated.idxmax()]!r} twice. Remove one.")
        rows.append(own.set_index(key).index.get_indexer(everyone.set_index(key).index))
    families = pd.Index(everyone["family"]) if everyone["family"].ne("").any() else None
    return pd.Index(everyone["id"]), families, rows


def _require_same_alleles(matches: pd.DataFrame, table: GenotypeTable) -> None:
    if matches["status"].isin(UNMERGED).sum() > max(1, matches["status"].isin(USABLE).sum()):
        raise InputError(
            f"{table.name}: most variants that it shares with the files before it have other alleles, or too few "
            "to tell the strand. Give files that name both alleles (.bed, .pgen, VCF), or merge them with PLINK."
        )


def _learn_alleles(variants: pd.DataFrame, later: pd.DataFrame, matches: pd.DataFrame) -> None:
    """Fill in the alleles that earlier files did not name, such as one that none of their samples carries."""
    unknown = matches[(variants[["allele", "other_allele"]] == "").any(axis=1)[matches.index]]
    learned = []
    for alleles, status, reverse in zip(
        alleles_of(later.iloc[unknown["column"]]), unknown["status"], unknown["reverse"], strict=True
    ):
        oriented = other_strand(alleles) if status == "flipped" else alleles
        learned.append(oriented[::-1] if reverse else oriented)
    named = pd.DataFrame(learned, unknown.index, ["allele", "other_allele"])
    variants.update(named[(named != "").all(axis=1)])


def _overlap_agrees(one: Part, other: Part, samples: pd.Index, names: str) -> bool:
    """Whether two parts share calls. It is an error if an id that they share is plainly two people."""
    rows = np.flatnonzero((one.rows >= 0) & (other.rows >= 0))
    columns = np.flatnonzero((one.columns >= 0) & (other.columns >= 0))
    if not len(rows) or not len(columns):
        return False
    columns = columns[:: 1 + len(columns) // COMPARED_CALLS]
    distance = np.abs(one.read(rows, columns) - other.read(rows, columns))
    discordant, compared = (distance > 0.75).sum(axis=1), np.isfinite(distance).sum(axis=1)
    if (strangers := (discordant > MAX_DISCORDANCE * compared) & (discordant >= MIN_DISCORDANT_CALLS)).any():
        raise InputError(
            f"{names} give different genotypes for {samples[rows[strangers][0]]!r}. "
            "If these are two people, rename one; else leave out the file that is wrong."
        )
    return True
