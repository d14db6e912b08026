"""`longmark evaluate` and `longmark demo`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longmark.errors import InputError
from longmark.garbage import only_young_collections
from longmark.options.configuration import configure, refuse_not_given
from longmark.options.keywords import known_keywords, with_options
from longmark.options.reading import ReadOptions
from longmark.options.settings import check_jobs
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.validation.workers import Workers

if TYPE_CHECKING:
    from longmark.api.notebook import Results
    from longmark.files import PathLike

Progress = Callable[[int, int], None]

log = logging.getLogger("longmark")


@with_options(StudyOptions, TrainingOptions, ReadOptions)
def evaluate(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    test: Any = None,
    test_genotypes: Any = None,
    config: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Compare methods by nested cross-validation, or on another cohort.

    Parameters
    ----------
    data : path, DataFrame, a list of these, or Cohort
        Tables or folders, as for `read_cohort`.
    out : path, optional
        Folder for the tables and the report. With it, an interrupted study resumes when it is run again.
    genotypes : path, DataFrame or a list of these, optional
    test, test_genotypes : as `data` and `genotypes`, optional
        Another cohort. The methods are then trained on all of `data`, and scored on this one.
    config : path, optional
        A study.toml. The other arguments override it.
    jobs : int, optional
        Cores to use. By default, all.
    scheduler : str, Client or cluster, optional
        A Dask scheduler, whose workers run the folds.
    overwrite : bool
        Replace the results of another study in `out`.
    progress : callable, optional
        Called with the numbers of finished and of all folds.
    **options
        Any of the other parameters below. Lists may stand for comma-separated text. One of `methods` may be a
        name, a representation and a scikit-learn estimator, as in `("forest", "mean", RandomForestClassifier())`.

    Returns
    -------
    Results

    Raises
    ------
    InputError
        If the data or an option is wrong.

    Examples
    --------
    >>> visits = longmark.simulate(subjects=200).visits
    >>> longmark.evaluate(visits, task="AD:CN", methods=["auto", "mean+svm"]).summary
    """
    check_jobs(jobs)
    if scheduler is not None and jobs is not None:
        log.warning("--jobs has no effect: the scheduler's workers run the folds.")
    configuration = configure(
        config, data=data, genotypes=genotypes, test=test, test_genotypes=test_genotypes, **options
    )
    refuse_not_given(config, configuration.not_given)
    if configuration.test_genotypes is not None and configuration.test is None:
        raise InputError("--test-genotypes needs --test, the table of their subjects.")
    workers = Workers(jobs if scheduler is None else 1, fresh=bool(configuration.estimators))
    with only_young_collections(), workers:
        workers.start_early()
        from longmark.api.whole_study import run_study  # only now, so that a worker imports the libraries meanwhile

        folder = None if out is None else Path(out).expanduser()
        return run_study(configuration, folder, overwrite, workers, scheduler, progress)


@known_keywords()
def demo(out: PathLike = "longmark-demo", *, jobs: int | None = None, progress: Progress | None = None) -> Results:
    """Simulate a cohort, and run a study of it.

    Parameters
    ----------
    out : path
        Folder for the results. The simulated data goes in its subfolder `data`.
    jobs, progress
        As for `evaluate`.

    Returns
    -------
    Results
    """
    from longmark.simulation import simulate

    data = Path(out).expanduser() / "data"
    simulate(data)
    log.info(f"Simulated a cohort in {data}.")
    options = {"genotypes": data / "genotypes.bed", "task": "AD:CN,pMCI:sMCI,time-to:AD", "repeats": 2}
    tables = [data / f"{name}.csv" for name in ("visits", "csf", "deaths")]
    return evaluate(tables, out, jobs=jobs, progress=progress, **options)  # type: ignore[arg-type]
