"""`longmark evaluate` and `longmark demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from longmark.commands.common import cohort_of, log, warn_of_idle_options
from longmark.files import PathLike
from longmark.options.configuration import configure
from longmark.options.settings import check_settings, whole
from longmark.study.folder import FIGURES, REPORT, StudyFolder
from longmark.study.record import study_record
from longmark.study.results import Results
from longmark.study.running import Progress, run_plan
from longmark.study.suites import make_plan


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
    data
        Tables, folders or DataFrames, as for `read_cohort`; or a cohort.
    out
        Folder for the tables and the report. With it, an interrupted study resumes when it is run again.
    genotypes
        Genotype files or DataFrames.
    config
        A study.toml. The other arguments override it.
    jobs
        Cores to use. By default, all.
    scheduler
        A Dask client, or the address of a scheduler, whose workers run the folds.
    overwrite
        Replace the results of another study in `out`.
    progress
        Called with the numbers of finished and of all folds.
    **options
        Any option of the command line, such as `task`, `methods`, `suite`, `folds`, `repeats` and `seed`.
    """
    check_settings({"jobs": 1 if jobs is None else jobs}, {"jobs": whole(1, 1024)})
    if scheduler is not None and jobs is not None:
        log.warning("--jobs has no effect: the scheduler's workers run the folds.")
    configuration = configure(config, data=data, genotypes=genotypes, **options)
    if configuration.study.atlas:
        from longmark.imaging.atlas import load_atlas

        load_atlas(configuration.study.atlas)  # a bad one should fail now, not after the study
    cohort = cohort_of(configuration)
    plan, skipped = make_plan(cohort, configuration.training, configuration.study)
    study = replace(configuration.study, folds=plan.n_folds, repeats=len(plan.assignments[0]))
    for task in plan.tasks:
        log.info(str(task))
    warn_of_idle_options(configuration.training, plan.tasks)
    folder = None
    if out is not None:
        folder = StudyFolder(out, study_record(replace(configuration, study=study), cohort), cohort.sources, overwrite)
    checkpoints = folder.checkpoints if folder else None
    results = Results(plan, study, run_plan(plan, checkpoints, jobs, scheduler, progress), skipped)
    for note in results.notes:
        log.warning(note)
    if folder:
        from longmark.report import write_report

        folder.write_tables(results)
        write_report(results, folder.path / REPORT, folder.path / FIGURES)
        folder.finish()
    return results


def demo(out: PathLike = "longmark-demo", *, jobs: int | None = None, progress: Progress | None = None) -> Results:
    """Simulate a cohort into `out/data`, and run a study of it into `out`."""
    from longmark.simulation import simulate

    data = Path(out).expanduser() / "data"
    simulate(data)
    log.info(f"Simulated a cohort in {data}.")
    options = {"genotypes": data / "genotypes.bed", "task": "AD:CN,pMCI:sMCI", "repeats": 2}
    return evaluate(data / "visits.csv", out, jobs=jobs, progress=progress, **options)  # type: ignore[arg-type]
