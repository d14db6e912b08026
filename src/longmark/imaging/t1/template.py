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
LATERAL_VENTRICLE = (14, -15, 24)  # a point inside it, in MNI millimetres
# The line of the right temporal horn, which is too narrow to show as fluid in an average of young brains.
TEMPORAL_HORN = ((28, -8, -22), (34, -9, -24), (35, -15, -19), (36, -21, -14), (36, -28, -10), (35, -36, -5))
VENTRICLE_REACH_MM = 15


@dataclass(frozen=True)
class Template:
    """The template's images, at 1 mm.

    `tissues` are the probabilities of fluid, grey matter and white matter. `ventricles` is 2 in the lateral
    ventricles, 1 as far as larger ones may reach, and 0 elsewhere.
    """

    t1: ants.ANTsImage
    brain: ants.ANTsImage
    brain_and_rim: ants.ANTsImage
    ventricles: ants.ANTsImage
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
    ventricles = to_ants(_ventricles(tissues[0].numpy() > 0.5, affine), affine)
    return Template(t1, brain, with_rim, ventricles, tuple(tissues))


def _ventricles(fluid: np.ndarray, affine: np.ndarray) -> np.ndarray:
    points = np.array([LATERAL_VENTRICLE, *TEMPORAL_HORN])
    indices = nib.affines.apply_affine(np.linalg.inv(affine), np.vstack([points, points * [-1, 1, 1]]))
    indices = indices.round().astype(int)
    pools, _ = ndimage.label(fluid)
    inner = pools == pools[tuple(indices[0])]
    inner[tuple(indices.T)] = True
    to_inner, to_outer = (ndimage.distance_transform_edt(~pool) for pool in (inner, pools == pools[0, 0, 0]))
    return np.where(to_inner < np.minimum(to_outer, VENTRICLE_REACH_MM), 1 + (to_inner <= 3), 0)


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
    """A mask of floats: N4 reads a mask's memory as floats whatever its type."""
    return (image > above).clone("float")


def _box(mask: np.ndarray, margin: int) -> tuple[slice, ...]:
    (box,) = ndimage.find_objects(mask.astype(np.int8))
    return tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in box)
