"""Results as figures and one HTML page. Every statistic comes from `longmark.study`."""

from longmark.report.page import write_report

__all__ = ["write_report"]
