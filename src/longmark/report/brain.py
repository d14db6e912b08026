"""Values on the brain: numbered discs on a glass brain, or the regions of the user's atlas painted."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.path import Path as Curve

from longmark.report.canvas import BLUE, GREY, INK, RED, WIDTH, Sheet, panel, shortened
from longmark.report.pieces import Block, Picture, paragraph
from longmark.report.regions import locate

if TYPE_CHECKING:
    from longmark.imaging.atlas import Atlas

NUMBERED = 10  # regions, each of which is named in the key
MOST_LOCATED = 100  # features, among which they are sought
APART = 19  # mm between the centres of discs
DIVERGING = LinearSegmentedColormap.from_list("diverging", [BLUE, "#f4f4f4", RED]).with_extremes(bad="#c9cdd3")
# The title, nilearn's outline and the axes of each view.
VIEWS = (
    ("Left", "x", "y", "z"),
    ("Right", "x", "y", "z"),
    ("From behind", "y", "x", "z"),
    ("From above", "z", "x", "y"),
)


def brain_map(
    shares: pd.Series,
    ranks: pd.Series | None = None,
    ends: tuple[str, str] | None = None,
    atlas: str | None = None,
    name: str = "brain",
    title: str = "Importance by region",
) -> list[Block]:
    """A picture of the leading features that name a region; none if no feature does.

    Parameters
    ----------
    shares : Series
        By feature, the leading one first. They have a sign if `ends` gives the meanings of the two signs, and are
        then NaN where they have no direction.
    ranks : Series, optional
        The number that each feature carries. By default, its place in `shares`.
    atlas : path, optional
        A label image to paint, if its regions have the features' names.
    name, title
        As in `Picture`.
    """
    table = pd.DataFrame({"share": shares, "rank": range(1, len(shares) + 1) if ranks is None else ranks})
    if atlas:
        from longmark.imaging.atlas import load_atlas

        loaded = load_atlas(atlas)
        regions = table.join(pd.Series(loaded.labels, loaded.names, name="label"), how="inner")
        if len(regions):
            caption = paragraph(
                "Slices of the study's atlas. Numbers are ranks, and pale regions were not used.", _grey(regions)
            )
            return [Picture(name, title, caption, _painted_atlas(loaded, regions, ends))]
    places = locate(table.index[:MOST_LOCATED]).join(table, on="feature")
    places = places[places["feature"].isin(places["feature"].unique()[:NUMBERED])]
    caption = paragraph(
        "The leading features that name a region, with their ranks. Each disc is at or tied to its centre.",
        "A feature that names no side is drawn on both." if places["feature"].duplicated().any() else None,
        _grey(places),
        "The atlas is not painted: none of its regions has the name of a feature." if atlas else None,
    )
    return [Picture(name, title, caption, _glass_brain(places, ends))] if len(places) else []


def _grey(regions: pd.DataFrame) -> str | None:
    return "Grey ones have no clear direction." if regions["share"].isna().any() else None


def _glass_brain(places: pd.DataFrame, ends: tuple[str, str] | None) -> Figure:
    figure, scale = _keyed(places.drop_duplicates("feature").set_index("feature"), ends, top=3.3)
    sides = {"Left": places["x"] <= 2, "Right": places["x"] >= -2}
    for k, (title, outline, across, up) in enumerate(VIEWS):
        axes = _view(figure, k, title, sides=across == "x")
        middle = {"x": 0, "y": -16, "z": 5}
        axes.set(xlim=middle[across] + np.array([105, -105]) * (1 if title == "Left" else -1), aspect="equal")
        axes.set_ylim(middle[up] - 94, middle[up] + 94)
        curves, widths = outlines()[outline]
        axes.add_collection(PathCollection(curves, facecolors="none", edgecolors="#a9afb8", linewidths=widths))
        discs = places[sides.get(title, slice(None))]
        _discs(axes, discs[[across, up]].to_numpy(float), discs, scale, APART)
    return figure


@cache
def outlines() -> dict[str, tuple[list[Curve], list[float]]]:
    """Nilearn's glass brain in MNI space, by direction. Its hundreds of patches are joined, one curve a line width."""
    from nilearn.plotting import plot_glass_brain

    joined = {}
    for direction, view in plot_glass_brain(None, figure=Figure(), annotate=False).axes.items():
        by_width: dict[float, list[Curve]] = {}
        for patch in view.ax.patches:
            curve = patch.get_path().transformed(patch.get_transform() - view.ax.transData)
            by_width.setdefault(0.3 * patch.get_linewidth(), []).append(curve)
        joined[direction] = [Curve.make_compound_path(*curves) for curves in by_width.values()], list(by_width)
    return joined


