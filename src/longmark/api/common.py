"""What the commands share."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.configuration import Configuration
from longmark.options.study import GENOTYPE_OPTIONS, TrainingOptions
from longmark.readers import read_cohort

if TYPE_CHECKING:
    from longmark.study.tasks import Task

log = logging.getLogger("longmark")


def cohort_of(configuration: Configuration) -> Cohort:
    """Read the data, unless it is a cohort already, and say what was read."""
    data, reading = configuration.data, asdict(configuration.reading)
    if not isinstance(data, Cohort):
        return announced(read_cohort(data, configuration.genotypes, **reading))
    for name, value in (reading | {"genotypes": configuration.genotypes}).items():
        if value is not None and value is not False:
            raise InputError(f"The data is a cohort that has been read already. Give {name} to read_cohort instead.")
    return announced(data)


def warn_of_idle_options(options: TrainingOptions, tasks: Sequence[Task]) -> None:
    """Name the options that were changed, but that these tasks give nothing to act on."""
    idle: dict[str, str] = {}
    if not any(task.progression for task in tasks):
        idle |= dict.fromkeys(["horizon", "strict_stable"], "no task derives pMCI and sMCI from diagnoses over time")
    if tasks[0].sample.cohort.genotypes is None:
        idle |= dict.fromkeys(GENOTYPE_OPTIONS, "no genotypes are used")
    for name, reason in idle.items():
        if getattr(options, name) != getattr(TrainingOptions(), name):
            log.warning(f"--{name.replace('_', '-')} has no effect: {reason}.")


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
        counts = ", ".join(f"{count:,} {unit}{'s' if count > 1 else ''}" for unit, count in left_out.items())
        log.warning(f"Left out {counts}; `longmark inspect` says which and why.")
    return cohort
