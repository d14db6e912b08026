"""Variant tables in one spelling, whatever file they came from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort import Exclusion
from longmark.cohort.matching import CHROMOSOME, PSEUDO_AUTOSOMAL
from longmark.cohort.visits import offsets_of

# A site is one line of a VCF, .pvar or .bim. The last two columns are optional.
SITE_COLUMNS = ["CHROM", "POS", "ID", "REF", "ALT", "FILTER", "INFO"]
CHROMOSOME_CODES = {"0": "", ".": "", "23": "X", "24": "Y", "25": "X", "26": "MT", "M": "MT", **PSEUDO_AUTOSOMAL}
# Imputation servers use FILTER to mark the variants that were on the array.
PASSING = {"PASS", ".", "GENOTYPED", "GENOTYPED_ONLY"}
# The keys in INFO under which Minimac, Beagle and IMPUTE rate their imputation.
QUALITY_KEYS = ("R2", "DR2", "INFO")
QUALITY = re.compile(rf"(?:^|;)(?:{'|'.join(QUALITY_KEYS)})=([^;]*)")
NUMBER = re.compile(r"-?\d*\.?\d+(?:[eE][+-]?\d+)?")
MIN_QUALITY = 0.3
# PLINK sets this flag in INFO where it does not know which allele is the genome's.
PROVISIONAL = "PR"
# An id that spells a chromosome, a position and perhaps two alleles.
PLACED = re.compile(rf"({CHROMOSOME}):(\d{{1,18}})(?:[:_]([ACGT]+)[:_]([ACGT]+))?", re.IGNORECASE)


def from_sites(sites: pd.DataFrame) -> pd.DataFrame:
    """One variant for each ALT allele of each site.

    Beside the usual columns, `site` is the row in `sites`, `alt` is 1 for the first ALT, and `fault` is the reason
    to leave the variant out, or empty.
    """
    site, alt, alleles = _split_alts(sites["ALT"])
    rows = sites.iloc[site].reset_index(drop=True).reindex(columns=SITE_COLUMNS, fill_value=".")
    variants = variant_table(rows["ID"], alleles, rows["REF"], rows["CHROM"], rows["POS"])
    failed = _each(rows["FILTER"], lambda text: not set(text.split(";")) <= PASSING).astype(bool)
    doubtful = _each(rows["INFO"], _is_poorly_imputed).astype(bool)
    provisional = rows["INFO"].astype("string[pyarrow]").str.contains(f"(?:^|;){PROVISIONAL}(?:;|$)").astype(bool)
    faults = ["failed the file's own FILTER", f"poorly imputed (R2 below {MIN_QUALITY})", ""]
    fault = np.array(faults, dtype=object)[np.select([failed, doubtful], [0, 1], 2)]
    return variants.assign(alts=rows["ALT"].mask(provisional, ""), site=site, alt=alt, fault=fault)


def _split_alts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each allele in a column of ALTs: its row, its number within the row from 1, and its letters."""
    codes, distinct = pd.factorize(cells)
    lists = [text.split(",") for text in distinct]  # few, so each is split once
    sizes = np.array([len(alleles) for alleles in lists], dtype=int)
    rows = np.repeat(np.arange(len(cells)), sizes[codes])
    within_row = np.arange(len(rows)) - offsets_of(sizes[codes])[rows]
    letters = np.array([allele for alleles in lists for allele in alleles], dtype=object)
    return rows, within_row + 1, letters[offsets_of(sizes)[codes[rows]] + within_row]


def from_names(names: Iterable[str], counted: re.Pattern[str] | None) -> pd.DataFrame:
    """The variants in columns named like rs1, rs1_G, rs1_G(/A) or 1:100:A:G_G, indexed by position, less any _HET.

    `counted` splits a name into the id, the counted allele and the other one. Without it, the name is the id.
    """
    parsed = {place: _parse_name(name, counted) for place, name in enumerate(names) if not name.endswith("_HET")}
    arguments = ["ids", "alleles", "other_alleles", "chromosomes", "positions"]
    return variant_table(**dict(pd.DataFrame(parsed.values(), list(parsed), arguments).items()))


