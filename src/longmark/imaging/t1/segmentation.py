"""Fluid, grey and white matter.

A mixture of three Gaussians finds the white matter, as Atropos would in many times as long. It cannot be trusted with
the fluid: as sulci widen, its fluid class darkens, the boundary with grey matter follows, and the atrophy is hidden.
So a voxel's fluid is read from its intensity, between two levels that atrophy leaves alone.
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


@dataclass(frozen=True)
class Tissues:
    """Shares of each voxel, which are 0 outside the brain."""

    fluid: np.ndarray
    grey: np.ndarray
    white: np.ndarray
    contrast: float  # the smaller step from fluid to grey or grey to white, in standard deviations; negative in T2


def segment(head: np.ndarray, brain: np.ndarray, priors: np.ndarray) -> Tissues:
    """`priors` holds the template's three tissues along its first axis."""
    intensities, priors = head[brain].astype(np.float64), priors[:, brain]
    (_, likely_grey, white), contrast = _mixture(intensities, priors)
    ventricles = ndimage.binary_erosion(brain, iterations=VENTRICLE_DEPTH)[brain] & (priors[0] > 0.8)
    pure_fluid = np.quantile(intensities[ventricles], 0.1)
    pure_grey = np.median(intensities[(priors[1] > 0.9) & (likely_grey > 0.5)])
    fluid = np.interp((intensities - pure_fluid) / (pure_grey - pure_fluid), MIXED, (1, 0))
    maps = np.zeros((3, *head.shape), np.float32)
    maps[:, brain] = fluid, (1 - fluid) * (1 - white), (1 - fluid) * white
    return Tissues(maps[0], maps[1], maps[2], contrast)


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
