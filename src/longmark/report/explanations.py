"""A one-page picture of what moved each subject's prediction.

Pillow draws them: a hundred pages of text and bars take matplotlib several times as long.
"""

from __future__ import annotations

import logging
import textwrap
from functools import cache, lru_cache
from pathlib import Path

import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from longmark.files import atomic
from longmark.report.canvas import BLUE, FAINT, GREY, INK, RED, shortened
from longmark.report.folder import claim, file_stem
from longmark.validation.subjects import is_simulated

MOST_SUBJECTS = 100
MOST_CLASSES = 4  # whose probabilities are written out
WIDTH, MARGIN, HEADER, FOOTER, ROW, LINE = 1000, 32, 215, 110, 30, 15  # pixels
FOOTNOTE = (
    "Bars show how far each feature moves this subject from the average training subject; they are not causes. The "
    "predicted class is the one whose probability rose most above its share of the training subjects, so it need not "
    "be the most probable. For research use only."
)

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
    for path, (_, prediction) in zip(paths, shown.iterrows(), strict=True):
        page = _page(prediction, moves[moves["subject"] == prediction["subject"]], model_description)
        with atomic(path) as scratch:
            page.save(scratch, compress_level=1, dpi=(140, 140))


def _page(prediction: pd.Series, moves: pd.DataFrame, model_description: str) -> Image.Image:
    page = Image.new("RGB", (WIDTH, HEADER + ROW * len(moves) + FOOTER), "white")
    probabilities = prediction[prediction.index.str.startswith("p_")].astype(float)
    simulated = " (simulated)" * is_simulated(pd.Index([prediction["subject"]]))
    _write(page, MARGIN, 42, f"Subject {shortened(prediction['subject'], 40)}{simulated}", size=25)
    if pd.isna(prediction["predicted"]):
        _write(page, MARGIN, 82, "No prediction: the subject has none of the data that the model needs.", size=20)
    else:
        likeliest = probabilities.nlargest(MOST_CLASSES).items()
        chances = ", ".join(f"{shortened(name.removeprefix('p_'), 16)} {_percent(p)}" for name, p in likeliest)
        _write(page, MARGIN, 82, f"Predicted: {shortened(prediction['predicted'], 55)}", size=20)
        _write(page, MARGIN, 112, f"Probabilities: {chances}")
    _write(page, MARGIN, 136, shortened(f"Model: {model_description}", 105), GREY)
    if prediction["flags"]:
        _write(page, MARGIN, 160, shortened(f"Caution: {prediction['flags']}", 105), RED)
    if len(moves):
        _bars(page, moves, "log odds" if len(probabilities) == 2 else "the class's score")
    for k, line in enumerate(textwrap.wrap(FOOTNOTE, 135)):
        _write(page, MARGIN, page.height - 50 + 19 * k, line, GREY, size=13)
    return page


def _bars(page: Image.Image, moves: pd.DataFrame, unit: str) -> None:
    draw, names = ImageDraw.Draw(page), [shortened(name, 42) for name in moves["feature"]]
    left = MARGIN + max(_lettering(name, LINE).width for name in names)
    middle, bottom = (left + WIDTH - MARGIN) / 2, HEADER + ROW * len(moves)
    pixels = (middle - left - 75) / moves["contribution"].abs().max()
    for row, (name, size) in enumerate(zip(names, moves["contribution"], strict=True)):
        y, end = HEADER + ROW * (row + 0.5), middle + size * pixels
        _write(page, left, y, name, align=1)
        draw.line((left + 8, y, min(middle, end - 60 * (size <= 0)), y), FAINT)
        draw.rectangle((min(middle, end), y - 10, max(middle, end), y + 10), RED if size > 0 else BLUE)
        figure = f"{size:+z.2f}".replace("-", "\N{MINUS SIGN}")
        _write(page, end + (6 if size > 0 else -6), y, figure, size=13, align=float(size <= 0))
    towards = shortened(moves["towards"].iloc[0], 16)
    draw.line((middle, HEADER - 26, middle, bottom + 4), GREY)
    _write(page, middle - 12, HEADER - 16, f"← away from {towards}", BLUE, align=1)
    _write(page, middle + 12, HEADER - 16, f"towards {towards} →", RED)
    _write(page, middle, bottom + 22, f"Change in {unit}", align=0.5)


def _write(
    page: Image.Image, x: float, y: float, text: str, colour: str = INK, size: int = LINE, align: float = 0
) -> None:
    """Text centred on y, with the share `align` of it to the left of x."""
    mask = _lettering(text, size)
    page.paste(colour, (round(x - align * mask.width), round(y - mask.height / 2)), mask)


@lru_cache(maxsize=2048)
def _lettering(text: str, size: int) -> Image.Image:
    """Text as a mask; most of it is the same on every page. Letters that no installed font has become their codes."""
    path = _font_with(frozenset(text) - frozenset(map(chr, range(128))))
    if path is None:
        return _lettering(text.encode("ascii", "backslashreplace").decode(), size)
    font = ImageFont.truetype(path, size)
    mask = Image.new("L", (int(font.getlength(text)) + 2, 2 * size))
    ImageDraw.Draw(mask).text((1, size), text, 255, font, anchor="lm")
    return mask


@cache
def _font_with(letters: frozenset[str]) -> str | None:
    usual = font_manager.findfont("DejaVu Sans:normal:weight=normal")
    # The last-resort font has a box for every letter.
    others = (font.fname for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    for path in (usual, *others):
        if all(font_manager.get_font(path).get_char_index(ord(letter)) for letter in letters):
            return str(path)
    return None


def _percent(p: float) -> str:
    """Never rounded to certainty."""
    return "under 1%" if p < 0.01 else "over 99%" if p > 0.99 else f"{p:.0%}"
