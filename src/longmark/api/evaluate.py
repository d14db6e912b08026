"""`longmark evaluate` and `longmark demo`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from longmark.api.common import announce_tasks, announced, log, read_data, with_options
from longmark.files import PathLike, exclusive
from longmark.options.configuration import configure
from longmark.options.reading import ReadOptions
from longmark.options.settings import check_jobs
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.papers.suites import SUITES
from longmark.validation.planning import make_plan
from longmark.validation.results import Results
from longmark.validation.running import Progress, run_plan
from longmark.validation.study_file import study_record
from longmark.validation.study_folder import FIGURES, REPORT, StudyFolder


@with_options(StudyOptions, TrainingOptions, ReadOptions)
def evaluate(
    data: Any = None,
    out: PathLike | None = None,
    *,
    genotypes: Any = None,
    config: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Compare methods by repeated, stratified, nested cross-validation.

    Parameters
    ----------
    data : path, DataFrame, a list of these, or Cohort
        Tables or folders, as for `read_cohort`.
    out : path, optional
        Folder for the tables and the report. With it, an interrupted study resumes when it is run again.
    genotypes : path, DataFrame or a list of these, optional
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
        Any of the other parameters below. Lists may stand for comma-separated text.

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
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    study = configuration.study
    if study.atlas:
        from longmark.imaging.atlas import load_atlas

        load_atlas(study.atlas)  # a bad one should fail now, not after the study
    cohort = announced(read_data(configuration))
    plan, skipped = make_plan(cohort, configuration.training, study, SUITES.get(study.suite or ""))
    announce_tasks(plan.tasks, configuration.training)
    path = None if out is None else Path(out).expanduser()
    with exclusive(path) if path else nullcontext():
        folder = path and StudyFolder(path, study_record(configuration, cohort, path), cohort.sources, overwrite)
        results = Results(
            plan, study, run_plan(plan, folder and folder.checkpoints, jobs, scheduler, progress), skipped
        )
        for note in results.notes:
            log.warning(note)
        if folder:
            folder.write_tables(results)
            from longmark.report import write_report

            write_report(results, folder.path / REPORT, folder.path / FIGURES)
            folder.finish()
    return results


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
    options = {"genotypes": data / "genotypes.bed", "task": "AD:CN,pMCI:sMCI", "repeats": 2}
    return evaluate(data / "visits.csv", out, jobs=jobs, progress=progress, **options)  # type: ignore[arg-type]
