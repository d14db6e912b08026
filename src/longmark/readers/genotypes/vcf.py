"""VCF and BCF files: dosages where a record has them, else calls."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort.genotype_table import GenotypeTable
from longmark.errors import InputError, require_extra
from longmark.readers.genotypes.selection import Selection
from longmark.readers.genotypes.storage import MISSING, Collected, HeldDosages, compact
from longmark.readers.genotypes.variants import SITE_COLUMNS, chromosome_name, finished, from_sites, without_failed

CALLS_PER_BATCH = 10_000_000
MAX_BATCH = 20_000
# What cyvcf2 puts in place of an allele that is not called, and of a haploid call's second allele.
UNCALLED, NO_ALLELE = -1, -2
HUMAN_CONTIGS = [f"{prefix}{name}" for prefix in ("", "chr") for name in (*range(1, 27), "X", "Y", "M", "MT")]
DOSAGE_ROUNDING = 0.01


def read_vcf(path: Path, selection: Selection) -> GenotypeTable:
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
        records = _checked(_records(vcf, path, selection), path)
        size = int(np.clip(CALLS_PER_BATCH // len(samples), 1, MAX_BATCH))
        chosen, counts, has_dosages = [], Collected(str(path)), False
        while True:
            batch = list(islice(records, size))
            sites = pd.DataFrame([site for site, _ in batch], columns=[*SITE_COLUMNS, "FILTER"])
            chosen.append(selection(from_sites(sites)))
            passed = chosen[-1][~chosen[-1]["failed"]]
            for site, alt in zip(passed["site"].tolist(), passed["alt"].tolist(), strict=True):
                _, record = batch[site]
                counts.add(_counts(record, alt, len(samples), path))
                has_dosages = has_dosages or "DS" in record.FORMAT
            if len(batch) < size:
                break
    variants, exclusions = without_failed(pd.concat(chosen, ignore_index=True), path.name)
    dosages = HeldDosages(np.array(counts.blocks).reshape(-1, len(samples)))
    notes = ("Genotypes are the VCF's dosages (DS) where it has them.",) if has_dosages else ()
    return GenotypeTable(samples, finished(variants), dosages, None, exclusions, (path,), notes)


def _records(vcf: Any, path: Path, selection: Selection) -> Iterator[Any]:
    """Every record or, if only regions are chosen and the file has an index, those around them."""
    indexed = any(path.with_name(path.name + suffix).is_file() for suffix in (".tbi", ".csi"))
    if not (indexed and selection.regions and selection.ids.empty):
        # cyvcf2 crashes on a damaged record that is also the first on a contig that the header lacks.
        for contig in HUMAN_CONTIGS:
            vcf.add_to_header(f"##contig=<ID={contig}>")
        yield from vcf
        return
    for contig in vcf.seqnames:
        if regions := [region for region in selection.regions if region.chromosome == chromosome_name(contig)]:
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
    return record.CHROM, record.POS, record.ID or ".", record.REF, ",".join(record.ALT) or ".", record.FILTER or "."


def _counts(record: Any, alt: int, samples: int, path: Path) -> np.ndarray:
    """Copies of one ALT allele. As in PLINK, a haploid call counts 0 or 2; half a call is missing."""
    place = f"{path}, {record.CHROM}:{record.POS}"
    fields = record.FORMAT
    if "GT" not in fields and "DS" not in fields:
        raise InputError(f"{place} has neither calls (GT) nor dosages (DS). Export the file with one of them.")
    calls, haploid = np.full(samples, MISSING, dtype=np.int8), np.zeros(samples, dtype=bool)
    if "GT" in fields:
        alleles = record.genotype.array(NO_ALLELE)[:, :-1].T.copy()
        if len(alleles) > 2 or alleles.max() > len(record.ALT):
            raise InputError(f"{place} has a call with over two alleles, or with one that ALT lacks. Correct the file.")
        first = alleles[0]
        haploid = (alleles[-1] == NO_ALLELE) | (len(alleles) == 1)
        second = np.where(haploid, first, alleles[-1])
        calls = (first == alt).view(np.int8) + (second == alt).view(np.int8)
        calls[np.minimum(first, second) <= UNCALLED] = MISSING
        haploid &= first > UNCALLED
    if "DS" not in fields or not record.ALT:
        return calls

    try:
        values = record.format("DS")
    except Exception:  # The header gives DS no type that cyvcf2 knows.
        values = None
    if values is None or values.dtype.kind not in "fi":
        raise InputError(f"{place}: the header lacks the ##FORMAT line that says DS is a Float. Add it.")
    if values.shape[1] != len(record.ALT):
        return calls
    dosages = np.where(values[:, alt - 1] == np.iinfo(np.int32).min, np.nan, values[:, alt - 1])
    if (np.abs(dosages - 1) > 1 + DOSAGE_ROUNDING).any():
        raise InputError(f"{place} has a dosage (DS) outside 0 to 2. Correct the file.")
    # The dosage of a haploid call runs to 1, unless the program that wrote it has doubled it already.
    dosages = np.where(haploid & (dosages <= 1 + DOSAGE_ROUNDING), 2 * dosages, dosages).clip(0, 2)
    return compact(np.where(np.isnan(dosages), calls, dosages))
