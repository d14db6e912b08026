"""Genotypes in a table with one column a variant, as allele pairs (AG) or as counts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from longmark.cohort.alleles import USABLE, Alleles, alleles_of, orient
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.choosing import VariantChoice, VariantFilter
from longmark.readers.genotypes.raw import variants_named
from longmark.readers.genotypes.sites import finished, left_out
from longmark.readers.genotypes.storage import HeldDosages, compact
from longmark.readers.names import ROLES, best_match
from longmark.readers.sheets import Sheet

VARIANT_NAME = re.compile(r"(.*[\W_])?(rs|kgp|exm|snp)[_.-]?\d+.*|(chr)?(\d\d?|x|y|mt?):\d+.*", re.IGNORECASE)
# Narrower than in a .raw, where every name has an allele: SNP_1 is a whole id.
COUNTED = re.compile(r"(.+)[_ ]([ACGT]+)(?:\(/(.+)\))?")
PAIR = re.compile(r"([A-Z0.?-])([A-Z0.?-])|([A-Z]+|[0.?-])\s*[/|:_ ]\s*([A-Z]+|[0.?-])")
ALPHABETS = (re.compile("[ACGT]*"), re.compile("[DI]*"), re.compile("[AB]*"))
UNCALLED_ALLELES = set("0.?-N")
UNCALLED = {"", "NA", "NAN", "NC", "NOCALL", "NO CALL", "UNDETERMINED", "-9", "0.0", *UNCALLED_ALLELES}
NOT_VARIANTS = re.compile(r"\D*|(pheno|apoe|pc\d|unnamed).*", re.IGNORECASE)
MAX_SPELLINGS = 50


def allele_pair_columns(table: pd.DataFrame, wanted: pd.DataFrame | None = None) -> list[str]:
    """The columns that hold calls such as AG, A/G or `A G`. A model's variants are known by name, however odd."""
    known = set() if wanted is None else set(wanted["id"])
    named = {name for name in table if name in known or VARIANT_NAME.fullmatch(str(name))}
    texts = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    pairs = {name for name in texts if _holds_pairs(table[name], name in named)}
    # Beside other calls, a variant's column without any is one too.
    return [name for name in table if name in pairs or (pairs and name in named and _is_uncalled(table[name]))]


def from_allele_pairs(
    table: pd.DataFrame, variants: VariantChoice = None, wanted: pd.DataFrame | None = None, source: str = "The table"
) -> GenotypeTable:
    """Read columns of allele pairs, indexed by subject. A subject may have several rows, if they agree."""
    choose = VariantFilter.of(variants, wanted)
    return choose.checked(_read_pairs(table, choose, source), source)


def read_table(sheet: Sheet, choose: VariantFilter) -> GenotypeTable:
    """Read a table of genotypes whose columns have yet to be told apart."""
    table, source = _by_subject(sheet), sheet.name
    names, read = allele_pair_columns(table, choose.wanted), _read_pairs
    if not names:
        names, read = [name for name in table if _holds_counts(table[name])], _read_counts
    if not names:
        raise InputError(
            f"{source} has no genotypes. Give one row a subject and one column a variant, "
            "named like rs429358, with allele pairs (AG) or counts (0 to 2)."
        )
    genotypes = read(table[names], choose, source)
    others = left_out(table.columns.difference(names, sort=False), "not genotypes", source, "column")
    return replace(genotypes, exclusions=genotypes.exclusions + others, sources=sheet.paths)


def subject_column(names: Iterable[str]) -> str | None:
    return best_match(names, (*ROLES["subject"], "sample(name)?"))


def _by_subject(sheet: Sheet) -> pd.DataFrame:
    first = next(iter(sheet.columns))
    subject = subject_column(sheet.columns) or (None if VARIANT_NAME.fullmatch(first) else first)
    if subject is None:
        raise InputError(f"{sheet.name} has no column of subject ids. Name it 'subject'.")
    ids = sheet.text(subject)
    if ids.isna().any():
        raise sheet.error(int(ids.isna().argmax()), subject, "the id is empty. Add it, or delete the row.")
    others = (name for name in sheet.columns if name != subject)
    table = pd.DataFrame(
        {name: sheet.numbers(name) if sheet.holds_floats(name) else sheet.text(name) for name in others}, ids.index
    )
    return table.set_axis(pd.Index(ids))


