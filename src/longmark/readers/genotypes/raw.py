"""PLINK's .raw export: one line a sample, one column of counts a variant."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.choosing import VariantFilter
from longmark.readers.genotypes.fam import FAM_COLUMNS
from longmark.readers.genotypes.plink_text import opened
from longmark.readers.genotypes.sites import finished, left_out, variant_table
from longmark.readers.genotypes.storage import MISSING, Collected, HeldDosages, compact

# An id, the counted allele and, after include-alt, the other one.
COUNTED = re.compile(r"(.+)_([A-Za-z]+|[0-4.*-]|<.+>)(?:\(/(.+)\))?")
PLACED = re.compile(r"((?:chr)?(?:\d\d?|X|Y|XY|PAR[12]|MT?)):(\d{1,18})(?:[:_]([ACGT]+)[:_]([ACGT]+))?", re.IGNORECASE)
COUNT = r"^(NA|[01](\.\d*)?|2(\.0*)?|\d(\.\d*)?[eE]-0*[1-9]\d?)$"
ONE_ALLELE_NOTE = (
    "The genotype file names only the counted allele of each variant, so a model cannot check another file's strand. "
    "Export with --recode A include-alt, or give the .bed file."
)


def read_raw(path: Path, choose: VariantFilter) -> GenotypeTable:
    """Read a .raw into memory."""
    with opened(path) as file:
        lines = ((number, line.strip()) for number, line in enumerate(file, start=1) if not line.isspace())
        header = next(lines, (0, ""))[1].split()
        if [name.lstrip("#").upper() for name in header[:6]] != FAM_COLUMNS or len(header) == 6:
            raise InputError(f"{path} must start with {' '.join(FAM_COLUMNS)} and variants, as --recode A writes it.")
        names = header[6:]
        # PLINK writes "._A" for a variant without an id, which no other file could be matched with.
        variants = choose(variants_named(names, COUNTED))
        unnamed = [column for column in variants.index if names[column].startswith("._")]
        variants = variants.drop(unnamed)
        columns = variants.index.to_numpy()
        ids, rows = [], Collected(str(path))
        for number, line in lines:
            fields = line.split(maxsplit=6)
            rows.add(_counts(fields[6] if len(fields) > 6 else "", names, columns, f"{path}, line {number}"))
            ids.append(fields[:2])
    if not ids:
        raise InputError(f"{path} has no samples below its header. Export it again.")
    families, samples = (pd.Index(column) for column in zip(*ids, strict=True))
    dosages = HeldDosages(np.stack(rows.blocks).T)
    notes = (ONE_ALLELE_NOTE,) if len(variants) and (variants["other_allele"] == "").all() else ()
    exclusions = left_out([names[column] for column in unnamed], "no id", path.name)
    return GenotypeTable(samples, finished(variants), dosages, families, exclusions, (path,), notes)


def variants_named(names: Iterable[str], counted: re.Pattern[str] | None) -> pd.DataFrame:
    """What names such as rs1, rs1_G, rs1_G(/A) and 1:100:A:G_G say, indexed by position, without the _HET columns."""
    described = {position: _describe(name, counted) for position, name in enumerate(names) if not name.endswith("_HET")}
    columns = pd.DataFrame(described.values(), index=list(described), columns=range(5))
    return variant_table(*(columns[number] for number in range(5)))


def _describe(name: str, counted: re.Pattern[str] | None) -> tuple[str, str, str, str, int]:
    match = counted.fullmatch(name) if counted else None
    variant, allele, other = match.groups("") if match else (name, "", "")
    variant = re.sub(r"^(?i:rs)(?=\d+$)", "rs", variant)
    if not (place := PLACED.fullmatch(variant)):
        return variant, allele, other, "", 0
    if not other and allele in place.group(3, 4):
        other = place[3] if allele == place[4] else place[4]
    return variant, allele, other, place[1], int(place[2])


def _counts(text: str, names: list[str], columns: np.ndarray, place: str) -> np.ndarray:
    # Hard calls are one character each once NA is, and then need no parsing.
    characters = np.frombuffer(text.replace("NA", "/").encode(), np.int8)
    if len(characters) == 2 * len(names) - 1 and "/" not in text:
        calls, gaps = characters[::2] - ord("0"), characters[1::2]
        if calls.min() >= MISSING and calls.max() <= 2 and ((gaps == ord(" ")) | (gaps == ord("\t"))).all():
            return calls[columns]
    cells = pc.ascii_split_whitespace(pa.array([text])).values
    if len(cells) != len(names):
        raise InputError(f"{place} has {len(cells):,} genotypes for {len(names):,} variants. Export the file again.")
    chosen = cells.take(columns)
    valid = pc.match_substring_regex(chosen, COUNT)
    if (bad := pc.index(valid, False).as_py()) >= 0:
        raise InputError(
            f"{place}, column {names[columns[bad]]}: {chosen[bad].as_py()!r} is not a count from 0 to 2, or NA."
        )
    return compact(pc.if_else(pc.equal(chosen, "NA"), "nan", chosen).cast(pa.float32()).to_numpy())
