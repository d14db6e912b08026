"""PLINK's .raw export: one line a sample, one column of counts a variant."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.readers.genotypes.fam import FAM_COLUMNS
from longmark.readers.genotypes.plink_text import opened
from longmark.readers.genotypes.storage import MISSING, Collected, HeldDosages, compact
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_tables import from_names, left_out, with_unique_ids

# An id, the counted allele and, after include-alt, the other one.
COUNTED = re.compile(r"(.+)_([A-Za-z]+|[0-4.*-]|<.+>)(?:\(/(.+)\))?")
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
        variants = choose(from_names(names, COUNTED))
        # PLINK writes "._A" for a variant without an id, which no other file could be matched with.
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
    return GenotypeTable(samples, with_unique_ids(variants), dosages, families, exclusions, (path,), notes)


def _counts(text: str, names: list[str], columns: np.ndarray, place: str) -> np.ndarray:
    """The counts in these columns of one sample's line."""
    # Hard calls are one character each once NA is "/", the one before "0", and then need no parsing.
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
