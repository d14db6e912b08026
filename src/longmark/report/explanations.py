"""A one-page picture of each subject's prediction, and of what moved it."""

from __future__ import annotations

import logging
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from longmark.cohort import Cohort, Sample
from longmark.deployment.explain import histories
from longmark.deployment.trained import TrainedModel
from longmark.files import atomic
from longmark.options.study import TrainingOptions
from longmark.report.canvas import BLUE, FAINT, GREY, INK, RED, panel, shortened, styled
from longmark.report.folder import claim, file_stem
from longmark.report.kinds import KINDS, Kind
from longmark.report.pieces import number, paragraph
from longmark.text import listed
from longmark.validation.subjects import is_simulated

MOST_SUBJECTS = 100
WIDTH, MARGIN, ROW, COURSE = 7.2, 0.2, 0.2, 2.0  # inches
HISTORY, VALUE, PLACE, ZERO, REACH = (2.35, 3.45), 4.2, 4.75, 5.95, 0.7  # where the columns lie
SEXES = {"0": "female", "1": "male"}

log = logging.getLogger("longmark")


def draw_explanations(
    model: TrainedModel,
    cohort: Cohort,
    options: TrainingOptions,
    predictions: pd.DataFrame,
    explanations: pd.DataFrame,
    folder: Path,
) -> None:
    """Write a PNG for each of the first subjects, in place of the pictures of an earlier run."""
    subjects, pipeline, everyone = predictions["subject"].unique(), model.pipeline.asked(options), Sample.of(cohort)
    if len(subjects) > MOST_SUBJECTS:
        log.warning(f"Drew the first {MOST_SUBJECTS} of {len(subjects):,} subjects; the table explains them all.")
    subjects, kind = (
        subjects[:MOST_SUBJECTS],
        next(kind for kind in KINDS.values() if isinstance(pipeline.link, kind.LINK)),
    )
    predictions, moves = (t[t["subject"].isin(subjects)].reset_index(drop=True) for t in (predictions, explanations))
    cases = pipeline.link.ask(everyone, options)[0]
    values = histories(pipeline, everyone, cases.sample, moves)
    courses = kind.courses(pipeline, cases.take(np.flatnonzero(cases.members < len(subjects))), predictions)
    paths = claim(folder, "pictures", [f"{file_stem(str(subject))}.png" for subject in subjects])
    with styled():
        for path, subject in zip(paths, subjects, strict=True):
            asked, own, course = (table[table["subject"] == subject] for table in (predictions, moves, courses))
            figure = subject_page(model, kind, asked, own, values[values["row"].isin(own.index)], course)
            with atomic(path) as scratch:
                figure.savefig(scratch, format="png", dpi=130, pil_kwargs={"compress_level": 1})


def subject_page(
    model: TrainedModel,
    kind: Kind,
    asked: pd.DataFrame,
    moves: pd.DataFrame,
    values: pd.DataFrame,
    course: pd.DataFrame,
) -> Figure:
    """One subject's predictions, their course if the outcome has one, and a row for each feature that moved them."""
    first, is_scored = asked.iloc[0], asked.drop(columns="flags").iloc[:, -1].notna().any()
    has_course = is_scored and len(course) > 0
    top = 1.5 + (COURSE if has_course else 0)
    figure = Figure((WIDTH, top + ROW * len(moves) + 0.6 if len(moves) else top - 0.3))
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(figure.get_figheight(), 0))
    page.set_axis_off()
    simulated = " (simulated)" if is_simulated(pd.Index([first["subject"]])) else ""
    _write(page, MARGIN, 0.28, f"Subject {shortened(first['subject'], 40)}{simulated}", size=13)
    _write(page, MARGIN, 0.56, shortened(kind.outlook(asked), 92) if is_scored else "No prediction", size=9.5)
    _write(
        page,
        MARGIN,
        0.77,
        shortened(f"Model: {model.method} for {model.task}. For research use only.", 120),
        color=GREY,
    )
    _write(page, MARGIN, 0.95, shortened(f"Caution: {first['flags']}", 110) if first["flags"] else "", color=RED)
    if has_course:
        _course(panel(figure, 0.85, 1.12, WIDTH - 1.1, COURSE - 0.5), course, values)
    if len(moves):
        _rows(page, top, moves, values)
        _write(page, ZERO, top - 0.15, f"Effect on {shortened(moves['towards'].iloc[0], 18)}", ha="center", color=GREY)
        note = textwrap.fill(_footnote(model, kind, moves, values), 135)
        _write(page, MARGIN, top + ROW * len(moves) + 0.32, note, color=GREY, size=6.5)
    return figure


