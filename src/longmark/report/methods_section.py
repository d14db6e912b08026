"""The methods section, written from the record of what ran."""

from longmark import __version__
from longmark.cohort import SNP
from longmark.report.blocks import Section, paragraph, quoted
from longmark.report.kinds import KINDS
from longmark.text import counted, listed
from longmark.validation.task_results import TaskResults


def methods(tasks: list[TaskResults]) -> Section:
    return Section("Methods", [f"longmark {__version__}"])
