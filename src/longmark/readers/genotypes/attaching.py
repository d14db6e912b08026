"""Matching genotyped samples to a cohort's subjects."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.cohort import Exclusion, Genotypes
from longmark.cohort.adni_ids import ptid_of, rid_of
from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.apoe import count_e4
from longmark.readers.genotypes.merging import merge
from longmark.readers.genotypes.storage import Part, held_if_small
from longmark.readers.genotypes.variant_tables import left_out
from longmark.text import listed

Keys = Sequence[str | None]


@dataclass(frozen=True)
class Attached:
    """A cohort's genotypes. `apoe4` is each subject's count of e4 alleles (NaN if unknown), or None without APOE."""

    genotypes: Genotypes
    apoe4: np.ndarray | None
    exclusions: tuple[Exclusion, ...]
    notes: tuple[str, ...]
    sources: tuple[Path, ...]


def attach(genotype_tables: Sequence[GenotypeTable], subject_ids: Iterable[str]) -> Attached:
    """Give each subject their genotypes. Subjects without any stay; samples without a subject are left out."""
    subjects = pd.Index(list(subject_ids))
    table = merge([_of_subjects(table, subjects) for table in genotype_tables])
    genotypes = Genotypes(table.variants, table.samples.get_indexer(subjects), table.dosages)
    notes = table.notes
    if lacking := int((~genotypes.present).sum()):
        notes += (f"{lacking:,} of {len(subjects):,} subjects have no genotypes. They stay in the study.",)
    return Attached(genotypes, count_e4(genotypes), table.exclusions, notes, table.sources)


def _of_subjects(table: GenotypeTable, subjects: pd.Index) -> GenotypeTable:
    """The samples that are subjects, under the subjects' ids."""
    samples, notes = _match_samples(table, subjects)
    if not samples:
        raise InputError(
            f"{table.name} has no id in common with the subjects: it has {_examples(table.samples)}, "
            f"and they have {_examples(subjects)}. Spell the ids the same way in both."
        )
    rows = np.array(list(samples.values()))
    unmatched = left_out(table.samples.delete(rows), "genotyped, but not in the cohort", table.name, "subject")
    matched = replace(
        table,
        samples=subjects[list(samples)],
        families=None,
        dosages=Part(table.dosages, rows, np.arange(len(table.variants))),
        exclusions=table.exclusions + unmatched,
        notes=(*table.notes, *notes),
    )
    return held_if_small(matched)


def _match_samples(table: GenotypeTable, subjects: pd.Index) -> tuple[dict[int, int], list[str]]:
    """The sample of each subject who has one, both by position, and notes on the spellings that it took."""
    found: dict[int, int] = {}
    notes = []
    for spelling, subject_keys, sample_keys in _spellings(subjects.tolist(), table):
        waiting, unclaimed = _rows_by_key(subject_keys, set(found)), _rows_by_key(sample_keys, set(found.values()))
        shared = [key for key in waiting if key in unclaimed]
        for key in shared:
            if len(waiting[key]) > 1 or len(unclaimed[key]) > 1:
                raise InputError(
                    f"{table.name}: cannot tell which of the samples {_examples(table.samples[unclaimed[key]])} "
                    f"is which of the subjects {_examples(subjects[waiting[key]])}. Give each person their own id."
                )
            found[waiting[key][0]] = unclaimed[key][0]
        if shared and spelling:
            notes.append(f"{len(shared):,} genotyped samples were matched to subjects {spelling}.")
        if len(found) == min(len(subjects), len(table.samples)):
            break
    return found, notes


def _spellings(subjects: list[str], table: GenotypeTable) -> Iterator[tuple[str, Keys, Keys]]:
    """Ways to compare subjects with samples, surest first, and how a note words each."""
    samples = table.samples.tolist()
    families = [""] * len(samples) if table.families is None else table.families.tolist()
    yield "", subjects, samples
    yield "as FID_IID", subjects, [f"{family}_{sample}" for family, sample in zip(families, samples, strict=True)]
    yield "regardless of letter case and sub-", list(map(_plain, subjects)), list(map(_plain, samples))
    # Where a format has no family column, PLINK writes FID_IID.
    alone = [sample if family else _without_family(sample) for family, sample in zip(families, samples, strict=True)]
    yield "by the IID in FID_IID", subjects, alone
    yield "by ADNI's PTID", list(map(ptid_of, subjects)), list(map(ptid_of, alone))
    yield "by ADNI's RID", list(map(_number, subjects)), list(map(rid_of, alone))
    yield "by ADNI's RID", list(map(rid_of, subjects)), list(map(_number, alone))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().removeprefix("sub-")


def _without_family(name: str) -> str:
    """The IID in FID_IID. Either may hold an underscore: an id can be doubled, and a PTID has two."""
    half = name[: len(name) // 2]
    if name == f"{half}_{half}":
        return half
    return name if ptid_of(name) else name.split("_", 1)[-1]


def _number(name: str) -> str | None:
    return name.lstrip("0") if name.isdecimal() else None


def _rows_by_key(keys: Keys, taken: set[int]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key and row not in taken:
            rows[key].append(row)
    return rows


def _examples(ids: pd.Index) -> str:
    return listed(map(repr, ids.tolist()), 3)
