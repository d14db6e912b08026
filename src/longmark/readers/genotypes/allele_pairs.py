"""Columns of calls written as pairs of alleles, such as AG or A/G: finding them, and counting their alleles."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from longmark.cohort import Exclusion
from longmark.cohort.alleles import USABLE, Alleles, alleles_of, orient
from longmark.cohort.matching import CHROMOSOME
from longmark.errors import InputError
from longmark.readers.genotypes.variant_tables import left_out

VARIANT_NAME = re.compile(rf"(.*[\W_])?(rs|kgp|exm|snp)[_.-]?\d+.*|{CHROMOSOME}:\d+.*", re.IGNORECASE)
PAIR = re.compile(r"([A-Z0.?-])([A-Z0.?-])|([A-Z]+|[0.?-])\s*[/|:_ ]\s*([A-Z]+|[0.?-])")
ALPHABETS = (re.compile("[ACGT]*"), re.compile("[DI]*"), re.compile("[AB]*"))
UNCALLED_ALLELES = set("0.?-N")
UNCALLED = {"", "NA", "NAN", "NC", "NOCALL", "NO CALL", "UNDETERMINED", "-9", "0.0", *UNCALLED_ALLELES}
NOT_VARIANTS = re.compile(r"\D*|(pheno|apoe|pc\d|unnamed).*", re.IGNORECASE)
MAX_SPELLINGS = 50  # distinct cells that tell whether a column holds calls


def allele_pair_columns(table: pd.DataFrame, wanted: pd.DataFrame | None = None) -> list[str]:
    """The columns that hold calls such as AG, A/G or `A G`. A model's variants are known by name, however odd."""
    known = set() if wanted is None else set(wanted["id"])
    named = {name for name in table if name in known or VARIANT_NAME.fullmatch(str(name))}
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    pairs = {name for name in texts if _holds_pairs(table[name], name in named)}
    # Beside other calls, a variant's column without any is one too.
    return [name for name in table if name in pairs or (pairs and name in named and _is_uncalled(table[name]))]


def _holds_pairs(cells: pd.Series, named: bool) -> bool:
    """Whether a column holds calls. It takes less to tell if it is `named` like a variant."""
    calls = _distinct_calls(cells)
    alleles = {allele for call in calls if call for allele in call}
    if named:
        # One call is enough, so that a mistyped one is reported rather than its column skipped.
        return bool(alleles)
    # Sites, states and groups are called CA and AA too, but have no digit in their column's name.
    varied = {call[0] == call[1] for call in calls if call} == {True, False}
    return None not in calls and 0 < len(alleles) <= 2 and (varied or not NOT_VARIANTS.fullmatch(str(cells.name)))


def _is_uncalled(cells: pd.Series) -> bool:
    return bool(cells.isna().all()) or (cells.dtype.kind == "O" and set(_distinct_calls(cells)) == {()})


def _distinct_calls(cells: pd.Series) -> list[tuple[str, ...] | None]:
    return [_call(str(cell)) for cell in cells.unique()[:MAX_SPELLINGS].tolist() if not pd.isna(cell)]


@lru_cache(maxsize=4096)
def _call(text: str) -> tuple[str, ...] | None:
    """The two alleles, none for a missing call, or None for text that is no call."""
    text = text.strip().upper()
    if text in UNCALLED:
        return ()
    if not (match := PAIR.fullmatch(text)):
        return None
    alleles = tuple(filter(None, match.groups()))
    called = [allele for allele in alleles if allele not in UNCALLED_ALLELES]
    if not any(alphabet.fullmatch("".join(called)) for alphabet in ALPHABETS):
        return None
    return alleles if len(called) == 2 else ()


def count_pairs(
    table: pd.DataFrame, variants: pd.DataFrame, wanted: pd.DataFrame | None, source: str
) -> tuple[pd.DataFrame, np.ndarray, tuple[Exclusion, ...]]:
    """The biallelic `variants` with their alleles, variants x rows of counts, and what was left out.

    `variants` is indexed by position among the table's columns. The counted allele is the model's where `wanted` has
    the variant, since which alleles show up depends on who else is in the table. Otherwise it is the alphabet's first.
    """
    trained = {} if wanted is None else dict(zip(wanted["id"], alleles_of(wanted), strict=True))
    counts = np.empty((len(variants), len(table)), dtype=np.float32)
    pairs, multiallelic, foreign = [], [], []
    for row, (column, name) in enumerate(variants["id"].items()):
        codes, calls = _calls(table.iloc[:, column], source)
        seen = sorted({allele for call in calls for allele in call})
        is_trained = any(trained.get(name, ()))
        first, second = trained[name] if is_trained else [*seen, "", ""][:2]
        values = [_count(call, (first, second)) for call in calls]
        if len(seen) > 2 and not is_trained:
            multiallelic.append(name)
        elif any(call and np.isnan(value) for call, value in zip(calls, values, strict=True)):
            foreign.append(name)
        counts[row] = np.array([*values, np.nan])[codes]
        pairs.append((first, second))

    variants = variants.assign(allele=[pair[0] for pair in pairs], other_allele=[pair[1] for pair in pairs])
    kept = ~variants["id"].isin(multiallelic).to_numpy()
    exclusions = left_out(multiallelic, "more than two alleles", source)
    exclusions += left_out(foreign, "some calls left out, whose alleles are not the model's", source)
    return variants[kept], counts[kept], exclusions


def _calls(cells: pd.Series, source: str) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Each cell's place in a list of distinct calls; -1 where empty."""
    codes, texts = pd.factorize(cells)
    calls = []
    for code, text in enumerate(texts.tolist()):
        if (call := _call(str(text))) is None:
            raise InputError(
                f"{source}, column {cells.name}, subject {cells.index[np.argmax(codes == code)]}: {text!r} is not "
                "a pair of alleles. Write it like AG or A/G, or leave it empty."
            )
        calls.append(call)
    return codes, calls


def _count(call: tuple[str, ...], alleles: Alleles) -> float:
    """Copies of the first of `alleles`. An ambiguous variant is read by its letters, and left to `align` to refuse."""
    if not call:
        return np.nan
    homozygous = call[0] == call[1]
    status, reverse = orient(alleles, (call[0], "" if homozygous else call[1]), True)
    if status not in USABLE:
        return np.nan
    return 2 - 2 * reverse if homozygous else 1
