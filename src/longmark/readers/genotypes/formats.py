"""From whatever the user gave as genotypes to one GenotypeTable."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.options.reading import ReadOptions
from longmark.readers.genotypes.bed import read_bed
from longmark.readers.genotypes.call_tables import read_table, subject_column
from longmark.readers.genotypes.merging import merge
from longmark.readers.genotypes.pgen import read_pgen
from longmark.readers.genotypes.plink_text import companion
from longmark.readers.genotypes.raw import read_raw
from longmark.readers.genotypes.storage import Part, held_if_small
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_lists import VariantChoice
from longmark.readers.genotypes.variant_tables import with_unique_ids
from longmark.readers.genotypes.vcf import read_vcf
from longmark.readers.sheets import from_frame, load_sheet

Source: TypeAlias = PathLike | pd.DataFrame | GenotypeTable

READERS = {".bed": read_bed, ".pgen": read_pgen, ".vcf": read_vcf, ".bcf": read_vcf, ".raw": read_raw}
MAIN_FILES = {".bim": (".bed", ".pgen"), ".fam": (".bed", ".pgen"), ".pvar": (".pgen",), ".psam": (".pgen",)}
COMPRESSED = (".gz", ".bgz", ".zst", ".bz2")
UNSUPPORTED = (".ped", ".map", ".tped", ".traw", ".bgen", ".gen")


def read_genotypes(
    sources: Source | Sequence[Source],
    variants: VariantChoice = None,
    wanted: pd.DataFrame | None = None,
    encoding: str | None = None,
) -> GenotypeTable:
    """Read genotypes, with their alleles.

    Parameters
    ----------
    sources : path, DataFrame, GenotypeTable or list
        A .bed, .pgen, .raw, VCF or BCF file, a fileset's prefix or folder, a table of allele pairs or counts (a file or
        a DataFrame) or a GenotypeTable; or a list of these, which are merged.
    variants : str, path or list of str, optional
        Read only these: ids and regions such as 19:44900000-45000000, comma-separated, in a list or in a file.
    wanted : DataFrame, optional
        A model's variant table. Only its variants and APOE's are read.
    encoding : str, optional
        Of tables, if not UTF-8.

    Returns
    -------
    GenotypeTable
        It can be passed as `genotypes` to any command's function.
    """
    choose = VariantFilter.of(variants, wanted)
    given = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame | GenotypeTable) else sources
    tables: list[GenotypeTable] = []
    for source in given:
        if isinstance(source, GenotypeTable):
            tables.append(_narrowed(source, choose))
        elif isinstance(source, pd.DataFrame):
            tables.append(read_table(from_frame(source, "The genotype table", ReadOptions()), choose))
        else:
            for path in _main_files(Path(source).expanduser()):
                # A shell pattern such as study.* names one fileset three times.
                if not any(path in table.sources for table in tables):
                    tables.append(_read_file(path, choose, encoding))
    if not tables:
        raise InputError("The list of genotype files is empty. Give at least one, or leave --genotypes out.")
    names = ", ".join(table.sources[0].name for table in tables if table.sources) or "The genotype table"
    return held_if_small(choose.checked(merge(tables, choose.wanted), names))


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED else path


def _format(path: Path) -> str:
    return _uncompressed(path).suffix.lower()


def _main_files(path: Path) -> list[Path]:
    """The files that hold the genotypes themselves, given any file of a fileset, its prefix or its folder."""
    if path.is_file():
        return [companion(_uncompressed(path), *MAIN_FILES[_format(path)]) if _format(path) in MAIN_FILES else path]
    for suffix in (".bed", ".pgen"):
        if (prefixed := Path(f"{path}{suffix}")).is_file():
            return [prefixed]
    if not path.is_dir():
        raise InputError(f"{path} does not exist, as a file or as the prefix of PLINK files. Check --genotypes.")
    found = sorted(file for file in path.iterdir() if _format(file) in READERS and not file.name.startswith("."))
    if len({_format(file) for file in found}) != 1:
        raise InputError(f"{path} holds {'several kinds of' if found else 'no'} genotype files. Name the ones to read.")
    return found


def _read_file(path: Path, choose: VariantFilter, encoding: str | None) -> GenotypeTable:
    if _format(path) in UNSUPPORTED:
        raise InputError(f"{path}: {_format(path)} files are not read. Convert it with plink2 --make-pgen.")
    if _format(path) in READERS:
        return READERS[_format(path)](path, choose)
    sheet = load_sheet(path, ReadOptions(encoding=encoding), keep_text=lambda name: subject_column([name]) is not None)
    return read_table(sheet, choose)


def _narrowed(table: GenotypeTable, choose: VariantFilter) -> GenotypeTable:
    """A table that was read before, with only the chosen variants."""
    variants = choose(table.variants.reset_index(drop=True))
    if len(variants) == len(table.variants):
        return table
    part = Part(table.dosages, np.arange(len(table.samples)), variants.index.to_numpy())
    return replace(table, variants=with_unique_ids(variants), dosages=part)
