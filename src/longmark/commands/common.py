"""What the commands share."""

import logging
from collections import Counter
from dataclasses import asdict

from longmark.cohort import Cohort
from longmark.options.configuration import Configuration
from longmark.readers import read_cohort

log = logging.getLogger("longmark")


def cohort_of(configuration: Configuration) -> Cohort:
    """Read the data, unless it is a cohort already, and say what was read."""
    data = configuration.data
    return announced(
        data
        if isinstance(data, Cohort)
        else read_cohort(data, configuration.genotypes, **asdict(configuration.reading))
    )


def announced(cohort: Cohort) -> Cohort:
    variants = f" and {len(cohort.genotypes.variants):,} variants" if cohort.genotypes else ""
    scans, features = cohort.visits.values.shape
    log.info(f"Read {len(cohort):,} subjects: {scans:,} scans of {features:,} features{variants}.")
    for note in cohort.notes:
        log.info(note)
    left_out: Counter[str] = Counter()
    for exclusion in cohort.exclusions:
        left_out[exclusion.unit] += exclusion.count
    if left_out:
        counts = ", ".join(f"{count:,} {unit}{'s' * (count > 1)}" for unit, count in left_out.items())
        log.warning(f"Left out {counts}; `longmark inspect` says which and why.")
    return cohort
