"""A one-page picture of each subject's prediction, and of what moved it."""

from __future__ import annotations

import logging
import textwrap
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path as Curve
from matplotlib.textpath import TextPath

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


class Page:
    """Axes in inches from the top left. Its text is one collection of outlines, which draws several times faster."""

    def __init__(self, height: float) -> None:
        self.figure, self.curves, self.colours = Figure((WIDTH, height)), list[Curve](), list[str]()
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
        self.axes.set_axis_off()

    def write(self, x: float, y: float, text: str, colour: str = INK, size: float = 8, align: float = 0) -> None:
        """Text centred on y, with the share `align` of it to the left of x."""
        if text.strip():
            curve = _outline(text, size)
            self.curves.append(
                Curve(np.add(curve.vertices, (x - align * np.max(curve.vertices, axis=0)[0], y)), curve.codes)
            )
            self.colours.append(colour)

    def finished(self) -> Figure:
        self.axes.add_collection(PathCollection(self.curves, facecolors=self.colours, linewidths=0), autolim=False)
        return self.figure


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
    subjects, kind = subjects[:MOST_SUBJECTS], KINDS[pipeline.link.kind]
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
    page = Page(top + ROW * len(moves) + 0.6 if len(moves) else top - 0.3)
    simulated = " (simulated)" if is_simulated(pd.Index([first["subject"]])) else ""
    page.write(MARGIN, 0.28, f"Subject {shortened(first['subject'], 40)}{simulated}", size=13)
    page.write(MARGIN, 0.56, shortened(kind.outlook(asked), 92) if is_scored else "No prediction", size=9.5)
    page.write(MARGIN, 0.77, shortened(f"Model: {model.method} for {model.task}. For research use only.", 120), GREY)
    page.write(MARGIN, 0.95, shortened(f"Caution: {first['flags']}", 110) if first["flags"] else "", colour=RED)
    if has_course:
        _course(panel(page.figure, 0.85, 1.12, WIDTH - 1.1, COURSE - 0.5), course, values)
    if len(moves):
        _rows(page, top, moves, values)
        page.write(ZERO, top - 0.15, f"Effect on {shortened(moves['towards'].iloc[0], 18)}", align=0.5, colour=GREY)
        for k, line in enumerate(textwrap.wrap(_footnote(model, kind, moves, values), 135)):
            page.write(MARGIN, top + ROW * len(moves) + 0.2 + 0.12 * k, line, GREY, size=6.5)
    return page.finished()


def _course(axes: Axes, course: pd.DataFrame, values: pd.DataFrame) -> None:
    """The values so far and the prediction with its band, over marks for the visits that were used."""
    name, course = course["name"].iloc[0], course.reindex(columns=["month", "observed", "predicted", "low", "high"])
    past, ahead = course.dropna(subset="observed"), course.dropna(subset="predicted")
    axes.plot(past["month"], past["observed"], "o-", color=INK, linewidth=0.8)
    axes.plot(ahead["month"], ahead["predicted"], "o-", color=BLUE, markevery=[len(ahead) - 1])
    axes.fill_between(ahead["month"], ahead["low"], ahead["high"], color=BLUE, alpha=0.15, linewidth=0)
    axes.vlines(*ahead[["month", "low", "high"]].to_numpy()[-1], color=BLUE, linewidth=0.6)
    visits = values["month"][values["used"]].unique()
    later = past[past["month"] > max(visits, default=np.inf)]
    axes.scatter(later["month"], later["observed"], color="white", edgecolors=INK, linewidths=0.8, zorder=3)
    axes.plot(visits, 0 * visits, "^", color=INK, clip_on=False, transform=axes.get_xaxis_transform())
    axes.set(xlabel="Month (▲: a visit that was used)", ylabel=shortened(name, 26))
    axes.locator_params(nbins=5)
    axes.grid(axis="y")


def _rows(page: Page, top: float, moves: pd.DataFrame, values: pd.DataFrame) -> None:
    heights = pd.Series(top + ROW * (np.arange(len(moves)) + 0.5), moves.index)
    ends = ZERO + REACH * moves["contribution"] / moves["contribution"].abs().max()
    page.axes.hlines(heights - ROW / 2, MARGIN, WIDTH - MARGIN, FAINT, linewidth=0.5)
    page.axes.hlines(heights, ZERO, ends, list(np.where(ends > ZERO, RED, BLUE)), linewidth=9)
    page.axes.plot([ZERO, ZERO], [top, top + ROW * len(moves)], color=GREY, linewidth=0.6)
    for y, move in zip(heights, moves.itertuples(), strict=True):
        page.write(MARGIN, y, shortened(move.feature, 32))
        value = number(move.value, ",.0f" if abs(move.value) >= 1000 else ".4g")
        page.write(VALUE, y, SEXES.get(value, value) if move.feature == "sex" else value, align=1)
        page.write(PLACE, y, number(move.z, "+z.1f"), align=1)
        side = 1 if move.contribution > 0 else -1
        page.write(ZERO - 0.05 * side, y, number(move.contribution, "+z.2f"), align=side > 0)
    page.write(VALUE, top - 0.15, "Value", align=1, colour=GREY)
    page.write(PLACE, top - 0.15, "z" if moves["z"].notna().any() else "", align=1, colour=GREY)
    if values["month"].nunique() > 1:
        months, by_row = values["month"], values.groupby("row")["value"]
        x = np.interp(months, (months.min(), months.max()), HISTORY)
        low, high = by_row.transform("min"), by_row.transform("max")
        y = heights[values["row"]].to_numpy() - 0.6 * ROW * ((values["value"] - low) / (high - low) - 0.5).fillna(0)
        breaks = np.flatnonzero(np.diff(values["row"])) + 1
        page.axes.plot(np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan), color=GREY, linewidth=0.6)
        page.axes.scatter(x, y, 7, np.where(values["used"], INK, "white"), edgecolors=INK, linewidths=0.5, zorder=3)
        span = f"Months {months.min():z.0f} to {months.max():z.0f}"
        page.write(float(np.mean(HISTORY)), top - 0.15, span, align=0.5, colour=GREY)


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


@lru_cache(maxsize=4096)
def _outline(text: str, size: float) -> Curve:
    """Text as a curve in inches, with y running down. Letters that no installed font has become their codes."""
    family = _family_with(frozenset(text) - frozenset(map(chr, range(128))))
    text = text if family else text.encode("ascii", "backslashreplace").decode()
    curve = TextPath((0, -0.36 * size), text, size, font_manager.FontProperties(family=[family or "DejaVu Sans"]))
    return Curve(curve.vertices * [1, -1] / 72, curve.codes)


@cache
def _family_with(letters: frozenset[str]) -> str | None:
    # The last-resort font has a box for every letter.
    others = (font.name for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    for family in dict.fromkeys(["DejaVu Sans", *others]):
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        if all(font.get_char_index(ord(letter)) for letter in letters):
            return family
    return None