def _painted_atlas(atlas: Atlas, regions: pd.DataFrame, ends: tuple[str, str] | None) -> Figure:
    """Two coronal and two axial slices through the leading regions."""
    from nibabel import as_closest_canonical
    from scipy.ndimage import distance_transform_edt, find_objects

    image = as_closest_canonical(atlas.image)
    box = find_objects((np.asarray(image.dataobj) != 0).view(np.int8))[0]
    labels, zooms, leading = np.asarray(image.dataobj)[box], image.header.get_zooms(), regions[:NUMBERED]
    figure, scale = _keyed(leading, ends, top=3.3)
    colours = np.vstack([scale.to_rgba(regions["share"].to_numpy()), to_rgba_array("#f1f2f4")])
    for k, (axis, at) in enumerate([(n, cut) for n in (1, 2) for cut in _cuts(labels, leading, n)]):
        voxel = [part.start + at if n == axis else (part.start + part.stop) / 2 for n, part in enumerate(box)]
        title = f"{'xyz'[axis]} = {(image.affine @ [*voxel, 1])[axis]:z.0f} mm".replace("-", "\N{MINUS SIGN}")
        axes, enlarge = _view(figure, k, title, sides=True), max(1, 300 // max(labels.shape))
        cut = labels.take(at, axis).T.repeat(enlarge, axis=0).repeat(enlarge, axis=1)
        pixels = colours[pd.Index(regions["label"]).get_indexer(cut.ravel())].reshape(*cut.shape, 4)
        edges = (cut != np.roll(cut, 1, axis=0)) | (cut != np.roll(cut, 1, axis=1))
        pixels[cut == 0], pixels[edges] = to_rgba_array(["white", "#a9afb8"])
        axes.imshow(pixels, origin="lower", aspect=zooms[3 - axis] / zooms[0], interpolation="none")
        discs, depth = leading[leading["label"].isin(np.unique(cut))], distance_transform_edt(~edges)
        inmost = [
            np.unravel_index(((depth + 1) * (cut == label)).argmax(), cut.shape)[::-1] for label in discs["label"]
        ]
        _discs(axes, np.array(inmost, dtype=float).reshape(-1, 2), discs, scale, max(cut.shape) / 9)
    return figure


def _cuts(labels: np.ndarray, regions: pd.DataFrame, axis: int) -> list[int]:
    """Two slices, which each show the most of the leading regions that is not yet shown."""
    places = (pd.Index(regions["label"]).get_indexer(cut.ravel()) for cut in np.moveaxis(labels, axis, 0))
    areas = np.array([np.bincount(place[place >= 0], minlength=len(regions)) for place in places])
    shown, worth = areas / areas.max(axis=0).clip(min=1), 1 / np.arange(1, len(regions) + 1)
    first = int((shown @ worth).argmax())
    apart = np.abs(np.arange(len(shown)) - first) > len(shown) / 16
    return sorted([first, int((shown @ (worth * (1 - 0.9 * shown[first])) * apart).argmax())])


def _discs(axes: Axes, centres: np.ndarray, discs: pd.DataFrame, scale: ScalarMappable, apart: float) -> None:
    """Each disc takes the nearest free place, so that none hides another or carries another's number."""
    turns = np.arange(400)
    spiral = apart * 0.2 * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    spots = centres.copy()
    for k, (centre, (share, rank)) in enumerate(zip(centres, discs[["share", "rank"]].to_numpy(), strict=True)):
        free = (np.linalg.norm((centre + spiral)[:, None] - spots[:k], axis=2) >= apart).all(axis=1)
        spots[k] = centre + spiral[free.argmax()]
        if free.argmax():
            axes.plot(*np.transpose([centre, spots[k]]), "o-", color=INK, linewidth=0.4, markersize=0.8, zorder=2)
        ink = "white" if abs(share) > 0.7 * scale.get_clim()[1] else INK
        axes.text(
            spots[k, 0], spots[k, 1], f"{rank:.0f}", c=ink, size=6.5, weight="bold", ha="center", va="center_baseline"
        )
    colours = scale.to_rgba(discs["share"].to_numpy())
    axes.scatter(spots[:, 0], spots[:, 1], 105, colours, edgecolors=GREY, linewidths=0.3, zorder=2.5, clip_on=False)


def _view(figure: Figure, k: int, title: str, *, sides: bool) -> Axes:
    axes = panel(figure, 0.03 + k % 2 * WIDTH / 2, 0.17 + k // 2 * 1.58, WIDTH / 2 - 0.06, 1.4)
    axes.set_axis_off()
    axes.text(0.5, 1.02, title, ha="center", color=GREY, transform=axes.transAxes)
    for x, side in ((0.02, "L"), (0.98, "R")) if sides else ():
        axes.text(x, 0.88, side, ha="center", weight="bold", color=GREY, transform=axes.transAxes)
    return axes


def _keyed(regions: pd.DataFrame, ends: tuple[str, str] | None, top: float) -> tuple[Figure, ScalarMappable]:
    """A figure with a colour bar and the regions' names below `top` inches, and its scale."""
    most, lines = regions["share"].abs().fillna(0).max() or 1, -(-len(regions) // 2)
    figure = Sheet((WIDTH, top + 0.55 + 0.14 * lines))
    scale = ScalarMappable(Normalize(-most, most), DIVERGING if ends else "PRGn")
    axes, values = panel(figure, 0.3, top + 0.17, WIDTH - 0.6, 0.08), np.linspace(-most if ends else 0, most, 65)
    axes.imshow(scale.to_rgba(values[None]), aspect="auto", extent=(values[0], most, 0, 1))
    ticks = sorted({values[0], 0, most})
    axes.set(yticks=[], frame_on=False, xticks=ticks, xticklabels=[f"{100 * abs(tick):.2g}%" for tick in ticks])
    for x, meaning in enumerate(ends or ()):
        axes.text(x, 1.7, meaning, ha=("left", "right")[x], size=7, transform=axes.transAxes)
    for k, (name, rank) in enumerate(regions["rank"].items()):
        place = (0.02 + k // lines / 2, 1 - (top + 0.62 + 0.14 * (k % lines)) / figure.get_figheight())
        figure.text(*place, f"{rank}  {shortened(name, 25)}", size=7)
    return figure, scale
