"""A study from its configuration: read, plan, run, write."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from longmark.api.common import announce_tasks, announced, log, read_data
from longmark.api.notebook import Results
from longmark.cohort import Cohort
from longmark.deployment.second_cohort import with_test_cohort
from longmark.files import exclusive
from longmark.models.method_names import own_method
from longmark.options.configuration import Configuration
from longmark.papers import paper_of, suite_sections
from longmark.validation.cluster import on_cluster
from longmark.validation.plan import Plan
from longmark.validation.planning import make_plan, with_folds
from longmark.validation.running import on_this_machine, run_plan
from longmark.validation.study_file import study_record
from longmark.validation.study_folder import FIGURES, REPORT, StudyFolder
from longmark.validation.workers import Workers


def run_study(
    configuration: Configuration,
    out: Path | None,
    overwrite: bool,
    workers: Workers,
    scheduler: Any,
    progress: Callable[[int, int], None] | None,
) -> Results:
    """The work of `evaluate`."""
    study = with_folds(configuration.study, configuration.test is not None)
    configuration = replace(configuration, study=study)
    cohort, first_tested, plan, skipped = _planned(configuration)
    with exclusive(out) if out else nullcontext():
        folder = out and StudyFolder(
            out, study_record(configuration, cohort, out, first_tested), cohort.sources, overwrite
        )
        run = partial(on_this_machine, workers=workers, meanwhile=_prepare_report if folder else None)
        run = run if scheduler is None else partial(on_cluster, scheduler=scheduler)
        results = Results(plan, study, run_plan(plan, run, folder.checkpoints if folder else None, progress), skipped)
        for note in results.notes:
            log.warning(note)
        if folder:
            from longmark.report import write_report

            folder.write_tables(results)
            write_report(results, folder.path / REPORT, folder.path / FIGURES, suite_sections(study.suite))
            folder.finish()
    return results


def _planned(configuration: Configuration) -> tuple[Cohort, int | None, Plan, list[str]]:
    """The cohort, the position in it of any test cohort, the plan, and what that skips."""
    study, own = configuration.study, [own_method(*one) for one in configuration.estimators]
    if study.atlas:
        from longmark.imaging.atlas import load_atlas

        load_atlas(study.atlas)  # a bad one should fail now, not after the study
    cohort, first_tested = read_data(configuration), None
    if configuration.test is not None:
        cohort, first_tested = with_test_cohort(cohort, configuration), len(cohort)
    suite = paper_of(study.suite).SUITE if study.suite else None
    plan, skipped = make_plan(announced(cohort), configuration.training, study, suite, own, first_tested)
    announce_tasks(plan.tasks, configuration.training)
    for task in () if plan.splitter.is_dealt else plan.tasks:
        log.info(f"{task.name}: {plan.splitter.describe(task)}")
    return cohort, first_tested, plan, skipped


def _prepare_report(plan: Plan) -> None:
    from longmark.report import prepare_report

    prepare_report(plan)
