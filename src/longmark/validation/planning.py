"""Which tasks and methods a study runs: the user's, the defaults, or those of a paper."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from longmark.cohort import MRI, SNP, Cohort
from longmark.cohort.combining import without
from longmark.errors import InputError
from longmark.models.catalogue import takes
from longmark.models.method_names import parse_method, parse_methods
from longmark.models.methods import Method, distinct
from longmark.options.reading import split_names
from longmark.options.study import StudyOptions, TrainingOptions
from longmark.outcomes import Task, make_task, task_names
from longmark.text import counted, listed
from longmark.validation.added_value import plan_contrasts
from longmark.validation.attributes import attribute
from longmark.validation.plan import Contrast, Plan
from longmark.validation.splitters import FEWEST, LeaveOneSiteOut, SecondCohort, Splitter, StratifiedFolds
from longmark.validation.statistics import draws_for

MAX_FOLDS = 100_000

log = logging.getLogger("longmark")


@dataclass(frozen=True)
class Suite:
    """A paper's experiments: its tasks, its methods, and the part of a cohort that it uses, with a sentence if less."""

    tasks: tuple[str, ...]
    methods: Callable[[Task], list[str]]
    narrow: Callable[[Cohort], tuple[Cohort, list[str]]] = lambda cohort: (cohort, [])


def with_folds(study: StudyOptions, has_test: bool) -> StudyOptions:
    """The options with the numbers of folds and repeats filled in, if folds are dealt at all."""
    if study.split and has_test:
        raise InputError("--split and --test each say who is held out. Give one of them.")
    if not study.split and not has_test:
        folds, repeats = (10, 1) if study.suite else (5, 3)
        return replace(study, folds=study.folds or folds, repeats=study.repeats or repeats)
    if study.folds or study.repeats:
        log.warning(f"--folds and --repeats have no effect: {'--test' if has_test else '--split'} sets the folds.")
    return replace(study, folds=None, repeats=None)


def make_plan(
    cohort: Cohort,
    training: TrainingOptions,
    study: StudyOptions,
    suite: Suite | None = None,
    own: Sequence[Method] = (),
    first_tested: int | None = None,
) -> tuple[Plan, list[str]]:
    """The plan, and a sentence for each thing that it skips.

    `study` has been through `with_folds`, and `own` are the user's estimators. The subjects from position
    `first_tested` on, if it is given, are a test cohort.
    """
    cohort, skipped = suite.narrow(cohort) if suite else (cohort, [])
    for name in split_names(study.subgroups):
        attribute(cohort, name)  # a bad one should fail now, not after the study
    is_tested = np.arange(len(cohort)) >= (first_tested or len(cohort))
    # Methods are chosen by what the training cohort has.
    trained = _tasks(_part(cohort, ~is_tested), training, suite, study.folds or FEWEST, skipped)
    tasks = [_with_test_cohort(task, cohort, is_tested, training) for task in trained] if first_tested else trained
    splitter = _splitter(tasks, study, training.seed, first_tested)
    assignments = [splitter.assign(task) for task in tasks]
    if (assignments[0].max() + 1) * (len(assignments[0]) + study.permutations) > MAX_FOLDS:
        raise InputError(f"A study may run at most {MAX_FOLDS:,} folds. Lower --folds, --repeats or --permutations.")
    for task, assigned in zip(tasks, assignments, strict=True):
        if study.split and (count := (assigned[0, task.inside] < 0).sum()):
            skipped.append(f"{task.name}: with no known site, and so only trained on: {counted(count, 'subject')}.")
    named = [*([] if study.methods is None else parse_methods(study.methods)), *own]
    suited = [_suited(named, task, trained, skipped) for task in trained]
    methods, contrasts = [], []
    for task, asked in zip(trained, suited, strict=True):
        compared = _methods(task, asked, suite, skipped)
        whole = next((method for method in compared if method.contends), None)
        auxiliary, added_values = list[Method](), list[Contrast]()
        if whole and (study.reference or not (asked or suite)):
            auxiliary, added_values = plan_contrasts(task, compared, whole, study.reference)
        methods.append([*compared, *auxiliary])
        contrasts.append(added_values)
    return Plan(tasks, methods, splitter, assignments, study.permutations, training, contrasts), skipped