def _parse_name(name: str, counted: re.Pattern[str] | None) -> tuple[str, str, str, str, int]:
    match = counted.fullmatch(name) if counted else None
    variant, allele, other = match.groups("") if match else (name, "", "")
    variant = re.sub(r"^(?i:rs)(?=\d+$)", "rs", variant)
    if not (place := PLACED.fullmatch(variant)):
        return variant, allele, other, "", 0
    if not other and allele in place.group(3, 4):
        other = place[3] if allele == place[4] else place[4]
    return variant, allele, other, place[1], int(place[2])


def variant_table(
    ids: Any, alleles: Any, other_alleles: Any, chromosomes: Any = "", positions: Any = 0
) -> pd.DataFrame:
    """A table of variants. Unknown chromosomes and alleles are empty, positions 0, and ids spell the place."""
    table = pd.DataFrame(
        {"id": ids, "chromosome": chromosomes, "position": positions, "allele": alleles, "other_allele": other_alleles}
    )
    table["id"] = table["id"].astype(str)
    table["position"] = table["position"].astype(np.int64).clip(lower=0)
    table["chromosome"] = _each(table["chromosome"], chromosome_name).astype(str)
    for column in ("allele", "other_allele"):
        table[column] = _each(table[column], lambda text: "" if text in ("0", ".") else text.upper()).astype(str)
    # Some programs write a variant that nobody carries by repeating the allele that everybody does.
    table["allele"] = table["allele"].mask(table["allele"] == table["other_allele"], "")
    unnamed = table[table["id"] == "."]
    if len(unnamed):
        table.loc[unnamed.index, "id"] = _joined(unnamed, "chromosome", "position", "other_allele", "allele")
    return table


@cache
def chromosome_name(text: str) -> str:
    """A chromosome as 1 to 22, X, Y or MT, where it is one of these. The pseudo-autosomal regions are X."""
    name = text.upper().removeprefix("CHR")
    name = str(int(name)) if name.isdecimal() else name
    return CHROMOSOME_CODES.get(name, name)


def with_unique_ids(variants: pd.DataFrame) -> pd.DataFrame:
    """Just the columns of `Genotypes.variants`. Repeated ids gain their alleles and then, if need be, a number."""
    columns = ["id", "chromosome", "position", "allele", "other_allele", "alts"]
    variants = variants.filter(columns).fillna({"alts": ""}).reset_index(drop=True)
    if (repeated := variants["id"].duplicated(keep=False)).any():
        variants.loc[repeated, "id"] = _joined(variants[repeated], "id", "other_allele", "allele")
        while (repeated := variants["id"].duplicated()).any():
            copies = variants[repeated].assign(number=lambda rows: rows.groupby("id").cumcount() + 2)
            variants.loc[repeated, "id"] = _joined(copies, "id", "number")
    return variants


def left_out(ids: Any, reason: str, source: str, unit: str = "variant") -> tuple[Exclusion, ...]:
    """An exclusion for these variants, columns or subjects, if there are any."""
    return (Exclusion(unit, len(ids), reason, source, tuple(map(str, ids))),) if len(ids) else ()


def without_faults(variants: pd.DataFrame, source: str) -> tuple[pd.DataFrame, tuple[Exclusion, ...]]:
    """The variants that have no `fault`, and an exclusion for each kind of fault."""
    sound = variants["fault"] == ""
    faulty = variants[~sound].groupby("fault")["id"]
    return variants[sound], tuple(exclusion for fault, ids in faulty for exclusion in left_out(ids, str(fault), source))


def _is_poorly_imputed(info: str) -> bool:
    """Whether INFO rates every ALT allele of a site too low."""
    match = QUALITY.search(info)
    ratings = [float(number) for number in NUMBER.findall(match[1])] if match else []
    return bool(ratings) and max(ratings) < MIN_QUALITY


def _each(cells: pd.Series, convert: Callable[[str], object]) -> pd.Series:
    """Convert each distinct value once."""
    codes, values = pd.factorize(cells)
    return pd.Series(pd.Index([convert(value) for value in values]).take(codes), cells.index)


def _joined(table: pd.DataFrame, first: str, *others: str) -> pd.Series:
    return table[first].str.cat(table[list(others)].astype(str), sep=":")
