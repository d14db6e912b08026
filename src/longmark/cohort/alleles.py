"""Matching one set of variants to another: which is which, and which way round their alleles are."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from longmark.cohort.genotypes import Dosages, Genotypes
from longmark.errors import InputError
from longmark.text import listed

USABLE = ("same", "swapped", "flipped")
# A/C and its mirror image T/G at one position are two variants, so the same letters come first.
FITTING = (*USABLE, "ambiguous")
COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}
PSEUDO_AUTOSOMAL = dict.fromkeys(["XY", "PAR1", "PAR2"], "X")
# An id that only spells a position.
PLACE_ID = r"^(?:[Cc]hr)?(?:\d\d?|X|Y|XY|MT?|PAR[12])[:_]\d+"
# A dense file on another build has a variant at some of the positions by chance.
MIN_SHARE_BY_PLACE = 0.2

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
            dosages = OrientedDosages.of(self.genotypes.dosages, self.genotypes.variants, usable)
            counts[:, usable.index] = replace(self.genotypes, dosages=dosages).read(np.arange(len(usable)))
        return counts

    def take(self, subjects: np.ndarray) -> Aligned:
        return Aligned(self.genotypes.take(subjects), self.matches)


@dataclass(frozen=True)
class OrientedDosages:
    """Some `columns` of other dosages, counting the other allele where `reverse` is set.

    Copies of a REF allele are 2 less all the site's ALT alleles, so `other_alts` holds the columns of the rest.
    """

    dosages: Dosages
    columns: np.ndarray
    reverse: np.ndarray
    other_alts: dict[int, list[int]]

    @classmethod
    def of(cls, dosages: Dosages, variants: pd.DataFrame, matches: pd.DataFrame) -> OrientedDosages:
        """One column for each of these usable matches."""
        columns, reverse = matches["column"].to_numpy(np.int32), matches["reverse"].to_numpy(bool)
        alts = _alts(variants)
        split = variants.reset_index(drop=True).assign(alts=alts)[alts.str.contains(",")]
        sites = split.groupby(["chromosome", "position", "other_allele", "alts"]).indices.values()
        site_of = {column: site for rows in sites for site in [split.index[rows].tolist()] for column in site}
        other_alts = {
            column: [other for other in site_of[column] if other != column]
            for column in site_of.keys() & set(columns[reverse].tolist())
        }
        return cls(dosages, columns, reverse, other_alts)

    def read(self, samples: np.ndarray, variants: np.ndarray) -> np.ndarray:
        columns, reverse = self.columns[variants], self.reverse[variants]
        counts = self.dosages.read(samples, columns)
        counts[:, reverse] = 2 - counts[:, reverse]
        for at in np.flatnonzero(reverse):
            if others := self.other_alts.get(columns[at]):
                counts[:, at] = (counts[:, at] - self.dosages.read(samples, np.array(others)).sum(axis=1)).clip(0)
        return counts


def align(trained: pd.DataFrame, genotypes: Genotypes, same_strand: bool = False) -> Aligned:
    """Find a model's alleles in new genotypes.

    Parameters
    ----------
    trained : DataFrame
        The model's variants, as in `Genotypes.variants`.
    genotypes : Genotypes
        Those of the new subjects.
    same_strand : bool
        Vouches for the variants whose strand is ambiguous.

    Returns
    -------
    Aligned

    Raises
    ------
    InputError
        If the genotypes share neither ids nor positions with the model.
    """
    matches = match_variants(trained, genotypes.variants, same_strand)
    # A few calls typed into a clinical table, such as APOE's, are not meant to be the model's array.
    if genotypes.variants.empty or genotypes.variants["position"].any():
        require_found(trained, genotypes.variants, matches)
    return Aligned(genotypes, matches)


def require_found(trained: pd.DataFrame, variants: pd.DataFrame, matches: pd.DataFrame) -> None:
    """Refuse `variants` that share no more with a model than chance would. Several files' may be concatenated."""
    if matches["named"].any():
        return
    shared = len(places(trained).merge(places(variants).drop_duplicates()))
    if shared < MIN_SHARE_BY_PLACE * len(trained):
        raise InputError(
            f"The genotypes lack the model's variants ({listed(trained['id'], 3)}): no name is shared, and "
            f"{shared:,} of {len(trained):,} positions. They use other ids and another genome build, or hold other "
            "variants. Give them the training file's ids (plink2 --update-name), or lift them over to its build."
        )


