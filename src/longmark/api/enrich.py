"""`longmark enrich`."""

from typing import Any

import pandas as pd

from longmark.api.common import announced, only_task, read_data
from longmark.files import PathLike, protect_inputs, write_table
from longmark.options.configuration import configure, refuse_unused
from longmark.options.keywords import names_of, with_options
from longmark.options.reading import ReadOptions
from longmark.options.study import GENOTYPE_OPTIONS, StudyOptions
from longmark.papers.enriched_table import enriched_table


@with_options(ReadOptions)
def enrich(
    data: Any = None,
    out: PathLike | None = None,
    *,
    p: float = 0.5,
    n_components: int = 3,
    output: str = "reconstruction",
    config: PathLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Enrich each subject's baseline with their follow-ups, after imputation and any adjustment.

    Parameters
    ----------
    data, config, **options
        As for `evaluate`.
    out : path, optional
        File for the table.
    p, n_components, output
        As for `LongitudinalEnricher`.

    Returns
    -------
    DataFrame
        One row a subject: `subject`, `label` if there are classes, and the features in standard deviations.
    """
    refuse_unused("enrich", options, ["genotypes", *GENOTYPE_OPTIONS, "inner_folds", *names_of(StudyOptions)])
    configuration = configure(config, data=data, **options)
    only_task(configuration.training, "An enriched table")
    cohort = announced(read_data(configuration))
    protect_inputs([out] if out else [], [*cohort.sources, *([config] if config else [])])
    table = enriched_table(cohort, output, {"p": p, "n_components": n_components}, configuration.training)
    if out:
        write_table(table, out)
    return table
