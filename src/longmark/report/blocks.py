"""The pieces that a section of the page is made of, and how numbers are written in them."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "f1_weighted": "Weighted F1",
    "brier": "Brier score",
}


@dataclass(frozen=True)
class Picture:
    """`name` goes into the file's. In titles and captions, method names stand between backticks."""

    name: str
    title: str
    caption: str
    svg: bytes

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.svg).decode()


@dataclass(frozen=True)
class Table:
    """A cell is text or a `Cell`. The first `labels` columns are words, and the rest figures."""

    title: str
    caption: str
    header: list[str]
    rows: list[list[str | Cell]]
    labels: int = 1


class Cell(NamedTuple):
    """Text with a smaller line under it."""

    text: str
    detail: str


@dataclass(frozen=True)
class Section:
    """A block that is text is a paragraph. `files` are tables to save, by name."""

    title: str
    blocks: list[Picture | Table | str]
    files: dict[str, pd.DataFrame] = field(default_factory=dict)


def number(value: float, form: str = ".2f") -> str:
    return "" if pd.isna(value) else format(value, form).replace("-", "\N{MINUS SIGN}")


def estimate(mean: float, low: float, high: float, form: str = ".2f", marks: str = "") -> Cell:
    return Cell(
        number(mean, form) + marks, "" if pd.isna(low) else f"{number(low, form)}\N{EN DASH}{number(high, form)}"
    )
