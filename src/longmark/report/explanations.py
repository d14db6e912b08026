"""A one-page picture of what moved each subject's prediction."""

from __future__ import annotations

import logging
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from longmark.files import atomic
from longmark.report import canvas
from longmark.report.canvas import BLUE, GREY, RED, shortened
from longmark.report.folder import claim, file_stem
from longmark.study.reporting.subjects import is_simulated

MOST_SUBJECTS = 100
HEADER, FOOTER = 1.5, 0.6  # inches
MOST_CLASSES = 4  # whose probabilities are written out

log = logging.getLogger("longmark")


def draw_explanations(
    predictions: pd.DataFrame, explanations: pd.DataFrame, model_description: str, folder: Path
) -> None:
    """Write a PNG for each of the first subjects, in place of the pictures of an earlier run."""
    shown = predictions.head(MOST_SUBJECTS)
    if len(predictions) > len(shown):
        log.warning(f"Drew the first {len(shown)} of {len(predictions):,} subjects; the table explains them all.")
    moves = explanations[explanations["subject"].isin(shown["subject"])]
    paths = claim(Path(folder), "pictures", [f"{file_stem(str(subject))}.png" for subject in shown["subject"]])
    with canvas.styled():
        for path, (_, prediction) in zip(paths, shown.iterrows(), strict=True):
            figure = _page(prediction, moves[moves["subject"] == prediction["subject"]], model_description)
            with atomic(path) as scratch:
                figure.savefig(scratch, dpi=130, pil_kwargs={"compress_level": 2})


def _page(prediction: pd.Series, moves: pd.DataFrame, model_description: str) -> Figure:
    classes = prediction.index[prediction.index.str.startswith("p_")]
    figure = _bars(moves, len(classes)) if len(moves) else Figure((canvas.WIDTH, HEADER + FOOTER))
    height = figure.get_figheight()

    def write(top: float, text: str, **style: object) -> None:
        figure.text(0.03, 1 - top / height, text, va="top", **style)  # type: ignore[arg-type]

    simulated = " (simulated)" * is_simulated(pd.Index([prediction["subject"]]))
    write(0.18, f"Subject {shortened(prediction['subject'], 40)}{simulated}", size=13, weight="bold")
    if pd.isna(prediction["predicted"]):
        write(0.5, "No prediction: the subject has none of the data that the model needs.", size=10)
    else:
        probabilities = prediction[classes].astype(float).nlargest(MOST_CLASSES)
        chances = ", ".join(f"{shortened(name[2:], 16)} {_percent(p)}" for name, p in probabilities.items())
        write(0.5, f"Predicted: {shortened(prediction['predicted'], 50)}", size=10, weight="bold")
        write(0.72, f"Probabilities: {chances}")
    write(0.9, shortened(f"Model: {model_description}", 100), color=GREY)
    if prediction["flags"]:
        write(1.08, shortened(f"Caution: {prediction['flags']}", 90), color=RED, weight="bold")
    footer = (
        "Bars show how far each feature moves this subject from the average training subject; they are not causes. "
        "The predicted class is the one whose probability rose most above its share of the training subjects, so it "
        "need not be the most probable. For research use only."
    )
    write(height - FOOTER + 0.08, textwrap.fill(footer, 130), size=7, color=GREY)
    return figure


def _bars(moves: pd.DataFrame, classes: int) -> Figure:
    figure, axes = canvas.rows_chart(list(moves["feature"]), right=0.3, top=HEADER, bottom=FOOTER + 0.5)
    sizes, towards = moves["contribution"].to_numpy(), shortened(moves["towards"].iloc[0], 16)
    reach = 1.25 * np.abs(sizes).max()
    bars = axes.barh(np.arange(len(sizes)), sizes, 0.68, color=np.where(sizes > 0, RED, BLUE))
    axes.bar_label(bars, [f"{size:+.2f}".replace("-", "\N{MINUS SIGN}") for size in sizes], padding=3, size=7)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlim=(-reach, reach), xlabel="Change in " + ("log odds" if classes == 2 else "the class's score"))
    axes.locator_params(axis="x", nbins=6)
    axes.text(0.48, 1.02, f"← away from {towards}", ha="right", color=BLUE, transform=axes.transAxes)
    axes.text(0.52, 1.02, f"towards {towards} →", color=RED, transform=axes.transAxes)
    return figure


def _percent(p: float) -> str:
    """Never rounded to certainty."""
    return "under 1%" if p < 0.01 else "over 99%" if p > 0.99 else f"{p:.0%}"
