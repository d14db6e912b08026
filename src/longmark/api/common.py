"""What the public functions share."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.conditions import columns_in, parse_condition
from longmark.options.configuration import Configuration
from longmark.options.reading import split_names
from longmark.options.study import GENOTYPE_OPTIONS, TrainingOptions
from longmark.outcomes import Task, reading_needs, task_names
from longmark.readers import read
from longmark.text import counted, listed
from longmark.validation.where import chosen

log = logging.getLogger("longmark")


def read_data(configuration: Configuration) -> Cohort:
    """The subjects that `--where` chooses, read with what their tasks need unless the data is a cohort already."""
    data, genotypes, where = configuration.data, configuration.genotypes, configuration.training.where
    if not isinstance(data, Cohort):
        columns = [*split_names(configuration.study.subgroups), *(columns_in(parse_condition(where)) if where else ())]
        needs: dict[str, Any] = reading_needs(configuration.training) | {"attributes": tuple(dict.fromkeys(columns))}
        return chosen(read(data, genotypes, configuration.reading, **needs), where)
    for name, value in (vars(configuration.reading) | {"genotypes": genotypes}).items():
        if value is not None and value is not False:
            raise InputError(f"The data is a cohort that has been read already. Give {name} to read_cohort instead.")
    return chosen(data, where)


def announced(cohort: Cohort) -> Cohort:
    """The cohort, after saying what was read."""
    parts = [f"{counted(len(modality.features), 'feature')} of {name}" for name, modality in cohort.modalities.items()]
    parts += [counted(len(cohort.genotypes.variants), "variant")] if cohort.genotypes else []
    log.info(f"Read {counted(len(cohort), 'subject')}: {listed(parts, 10) or 'no features'}.")
    for note in cohort.notes:
        log.info(note)
    left_out: Counter[str] = Counter()
    for exclusion in cohort.exclusions:
        left_out[exclusion.unit] += exclusion.count
    if columns := dict.fromkeys(name for one in cohort.exclusions if one.unit == "column" for name in one.items):
        left_out["column"] = len(columns)  # several tables may have one
    if left_out:
        counts = ", ".join(counted(count, unit) for unit, count in left_out.items())
        named = f" The columns: {listed(columns, 20)}." if columns else ""
        log.warning(f"Left out {counts}; `longmark inspect` says which and why.{named}")
    return cohort


def announce_tasks(tasks: Sequence[Task], options: TrainingOptions) -> None:
    """Say who is in each task, and name the options that were changed but that they give nothing to act on."""
    for task in tasks:
        log.info(str(task))
    idle = dict.fromkeys(set.intersection(*(set(task.idle_options()) for task in tasks)), "no task uses it")
    if tasks[0].cohort.genotypes is None:
        idle |= dict.fromkeys(GENOTYPE_OPTIONS, "no genotypes are used")
    for name, reason in sorted(idle.items()):
        if getattr(options, name) != getattr(TrainingOptions(), name):
            log.warning(f"--{name.replace('_', '-')} has no effect: {reason}.")


def only_task(options: TrainingOptions, product: str) -> str | None:
    """The name of the one task that a product serves."""
    if len(names := task_names(options)) > 1:
        raise InputError(f"{product} serves one task. Choose one of {options.task} with --task.")
    return names[0] if names else None
