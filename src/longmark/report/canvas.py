"""What every figure shares: the style, a layout in inches, and labels that stay text."""

from __future__ import annotations

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

WIDTH = 3.5  # inches: a journal's column, which is legible on a phone too
ROW = 0.17  # inches for a line of text
FONT_SIZE = 8
INK, GREY, FAINT = "#1c2430", "#68707c", "#e3e6ea"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"
PALETTE = (BLUE, ORANGE, "#009e73", RED, "#cc79a7", "#56b4e9")
DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (1, 2.5)), (0, (2.5, 1.2)))

_STYLE = {
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",  # the reader's fonts draw any script, and an editor can change the text
    "svg.hashsalt": "longmark",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.labelpad": 5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": FONT_SIZE + 0.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": FONT_SIZE - 0.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says, and theirs again afterwards."""
    defaults = {name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Sheet(Figure):
    """A figure that shows itself in a notebook, without pyplot."""

    def _repr_svg_(self) -> str:
        with styled():
            return svg(self).decode()


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes placed in inches from the top left. A layout engine would draw every figure twice."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


def chart(xlabel: str, ylabel: str, entries: int = 0, height: float = 2.3) -> tuple[Figure, Axes]:
    """One pair of axes, with room below for a `key` of this many entries."""
    figure = Sheet((WIDTH, height + 0.58 + ROW * entries))
    axes = panel(figure, 0.62, 0.1, WIDTH - 0.78, height)
    axes.set(xlabel=xlabel, ylabel=ylabel)
    axes.grid()
    return figure, axes


def key(axes: Axes) -> None:
    """The legend of a `chart`."""
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="lower left", handlelength=2.6, labelspacing=0.4)


def entry(label: str) -> str:
    """A label for the `key`, which would skip one that starts with an underscore."""
    return " " + shortened(label, 44)


def rows_chart(rows: float, xlabel: str, left: float = 0.15) -> tuple[Figure, Axes]:
    """Axes with rows at y = 0, 1, ... from the top down, each as high as a line of text."""
    figure = Sheet((WIDTH, ROW * rows + 0.55))
    axes = panel(figure, left, 0.07, WIDTH - left - 0.15, ROW * rows)
    axes.set(ylim=(rows - 0.5, -0.5), yticks=[], xlabel=xlabel)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, axes


def row_text(axes: Axes, x: float, row: float, text: str, **style: Any) -> None:
    """Text at a share of the axes' width. It draws several times faster than a tick label."""
    axes.text(x, row, text, va="center", transform=axes.get_yaxis_transform(), **style)


def shortened(text: str, most: int) -> str:
    """At most that many letters wide, with both ends kept, and without the characters that XML forbids."""
    text = re.sub(r"[\x00-\x20\x7f-\x9f\ufffe\uffff]+", " ", str(text))
    kept = min(len(text), most)
    label = text
    while _letters(label) > most:
        kept -= 1
        label = text[: kept // 3] + "…" + text[len(text) - (kept - kept // 3) :]
    return label


def inches(labels: Sequence[str]) -> float:
    """About how wide the widest label is."""
    return max(map(_letters, labels), default=0) * 0.6 * FONT_SIZE / 72


def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return re.sub(rb"<!DOCTYPE[^>]*>\s*", b"", buffer.getvalue(), count=1)


def _letters(text: str) -> float:
    """Width in average letters."""
    return sum(
        1.7 if c in "MW@%" or unicodedata.east_asian_width(c) in "WF" else 1.2 if c.isupper() else 1 for c in text
    )
