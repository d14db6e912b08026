"""Which variants to read: the user's list or regions, and a model's variants."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from longmark.cohort.alleles import aliases, places
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.readers.genotypes.apoe import may_be_apoe
from longmark.readers.genotypes.plink_text import opened
from longmark.readers.genotypes.sites import chromosome_name, left_out

VariantChoice = PathLike | Iterable[str] | None

NUMBER = r"(\d{1,3}(?:,\d{3})+(?![\w:])|\d+)"
REGION = re.compile(rf"(?<![^\s,;])(\w+):{NUMBER}\s*[-\u2013]\s*{NUMBER}(?![^\s,;])")
CHROMOSOME = re.compile(r"(chr)?(\d\d?|x|y|xy|par[12]|mt?)")
RANGE_LINE = re.compile(r"\s*(\w+)[\s,;]+(\d+)[\s,;]+(\d+)([\s,;].*)?", re.DOTALL)
# What tables of variants hold beside their ids: chromosomes, numbers and alleles.
DETAIL = re.compile(rf"{CHROMOSOME.pattern}|[\d.e+-]+|[acgt]+")
WORD = re.compile(r"[^\s,;]+")
LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".snplist", ".list", ".in", ".gz")
CHROMOSOME_END = 2**31 - 1
HEADER = re.compile(r"(rs|snp|variant|marker)_?(s|id)?|id|chr(om(osome)?)?|bp|pos(ition)?|start|end")


class Region(NamedTuple):
    """Part of a chromosome, with both ends."""

    chromosome: str
    start: int = 0
    end: int = CHROMOSOME_END

    def __str__(self) -> str:
        return f"chr{self.chromosome}" + (f":{self.start}-{self.end}" if self.end < CHROMOSOME_END else "")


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
        items = [variants] if isinstance(variants, str | os.PathLike) else variants
        text = "\n".join(map(_text_of, items)).lower().replace('"', " ")
        regions = [_region(match) for match in REGION.finditer(text)]
        ids = []
        for word in dict.fromkeys(WORD.findall(REGION.sub(" ", text))):
            if CHROMOSOME.fullmatch(word):
                regions.append(Region(chromosome_name(word)))
            elif not HEADER.fullmatch(word):
                ids.append(word)
        if not ids and not regions:
            raise InputError("--variants names no variant. Give ids, regions such as 19:44900000-45000000, or a file.")
        return cls(pd.Index(ids, dtype=str), tuple(regions), wanted)

    def __call__(self, variants: pd.DataFrame) -> pd.DataFrame:
        """The rows to read."""
        if len(self.ids) or self.regions:
            names = self._names(variants)
            chosen = variants.index.isin(names.index[self.ids.get_indexer(names) >= 0])
            for rows in self._rows_by_region(variants).values():
                chosen[rows] = True
            variants = variants[chosen]
        if self.wanted is not None:
            # Alleles are left to `align`, which can then say why a variant is unusable.
            names, nearby = aliases(variants)["id"], variants[variants["position"].isin(self.wanted["position"])]
            named = names.index[names.isin(aliases(self.wanted)["id"])]
            placed = _spelled_places(nearby).loc[lambda spelled: spelled.isin(_spelled_places(self.wanted))].index
            variants = variants[variants.index.isin(named.append(placed)) | may_be_apoe(variants)]
        return variants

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
            names += [(spelled := _spelled_places(variants)), "chr" + spelled]
        return pd.concat(names).str.lower()

    @cached_property
    def _has_places(self) -> bool:
        return bool(self.ids.str.contains(":").any())


def _text_of(item: PathLike) -> str:
    """The text of a file of variants, or the item itself."""
    path = Path(str(item))
    if os.path.isfile(path):  # noqa: PTH113 - a long list of ids is too long a name for pathlib
        with opened(path) as file:
            return "\n".join(_of_line(line.replace('"', "")) for line in file if not line.startswith("#"))
    if isinstance(item, os.PathLike) or path.suffix.lower() in LIST_SUFFIXES:
        raise InputError(f"{item} does not exist. Check the path in --variants.")
    return str(item)


def _of_line(line: str) -> str:
    """A line is a region as chromosome, start and end; or words, among which a chromosome is only a column."""
    if (match := RANGE_LINE.fullmatch(line)) and CHROMOSOME.fullmatch(match[1].lower()):
        return f"{match[1]}:{match[2]}-{match[3]}"
    words = WORD.findall(line)
    if len(words) == 1 or REGION.search(line):
        return line
    return " ".join(word for word in words if not DETAIL.fullmatch(word.lower()))


def _region(match: re.Match[str]) -> Region:
    start, end = (int(number.replace(",", "")) for number in match.group(2, 3))
    if start > end:
        raise InputError(f"--variants: the region {match[0]} ends before it starts. Write CHROMOSOME:START-END.")
    return Region(chromosome_name(match[1]), min(start, CHROMOSOME_END), min(end, CHROMOSOME_END))


def _spelled_places(variants: pd.DataFrame) -> pd.Series:
    placed = places(variants)
    return placed["chromosome"] + ":" + placed["position"].astype(str)
