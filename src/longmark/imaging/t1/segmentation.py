"""Fluid, grey and white matter: three Gaussians of intensity, mixed at each voxel as the template expects.

Atropos fits the same kind of model, but takes longer than the registration does.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

PRIOR_FLOOR = 0.05  # the priors rule nothing out: lost tissue must show, whatever the template expects
STEPS = 10


@dataclass(frozen=True)
class Tissues:
    """Probabilities, which are 0 outside the brain."""

    fluid: np.ndarray
    grey: np.ndarray
    white: np.ndarray
    contrast: float  # the smaller step from fluid to grey or grey to white, in standard deviations; negative in T2


def segment(head: np.ndarray, brain: np.ndarray, priors: np.ndarray) -> Tissues:
    """Expectation-maximisation. `priors` holds the three tissues along its first axis."""
    intensities, priors = head[brain].astype(np.float64), priors[:, brain]
    log_priors = np.log(priors + PRIOR_FLOOR)
    shares = priors**3  # start from the voxels that the template is sure of
    for _ in range(STEPS):
        weights = shares / shares.sum(axis=1, keepdims=True)
        means = weights @ intensities
        squares = (intensities - means[:, None]) ** 2
        variances = (weights * squares).sum(axis=1, keepdims=True) + 1e-4 * intensities.var()
        shares = softmax(log_priors - (squares / variances + np.log(variances)) / 2, axis=0)
    maps = np.zeros((3, *head.shape), np.float32)
    maps[:, brain] = shares
    contrast = np.diff(means) / np.sqrt((variances[1:, 0] + variances[:-1, 0]) / 2)
    return Tissues(maps[0], maps[1], maps[2], float(contrast.min()))
