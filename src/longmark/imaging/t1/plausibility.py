"""Figures that tell a processed scan from a silent failure."""

from __future__ import annotations

import numpy as np

from longmark.imaging.t1.normalization import WORKING_MM, Processed
from longmark.imaging.t1.template import Template, coarsen
from longmark.imaging.volumes import voxel_volume

# Wide enough for atrophy and for small and large adults: leaving out the most ill would bias a study.
LIMITS = {
    "brain_in_view": (0.98, 1, "The scan does not cover the whole brain"),
    "template_correlation": (0.55, 1, "It does not match the template, so its header or its contrast may be wrong"),
    "tissue_contrast": (1.5, np.inf, "Its tissues are not as distinct as in a T1 scan"),
    "icv_ml": (800, 2300, "The head size is not an adult's"),
    "stretch": (1, 1.35, "The head's proportions are implausible"),
    "grey_share": (0.25, 0.7, "The share of grey matter is implausible"),
    "white_share": (0.15, 0.55, "The share of white matter is implausible"),
    "least_jacobian": (0.01, np.inf, "The registration folds the brain"),
    "grey_kept": (0.95, 1.05, "Modulation did not keep the amount of grey matter"),
}


def figures_of(scan: Processed, template: Template) -> dict[str, float]:
    inside = coarsen(template.brain, WORKING_MM).numpy() > 0.5
    voxel_ml = WORKING_MM**3 * voxel_volume(scan.to_scan) / 1000
    tissues, brain = scan.tissues, scan.brain.sum()
    scales = np.linalg.svd(scan.to_scan[:3, :3], compute_uv=False)
    figures = {
        "icv_ml": inside.sum() * voxel_ml,
        "grey_matter_ml": tissues.grey.sum() * voxel_ml,
        "white_matter_ml": tissues.white.sum() * voxel_ml,
        "fluid_ml": tissues.fluid.sum() * voxel_ml,
        "brain_in_view": np.mean(scan.head.numpy()[inside] > 0),
        "template_correlation": np.corrcoef(
            scan.warped.numpy()[inside], coarsen(template.t1, WORKING_MM).numpy()[inside]
        )[0, 1],
        "tissue_contrast": tissues.contrast,
        "stretch": scales[0] / scales[-1],
        "grey_share": tissues.grey.sum() / brain,
        "white_share": tissues.white.sum() / brain,
        "least_jacobian": scan.jacobian.numpy()[inside].min(),
        "grey_kept": scan.modulated.sum() / voxel_volume(scan.to_scan) / tissues.grey.sum(),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def problems_in(figures: dict[str, float]) -> list[str]:
    return [
        f"{problem} ({name} is {figures[name]:g}, outside {low:g} to {high:g})."
        for name, (low, high, problem) in LIMITS.items()
        if not low <= figures[name] <= high
    ]
