"""VCF and BCF files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError, require_extra
from longmark.readers.genotypes.storage import Collected, HeldDosages
from longmark.readers.genotypes.variant_filter import VariantFilter
from longmark.readers.genotypes.variant_tables import (
    PROVISIONAL,
    QUALITY_KEYS,
    SITE_COLUMNS,
    chromosome_name,
    from_sites,
    with_unique_ids,
    without_faults,
)
from longmark.readers.genotypes.vcf_records import DOSAGE_FIELDS, OddRecordError, count_alts

CALLS_PER_BATCH = 10_000_000
MAX_BATCH = 20_000
HUMAN_CONTIGS = [f"{prefix}{name}" for prefix in ("", "chr") for name in (*range(1, 27), "X", "Y", "M", "MT")]

# A record's `SITE_COLUMNS`.
Site = tuple[str, int, str, str, str, str, str]


def read_vcf(path: Path, choose: VariantFilter) -> GenotypeTable:
    """Read a VCF or BCF into memory, in batches of records."""
    vcf, samples = _open(path)
    with closing(vcf):
        if samples.empty:
            raise InputError(f"{path} lists sites but no samples. Give a VCF with genotype columns.")
        counter = _Counter(len(samples), Collected(str(path)))
        records = _with_sites(_records(vcf, path, choose), path)
        size = int(np.clip(CALLS_PER_BATCH // len(samples), 1, MAX_BATCH))
        batches = [counter.add(batch, choose) for batch in _batches(records, size)]
    variants, exclusions = without_faults(pd.concat(batches, ignore_index=True), path.name)
    dosages = HeldDosages(np.concatenate([np.empty((0, len(samples)), np.int8), *counter.counts.blocks]))
    used = [name for name in DOSAGE_FIELDS if name in counter.fields]
    notes = (f"Genotypes are the VCF's dosages ({', '.join(used)}) where it has them.",) if used else ()
    return GenotypeTable(samples, with_unique_ids(variants), dosages, None, exclusions, (path,), notes)


@dataclass
class _Counter:
    """The counts of the variants read so far, and the FORMAT fields of their records."""

    samples: int
    counts: Collected
    fields: set[str] = field(default_factory=set)

    def add(self, batch: list[tuple[Site, Any]], choose: VariantFilter) -> pd.DataFrame:
        """Count the chosen variants of some records. Returns them, with a `fault` for each that has no counts."""
        variants = choose(from_sites(pd.DataFrame([site for site, _ in batch], columns=SITE_COLUMNS)))
        sound = variants[variants["fault"] == ""]
        faults: dict[int, str] = {}
        for site, alts in groupby(zip(sound["site"].tolist(), sound["alt"].tolist(), strict=True), itemgetter(0)):
            _, record = batch[site]
            try:
                self.counts.add(count_alts(record, self.samples)[[alt - 1 for _, alt in alts]])
                self.fields.update(record.FORMAT)
            except OddRecordError as error:
                faults[site] = str(error)
        return variants.assign(fault=variants["site"].map(faults).astype(object).combine_first(variants["fault"]))


def _open(path: Path) -> tuple[Any, pd.Index]:
    """A cyvcf2 reader, and its samples."""
    cyvcf2 = require_extra("cyvcf2", "vcf")
    try:
        # An absolute path, because htslib would fetch a name that looks like a URL.
        vcf = cyvcf2.VCF(str(path.absolute()))
        samples = pd.Index(vcf.samples)
    except Exception as error:  # cyvcf2 raises nothing narrower.
        raise InputError(f"{path} is not a VCF, or its header is damaged or not UTF-8. Export it again.") from error
    # htslib reads a field that the header lacks as text, and ignores a second declaration.
    for name in DOSAGE_FIELDS:
        vcf.add_to_header(f'##FORMAT=<ID={name},Number=.,Type=Float,Description="">')
    vcf.add_to_header(f'##INFO=<ID={PROVISIONAL},Number=0,Type=Flag,Description="">')
    return vcf, samples


def _batches(records: Iterator[tuple[Site, Any]], size: int) -> Iterator[list[tuple[Site, Any]]]:
    """Lists of this size, and then a shorter one. That may be empty, so even a file without records gives a table."""
    while len(batch := list(islice(records, size))) == size:
        yield batch
    yield batch


def _records(vcf: Any, path: Path, choose: VariantFilter) -> Iterator[Any]:
    """Every record or, if only regions are chosen and the file has an index, those around them."""
    indexed = any(path.with_name(path.name + suffix).is_file() for suffix in (".tbi", ".csi"))
    if not (indexed and choose.regions and choose.ids.empty):
        # cyvcf2 crashes on a damaged record that is also the first on a contig that the header lacks.
        for contig in HUMAN_CONTIGS:
            vcf.add_to_header(f"##contig=<ID={contig}>")
        yield from vcf
        return
    for contig in vcf.seqnames:
        if regions := [region for region in choose.regions if region.chromosome == chromosome_name(contig)]:
            yield from vcf(f"{contig}:{max(1, min(r.start for r in regions))}-{max(r.end for r in regions)}")


def _with_sites(records: Iterator[Any], path: Path) -> Iterator[tuple[Site, Any]]:
    """Each whole record, after its site. cyvcf2 crashes when asked for the alleles of a blank or short line."""
    place = "the first record"
    try:
        for record in records:
            if record.FORMAT:
                yield _site(record), record
                place = f"the record after {record.CHROM}:{record.POS}"
            elif record.CHROM:
                raise EOFError
    except Exception as error:
        raise InputError(
            f"{path}: {place} is damaged, blank or cut short. Remove blank lines, or export the file again."
        ) from error


def _site(record: Any) -> Site:
    """A record's columns as a .pvar would spell them, with the parts of INFO that matter."""
    read = record.INFO.get
    info = [f"{key}={value}" for key in QUALITY_KEYS if (value := read(key)) is not None]
    if read(PROVISIONAL):
        info.append(PROVISIONAL)
    alts = ",".join(record.ALT) or "."
    return record.CHROM, record.POS, record.ID or ".", record.REF, alts, record.FILTER or ".", ";".join(info)
