"""VCF and BCF files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError, require_extra
from longmark.readers.genotypes.choosing import VariantFilter
from longmark.readers.genotypes.records import DOSAGE_FIELDS, OddRecordError, count_alts
from longmark.readers.genotypes.sites import (
    PROVISIONAL,
    QUALITY_KEYS,
    SITE_COLUMNS,
    chromosome_name,
    finished,
    from_sites,
    without_faults,
)
from longmark.readers.genotypes.storage import Collected, HeldDosages

CALLS_PER_BATCH = 10_000_000
MAX_BATCH = 20_000
HUMAN_CONTIGS = [f"{prefix}{name}" for prefix in ("", "chr") for name in (*range(1, 27), "X", "Y", "M", "MT")]


def read_vcf(path: Path, choose: VariantFilter) -> GenotypeTable:
    """Read a VCF or BCF into memory, in batches of records."""
    cyvcf2 = require_extra("cyvcf2", "vcf")
    try:
        # An absolute path, because htslib would fetch a name that looks like a URL.
        vcf = cyvcf2.VCF(str(path.absolute()))
        samples = pd.Index(vcf.samples)
    except Exception as error:  # cyvcf2 raises nothing narrower.
        raise InputError(f"{path} is not a VCF, or its header is damaged or not UTF-8. Export it again.") from error
    with closing(vcf):
        if samples.empty:
            raise InputError(f"{path} lists sites but no samples. Give a VCF with genotype columns.")
        # htslib reads a field that the header lacks as text, and ignores a second declaration.
        for field in DOSAGE_FIELDS:
            vcf.add_to_header(f'##FORMAT=<ID={field},Number=.,Type=Float,Description="">')
        vcf.add_to_header(f'##INFO=<ID={PROVISIONAL},Number=0,Type=Flag,Description="">')
        records = _checked(_records(vcf, path, choose), path)
        size = int(np.clip(CALLS_PER_BATCH // len(samples), 1, MAX_BATCH))
        chosen, counts, fields = [], Collected(str(path)), set()
        while True:
            batch = list(islice(records, size))
            sites = pd.DataFrame([site for site, _ in batch], columns=[*SITE_COLUMNS, "FILTER", "INFO"])
            variants = choose(from_sites(sites))
            sound = variants[variants["fault"] == ""]
            odd: dict[int, str] = {}
            for site, alts in groupby(zip(sound["site"].tolist(), sound["alt"].tolist(), strict=True), itemgetter(0)):
                _, record = batch[site]
                try:
                    counts.add(count_alts(record, len(samples))[[alt - 1 for _, alt in alts]])
                    fields.update(record.FORMAT)
                except OddRecordError as error:
                    odd[site] = str(error)
            chosen.append(
                variants.assign(fault=variants["site"].map(odd).astype(object).combine_first(variants["fault"]))
            )
            if len(batch) < size:
                break
    variants, exclusions = without_faults(pd.concat(chosen, ignore_index=True), path.name)
    dosages = HeldDosages(np.concatenate([np.empty((0, len(samples)), np.int8), *counts.blocks]))
    used = [field for field in DOSAGE_FIELDS if field in fields]
    notes = (f"Genotypes are the VCF's dosages ({', '.join(used)}) where it has them.",) if used else ()
    return GenotypeTable(samples, finished(variants), dosages, None, exclusions, (path,), notes)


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


def _checked(records: Iterator[Any], path: Path) -> Iterator[tuple[Any, Any]]:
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


def _site(record: Any) -> tuple[Any, ...]:
    """A record's columns as a .pvar would spell them, with the parts of INFO that matter."""
    read = record.INFO.get
    info = [f"{key}={value}" for key in QUALITY_KEYS if (value := read(key)) is not None]
    info += [PROVISIONAL] if read(PROVISIONAL) else []
    alts = ",".join(record.ALT) or "."
    return record.CHROM, record.POS, record.ID or ".", record.REF, alts, record.FILTER or ".", ";".join(info)
