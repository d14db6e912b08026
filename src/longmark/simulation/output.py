"""Writing a simulation's files, and only over another simulation's."""

from __future__ import annotations

import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.files import PathLike, atomic

LEADING_COLUMNS = ("subject", "month", "label", "age", "sex", "apoe", "icv", "site")
BED_MAGIC = b"\x6c\x1b\x01"
CALLS_PER_BLOCK = 1_000_000

# How each file starts when a simulation wrote it. A .bed holds no names, so its .fam and .bim vouch for it.
OPENINGS = {
    "visits.csv": ",".join(LEADING_COLUMNS).encode() + rb",.*\nsim\d+-\d+,",
    "csf.csv": rb"subject,month,ABETA,ABETA40,TAU,PTAU\n(sim\d+-\d+,|\Z)",
    "cognition.csv": rb"subject,month,MMSE,ADAS13\nsim\d+-\d+,",
    "deaths.csv": rb"subject,death_month\nsim\d+-\d+,",
    "truth.csv": rb"feature,kind,effect\nHippocampus_L,region,",
    "genotypes.fam": rb"sim\d+-\d+ sim\d+-\d+ ",
    "genotypes.bim": rb"1\tsnp1\t",
    "genotypes.bed": BED_MAGIC,
}


def protect(folder: PathLike) -> None:
    """Refuse a folder where writing would replace anything but a simulation."""
    if Path(folder).is_file():
        raise InputError(f"{folder} is a file, where a folder is to be written. Choose another --out.")
    for name in OPENINGS:
        path = Path(folder, name)
        if path.exists() and not _is_simulated(path):
            raise InputError(f"{path} is not from a simulation, and would be overwritten. Choose another --out.")


def write(folder: PathLike, tables: dict[str, pd.DataFrame], genotypes: GenotypeTable | None) -> None:
    """Write every file in full before any replaces an older one."""
    with ExitStack() as finished:

        def scratch(name: str) -> Path:
            return finished.enter_context(atomic(Path(folder, name)))

        for name, table in tables.items():
            _write_text(table, scratch(f"{name}.csv"), ",", header=True)
        if genotypes is not None:
            _write_bed(genotypes, scratch("genotypes.bed"))
            bim = genotypes.variants.assign(cm=0)[["chromosome", "id", "cm", "position", "allele", "other_allele"]]
            _write_text(bim, scratch("genotypes.bim"), "\t")
            sex = tables["visits"].drop_duplicates("subject")["sex"].map({"M": 1, "F": 2}).to_numpy()
            fam = pd.DataFrame({"family": genotypes.samples, "subject": genotypes.samples})
            _write_text(fam.assign(father=0, mother=0, sex=sex, phenotype=-9), scratch("genotypes.fam"), " ")
    if genotypes is None:
        # An earlier simulation's genotypes would pass for these subjects'.
        for suffix in ("bed", "bim", "fam"):
            Path(folder, f"genotypes.{suffix}").unlink(missing_ok=True)


def _is_simulated(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".bed" and not all(_is_simulated(path.with_suffix(suffix)) for suffix in (".fam", ".bim")):
        return False
    with path.open("rb") as file:
        return re.match(OPENINGS[path.name], file.read(4096)) is not None


def _write_text(table: pd.DataFrame, path: Path, separator: str, header: bool = False) -> None:
    """Arrow writes a large table many times faster than pandas, but would quote the header."""
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with path.open("wb") as file:
        if header:
            file.write(f"{separator.join(table.columns)}\n".encode())
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)


def _write_bed(genotypes: GenotypeTable, path: Path) -> None:
    """bed-reader writes either a whole matrix or one variant at a time; this writes blocks."""
    samples, variants = np.arange(len(genotypes.samples)), np.arange(len(genotypes.variants))
    step = max(1, CALLS_PER_BLOCK // len(samples))
    with path.open("wb") as file:
        file.write(BED_MAGIC)
        for start in range(0, len(variants), step):
            counts = genotypes.dosages.read(samples, variants[start : start + step]).T
            # Low bit, high bit: 0 0 is two copies, 0 1 is one, 1 1 is none and 1 0 is a missing call.
            bits = np.stack([~(counts > 0), counts < 2], axis=-1).reshape(len(counts), -1)
            file.write(np.packbits(bits, axis=1, bitorder="little").tobytes())
