"""Importance on the brain: discs on a glass brain, or the regions of the user's atlas painted."""

from __future__ import annotations

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.path import Path as Curve

from longmark.report.canvas import FONT_SIZE, GREY, HEAT, INK, WIDTH, panel, percent_ticks

if TYPE_CHECKING:
    from longmark.imaging.atlas import Atlas

NUMBERED = 10  # ranks that are written on the brain
SLICES = 4  # in each of the two directions
# Nilearn's outlines: the scale and shift that put each in MNI space, and the millimetres that it spans there.
OUTLINES = {
    "side": ((0.38, 0.38), (-108, -70), (-111, 80)),
    "back": ((0.39, 0.39), (-73, -73), (-76, 76)),
    "top": ((0.36, 0.37), (-71, -107), (-76, 76)),
}


def glass_brain(places: pd.DataFrame) -> Figure:
    """`places` has `x`, `y`, `z`, `importance` and `rank`. Each side view shows its own hemisphere."""
    figure, scale = Figure((WIDTH, 2.55)), Normalize(0, places["importance"].max())
    places, per_mm, left = places.sort_values("importance"), WIDTH / 700, 0.05
    views = (
        ("Left", "side", "y", "z", places["x"] <= 2),
        ("From behind", "back", "x", "z", slice(None)),
        ("Right", "side", "y", "z", places["x"] >= -2),
        ("From above", "top", "x", "y", slice(None)),
    )
    for title, outline, across, up, shown in views:
        span, heights = OUTLINES[outline][2], (-110, 78) if up == "y" else (-88, 100)
        axes = _bare(figure, left, 0.2, (span[1] - span[0]) * per_mm, 188 * per_mm, title, sides=across == "x")
        left += (span[1] - span[0]) * per_mm + 0.01
        axes.set(xlim=span[::-1] if title == "Left" else span, ylim=heights)
        curves, widths = outline_curves(outline)
        axes.add_collection(PathCollection(curves, facecolors="none", edgecolors="#a9afb8", linewidths=widths))
        discs = places[shown]
        shares = np.asarray(scale(discs["importance"].to_numpy()))
        axes.scatter(
            discs[across],
            discs[up],
            20 + 150 * shares,
            colormaps[HEAT](shares),
            edgecolors=GREY,
            linewidths=0.3,
            zorder=2,
        )
        _number(axes, discs[[across, up]].to_numpy(), discs["rank"].to_numpy(), shares)
    _colour_bar(figure, scale, top=2.2)
    return figure


def painted_atlas(atlas: Atlas, regions: pd.DataFrame) -> Figure:
    """Coronal and axial slices through the most important regions. `regions` has `importance` and `rank` by label."""
    from nibabel import as_closest_canonical
    from scipy.ndimage import find_objects

    image = as_closest_canonical(atlas.image)
    labels, zooms = np.asarray(image.dataobj), image.header.get_zooms()
    box = find_objects((labels != 0).view(np.int8))[0]
    labels, scale = labels[box], Normalize(0, regions["importance"].max())
    figure, side = Figure((WIDTH, 4.35)), WIDTH / SLICES
    for axis, top, height in ((1, 0.22, 1.45), (2, 1.98, 1.85)):
        for column, cut in enumerate(_cuts(labels, regions, axis)):
            voxel = np.array([(part.start + part.stop) / 2 for part in box])
            voxel[axis] = box[axis].start + cut
            title = f"{'xyz'[axis]} = {(image.affine @ [*voxel, 1])[axis]:z.0f} mm".replace("-", "\N{MINUS SIGN}")
            axes = _bare(figure, column * side + 0.08, top, side - 0.16, height, title, sides=True)
            _paint(axes, labels.take(cut, axis).T, regions, scale, zooms[3 - axis] / zooms[0])
    _colour_bar(figure, scale, top=3.98)
    return figure


@cache
def outline_curves(view: str) -> tuple[list[Curve], list[float]]:
    """One of nilearn's outlines in MNI space, with line widths. Importing nilearn would double the report's time."""
    home = Path(find_spec("nilearn").origin).parent  # type: ignore[union-attr, arg-type]
    drawing = json.loads((home / "plotting" / "glass_brain_files" / f"brain_schematics_{view}.json").read_bytes())
    stretch, shift, _ = OUTLINES[view]
    by_points = {2: Curve.LINETO, 3: Curve.CURVE3, 4: Curve.CURVE4}
    curves = []
    for line in drawing["paths"]:
        pieces = [item["pts"] for item in line["items"]]
        codes = [code for piece in pieces for code in (Curve.MOVETO, *[by_points[len(piece)]] * (len(piece) - 1))]
        curves.append(Curve(np.concatenate(pieces) * stretch + shift, codes))
    return curves, [0.3 * line["linewidth"] for line in drawing["paths"]]


