"""The charts that several sections share."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from longmark.report import canvas
from longmark.report.canvas import BLUE, DASHES, GREY, PALETTE, RED, shortened
from longmark.report.pieces import digits, interval, number


def intervals(table: pd.DataFrame, xlabel: str, line: float | None = None, hollow: Collection[str] = ()) -> Figure:
    """A forest plot of a table whose columns are a value and the ends of its interval, with a line to compare with."""
    figure, axes = canvas.rows_chart(2 * len(table), xlabel)
    (mean, low, high), rows = table.to_numpy(float).T, 2 * np.arange(len(table)) + 0.85
    is_hollow, form = table.index.isin(hollow), digits(np.abs(np.nan_to_num(mean)).max())
    colours = list(np.where(is_hollow, GREY, BLUE))
    if line is not None:
        axes.vlines(np.full(len(rows), line), rows - 0.45, rows + 0.45, GREY, linewidth=0.8)
    axes.hlines(rows, low, high, colors=colours)
    axes.scatter(mean, rows, 22, np.where(is_hollow, "white", BLUE), edgecolors=colours, zorder=3)
    axes.hlines(rows, 0, 1, canvas.FAINT, linewidth=0.6, zorder=0, transform=axes.get_yaxis_transform())
    for k, label in enumerate(table.index):
        value = number(mean[k], form) + ("" if np.isnan(low[k]) else f" ({interval(low[k], high[k], form)})")
        canvas.row_text(axes, 0, 2 * k, shortened(label, max(58 - len(value), 20)), size=7)
        canvas.row_text(axes, 1, 2 * k, value, ha="right", color=GREY, size=7)
    return figure


def lines(curves: Mapping[str, pd.DataFrame], xlabel: str, ylabel: str, grey: Collection[str] = ()) -> Figure:
    """Named curves. Each has the columns x and y, and may have two more for the edges of a band."""
    named = 1 < len(curves) <= 2 * len(PALETTE)
    figure, axes = canvas.chart(xlabel, ylabel, len(curves) if named else 0)
    for k, (label, curve) in enumerate(curves.items()):
        (x, y, *band), colour = curve.to_numpy(float).T, GREY if label in grey else PALETTE[k % len(PALETTE)]
        marker, dashes = "o" if len(x) <= 12 else "", DASHES[(k + k // len(DASHES)) % len(DASHES)]
        axes.plot(x, y, color=colour, linestyle=dashes, marker=marker, label=canvas.entry(label), zorder=30 - k)
        if band:
            axes.fill_between(x, band[0], band[1], color=colour, alpha=0.15, linewidth=0)
    if named:
        canvas.key(axes)
    return figure


def agreement(curves: Mapping[str, pd.DataFrame], xlabel: str, ylabel: str) -> Figure:
    """`observed`, with its interval `low` to `high`, against `predicted`, beside the diagonal."""
    figure = lines({label: curve[["predicted", "observed"]] for label, curve in curves.items()}, xlabel, ylabel)
    axes = figure.axes[0]
    for line, curve in zip(axes.lines, curves.values(), strict=True):
        axes.vlines(curve["predicted"], curve["low"], curve["high"], color=line.get_color(), linewidth=0.8)
    diagonal(axes)
    return figure


def diagonal(axes: Axes) -> None:
    """Give both axes one range, and draw the line on which they agree."""
    ends = min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1])
    axes.plot(ends, ends, color=GREY, linewidth=0.6)
    axes.set(xlim=ends, ylim=ends)


def importance(shares: pd.Series, signs: np.ndarray, meanings: Sequence[str], faint: np.ndarray) -> Figure:
    """Bars of importance. `meanings` are those of the signs -1, 0 and 1, and `faint` bars are hollow."""
    labels, present = [shortened(name, 28) for name in shares.index], np.unique(signs)
    figure, axes = canvas.rows_chart(len(shares), "Share of importance (%)", max(canvas.inches(labels) + 0.1, 1))
    figure.set_figheight(figure.get_figheight() + canvas.ROW * len(present))
    height, box = canvas.ROW * len(shares) / figure.get_figheight(), axes.get_position()
    axes.set_position((box.x0, 0.985 - height, box.width, height))
    colours = np.array([BLUE, GREY, RED])
    own = colours[signs + 1]
    axes.barh(range(len(shares)), 100 * shares, 0.65, color=np.where(faint, "white", own), edgecolor=own)
    for sign in present:
        axes.plot([], [], color=colours[sign + 1], linewidth=5, label=canvas.entry(meanings[sign + 1]))
    for row, label in enumerate(labels):
        canvas.row_text(axes, -0.02, row, label, ha="right")
    canvas.key(axes)
    return figure
