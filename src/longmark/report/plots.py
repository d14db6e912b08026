"""The report's charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from longmark.report import canvas
from longmark.report.canvas import BLUE, FEW_CLASSES, GREY, ORANGE, PALETTE, WIDTH, panel, shortened
from longmark.study.reporting.performance import FALSE_ALARMS

DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (1, 2.5)), (0, (2.5, 1.2)))


def intervals(areas: pd.DataFrame, controls: Sequence[str]) -> Figure:
    """One row a method, with `mean`, `low` and `high`; the controls are hollow."""
    figure, axes = canvas.rows_chart([name + " (control)" * (name in controls) for name in areas.index], right=1.45)
    is_control, rows = areas.index.isin(controls), np.arange(len(areas))
    colours = np.where(is_control, GREY, BLUE)
    axes.axvline(0.5, color=GREY, linewidth=0.8, linestyle=DASHES[1])
    axes.hlines(rows, areas["low"], areas["high"], colors=list(colours))
    axes.scatter(
        areas["mean"], rows, 26, np.where(is_control, "white", BLUE), edgecolors=list(colours), zorder=3, clip_on=False
    )
    axes.set(xlim=(min(areas["low"].min(), 0.5) - 0.02, 1), xlabel="AUC (0.5 is chance, 1 is perfect)")
    canvas.margin_text(axes, 1.03, [f"{mean:.2f} ({low:.2f} to {high:.2f})" for mean, low, high in areas.to_numpy()])
    return figure


def discrimination(curves: Sequence[tuple[str, np.ndarray, bool]], calibration: pd.DataFrame, slope: float) -> Figure:
    """ROC curves, each a label, its sensitivities and whether it is a control, beside the calibration curve."""
    named = len(curves) <= len(PALETTE)
    figure = Figure((WIDTH, 3.1 + 0.17 * -(-len(curves) // 2) * named))
    left, right = (_unit_square(figure, x) for x in (0.85, 4.3))
    for k, (label, hits, is_control) in enumerate(curves):
        colour = GREY if is_control else PALETTE[k * named]
        style: dict[str, Any] = {"linestyle": DASHES[k], "zorder": 9 - k} if named else {"linewidth": 0.7, "alpha": 0.6}
        entry = " " + shortened(label, 44)  # a legend would skip a label that starts with an underscore
        left.plot([0, *FALSE_ALARMS], [0, *hits], color=colour, label=entry, clip_on=False, **style)
    left.set(title="ROC", xlabel="1 \N{MINUS SIGN} specificity", ylabel="Sensitivity")
    if named:
        left.legend(loc="upper left", bbox_to_anchor=(-0.2, -0.19), ncols=2, handlelength=2.6)
    right.vlines(calibration["predicted"], calibration["low"], calibration["high"], color=BLUE, linewidth=0.8)
    right.plot(calibration["predicted"], calibration["observed"], "o-", color=BLUE, clip_on=False)
    title = "Calibration" + f" (slope {slope:z.2f})" * bool(np.isfinite(slope))
    right.set(title=title, xlabel="Predicted probability", ylabel="Observed share")
    return figure


def confusion(counts: np.ndarray, shares: np.ndarray, classes: Sequence[str]) -> Figure:
    """Rows are true classes. With many classes, the cells give percentages alone."""
    roomy, names = len(classes) <= FEW_CLASSES, [shortened(name, 20) for name in classes]
    across, down = (min(1.3, 5 / len(classes)), 0.42) if roomy else (min(0.5, 5 / len(classes)), 0.25)
    width, height, upright = across * len(classes), down * len(classes), canvas.inches(names) > across
    top = 0.42 + (canvas.inches(names) if upright else 0.1)
    figure = Figure((WIDTH, top + height + 0.1))
    axes = panel(figure, max((WIDTH - width) / 2, canvas.inches(names) + 0.5), top, width, height)
    _shaded(axes, shares, 1, names, names)
    axes.tick_params(axis="x", rotation=90 * upright)
    axes.set_xlabel("Predicted", weight="bold", labelpad=7)
    axes.set_ylabel("True class", weight="bold", labelpad=7)
    for cell, share in np.ndenumerate(shares):
        text = f"{share:.0%} ({counts[cell]:,.0f})" if roomy else f"{100 * share:.0f}" * bool(counts[cell])
        _cell_text(axes, cell, text, dark=share > 0.55)
    return figure


def importance(biomarkers: pd.DataFrame) -> Figure:
    """Bars of importance, with how often each feature was selected."""
    figure, axes = canvas.rows_chart(list(biomarkers.index), right=1.3, top=0.25)
    rows, variant = np.arange(len(biomarkers)), biomarkers["variant"].to_numpy()
    for members, colour, label in ((~variant, BLUE, "measure"), (variant, ORANGE, "genetic variant")):
        axes.barh(rows[members], biomarkers["importance"][members], 0.68, color=colour, label=label)
    if variant.any() and not variant.all():
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderpad=0, borderaxespad=0.3)
    canvas.percent_ticks(axes.xaxis)
    axes.set_xlabel("Share of the model's importance")
    shares = [f"{share:.0%}" for share in biomarkers["selection_frequency"]]
    inch = 1 / (axes.get_position().width * WIDTH)
    for x, title, column in ((0.45, "Rank", list(map(str, biomarkers["rank"]))), (1.2, "Selected", shares)):
        canvas.margin_text(axes, 1 + x * inch, column, ha="right")
        axes.text(1 + x * inch, -1, title, ha="right", va="center", weight="bold", transform=axes.get_yaxis_transform())
    return figure


def shares_by_order(table: pd.DataFrame, decimals: int) -> Figure:
    """Features down, values of p across."""
    names = [shortened(name, 40) for name in table.index]
    figure = Figure((WIDTH, 0.35 + canvas.ROW * len(table)))
    axes = panel(figure, max(canvas.inches(names) + 0.2, 2.0), 0.3, 4.0, canvas.ROW * len(table))
    most = table.to_numpy().max() or 1
    _shaded(axes, table.to_numpy(), most, [f"p = {p:g}" for p in table], names)
    for cell, share in np.ndenumerate(table.to_numpy()):
        _cell_text(axes, cell, f"{share:.{decimals}%}", dark=share > 0.55 * most)
    return figure


def small_multiples(curves: Mapping[str, pd.DataFrame], xlabel: str, ylabel: str, marker: str) -> Figure:
    """One panel a curve, on one scale. Each has the columns x, y, and the two edges of its band."""
    figure, step = Figure((WIDTH, 2.3)), (WIDTH - 0.6) / len(curves)
    heights = np.concatenate([curve.iloc[:, 1:].to_numpy() for curve in curves.values()])
    margin = 0.04 * np.ptp(heights) + 1e-3
    for k, (title, curve) in enumerate(curves.items()):
        axes, (x, y, low, high) = panel(figure, 0.65 + k * step, 0.25, step - 0.18, 1.6), curve.to_numpy().T
        axes.fill_between(x, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(x, y, marker=marker, color=BLUE)
        axes.set(title=title, xlabel=xlabel, ylim=(heights.min() - margin, heights.max() + margin))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.tick_params(labelleft=k == 0)
        axes.grid(axis="y")
    figure.axes[0].set_ylabel(ylabel)
    return figure


def _unit_square(figure: Figure, left: float) -> Axes:
    axes, ticks = panel(figure, left, 0.25, 2.35, 2.35), [0, 0.25, 0.5, 0.75, 1]
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=ticks, yticks=ticks)
    axes.grid()
    return axes


def _shaded(axes: Axes, values: np.ndarray, most: float, columns: Sequence[str], rows: Sequence[str]) -> None:
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=most, edgecolors="white", linewidth=1)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
    axes.xaxis.set_label_position("top")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _cell_text(axes: Axes, cell: tuple[int, ...], text: str, *, dark: bool) -> None:
    if text:
        axes.text(cell[1] + 0.5, cell[0] + 0.5, text, ha="center", va="center", color="white" if dark else canvas.INK)
