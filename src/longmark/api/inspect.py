"""`longmark inspect`."""

from typing import Any

from longmark.api.common import read_data
from longmark.files import PathLike, protect_inputs, write_table
from longmark.options.configuration import configure
from longmark.options.keywords import with_options
from longmark.options.reading import ReadOptions
from longmark.options.study import TrainingOptions
from longmark.outcomes import make_task, task_names
from longmark.readers import describe, tidy_table


@with_options(TrainingOptions, ReadOptions)
def inspect(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    config: PathLike | None = None,
    **options: Any,
) -> str:
    """Say what was read and what was left out, and who is in the `task` if one is given.

    Parameters
    ----------
    data, genotypes, config, **options
        As for `evaluate`.
    out : path, optional
        File for the tidy table.

    Returns
    -------
    str
    """
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    cohort, training = read_data(configuration), configuration.training
    tasks = [str(make_task(cohort, name, training)) for name in task_names(training)]
    if out:
        protect_inputs([out], [*cohort.sources, *([config] if config else [])])
        write_table(tidy_table(cohort), out)
    return "\n\n".join([describe(cohort), *tasks])