def match_variants(reference: pd.DataFrame, variants: pd.DataFrame, same_strand: bool = False) -> pd.DataFrame:
    """Find each reference variant by id, else by an alias, else by position unless the builds differ.

    Returns one row a reference variant: `column` (its row in `variants`, or -1), `status` (as in `Aligned`), `reverse`
    (whether the other allele is to be counted) and `named` (whether found by an id that says more than its position).
    """
    reference, variants = (table.reset_index(drop=True).assign(alts=_alts(table)) for table in (reference, variants))
    matches = pd.DataFrame({"column": -1, "status": "absent", "reverse": False, "named": False}, reference.index)
    for keys in (_ids, aliases, places):
        done = matches["status"].isin(FITTING)
        if done.all() or (keys is places and _builds_differ(reference, variants, matches[done & matches["named"]])):
            break
        sought, free = keys(reference[~done]), keys(variants.drop(matches["column"][done]))
        pairs = sought.reset_index(names="row").merge(free.reset_index(names="column"), on=list(sought))
        found = _oriented(reference.loc[pairs["row"]], variants.loc[pairs["column"]], keys is places, same_strand)
        ranked = pd.concat([found[found["status"] == status] for status in FITTING] + ([found] if keys is _ids else []))
        ranked = ranked[~ranked.index.duplicated()]
        for name in matches:
            matches.loc[ranked.index, name] = ranked[name].to_numpy()
    return matches


def aliases(variants: pd.DataFrame) -> pd.DataFrame:
    """Each variant's `id` and, in further rows, the names within one such as rs1;AX-2, rs1:A:G or GSA-rs1."""
    ids = variants["id"].astype("string[pyarrow]")
    parts = ids[ids.str.contains(r";|rs\d+:|-rs\d")].astype(object).str.split(";").explode()
    parts = parts.str.replace(r"^(?:[A-Za-z]+-)?(rs\d+)(?::.*)?$", r"\1", regex=True)
    return pd.concat([ids, parts[~parts.isin(["", "."])].astype(ids.dtype)]).to_frame("id")


def places(variants: pd.DataFrame) -> pd.DataFrame:
    """The `chromosome` and `position` of the variants that have both."""
    placed = variants.loc[(variants["position"] > 0) & (variants["chromosome"] != ""), ["chromosome", "position"]]
    return placed.assign(chromosome=placed["chromosome"].astype(str).replace(PSEUDO_AUTOSOMAL))


@lru_cache(maxsize=4096)
def orient(reference: Alleles, alleles: Alleles, same_strand: bool) -> tuple[str, bool]:
    """How the alleles of one biallelic variant relate to the reference's: a status, and whether to reverse the counts.

    Every reading that the known letters allow is tried. Where two readings give different counts, none is chosen.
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


def _ids(variants: pd.DataFrame) -> pd.DataFrame:
    return variants[["id"]].astype(object)


def _alts(variants: pd.DataFrame) -> pd.Series:
    return variants.reindex(columns=["alts"])["alts"].astype("string[pyarrow]").fillna("").reset_index(drop=True)


def _builds_differ(reference: pd.DataFrame, variants: pd.DataFrame, named: pd.DataFrame) -> bool:
    """Whether most variants with the same name are at other positions."""
    one, other = reference["position"].to_numpy()[named.index], variants["position"].to_numpy()[named["column"]]
    moved = (one != other)[(one > 0) & (other > 0)]
    return bool(moved.sum() > max(1, len(moved) / 2))


def _oriented(reference: pd.DataFrame, variants: pd.DataFrame, by_place: bool, same_strand: bool) -> pd.DataFrame:
    """The match of each row of `reference` with the same row of `variants`, unless they are opposite indels."""
    pairs = list(zip(alleles_of(reference), alleles_of(variants), strict=True))
    found = pd.DataFrame([orient(*pair, same_strand) for pair in pairs], reference.index, ["status", "reverse"])
    ids = reference["id"].astype("string[pyarrow]")
    same_place = (reference["position"].to_numpy() == variants["position"].to_numpy()) & (reference["position"] > 0)
    named = ~(by_place | (ids.str.contains(PLACE_ID).to_numpy(bool) & same_place.to_numpy()))
    found = found.astype({"status": object, "reverse": bool}).assign(column=variants.index, named=named)
    # A>AT and AT>A are an insertion and a deletion. Only an id can vouch that a file has merely swapped two alleles,
    # and not where both files say which is REF, since the two often share an rs number.
    indel = np.array([any(all(side) and len(side[0]) != len(side[1]) for side in pair) for pair in pairs], bool)
    stated = (reference["alts"] != "").to_numpy(bool) & (variants["alts"] != "").to_numpy(bool)
    unvouched = by_place | stated | ids.str.contains(f"{PLACE_ID}$").to_numpy(bool)
    opposite = found["reverse"].to_numpy() & indel
    # Where the id has both the insertion and the deletion, either could be meant.
    both = found.index[opposite & ~unvouched].intersection(found.index[found["status"] == "same"])
    found.loc[both, "status"] = "ambiguous"
    return found[~(opposite & unvouched)]
