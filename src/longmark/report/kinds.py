"""The table of what the report says and draws for each kind of outcome."""

from collections.abc import Callable
from typing import Any, NamedTuple

from longmark.report import class_section
from longmark.report.blocks import Block
from longmark.validation.task_results import TaskResults


class Kind(NamedTuple):
    """A row of the table. The functions are given a task of that kind, or its results.

    Attributes
    ----------
    title : the task in words.
    definition : who is studied and what is predicted.
    directions : the words for a feature whose higher values lower the prediction, and for one whose values raise it.
    blocks : a closer look at the best method's predictions.
    scale : what the headline metric means.
    procedure : how scores become predictions, and how those are judged, for the methods paragraph.
    calls : the metrics of a decision, which mean nothing for a method that is no better than chance.
    """

    title: Callable[[Any], str]
    definition: Callable[[TaskResults], str]
    directions: Callable[[Any], tuple[str, str]]
    blocks: Callable[[TaskResults], list[Block]]
    scale: str
    procedure: Callable[[TaskResults], str]
    calls: tuple[str, ...] = ()


def _of(module: Any, *calls: str) -> Kind:
    return Kind(
        module.title, module.definition, module.directions, module.blocks, module.SCALE, module.procedure, calls
    )


KINDS = {
    "classes": _of(class_section, *class_section.CALLS),
}