def _holds_pairs(cells: pd.Series, named: bool) -> bool:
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


def _holds_counts(cells: pd.Series) -> bool:
    """A label or sex coded 0 and 1 must not pass for a variant, so the name has to hold a digit."""
    if VARIANT_NAME.fullmatch(str(cells.name)):
        return True
    return not NOT_VARIANTS.fullmatch(str(cells.name)) and bool(_as_counts(cells)[1].all())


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


def _read_pairs(table: pd.DataFrame, choose: VariantFilter, source: str) -> GenotypeTable:
    variants = choose(variants_named(map(str, table.columns), None))
    wanted = choose.wanted
    listed = [] if wanted is None else zip(wanted["id"], alleles_of(wanted), strict=True)
    trained = {name: alleles for name, alleles in listed if any(alleles)}

    counts = np.empty((len(variants), len(table)), dtype=np.float32)
    pairs, crowded, foreign = [], [], []
    for row, (column, name) in enumerate(variants["id"].items()):
        codes, calls = _calls(table.iloc[:, column], source)
        first, second, third, *_ = *sorted({allele for call in calls for allele in call}), "", "", ""
        # Against a model, each call is read on its own: which alleles show up depends on who else is in the table.
        alleles = trained.get(name, (first, second))
        values = [_count(call, alleles) for call in calls]
        if third and name not in trained:
            crowded.append(name)
        elif any(call and np.isnan(value) for call, value in zip(calls, values, strict=True)):
            foreign.append(name)
        counts[row] = np.array([*values, np.nan])[codes]
        pairs.append(alleles)

    variants = variants.assign(allele=[pair[0] for pair in pairs], other_allele=[pair[1] for pair in pairs])
    kept = ~variants["id"].isin(crowded).to_numpy()
    exclusions = left_out(crowded, "more than two alleles", source)
    exclusions += left_out(foreign, "some calls left out, whose alleles are not the model's", source)
    return replace(_one_row_a_subject(table.index, variants[kept], counts[kept], source), exclusions=exclusions)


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


def _read_counts(table: pd.DataFrame, choose: VariantFilter, source: str) -> GenotypeTable:
    variants = choose(variants_named(table.columns, COUNTED))
    counts = np.empty((len(variants), len(table)), dtype=np.float32)
    for row, column in enumerate(variants.index):
        cells = table.iloc[:, column]
        counts[row], valid = _as_counts(cells)
        if not valid.all():
            raise InputError(
                f"{source}, column {cells.name}, subject {cells.index[valid.argmin()]}: "
                f"{str(cells.iloc[valid.argmin()])!r} is not a count from 0 to 2. Correct it, or leave it empty."
            )
    return _one_row_a_subject(table.index, variants, counts, source)


def _as_counts(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The counts, and which cells are a count or missing."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    counted = (numbers >= 0) & (numbers <= 2)
    return np.where(counted, numbers, np.nan), counted | (numbers == -9) | cells.isna().to_numpy()


def _one_row_a_subject(subjects: pd.Index, variants: pd.DataFrame, counts: np.ndarray, source: str) -> GenotypeTable:
    subjects = subjects.map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    if (subjects == "").any():
        raise InputError(f"{source}: row {np.argmax(subjects == '') + 1} below the header has no subject id. Add it.")
    if subjects.has_duplicates:
        by_subject = pd.DataFrame(counts.T, subjects).groupby(level=0, sort=False)
        lowest = by_subject.min()
        if len(conflicts := np.argwhere((lowest < by_subject.max()).to_numpy())):
            row, column = conflicts[0]
            raise InputError(
                f"{source}, column {variants['id'].iloc[column]}: subject {lowest.index[row]} has two different "
                "genotypes. Correct one."
            )
        subjects, counts = lowest.index, lowest.to_numpy().T
    return GenotypeTable(subjects, finished(variants), HeldDosages(compact(counts)))