def _cuts(labels: np.ndarray, regions: pd.DataFrame, axis: int) -> list[int]:
    """Slices that each show the most importance not yet shown."""
    leading = regions.nsmallest(2 * NUMBERED, "rank")
    places = (leading.index.get_indexer(cut.ravel()) for cut in np.moveaxis(labels, axis, 0))
    areas = np.array([np.bincount(place[place >= 0], minlength=len(leading)) for place in places])
    shown, unseen = areas / areas.max(axis=0), leading["importance"].to_numpy() ** 2
    cuts: list[int] = []
    for _ in range(min(SLICES, len(areas))):
        worth = shown @ unseen
        for cut in cuts:
            worth[np.abs(np.arange(len(worth)) - cut) <= len(worth) / 16] = -1
        cuts.append(int(worth.argmax()))
        unseen = unseen * (1 - 0.9 * shown[cuts[-1]])
    return sorted(set(cuts))


def _paint(axes: Axes, cut: np.ndarray, regions: pd.DataFrame, scale: Normalize, aspect: float) -> None:
    from scipy.ndimage import binary_closing, binary_fill_holes, distance_transform_edt

    enlarge = max(1, 300 // max(cut.shape))
    cut = cut.repeat(enlarge, axis=0).repeat(enlarge, axis=1)
    shares = np.asarray(scale(regions["importance"].to_numpy()))
    colours = np.vstack([colormaps[HEAT](shares), to_rgba_array("#dcdfe4")])[regions.index.get_indexer(cut.ravel())]
    colours = colours.reshape(*cut.shape, 4)
    edges = (cut != np.roll(cut, 1, axis=0)) | (cut != np.roll(cut, 1, axis=1))
    # Atlases leave out the white matter. Shading what they enclose makes the slice read as a brain.
    reach = max(cut.shape) // 30 + 1
    enclosed = binary_fill_holes(binary_closing(np.pad(cut != 0, reach), iterations=reach))[reach:-reach, reach:-reach]
    colours[cut == 0], colours[enclosed & (cut == 0)], colours[edges] = to_rgba_array(["white", "#f1f2f4", "#b4b9c1"])
    axes.imshow(colours, origin="lower", aspect=aspect, interpolation="none")
    axes.set_anchor("N")
    numbered = (regions["rank"] <= NUMBERED).to_numpy() & regions.index.isin(pd.unique(cut.ravel()))
    depth = distance_transform_edt(~edges)
    inmost = [np.unravel_index((depth * (cut == label)).argmax(), cut.shape)[::-1] for label in regions.index[numbered]]
    _number(axes, np.array(inmost), regions["rank"].to_numpy()[numbered], shares[numbered], apart=0)


def _number(axes: Axes, points: np.ndarray, ranks: np.ndarray, shares: np.ndarray, apart: float = 11) -> None:
    """Write the leading ranks, leaving out one that a higher rank would cover."""
    written: list[np.ndarray] = []
    for k in np.argsort(ranks):
        if ranks[k] <= NUMBERED and all(np.hypot(*(points[k] - other)) >= apart for other in written):
            (x, y), colour = points[k], "white" if shares[k] > 0.6 else INK
            axes.text(
                x, y, str(ranks[k]), c=colour, size=FONT_SIZE - 2, weight="bold", ha="center", va="center_baseline"
            )
            written.append(points[k])


def _bare(figure: Figure, left: float, top: float, width: float, height: float, title: str, *, sides: bool) -> Axes:
    axes = panel(figure, left, top, width, height)
    axes.set_axis_off()
    axes.text(0.5, 1.035, title, ha="center", color=GREY, transform=axes.transAxes)
    for x, side in ((0.04, "L"), (0.96, "R")) if sides else ():
        axes.text(x, 0.9, side, ha="center", weight="bold", color=GREY, transform=axes.transAxes)
    return axes


def _colour_bar(figure: Figure, scale: Normalize, top: float) -> None:
    axes = panel(figure, 3.2, top, 1.9, 0.08)
    figure.colorbar(ScalarMappable(scale, HEAT), axes, orientation="horizontal")
    axes.spines["outline"].set_visible(False)
    percent_ticks(axes.xaxis)
    axes.text(-0.08, 0.5, "Share of importance", ha="right", va="center", transform=axes.transAxes)
