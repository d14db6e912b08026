"""Results as one HTML page and its figures. Each module draws a section; the statistics come from the layers below."""

from longmark.report.page import prepare_report, write_report

__all__ = ["prepare_report", "write_report"]
