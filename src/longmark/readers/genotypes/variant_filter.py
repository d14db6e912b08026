"""Which variants to read: the user's list or regions, and a model's variants."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.cohort.matching import aliases, places
from longmark.errors import InputError
from longmark.readers.genotypes.apoe import may_be_apoe
from longmark.readers.genotypes.variant_lists import Region, VariantChoice, parse_variants
from longmark.readers.genotypes.variant_tables import left_out


@dataclass(frozen=True)
class VariantFilter:
    """The variants in `ids` (lower case) or `regions`, or all if there are neither, that may also be in `wanted`.

    APOE's are always wanted, as a model may use the e4 count without having them among its own.
    """

    ids: pd.Index
    regions: tuple[Region, ...]
    wanted: pd.DataFrame | None

    @classmethod
    def of(cls, variants: VariantChoice, wanted: pd.DataFrame | None) -> VariantFilter:
        """From the `variants` option and a model's table."""
        if variants is None:
            return cls(pd.Index([], dtype=str), (), wanted)
        ids, regions = parse_variants(variants)
        return cls(pd.Index(ids, dtype=str), tuple(regions), wanted)

    def __call__(self, variants: pd.DataFrame) -> pd.DataFrame:
        """The rows to read."""
        if len(self.ids) or self.regions:
            variants = variants[self._is_listed(variants)]
        return variants if self.wanted is None else variants[_is_wanted(variants, self.wanted)]

    def checked(self, table: GenotypeTable, source: str) -> GenotypeTable:
        """Account for the listed ids that were not found. Only a model's variants may all be absent."""
        if self.wanted is not None:
            return table
        if table.variants.empty:
            reason = "none of --variants is there. Check the ids, and the genome build of regions"
            if causes := [exclusion.reason for exclusion in table.exclusions if exclusion.unit == "variant"]:
                reason = f"every variant was left out ({'; '.join(dict.fromkeys(causes))})"
            elif self.ids.empty and not self.regions:
                reason = "there is no usable variant"
            raise InputError(f"{source}: {reason}.")
        absent = [str(region) for region, rows in self._rows_by_region(table.variants).items() if not len(rows)]
        if len(self.ids):
            # A repeated id has gained a suffix by now.
            stems = table.variants["id"].str.lower().str.replace(":.*", "", regex=True)
            absent += self.ids.difference(pd.concat([self._names(table.variants), stems]), sort=False).tolist()
        reason = "in --variants but not among the usable genotypes"
        return replace(table, exclusions=table.exclusions + left_out(absent, reason, source))

    def _is_listed(self, variants: pd.DataFrame) -> np.ndarray:
        names = self._names(variants)
        listed = variants.index.isin(names.index[self.ids.get_indexer(names) >= 0])
        for rows in self._rows_by_region(variants).values():
            listed[rows] = True
        return listed

    def _rows_by_region(self, variants: pd.DataFrame) -> dict[Region, np.ndarray]:
        if not self.regions:
            return {}
        chromosomes, positions = variants.groupby("chromosome").indices, variants["position"].to_numpy()
        found = {}
        for region in self.regions:
            rows = chromosomes.get(region.chromosome, np.arange(0))
            found[region] = rows[(region.start <= positions[rows]) & (positions[rows] <= region.end)]
        return found

    def _names(self, variants: pd.DataFrame) -> pd.Series:
        """What a list may call each variant, in a row for each name: its aliases and its place."""
        names = [aliases(variants)["id"].astype(object)]
        if self._has_places:
            spelled = _spelled_places(variants)
            names += [spelled, "chr" + spelled]
        return pd.concat(names).str.lower()

    @cached_property
    def _has_places(self) -> bool:
        return bool(self.ids.str.contains(":").any())


def _is_wanted(variants: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """Which may be a model's variants or APOE's. Alleles are left to `align`, which can say why one is unusable."""
    names = aliases(variants)["id"]
    named = names.index[names.isin(aliases(wanted)["id"])]
    spelled = _spelled_places(variants[variants["position"].isin(wanted["position"])])
    placed = spelled.index[spelled.isin(_spelled_places(wanted))]
    return variants.index.isin(named.append(placed)) | may_be_apoe(variants)


def _spelled_places(variants: pd.DataFrame) -> pd.Series:
    placed = places(variants)
    return placed["chromosome"] + ":" + placed["position"].astype(str)
