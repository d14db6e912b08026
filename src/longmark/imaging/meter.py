"""Measuring an atlas's regions in grey-matter maps, on whatever grid each map has."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage, sparse

from longmark.errors import InputError
from longmark.imaging.atlas import Atlas
from longmark.imaging.space import displacement
from longmark.imaging.volumes import read_volume, voxel_volume

# The share of a region that must be in the field of view. A mean survives a cut that would bias a volume.
MIN_IN_VIEW = {"mean": 0.5, "volume": 0.95}
MIN_ATLAS_IN_VIEW = 0.4
MAX_GREY_MATTER = 10  # a share of a voxel times a Jacobian stays near 1


@dataclass(frozen=True)
class Measurement:
    """One map's regions: one value each, NaN where there is none, and the share of each region that had data."""

    values: np.ndarray
    coverage: np.ndarray
    grey_matter: float  # mm³ in the whole map
    share_outside_atlas: float  # of that grey matter


@dataclass(frozen=True)
class _Weights:
    """The mm³ that each region shares with each of the map's voxels (in Fortran order)."""

    shared: sparse.csr_array
    in_view: np.ndarray  # mm³ of each region
    labelled: np.ndarray  # the share of each voxel that is in a region, in the map's shape


class RegionMeter:
    """A thread-safe measurer of an atlas's regions. A voxel counts towards a region by the volume that they share."""

    def __init__(self, atlas: Atlas, measure: str) -> None:
        if measure not in MIN_IN_VIEW:
            raise InputError(f"--measure must be mean or volume, not {measure!r}.")
        self._atlas, self._measure = atlas, measure
        voxels = np.asanyarray(atlas.image.dataobj)
        inside = voxels != 0
        self._numbers = np.zeros_like(voxels)  # regions numbered from 1 without gaps
        self._numbers[inside] = numbers = np.searchsorted(atlas.labels, voxels[inside]) + 1
        self._sizes = np.bincount(numbers)[1:] * voxel_volume(atlas.image.affine)
        self._lock = threading.Lock()
        self._weights = lru_cache(maxsize=4)(self._weigh)

    def __call__(self, path: Path) -> Measurement:
        """Measure one map."""
        voxels, affine = read_volume(path)
        with self._lock:
            weights = self._weights(voxels.shape, tuple(affine.flat))
        values = voxels.ravel("F")
        with_data = weights.in_view
        if not (finite := np.isfinite(values)).all():
            values, with_data = np.where(finite, values, 0), weights.shared @ finite
        volumes = weights.shared @ values
        measured = (with_data > 0) & (weights.in_view >= (MIN_IN_VIEW[self._measure] - 1e-6) * self._sizes)
        means = np.divide(volumes, with_data, out=np.full_like(volumes, np.nan), where=with_data > 0)
        total = float(values.sum(dtype=np.float64)) * voxel_volume(affine)
        self._check(path, values.reshape(voxels.shape, order="F"), affine, weights, means)
        result = np.where(measured, means if self._measure == "mean" else volumes, np.nan)
        return Measurement(result, with_data / self._sizes, total, 1 - volumes.sum() / total)

    def _check(self, path: Path, grey: np.ndarray, affine: np.ndarray, weights: _Weights, means: np.ndarray) -> None:
        """Refuse what is not grey matter in the atlas's space."""
        if (share := weights.in_view.sum() / self._sizes.sum()) < MIN_ATLAS_IN_VIEW:
            cause = f"its field of view holds {share:.0%} of the atlas"
        elif not (means > 0).any():
            cause = "it has no grey matter in any region"
        elif np.nanmedian(means) > MAX_GREY_MATTER and grey[weights.labelled == 0].sum() > 0.2 * grey.sum():
            raise InputError(
                f"{path} has values near {np.nanmedian(means):.0f}, in the regions and around them, "
                "so it is not a grey-matter map. For raw scans add --t1."
            )
        elif distance := displacement(grey, weights.labelled, affine):
            cause = f"its grey matter lies about {distance:.0f} mm from the atlas's regions"
        else:
            return
        raise InputError(
            f"{path} is not in the space of {self._atlas.sources[0].name}: {cause}. "
            "Give maps normalised to the atlas's template (such as mwp1* or mwc1*), or raw scans with --t1."
        )

    def _weigh(self, shape: tuple[int, ...], flat_affine: tuple[float, ...]) -> _Weights:
        """The weights for maps on one grid. The affine is flat so that it can be a key of the cache."""
        affine = np.reshape(flat_affine, (4, 4))
        numbers, to_map = _along_map_axes(self._numbers, np.linalg.solve(affine, self._atlas.image.affine), shape)
        overlaps = [_overlaps(numbers.shape[a], to_map[a, a], to_map[a, 3], shape[a]) for a in range(3)]
        rows = []
        for number, box in enumerate(ndimage.find_objects(numbers, len(self._sizes)), start=1):
            box = box or (slice(0),) * 3  # resampling can lose a region
            along_axes = [overlap[span] for overlap, span in zip(overlaps, box, strict=True)]
            rows.append(_shares_of_voxels(numbers[box] == number, along_axes, shape))
        shared = sparse.vstack(rows, format="csr") * voxel_volume(affine)
        return _Weights(shared, shared.sum(axis=1), shared.sum(axis=0).reshape(shape, order="F") / voxel_volume(affine))


def _shares_of_voxels(region: np.ndarray, overlaps: list[np.ndarray], shape: tuple[int, ...]) -> sparse.csr_array:
    """One row: the share of each map voxel that lies in a region, from its mask and each axis's `_overlaps`."""
    block, reached = region.astype(np.float64), []
    for overlap in overlaps:
        # Each product moves the first axis from the atlas's grid to the map's, and puts it last.
        reached.append(np.flatnonzero(overlap.any(axis=0)))
        block = np.tensordot(block, overlap[:, reached[-1]], axes=(0, 0))
    filled = np.nonzero(block.T)[::-1]  # in Fortran order
    indices = [along_axis[places] for along_axis, places in zip(reached, filled, strict=True)]
    voxels = np.ravel_multi_index(indices, shape, order="F")
    return sparse.csr_array((block[filled], voxels, [0, len(voxels)]), shape=(1, np.prod(shape)))


def _along_map_axes(numbers: np.ndarray, to_map: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The atlas on a grid whose axes are the map's, and the matrix from that grid's indices to the map's."""
    turn = nib.orientations.io_orientation(to_map)
    turned = to_map @ nib.orientations.inv_ornt_aff(turn, numbers.shape)
    if np.allclose(turned[:3, :3], np.diag(turned.diagonal()[:3]), atol=1e-5):
        return nib.orientations.apply_orientation(numbers, turn), turned
    # An oblique map: take the nearest label at each of its voxels.
    resampled = ndimage.affine_transform(
        numbers, np.linalg.inv(to_map), output_shape=shape, order=0, mode="grid-constant"
    )
    return resampled, np.eye(4)


def _overlaps(count: int, step: float, start: float, map_count: int) -> np.ndarray:
    """Along one axis, the length that each atlas voxel shares with each map voxel, in map voxels."""
    centres, map_centres = start + step * np.arange(count)[:, None], np.arange(map_count)
    lengths = np.minimum(centres + step / 2, map_centres + 0.5) - np.maximum(centres - step / 2, map_centres - 0.5)
    return np.where(lengths > 1e-4, lengths, 0)  # headers hold single precision, so equal edges differ slightly
