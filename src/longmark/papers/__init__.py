"""The two papers. Each has a module with its `SUITE` of experiments, and the `section` that reports them."""

from importlib import import_module
from typing import Any


def paper_of(suite: str) -> Any:
    """A paper's module. It is imported only when asked for, since it draws."""
    return import_module(f"longmark.papers.{suite}_paper")


def suite_sections(suite: str | None) -> list[Any]:
    """What a suite, if there is one, adds to the report."""
    return [paper_of(suite).section] if suite else []
