"""Matching one table of variants to another, by id or by position."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort.alleles import USABLE, Alleles, alleles_of, orient
from longmark.errors import InputError
from longmark.text import listed

# The statuses of a variant that was found, best first. A/C and its mirror image T/G at one position are two variants,
# so the same letters come before the other strand.
FOUND = (*USABLE, "ambiguous")
PREFERENCE = {status: rank for rank, status in enumerate((*FOUND, "mismatched"))}
PSEUDO_AUTOSOMAL = dict.fromkeys(["XY", "PAR1", "PAR2"], "X")
CHROMOSOME = r"(?i:(?:chr)?(?:\d\d?|X|Y|XY|MT?|PAR[12]))"
# An id that only spells a position.
PLACE_ID = rf"^{CHROMOSOME}[:_]\d+"
# A dense file on another build has a variant at some of the positions by chance.
MIN_SHARE_BY_PLACE = 0.2


def match_variants(reference: pd.DataFrame, variants: pd.DataFrame, same_strand: bool = False) -> pd.DataFrame:
    """Find each reference variant by id, else by an alias, else by position unless the builds differ.

    Returns
    -------
    DataFrame
        One row a reference variant: `column` (its row in `variants`, or -1), `status` (that of `orient`, or "absent"),
        `reverse` (whether the other allele is to be counted) and `named` (whether it was found by an id that says more
        than its position).
    """
    reference, variants = (table.reset_index(drop=True).assign(alts=alts_of(table)) for table in (reference, variants))
    matches = pd.DataFrame({"column": -1, "status": "absent", "reverse": False, "named": False}, reference.index)
    for keys in (_ids, aliases, places):
        done, by_place = matches["status"].isin(FOUND), keys is places
        if done.all() or (by_place and _builds_differ(reference, variants, matches[done & matches["named"]])):
            break
        sought, unclaimed = keys(reference[~done]), keys(variants.drop(matches["column"][done]))
        pairs = sought.reset_index(names="row").merge(unclaimed.reset_index(names="column"), on=list(sought))
        candidates = _compared(reference.loc[pairs["row"]], variants.loc[pairs["column"]], by_place, same_strand)
        if keys is not _ids:
            # With other alleles, and not the very same id, it is simply another variant.
            candidates = candidates[candidates["status"] != "mismatched"]
        ranked = candidates.sort_values("status", key=lambda statuses: statuses.map(PREFERENCE), kind="stable")
        best = ranked[~ranked.index.duplicated()]
        for name in matches:
            matches.loc[best.index, name] = best[name].to_numpy()
    return matches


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


def alts_of(variants: pd.DataFrame) -> pd.Series:
    """Each variant's `alts`, by position; empty where its file does not say which allele is REF."""
    return variants.reindex(columns=["alts"])["alts"].astype("string[pyarrow]").fillna("").reset_index(drop=True)


def _ids(variants: pd.DataFrame) -> pd.DataFrame:
    return variants[["id"]].astype(object)


def _builds_differ(reference: pd.DataFrame, variants: pd.DataFrame, named: pd.DataFrame) -> bool:
    """Whether most variants with the same name are at other positions."""
    one, other = reference["position"].to_numpy()[named.index], variants["position"].to_numpy()[named["column"]]
    moved = (one != other)[(one > 0) & (other > 0)]
    return bool(moved.sum() > max(1, len(moved) / 2))


def _compared(reference: pd.DataFrame, variants: pd.DataFrame, by_place: bool, same_strand: bool) -> pd.DataFrame:
    """The match of each row of `reference` with the same row of `variants`, unless they are opposite indels."""
    pairs = list(zip(alleles_of(reference), alleles_of(variants), strict=True))
    matches = pd.DataFrame([orient(*pair, same_strand) for pair in pairs], reference.index, ["status", "reverse"])
    ids, positions = reference["id"].astype("string[pyarrow]"), reference["position"].to_numpy()
    same_place = (positions == variants["position"].to_numpy()) & (positions > 0)
    named = ~(by_place | (ids.str.contains(PLACE_ID).to_numpy(bool) & same_place))
    matches = matches.astype({"status": object, "reverse": bool}).assign(column=variants.index, named=named)

    # A>AT and AT>A are an insertion and a deletion. Only an id can vouch that a file has merely swapped two alleles,
    # and not where both files say which is REF, since the two often share an rs number.
    is_indel = np.array([_is_indel(one) or _is_indel(other) for one, other in pairs], bool)
    opposite = is_indel & matches["reverse"].to_numpy()
    both_state_ref = (reference["alts"] != "").to_numpy(bool) & (variants["alts"] != "").to_numpy(bool)
    vouched = ~(by_place | both_state_ref | ids.str.contains(f"{PLACE_ID}$").to_numpy(bool))
    # Where the id has both the insertion and the deletion, either could be meant.
    has_both = matches.index[opposite & vouched].intersection(matches.index[matches["status"] == "same"])
    matches.loc[has_both, "status"] = "ambiguous"
    return matches[vouched | ~opposite]


def _is_indel(alleles: Alleles) -> bool:
    return all(alleles) and len(alleles[0]) != len(alleles[1])
