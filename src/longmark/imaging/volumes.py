"""Reading one 3-D image, and refusing those whose place in the world is unknown."""

from __future__ import annotations

import math
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, SpatialImage

from longmark.errors import InputError

MAX_VOXELS = 600**3  # a whole head at 0.4 mm
UNITS = {1: ("metres", 1000.0), 3: ("micrometres", 0.001)}  # NIfTI's codes; any other means millimetres
UNREADABLE = (ImageFileError, HeaderDataError, OSError, EOFError, zlib.error)


def read_volume(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The voxels, with any scale factor applied, and the matrix from their indices to RAS millimetres."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    try:
        image = nib.load(path)
        if not isinstance(image, nib.Nifti1Pair | nib.MGHImage):
            raise InputError(f"{path} is not a NIfTI or MGH volume, so its left and right are unknown. Convert it.")
        _check_header(image, path)
        return _voxels(image, path).reshape(image.shape[:3], order="F"), _in_millimetres(image, path)
    except UNREADABLE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged or is not an image ({cause}). Replace it or leave it out.") from error


def voxel_volume(affine: np.ndarray) -> float:
    return abs(float(np.linalg.det(affine[:3, :3])))


def _check_header(image: SpatialImage, path: Path) -> None:
    shape = tuple(map(int, image.shape))
    if len(shape) < 3 or min(shape) < 1 or math.prod(shape[3:]) > 1:
        raise InputError(f"{path} has shape {shape}, where one 3-D volume is needed. Give one volume a file.")
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"{path} has shape {shape}, past the limit of {MAX_VOXELS:,} voxels. Resample it to 1 mm.")
    if image.get_data_dtype().kind not in "uif":
        raise InputError(f"{path} holds colours or complex numbers. Give an image with one real number a voxel.")
    unset = isinstance(image, nib.Nifti1Pair) and not (image.header["sform_code"] or image.header["qform_code"])
    if unset or not np.isfinite(image.affine).all() or voxel_volume(image.affine) == 0:
        raise InputError(f"{path} has no orientation in its header, so left and right are unknown. Set its sform.")


def _in_millimetres(image: SpatialImage, path: Path) -> np.ndarray:
    code = int(image.header["xyzt_units"]) % 8 if isinstance(image, nib.Nifti1Pair) else 0
    if code not in UNITS:
        return image.affine
    unit, millimetres = UNITS[code]
    affine = np.diag([millimetres] * 3 + [1]) @ image.affine
    if not 1 < (width := (nib.affines.voxel_sizes(affine) * image.shape[:3]).max()) < 2000:
        raise InputError(f"{path} is {width:,.6g} mm wide, since its header counts in {unit}. Correct its xyzt_units.")
    return affine


def _voxels(image: SpatialImage, path: Path) -> np.ndarray:
    if not isinstance(image, nib.Nifti1Image):
        return np.asanyarray(image.dataobj)
    with nib.openers.ImageOpener(str(path)) as opened:
        voxels = np.asanyarray(type(image).from_stream(opened.fobj).dataobj)
        opened.read(1)  # gzip verifies its checksum only at the end of the stream, which nibabel stops short of
    return voxels
