"""Telling whether an image is a grey-matter map in an atlas's space. Headers do not say, so the content must."""

from __future__ import annotations

import nibabel as nib
import numpy as np

SAMPLE_MM = 4.5
MIN_SHIFT_MM = 7
MIN_GAIN = 0.03
MIN_FIT = 0.3  # an atlas of a few structures fits nowhere this well, and so says nothing about a map's place


def displacement(grey: np.ndarray, labelled: np.ndarray, affine: np.ndarray) -> float:
    """How many mm the atlas would have to move to fit the map clearly better; 0 if it fits where it is.

    `labelled` is the share of each of the map's voxels that is in a region. The fit is the share of the grey matter
    that the atlas holds, beyond what an even spread would put there.
    """
    steps = np.maximum(np.rint(SAMPLE_MM / nib.affines.voxel_sizes(affine)), 1).astype(int)
    sample = tuple(slice(None, None, step) for step in steps)
    grey, labelled = grey[sample].clip(0).astype(np.float32), labelled[sample].astype(np.float32)
    if not grey.any():
        return 0
    spectrum = np.fft.rfftn(grey - grey.mean()) * np.fft.rfftn(labelled).conj()
    fits = np.fft.irfftn(spectrum, grey.shape, axes=(0, 1, 2)) / grey.sum()
    half = np.array(grey.shape) // 2
    shift = (np.unravel_index(fits.argmax(), fits.shape) + half) % grey.shape - half
    distance = float(np.linalg.norm(affine[:3, :3] @ (shift * steps)))
    clearly = fits.max() > max(MIN_FIT, fits[0, 0, 0] + MIN_GAIN) and distance >= MIN_SHIFT_MM
    return distance if clearly else 0
