"""`longmark inspect`."""

from dataclasses import asdict
from typing import Any

from longmark.files import PathLike, protect_inputs, write_table
from longmark.options.configuration import configure
from longmark.readers import describe, read_cohort, tidy_table
from longmark.study.tasks import make_task


def inspect(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    config: PathLike | None = None,
    **options: Any,
) -> str:
    """Say what was read and what was left out, and who is in the `task` if one is given. `out` gets the tidy table."""
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    cohort = read_cohort(configuration.data, configuration.genotypes, **asdict(configuration.reading))
    names = configuration.training.task.split(",") if configuration.training.task else []
    tasks = [str(make_task(cohort, name, configuration.training)) for name in names]
    if out:
        protect_inputs([out], [*cohort.sources, *([config] if config else [])])
        write_table(tidy_table(cohort), out)
    return "\n\n".join([describe(cohort), *tasks])
