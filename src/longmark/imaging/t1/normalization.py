"""One scan's way to template space: bias correction, registration, skull stripping, segmentation and modulation."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import ants
import nibabel as nib
import numpy as np

from longmark.errors import InputError
from longmark.imaging.t1.brain_search import find_brain
from longmark.imaging.t1.segmentation import Tissues, segment
from longmark.imaging.t1.template import Template, as_mask, blur, coarsen, regrid, to_ants
from longmark.imaging.volumes import read_volume, voxel_volume

WORKING_MM = 1.5
BIAS_MM = 3
REGISTRATION_MM = 3
MAX_VOXEL_MM = 4
FIELD_OF_VIEW_MM = (90, 500)


@dataclass(frozen=True)
class Processed:
    """A scan after the pipeline. Up to `tissues`, images are aligned to the template by `to_scan` alone."""

    to_scan: np.ndarray  # the affine matrix from template to scan millimetres
    head: ants.ANTsImage  # bias-corrected; 0 outside the field of view
    brain: ants.ANTsImage
    tissues: Tissues
    warped: ants.ANTsImage  # the head in template space
    jacobian: ants.ANTsImage  # the scan's volume for a unit of the template's
    modulated: ants.ANTsImage  # grey matter in template space, times the Jacobian


def process(path: Path, template: Template) -> Processed:
    """Register, segment and modulate one scan. ANTs leaves its transforms in the temporary folder."""
    scan = _read_head(path)
    rough = coarsen(scan, REGISTRATION_MM)
    affine = _register_affine(_correct_bias(rough, as_mask(rough, rough.mean()), levels=1), template)
    aligned = ants.apply_transforms(coarsen(template.t1, WORKING_MM), blur(scan, WORKING_MM), [affine])
    head = _correct_bias(aligned, as_mask(coarsen(template.brain, WORKING_MM)), levels=3)
    warp, unwarp = _register_nonlinear(head, template)
    brain, *priors = (ants.apply_transforms(head, image, [unwarp]) for image in (template.brain, *template.tissues))
    brain = as_mask(brain)
    ventricles = ants.apply_transforms(head, template.ventricles, [unwarp], interpolator="nearestNeighbor").numpy()
    tissues = segment(head.numpy(), brain.numpy() > 0, np.array([prior.numpy() for prior in priors]), ventricles)
    to_scan = _matrix_in(affine)
    grey, warped = (ants.apply_transforms(head, image, [warp]) for image in (head.new_image_like(tissues.grey), head))
    stretch = ants.create_jacobian_determinant_image(coarsen(template.t1, REGISTRATION_MM), warp)
    jacobian = regrid(stretch, head.spacing, head.shape) * voxel_volume(to_scan)
    return Processed(to_scan, head, brain, tissues, warped, jacobian, grey * jacobian)


def _read_head(path: Path) -> ants.ANTsImage:
    """The scan in one storage order, whichever it came in, with positive values up to 1."""
    voxels, affine = read_volume(path)
    sizes = nib.affines.voxel_sizes(affine)
    extent = sizes * voxels.shape
    if sizes.max() > MAX_VOXEL_MM + 0.01:
        raise InputError(f"Its voxels are {sizes.max():.1f} mm long. Give a 3-D T1 scan with voxels near 1 mm.")
    if not FIELD_OF_VIEW_MM[0] <= extent.min() <= extent.max() <= FIELD_OF_VIEW_MM[1]:
        spans = " x ".join(f"{span:.0f}" for span in extent)
        raise InputError(f"Its field of view is {spans} mm. Give a scan of the whole head.")
    voxels = np.nan_to_num(voxels.astype(np.float32), posinf=0, neginf=0).clip(0)
    if voxels.min() == voxels.max():
        raise InputError("It is blank.")
    brightest = np.quantile(voxels[voxels > voxels.mean()], 0.99)  # fat and vessels would swamp the histogram
    image = nib.as_closest_canonical(nib.Nifti1Image(np.clip(voxels / brightest, 1e-3, 1), affine))
    return to_ants(image.get_fdata(dtype=np.float32), image.affine)


def _correct_bias(scan: ants.ANTsImage, mask: ants.ANTsImage, levels: int) -> ants.ANTsImage:
    """N4, on a coarse copy because the field is smooth. Each level halves the field's scale."""
    small = coarsen(scan, BIAS_MM)
    field = ants.n4_bias_field_correction(
        small,
        as_mask(coarsen(mask * as_mask(scan, 0), BIAS_MM), 0.9),
        shrink_factor=2,
        convergence={"iters": [20] * levels, "tol": 1e-6},
        return_bias_field=True,
    )
    return scan / regrid(field, scan.spacing, scan.shape).numpy()


def _register(head: ants.ANTsImage, template: Template, kind: str, start: str, **settings: object) -> dict:
    """Register within the template's brain and the dark rim around it, since the template has no scalp."""
    fixed, moving, mask = (coarsen(image, REGISTRATION_MM) for image in (template.t1, head, template.brain_and_rim))
    return ants.registration(fixed, moving, kind, start, mask=as_mask(mask), mask_all_stages=True, **settings)


def _register_affine(head: ants.ANTsImage, template: Template) -> str:
    pose, start = find_brain(head, template), str(Path(mkdtemp(), "start.mat"))
    ants.write_transform(ants.create_ants_transform(matrix=pose[:3, :3], translation=pose[:3, 3]), start)
    levels = {"aff_iterations": (100, 50), "aff_shrink_factors": (2, 1), "aff_smoothing_sigmas": (1, 0)}
    return _register(head, template, "Affine", start, **levels)["fwdtransforms"][0]


def _matrix_in(path: str) -> np.ndarray:
    transform = ants.read_transform(path)
    return nib.affines.from_matvec(transform.parameters[:9].reshape(3, 3), transform.apply_to_point((0, 0, 0)))


def _register_nonlinear(head: ants.ANTsImage, template: Template) -> tuple[str, str]:
    found = _register(head, template, "SyNOnly", "Identity", reg_iterations=(40, 20))
    return found["fwdtransforms"][0], found["invtransforms"][-1]
