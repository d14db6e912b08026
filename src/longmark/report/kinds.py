"""The table of what the report says and draws for each kind of outcome."""

from typing import Any, Protocol

import pandas as pd

from longmark.outcomes import Cases
from longmark.pipeline.fitted import Pipeline
from longmark.report import class_section, event_section, score_section
from longmark.report.pieces import Block
from longmark.validation.task_results import TaskResults


class Kind(Protocol):
    """A row of the table: a module. Its functions are given a task of that kind, or its results."""

    SCALE: str  # what the headline metric means
    EFFECT: str  # what a feature's contribution is
    ALLELE: str  # what the allele that raises the prediction is called
    CALLS: tuple[str, ...]  # the metrics of a decision, which mean nothing for a method no better than chance

    def title(self, task: Any) -> str:
        """The task in words."""

    def definition(self, found: TaskResults) -> str:
        """Who is studied and what is predicted."""

    def procedure(self, found: TaskResults) -> str:
        """How scores become predictions, and how those are judged."""

    def directions(self, task: Any) -> tuple[str, str]:
        """The words for a feature whose higher values lower the prediction, and for one whose values raise it."""

    def blocks(self, found: TaskResults) -> list[Block]:
        """A closer look at the best method's predictions."""

    def outlook(self, predictions: pd.DataFrame) -> str:
        """One new subject's predictions in words."""

    def courses(self, pipeline: Pipeline, cases: Cases, predictions: pd.DataFrame) -> pd.DataFrame:
        """By `subject` and `month`, what is `predicted` of `name`, with any `low`, `high` and `observed`."""


KINDS: dict[str, Kind] = {"classes": class_section, "events": event_section, "scores": score_section}
