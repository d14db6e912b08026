"""The kinds of outcome. Each gives a `Task`, with its cases, strata and metrics, and a `Link`, which models store."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.reading import split_names
from longmark.options.study import TrainingOptions
from longmark.outcomes.cases import Cases
from longmark.outcomes.classes.class_link import ClassLink
from longmark.outcomes.classes.class_task import class_task, class_task_of
from longmark.outcomes.events.event_link import EventLink
from longmark.outcomes.events.event_task import event_task, event_task_of
from longmark.outcomes.link import Link
from longmark.outcomes.scores.estimates import EstimateLink, estimate_task, estimate_task_of
from longmark.outcomes.scores.forecast_link import ForecastLink
from longmark.outcomes.scores.forecast_task import forecast_task, forecast_task_of
from longmark.outcomes.stages import is_diagnosed, latest_diagnosis
from longmark.outcomes.task import OUTSIDE, Metric, Task
from longmark.text import listed

__all__ = [
    "LINKS",
    "OUTSIDE",
    "Cases",
    "Link",
    "Metric",
    "Task",
    "make_task",
    "reading_needs",
    "task_names",
    "task_of_link",
]


class Outcome(NamedTuple):
    """A row of the table of outcomes.

    Attributes
    ----------
    tag : under which a model file holds the link.
    link : the link's class.
    task : makes a task from its target, which is what follows the colon in its name.
    task_of_link : makes a stored link's task on another cohort.
    reading : the keyword, if any, under which `readers.read` must be given the target.
    """

    tag: str
    link: type[Link]
    task: Callable[[Cohort, str, TrainingOptions], Task]
    task_of_link: Callable[[Any, Cohort, TrainingOptions], Task]
    reading: str | None = None


# By what precedes the colon in a task's name. Any other name lists classes, and is its own target.
OUTCOMES = {
    None: Outcome("class link", ClassLink, class_task, class_task_of),
    "time-to": Outcome("event link", EventLink, event_task, event_task_of, "events"),
    "forecast": Outcome("forecast link", ForecastLink, forecast_task, forecast_task_of, "scores"),
    "estimate": Outcome("estimate link", EstimateLink, estimate_task, estimate_task_of, "scores"),
}
LINKS = {outcome.tag: outcome.link for outcome in OUTCOMES.values()}


def task_names(options: TrainingOptions) -> list[str]:
    """The tasks that `--task` lists."""
    return [name.strip() for name in (options.task or "").split(",") if name.strip()]


def reading_needs(options: TrainingOptions) -> dict[str, tuple[str, ...]]:
    """The keywords with which `readers.read` gives what the tasks need."""
    needs: dict[str, tuple[str, ...]] = {}
    for outcome, target in map(_parse, task_names(options)):
        if outcome.reading and target:
            needs[outcome.reading] = (*needs.get(outcome.reading, ()), target)
    return needs


def make_task(cohort: Cohort, name: str | None, options: TrainingOptions) -> Task:
    """The task of this name; without one, that of all the classes present."""
    outcome, target = _parse(name or "")
    return _among(outcome.task(cohort, target, options), options)


def task_of_link(link: Link, cohort: Cohort, options: TrainingOptions) -> Task:
    """A trained model's task on another cohort. It raises InputError if the outcome is unknown there."""
    outcome = next(outcome for outcome in OUTCOMES.values() if isinstance(link, outcome.link))
    return _among(outcome.task_of_link(link, cohort, options), options)


def _parse(name: str) -> tuple[Outcome, str]:
    """A task's outcome and target."""
    prefix, _, target = name.partition(":")
    outcome = OUTCOMES.get(prefix.strip().casefold().replace("_", "-"))
    return (outcome, target.strip()) if outcome else (OUTCOMES[None], name)


def _among(task: Task, options: TrainingOptions) -> Task:
    """The task for those with a diagnosis that `--among` lists. A name that the data lacks stands for its stage."""
    if not (wanted := split_names(options.among)):
        return task
    labels = sorted(task.cohort.diagnoses["label"].unique())
    diagnosis = latest_diagnosis(task.cohort, np.nan_to_num(task.sample.landmarks, nan=np.inf))
    chosen = np.zeros(len(diagnosis), dtype=bool)
    for name in wanted:
        own = is_diagnosed(diagnosis, name, task.cohort)
        if not own.any():
            known = f"The labels are {listed(labels, 8)}." if labels else "The data has no diagnoses."
            raise InputError(f"--among {name}: no subject has that diagnosis at the landmark. {known}")
        chosen |= own
    return task.without(~chosen, f"not {' or '.join(wanted)} at the landmark")
