"""Which tasks and methods a study runs: the user's, the defaults, or those of a paper."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from longmark.cohort import MRI, SNP, Cohort
from longmark.errors import InputError
from longmark.models.methods import Method, distinct, parse_method, parse_methods
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.outcomes import Task, make_task, task_names
from longmark.validation.plan import Plan
from longmark.validation.splitters import StratifiedFolds

MAX_FOLDS = 100_000


@dataclass(frozen=True)
class Suite:
    """A paper's experiments: its tasks, its methods, and the part of a cohort that it uses, with a sentence if less."""

    tasks: tuple[str, ...]
    methods: tuple[str, ...]
    narrow: Callable[[Cohort], tuple[Cohort, list[str]]] = lambda cohort: (cohort, [])


def make_plan(
    cohort: Cohort, training: TrainingOptions, study: StudyOptions, suite: Suite | None = None
) -> tuple[Plan, list[str]]:
    """The plan, and a sentence for each thing that it skips."""
    folds, repeats = study.folds or (10 if suite else 5), study.repeats or (1 if suite else 3)
    if folds * (repeats + study.permutations) > MAX_FOLDS:
        raise InputError(f"A study may run at most {MAX_FOLDS:,} folds. Lower --folds, --repeats or --permutations.")
    cohort, skipped = suite.narrow(cohort) if suite else (cohort, [])
    tasks, splitter = _tasks(cohort, training, suite, folds, skipped), StratifiedFolds(folds, repeats, training.seed)
    assignments = [splitter.assign(task) for task in tasks]
    methods = [_methods(task, study, suite, skipped) for task in tasks]
    return Plan(tasks, methods, splitter, assignments, study.permutations, training), skipped


def _tasks(cohort: Cohort, options: TrainingOptions, suite: Suite | None, folds: int, skipped: list[str]) -> list[Task]:
    if named := [make_task(cohort, name, options) for name in task_names(options)]:
        return list({task.name: task for task in named}.values())
    tasks = []
    for name in suite.tasks if suite else ():
        try:
            task = make_task(cohort, name, options)
            task.check_size(max(folds, 4), f"for {folds} folds")
            tasks.append(task)
        except InputError as error:
            skipped.append(f"Skipped {name}. {error}")
    return tasks or [make_task(cohort, None, options)]


def _methods(task: Task, study: StudyOptions, suite: Suite | None, skipped: list[str]) -> list[Method]:
    methods = [] if study.methods is None else parse_methods(study.methods)
    for method in methods:
        method.check(task)
    if suite:
        methods += _of_suite(task, suite, skipped)
    elif not methods:
        methods = _defaults(task)
    # Enrichment has yet to beat the plain mean of the visits, so that comparison is always shown.
    means = [method.on("mean") for method in methods if method.source == "enriched" and task.has_follow_ups]
    controls = [control for control in map(Method, task.control_methods) if not control.lacks(task)]
    return distinct([*methods, *means, *controls])


def _of_suite(task: Task, suite: Suite, skipped: list[str]) -> list[Method]:
    methods, wanting = [], {}
    for method in map(parse_method, suite.methods):
        if lack := method.lacks(task) if task.has_follow_ups or method.source == "baseline" else "follow-up visits":
            wanting[method.name.split("+")[0]] = lack
        else:
            method.check(task)
            methods.append(method)
    for lack in dict.fromkeys(wanting.values()):
        names = ", ".join(name for name, own in wanting.items() if own == lack)
        skipped.append(f"Skipped {names} for {task.name}, for want of {lack}.")
    return methods


def _defaults(task: Task) -> list[Method]:
    methods = [parse_method(name) for name in ["auto", *task.default_methods()]]
    others = [name for name in task.cohort.default_modalities if name != SNP]
    if others and task.sample.genotyped[task.inside].any():
        methods.append(replace(methods[0], modality=MRI if others == [MRI] else "!" + SNP))
    return methods
