"""`longmark evaluate` and `longmark demo`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from longmark.api.common import announce_tasks, announced, log, read_data, with_options
from longmark.api.notebook import Results
from longmark.deployment.second_cohort import with_test_cohort
from longmark.errors import InputError
from longmark.files import PathLike, exclusive
from longmark.models.methods import own_method
from longmark.options.configuration import configure, refuse_not_given
from longmark.options.keywords import known_keywords
from longmark.options.reading import ReadOptions
from longmark.options.settings import check_jobs
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.papers import paper_of, suite_sections
from longmark.validation.planning import make_plan, with_folds
from longmark.validation.running import Progress, run_plan
from longmark.validation.study_file import study_record
from longmark.validation.study_folder import FIGURES, REPORT, StudyFolder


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
    has_test = configuration.test is not None
    if configuration.test_genotypes is not None and not has_test:
        raise InputError("--test-genotypes needs --test, the table of their subjects.")
    study, own = with_folds(configuration.study, has_test), [own_method(*one) for one in configuration.estimators]
    configuration = replace(configuration, study=study)
    if study.atlas:
        from longmark.imaging.atlas import load_atlas

        load_atlas(study.atlas)  # a bad one should fail now, not after the study
    cohort = read_data(configuration)
    first_tested = len(cohort) if has_test else None
    cohort = announced(with_test_cohort(cohort, configuration) if has_test else cohort)
    paper = paper_of(study.suite) if study.suite else None
    plan, skipped = make_plan(cohort, configuration.training, study, paper and paper.SUITE, own, first_tested)
    announce_tasks(plan.tasks, configuration.training)
    for task in () if plan.splitter.is_dealt else plan.tasks:
        log.info(f"{task.name}: {plan.splitter.describe(task)}")
    path = None if out is None else Path(out).expanduser()
    with exclusive(path) if path else nullcontext():
        folder = None
        if path:
            record = study_record(configuration, cohort, path, first_tested)
            folder = StudyFolder(path, record, cohort.sources, overwrite)
        results = Results(
            plan, study, run_plan(plan, folder.checkpoints if folder else None, jobs, scheduler, progress), skipped
        )
        for note in results.notes:
            log.warning(note)
        if folder:
            folder.write_tables(results)
            from longmark.report import write_report

            write_report(results, folder.path / REPORT, folder.path / FIGURES, suite_sections(study.suite))
            folder.finish()
    return results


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
