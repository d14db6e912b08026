"""Finding the brain in a head, wherever the scanner put it.

Registration only improves on its start, and a start from the centre of mass is drawn into the neck.
"""

from __future__ import annotations

from itertools import product

import ants
import nibabel as nib
import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from longmark.imaging.t1.template import Template, affine_of, coarsen

VOXEL_MM = 5
SCALES = (0.78, 0.85, 0.92, 1.0)  # the template is larger than most heads
PITCHES = (-36, -24, -12, 0, 12, 24, 36)
ROLLS = YAWS = (-15, 0, 15)


def find_brain(head: ants.ANTsImage, template: Template) -> np.ndarray:
    """The matrix from template to head millimetres that correlates best, over sizes, turns and every shift."""
    head = coarsen(head, VOXEL_MM)
    brain, window = (coarsen(image, VOXEL_MM) for image in (template.t1, template.brain_and_rim))
    shape = [fft.next_fast_len(max(size + 8, 240 // VOXEL_MM), real=True) for size in head.shape]
    voxels = head.numpy() / head.max()
    spectrum, spectrum_of_squares = fft.rfftn(voxels, shape), fft.rfftn(voxels**2, shape)

    def best_shift(scale: float, *angles: float) -> tuple[float, np.ndarray]:
        linear = scale * Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
        middle = nib.affines.apply_affine(affine_of(head), np.array(shape) / 2)
        pose = nib.affines.from_matvec(linear, middle - linear @ ants.get_center_of_mass(window))
        to_template = np.linalg.solve(pose @ affine_of(brain), affine_of(head))
        pattern, weights = (
            ndimage.affine_transform(image.numpy(), to_template, output_shape=shape, order=1)
            for image in (brain, window)
        )
        count = weights.sum()
        pattern -= (pattern * weights).sum() / count
        of_weights = fft.rfftn(weights).conj()
        spread = (
            fft.irfftn(spectrum_of_squares * of_weights, shape) - fft.irfftn(spectrum * of_weights, shape) ** 2 / count
        )
        covariance = fft.irfftn(spectrum * fft.rfftn(pattern * weights).conj(), shape)
        correlation = covariance / np.sqrt(np.maximum(spread, 1e-3 * count) * (weights * pattern**2).sum())
        peak = np.array(np.unravel_index(correlation.argmax(), shape))
        half = np.array(shape) / 2
        pose[:3, 3] += affine_of(head)[:3, :3] @ ((peak + half) % shape - half)
        return correlation.max(), pose

    return max((best_shift(*pose) for pose in product(SCALES, PITCHES, ROLLS, YAWS)), key=lambda found: found[0])[1]
