"""The pieces that the page is made of, and how numbers are written in them.

In titles, captions and paragraphs, a method's name stands between backticks.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from longmark.validation.task_results import TaskResults


@dataclass(frozen=True)
class Picture:
    """A figure of the page. `name` goes into its file's."""

    name: str
    title: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Table:
    """A table of the page. `name` goes into its file's.

    Attributes
    ----------
    header, rows : text. In a cell, what follows a line break is set smaller.
    labels : how many of the first columns hold words; the rest hold figures.
    data : what the CSV file holds; by default, the cells.
    folded : whether it opens only on a click, being long and for reference.
    """

    name: str
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    data: pd.DataFrame | None = None
    folded: bool = False


class Finding(NamedTuple):
    """A question, its answer in a word or two, and the reason."""

    question: str
    answer: str
    reason: str


class Remark(NamedTuple):
    """A paragraph that must not be overlooked."""

    remark: str


Block = Picture | Table | Finding | Remark | str


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A block that is text is a paragraph. A section without blocks is left out."""

    title: str
    blocks: Sequence[Block]


def number(value: float, form: str = "z.2f") -> str:
    """With a true minus sign; empty if unknown."""
    return "" if pd.isna(value) else format(value, form).replace("-", "\N{MINUS SIGN}")


def interval(low: float, high: float, form: str = "z.2f") -> str:
    return "" if pd.isna(low) else f"{number(low, form)} to {number(high, form)}"


def estimate(mean: float, low: float, high: float, form: str = "z.2f", marks: str = "") -> str:
    """A cell with a value over its interval."""
    return f"{number(mean, form)}{marks}\n{interval(low, high, form)}".strip()


def digits(typical: float, extra: int = 0) -> str:
    """The format for values of about this size, in any unit."""
    power = int(f"{typical:e}".partition("e")[2] or 0)
    return f"z,.{max(0, extra + (2 - power if power >= 0 else 1 - power))}f"


def p_value(p: float) -> str:
    """Never rounded across the threshold of 0.05."""
    return "< 0.001" if p < 0.001 else number(min(p, 0.049) if p < 0.05 else p, ".2f" if p >= 0.1 else ".3f")


def percent(chance: float) -> str:
    """Never rounded to certainty."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def paragraph(*sentences: str | None) -> str:
    """The sentences that are not empty."""
    return " ".join(filter(None, sentences))


def labelled(found: TaskResults, most: int) -> dict[str, str]:
    """The labels of this many leading methods and of the controls, by their names."""
    return {name: name for name in found.contenders[:most]} | {name: f"{name} (control)" for name in found.controls}


def form_of(found: TaskResults, metric: str | None = None, extra: int = 0) -> str:
    """The format of a metric, by default the headline."""
    metric = metric or found.task.headline
    is_bounded = found.task.metrics[metric].bounds[1] <= 2
    return digits(0.5 if is_bounded else found.metrics.loc[(metric, found.best), "mean"], extra)


def quoted(methods: Iterable[str]) -> list[str]:
    return [f"`{name}`" for name in methods]
