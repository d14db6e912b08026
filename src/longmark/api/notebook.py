"""Results that display themselves."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from longmark.papers import suite_sections
from longmark.validation import results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(results.Results):
    __doc__ = results.Results.__doc__

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, by the names of their files without the suffix, such as "AD-CN_roc"."""
        from longmark.report.page import figures

        return figures(self, suite_sections(self.options.suite))

    def _repr_html_(self) -> str:
        from longmark.report.page import summary

        return summary(self)
