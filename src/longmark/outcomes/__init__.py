"""The kinds of outcome. Each gives a `Task`, with its cases, strata and metrics, and a `Link`, which models store."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.reading import split_names
from longmark.options.study import TrainingOptions
from longmark.outcomes.classes.class_link import ClassLink
from longmark.outcomes.classes.class_task import class_task
from longmark.outcomes.events.event_link import EventLink
from longmark.outcomes.events.event_task import event_task
from longmark.outcomes.scores.estimates import EstimateLink, estimate_task
from longmark.outcomes.scores.forecast_link import ForecastLink
from longmark.outcomes.scores.forecast_task import forecast_task
from longmark.outcomes.stages import is_diagnosed, latest_diagnosis
from longmark.outcomes.task import OUTSIDE, Cases, Link, Metric, Task
from longmark.text import listed

__all__ = ["LINKS", "OUTSIDE", "Cases", "Link", "Metric", "Task", "make_task", "reading_needs", "task_names"]


class Outcome(NamedTuple):
    """A row of the table of outcomes.

    Attributes
    ----------
    make : the task, from what follows the colon in its name.
    needs : from the same text, the keywords with which `readers.read` gives what the task needs.
    """

    make: Callable[[Cohort, str, TrainingOptions], Task]
    needs: Callable[[str], dict[str, tuple[str, ...]]]


# By what precedes the colon. Any other name lists classes.
OUTCOMES: dict[str, Outcome] = {
    "time-to": Outcome(event_task, lambda target: {"events": (target,)}),
    "forecast": Outcome(forecast_task, lambda score: {"scores": (score,) if score else ()}),
    "estimate": Outcome(estimate_task, lambda score: {"scores": (score,) if score else ()}),
}
# By the tag under which a model file holds them.
LINKS: dict[str, type[Link]] = {
    "class link": ClassLink,
    "event link": EventLink,
    "forecast link": ForecastLink,
    "estimate link": EstimateLink,
}


def task_names(options: TrainingOptions) -> list[str]:
    """The tasks that `--task` lists."""
    return [name.strip() for name in (options.task or "").split(",") if name.strip()]


def reading_needs(options: TrainingOptions) -> dict[str, tuple[str, ...]]:
    """The keywords with which `readers.read` gives what the tasks need."""
    needs: dict[str, tuple[str, ...]] = {}
    for outcome, target in map(_outcome, task_names(options)):
        for keyword, names in outcome.needs(target).items() if outcome else ():
            needs[keyword] = needs.get(keyword, ()) + names
    return needs


def make_task(cohort: Cohort, name: str | None, options: TrainingOptions) -> Task:
    """The task of this name; without one, that of all the classes present."""
    outcome, target = _outcome(name or "")
    task = outcome.make(cohort, target, options) if outcome else class_task(cohort, name, options)
    return among(task, options)


def _outcome(name: str) -> tuple[Outcome | None, str]:
    kind, _, target = name.partition(":")
    return OUTCOMES.get(kind.strip().casefold().replace("_", "-")), target.strip()


def among(task: Task, options: TrainingOptions) -> Task:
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
