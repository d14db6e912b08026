"""nilearn's bundled ICBM152 2009a brain and tissue maps as ANTs images, and the way to and from such images.

ANTs calls its axes LPS. Here every image has RAS axes instead, which registration cannot tell apart.
"""

from __future__ import annotations

from dataclasses import dataclass

import ants
import nibabel as nib
import numpy as np
from nilearn import datasets
from scipy import ndimage

RIM_MM = 4  # T1 is dark this far outside the brain, in fluid and bone, as the template's background is


@dataclass(frozen=True)
class Template:
    """Images at 1 mm. `tissues` are the probabilities of fluid, grey matter and white matter."""

    t1: ants.ANTsImage
    brain: ants.ANTsImage
    brain_and_rim: ants.ANTsImage
    tissues: tuple[ants.ANTsImage, ...]


def load_template() -> Template:
    image = datasets.load_mni152_template()
    loaders = (datasets.load_mni152_gm_template, datasets.load_mni152_wm_template)
    t1, (grey, white) = image.get_fdata(), (load().get_fdata() for load in loaders)
    brain = t1 > 0
    with_rim = ndimage.distance_transform_edt(~brain) <= RIM_MM
    box = _box(with_rim, margin=6)
    affine = image.slicer[box].affine
    volumes = (t1, brain, with_rim, np.clip(1 - grey - white, 0, 1), grey, white)
    t1, brain, with_rim, *tissues = (to_ants(volume[box], affine) for volume in volumes)
    return Template(t1, brain, with_rim, tuple(tissues))


def to_ants(voxels: np.ndarray, affine: np.ndarray) -> ants.ANTsImage:
    spacing = nib.affines.voxel_sizes(affine)
    return ants.from_numpy(voxels.astype(np.float32), tuple(affine[:3, 3]), tuple(spacing), affine[:3, :3] / spacing)


def affine_of(image: ants.ANTsImage) -> np.ndarray:
    return nib.affines.from_matvec(image.direction * image.spacing, image.origin)


def blur(image: ants.ANTsImage, size: float) -> ants.ANTsImage:
    """Smooth to the sharpness of `size` mm voxels, so that noise averages out when they are sampled."""
    sigmas = np.sqrt(np.maximum((size / np.array(image.spacing)) ** 2 - 1, 0)) / 2.355
    return image.new_image_like(ndimage.gaussian_filter(image.numpy(), sigmas))


def coarsen(image: ants.ANTsImage, size: float) -> ants.ANTsImage:
    return regrid(blur(image, size), np.full(3, size), np.ceil(np.multiply(image.shape, image.spacing) / size))


def regrid(image: ants.ANTsImage, spacing: np.ndarray, shape: np.ndarray) -> ants.ANTsImage:
    """Interpolate on a grid with the same corner and axes. Unlike ANTs, this leaves no zeros at the far edges."""
    steps, counts = np.divide(spacing, image.spacing), tuple(map(int, shape))
    voxels = ndimage.affine_transform(image.numpy(), steps, output_shape=counts, order=1, mode="nearest")
    return to_ants(voxels, affine_of(image) @ np.diag([*steps, 1]))


def as_mask(image: ants.ANTsImage, above: float = 0.5) -> ants.ANTsImage:
    """N4 reads a mask's memory as floats whatever its type, and a comparison gives bytes."""
    return (image > above).clone("float")


def _box(mask: np.ndarray, margin: int) -> tuple[slice, ...]:
    (box,) = ndimage.find_objects(mask.astype(np.int8))
    return tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in box)
