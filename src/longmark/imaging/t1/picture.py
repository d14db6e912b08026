"""The picture by which users judge a processed scan."""

from __future__ import annotations

import textwrap
from pathlib import Path

import nibabel as nib
import numpy as np
from matplotlib.figure import Figure

from longmark.imaging.t1.normalization import WORKING_MM, Processed
from longmark.imaging.t1.template import Template, affine_of, coarsen

CUTS = ((0, -27), (0, 5), (1, -18), (2, 8))  # axis and millimetres; the first and third cross the hippocampus


def draw(path: Path, title: str, scan: Processed, template: Template, verdict: str) -> None:
    head = scan.head.numpy()
    brightest = 1.3 * np.quantile(head[scan.brain.numpy() > 0], 0.95)
    expected = coarsen(template.tissues[2], WORKING_MM).numpy()
    rows = (
        ("Brain mask", head / brightest, scan.brain.numpy()),
        ("Grey matter", scan.tissues.grey, None),
        ("Registered, with the\ntemplate's white matter", scan.warped.numpy() / brightest, expected),
    )
    figure = Figure(figsize=(12, 9), layout="constrained")
    panels = figure.subplots(len(rows), len(CUTS), width_ratios=[head.shape[int(axis == 0)] for axis, _ in CUTS])
    for row, (label, voxels, outline) in zip(panels, rows, strict=True):
        row[0].set_ylabel(label)
        for panel, (axis, position) in zip(row, CUTS, strict=True):
            index = round(nib.affines.apply_affine(np.linalg.inv(affine_of(scan.head)), [position] * 3)[axis])
            panel.imshow(voxels.take(index, axis).T, origin="lower", cmap="gray", vmin=0, vmax=1)
            if outline is not None:
                panel.contour(outline.take(index, axis).T, [0.5], colors="orange", linewidths=0.7)
            panel.set(xticks=[], yticks=[])
            if axis:
                panel.text(0.02, 0.02, "L", color="cyan", transform=panel.transAxes)
    figure.suptitle("\n".join([*textwrap.wrap(title, 120), *textwrap.wrap(verdict, 120)]), parse_math=False)
    figure.savefig(path, dpi=100)