def _splitter(tasks: list[Task], study: StudyOptions, seed: int, first_tested: int | None) -> Splitter:
    if study.folds and study.repeats:
        return StratifiedFolds(study.folds, study.repeats, seed)
    if first_tested:
        return SecondCohort(first_tested, draws_for(len(tasks[0].cohort) - first_tested))
    return LeaveOneSiteOut.of(tasks)


def _part(cohort: Cohort, kept: np.ndarray) -> Cohort:
    return without(cohort, np.where(kept, "", "in the other cohort"))


def _with_test_cohort(task: Task, both: Cohort, tested: np.ndarray, options: TrainingOptions) -> Task:
    """A training cohort's task on both cohorts. Each cohort alone decides who of its own are in it, and how."""
    task.check_size(FEWEST, "in the training cohort")
    options = task.pinned(options)
    try:
        test = make_task(_part(both, tested), task.name, options)
        test.check_size(FEWEST, "to test on")
    except InputError as error:
        raise InputError(f"--test: {error}") from error
    strata, reasons = np.append(task.strata, test.strata), np.append(task.reasons, test.reasons)
    return replace(make_task(both, task.name, replace(options, match_ages=False)), strata=strata, reasons=reasons)


def _tasks(cohort: Cohort, options: TrainingOptions, suite: Suite | None, folds: int, skipped: list[str]) -> list[Task]:
    """The user's tasks; or those of the suite that the cohort allows; or that of all the classes present."""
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


def _suited(methods: list[Method], task: Task, tasks: list[Task], skipped: list[str]) -> list[Method]:
    """Without those that are meant for the study's other tasks, unless that leaves none."""
    unsuited = (method for method in methods if not takes(method.model, task))
    others = [method.name for method in unsuited if any(takes(method.model, other) for other in tasks)]
    if not 0 < len(others) < len(methods):
        return methods
    skipped.append(f"Skipped {listed(others, 20)} for {task.name}, which is another kind of task.")
    return [method for method in methods if method.name not in others]


def _methods(task: Task, methods: list[Method], suite: Suite | None, skipped: list[str]) -> list[Method]:
    """The user's methods and the suite's, or else the defaults; with their comparisons and the controls."""
    names = [*(method.name for method in methods), *task.control_methods]
    if twice := [one.name for one in methods if one.estimator is not None and names.count(one.name) > 1]:
        raise InputError(f"Two methods are called {twice[0]!r}. Give yours another name.")
    for method in methods:
        method.check(task)
    if suite:
        methods = [*methods, *_of_suite(task, suite, skipped)]
    elif not methods:
        methods = _defaults(task)
    # Enrichment has yet to beat the plain mean of the visits, so that comparison is always shown.
    means = [method.on("mean") for method in methods if method.source == "enriched" and task.has_follow_ups]
    controls = [control for control in map(Method, task.control_methods) if not control.lacks(task)]
    return distinct([*methods, *means, *controls])


def _of_suite(task: Task, suite: Suite, skipped: list[str]) -> list[Method]:
    """The suite's methods that the task has the data for."""
    methods, wanting = [], {}
    for method in map(parse_method, suite.methods(task)):
        has_visits = task.has_follow_ups or method.source == "baseline"
        if lack := method.lacks(task) if has_visits else "follow-up visits":
            wanting[method.name.split("+")[0]] = lack
        else:
            method.check(task)
            methods.append(method)
    for lack in dict.fromkeys(wanting.values()):
        names = ", ".join(name for name, own in wanting.items() if own == lack)
        skipped.append(f"Skipped {names} for {task.name}, for want of {lack}.")
    return methods


def _defaults(task: Task) -> list[Method]:
    """`auto`, the task's own methods, and where there are genotypes beside other data, `auto` without them."""
    methods = [parse_method(name) for name in ["auto", *task.default_methods()]]
    others = [name for name in task.cohort.default_modalities if name != SNP]
    if others and task.sample.genotyped[task.inside].any():
        methods.append(replace(methods[0], modality=MRI if others == [MRI] else "!" + SNP))
    return methods