def _course(axes: Axes, course: pd.DataFrame, values: pd.DataFrame) -> None:
    """The values so far and the prediction with its band, over marks for the visits that were used."""
    name, course = course["name"].iloc[0], course.reindex(columns=["month", "observed", "predicted", "low", "high"])
    past, ahead = course.dropna(subset="observed"), course.dropna(subset="predicted")
    axes.plot(past["month"], past["observed"], "o-", color=INK, linewidth=0.8)
    axes.plot(ahead["month"], ahead["predicted"], "o--" if len(ahead) < 20 else "-", color=BLUE)
    axes.fill_between(ahead["month"], ahead["low"], ahead["high"], color=BLUE, alpha=0.15, linewidth=0)
    axes.vlines(ahead["month"], ahead["low"], ahead["high"], color=BLUE, linewidth=0.6)
    visits = values["month"][values["used"]].unique()
    axes.plot(visits, 0 * visits, "^", color=INK, clip_on=False, transform=axes.get_xaxis_transform())
    axes.set(xlabel="Month (▲: a visit that was used)", ylabel=shortened(name, 26))
    axes.locator_params(nbins=5)
    axes.grid(axis="y")


def _rows(page: Axes, top: float, moves: pd.DataFrame, values: pd.DataFrame) -> None:
    heights = pd.Series(top + ROW * (np.arange(len(moves)) + 0.5), moves.index)
    ends = ZERO + REACH * moves["contribution"] / moves["contribution"].abs().max()
    page.hlines(heights - ROW / 2, MARGIN, WIDTH - MARGIN, FAINT, linewidth=0.5)
    page.hlines(heights, ZERO, ends, list(np.where(ends > ZERO, RED, BLUE)), linewidth=9)
    page.plot([ZERO, ZERO], [top, top + ROW * len(moves)], color=GREY, linewidth=0.6)
    for y, move in zip(heights, moves.itertuples(), strict=True):
        _write(page, MARGIN, y, shortened(move.feature, 32))
        value = number(move.value, ",.0f" if abs(move.value) >= 1000 else ".4g")
        _write(page, VALUE, y, SEXES.get(value, value) if move.feature == "sex" else value, ha="right")
        _write(page, PLACE, y, number(move.z, "+z.1f"), ha="right")
        side = 1 if move.contribution > 0 else -1
        _write(page, ZERO - 0.05 * side, y, number(move.contribution, "+z.2f"), ha="right" if side > 0 else "left")
    _write(page, VALUE, top - 0.15, "Value", ha="right", color=GREY)
    _write(page, PLACE, top - 0.15, "z" if moves["z"].notna().any() else "", ha="right", color=GREY)
    if values["month"].nunique() > 1:
        months, by_row = values["month"], values.groupby("row")["value"]
        x = np.interp(months, (months.min(), months.max()), HISTORY)
        low, high = by_row.transform("min"), by_row.transform("max")
        y = heights[values["row"]].to_numpy() - 0.6 * ROW * ((values["value"] - low) / (high - low) - 0.5).fillna(0)
        breaks = np.flatnonzero(np.diff(values["row"])) + 1
        page.plot(np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan), color=GREY, linewidth=0.6)
        page.scatter(x, y, 7, np.where(values["used"], INK, "white"), edgecolors=INK, linewidths=0.5, zorder=3)
        span = f"Months {months.min():z.0f} to {months.max():z.0f}"
        _write(page, float(np.mean(HISTORY)), top - 0.15, span, ha="center", color=GREY)


def _footnote(model: TrainedModel, kind: Kind, moves: pd.DataFrame, values: pd.DataFrame) -> str:
    months = values["month"][values["used"]].round().drop_duplicates().sort_values()
    norms = pd.DataFrame() if model.norms is None else model.norms[model.norms["feature"].isin(moves["feature"])]
    return paragraph(
        f"Visits used (filled points), by month: {listed(months.map('{:z.0f}'.format), 12)}. Values are the last used."
        if values["month"].nunique() > 1
        else None,
        f"z counts standard deviations from the {'controls' if norms['of_controls'].all() else 'training subjects'}"
        f"{' of that age' if norms['age'].notna().any() else ''}."
        if len(norms)
        else None,
        f"Effects are {kind.EFFECT}, against the average training subject; they are not causes.",
    )


def _write(page: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """Letters that no installed font has become their codes."""
    family = _family_with(frozenset(text) - frozenset(map(chr, range(128))))
    if text:
        legible = text if family else text.encode("ascii", "backslashreplace").decode()
        page.text(x, y, legible, va="center_baseline", family=family, **style)


@cache
def _family_with(letters: frozenset[str]) -> str | None:
    # The last-resort font has a box for every letter.
    others = (font.name for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    for family in dict.fromkeys(["DejaVu Sans", *others]):
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        if all(font.get_char_index(ord(letter)) for letter in letters):
            return family
    return None
