"""What every figure shares: the style, a layout in inches, and labels that stay text."""

from __future__ import annotations

import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

WIDTH = 7.2  # inches: the full width of a journal's page
ROW = 0.21  # inches for one row of a bar or interval chart
FONT_SIZE = 8
FEW_CLASSES = 5  # as many as fit side by side
INK, GREY, FAINT = "#1c2430", "#737b87", "#e3e6ea"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"
PALETTE = (BLUE, ORANGE, "#009e73", RED, "#cc79a7", "#56b4e9")
HEAT = "YlOrRd"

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


def panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Axes placed in inches from the top left. A layout engine would draw every figure twice."""
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


def rows_chart(labels: Sequence[str], right: float, top: float = 0.1) -> tuple[Figure, Axes]:
    """A chart with one labelled row for each label, from the top down, at y = 0, 1, ..."""
    labels = [shortened(label, 46) for label in labels]
    left = max(inches(labels) + 0.2, 1.2)
    figure = Figure((WIDTH, top + ROW * len(labels) + 0.47))
    axes = panel(figure, left, top, WIDTH - left - right, ROW * len(labels))
    axes.set(ylim=(len(labels) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    margin_text(axes, -0.012, labels, ha="right")
    return figure, axes


def margin_text(axes: Axes, x: float, labels: Sequence[str], **style: object) -> None:
    """One label a row, at a share of the axes' width. Plain text draws several times faster than tick labels."""
    for row, label in enumerate(labels):
        axes.text(x, row, label, va="center", transform=axes.get_yaxis_transform(), **style)  # type: ignore[arg-type]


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


def percent_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return re.sub(rb"<!DOCTYPE[^>]*>\s*", b"", buffer.getvalue(), count=1)


def _letters(text: str) -> float:
    """Width in average letters."""
    return sum(
        1.7 if c in "MW@%" or unicodedata.east_asian_width(c) in "WF" else 1.2 if c.isupper() else 1 for c in text
    )
