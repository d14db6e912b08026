"""Fluid, grey and white matter.

A mixture of three Gaussians finds the white matter, as Atropos would in many times as long. It cannot be trusted with
the fluid: as sulci widen, its fluid class darkens, the boundary with grey matter follows, and the atrophy is hidden.
So a voxel's fluid is read from its intensity, between two levels that atrophy leaves alone.

A voxel that is part fluid and part white matter has grey matter's intensity. Such voxels line the ventricles, and grow
in number with them, so there the tissue behind a voxel decides what it holds.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import softmax

PRIOR_FLOOR = 0.05  # the priors rule nothing out: lost tissue must show, whatever the template expects
STEPS = 10
VENTRICLE_DEPTH = 12  # voxels below the brain's surface
MIXED = (0.3, 0.9)  # on the way from fluid's intensity to grey matter's; the ends allow for noise and membranes
RIM_DEPTH = 1.8  # voxels from a ventricle: those that touch it, if only at a corner


@dataclass(frozen=True)
class Tissues:
    """Shares of each voxel, which are 0 outside the brain."""

    fluid: np.ndarray
    grey: np.ndarray
    white: np.ndarray
    contrast: float  # the smaller step from fluid to grey or grey to white, in standard deviations; negative in T2


def segment(head: np.ndarray, brain: np.ndarray, priors: np.ndarray, ventricles: np.ndarray) -> Tissues:
    """Split a brain into tissues. `priors` (3, x, y, z) and `ventricles` are the template's, on the head's grid."""
    intensities, priors = head[brain].astype(np.float64), priors[:, brain]
    (_, likely_grey, white), contrast = _mixture(intensities, priors)
    deep_fluid = ndimage.binary_erosion(brain, iterations=VENTRICLE_DEPTH)[brain] & (priors[0] > 0.8)
    pure_fluid = np.quantile(intensities[deep_fluid], 0.1)
    pure_grey = np.median(intensities[(priors[1] > 0.9) & (likely_grey > 0.5)])
    fluid = np.interp((intensities - pure_fluid) / (pure_grey - pure_fluid), MIXED, (1, 0))
    maps = np.zeros((3, *head.shape), np.float32)
    maps[:, brain] = fluid, (1 - fluid) * (1 - white), (1 - fluid) * white
    whiteness = ((head - pure_fluid) / (np.median(intensities[white > 0.9]) - pure_fluid)).clip(0, 1)
    moved = maps[1] * _rim_on_white(maps, ventricles)
    return Tissues(maps[0] + moved * (1 - whiteness), maps[1] - moved, maps[2] + moved * whiteness, contrast)


def _rim_on_white(maps: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """1 in the ventricles and where their rim has white matter behind it; 0 elsewhere, as at the caudate."""
    fluid, grey, white = maps
    within_reach = (fluid > 0.5) & (expected > 0)
    ventricles = ndimage.binary_propagation(within_reach & (expected > 1), mask=within_reach)
    depth = ndimage.distance_transform_edt(~ventricles)
    behind = (depth > RIM_DEPTH) & (depth <= 2 * RIM_DEPTH)
    white_behind, tissue_behind = (ndimage.gaussian_filter(tissue * behind, 1) for tissue in (white, grey + white))
    share = np.divide(white_behind, tissue_behind, out=np.ones_like(white), where=tissue_behind > 0)
    return np.interp(share, (0.3, 0.6), (0, 1)) * (depth <= RIM_DEPTH)


def _mixture(intensities: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, float]:
    """Each tissue's probability at each voxel, by expectation-maximisation, and the contrast between the tissues."""
    log_priors = np.log(priors + PRIOR_FLOOR)
    shares = priors**3  # start from the voxels that the template is sure of
    for _ in range(STEPS):
        weights = shares / shares.sum(axis=1, keepdims=True)
        means = weights @ intensities
        squares = (intensities - means[:, None]) ** 2
        variances = (weights * squares).sum(axis=1, keepdims=True) + 1e-4 * intensities.var()
        shares = softmax(log_priors - (squares / variances + np.log(variances)) / 2, axis=0)
    contrast = np.diff(means) / np.sqrt((variances[1:, 0] + variances[:-1, 0]) / 2)
    return shares, float(contrast.min())
