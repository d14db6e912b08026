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
from longmark.imaging.volumes import read_volume, voxel_volume

# The share of a region that must be in the field of view. A mean survives a cut that would bias a volume.
MIN_IN_VIEW = {"mean": 0.5, "volume": 0.95}
MIN_ATLAS_IN_VIEW = 0.4
MAX_EMPTY_REGIONS = 0.05
MAX_STRAY = 0.25
MAX_GREY_MATTER = 10  # a share of a voxel times a Jacobian stays near 1


@dataclass(frozen=True)
class Measurement:
    """One value a region, NaN where there is none, and the share of each region that had data."""

    values: np.ndarray
    coverage: np.ndarray
    grey_matter: float  # mm³ in the whole map
    stray: float  # the share of it that lies in no region


@dataclass(frozen=True)
class _Weights:
    """The mm³ that each region shares with each of the map's voxels (in Fortran order), and their sums by region."""

    shared: sparse.csr_array
    in_view: np.ndarray


class RegionMeter:
    """Measures maps, from any thread. A voxel counts towards a region by the volume that they share."""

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
        stray = 1 - volumes.sum() / total if total else 0.0
        self._check(path, means, weights.in_view, stray)
        result = np.where(measured, means if self._measure == "mean" else volumes, np.nan)
        return Measurement(result, with_data / self._sizes, total, stray)

    def _check(self, path: Path, means: np.ndarray, in_view: np.ndarray, stray: float) -> None:
        """Refuse what is not grey matter in the atlas's space."""
        elsewhere = (
            f"{path} is not in the space of {self._atlas.sources[0].name}: {{}}. "
            "Give maps normalised to the atlas's template (such as mwp1* or mwc1*), or raw scans with --t1."
        )
        if (share := in_view.sum() / self._sizes.sum()) < MIN_ATLAS_IN_VIEW:
            raise InputError(elsewhere.replace("{}", f"its field of view holds {share:.0%} of the atlas"))
        means = np.nan_to_num(means[in_view > 0])
        typical = np.quantile(means, 0.75, method="higher")
        if typical <= 0:
            raise InputError(elsewhere.replace("{}", "it has no grey matter in most regions"))
        if stray <= MAX_STRAY:
            return
        # Neither sign is enough alone: lesions empty some regions, and small atlases leave most grey matter out.
        empty = np.count_nonzero(means < 0.05 * typical)
        if empty > max(1, MAX_EMPTY_REGIONS * len(means)):
            cause = f"{empty} regions are empty, and {stray:.0%} of its grey matter is outside the atlas"
            raise InputError(elsewhere.replace("{}", cause))
        if typical > MAX_GREY_MATTER:
            raise InputError(
                f"{path} has values near {typical:.0f}, so it is not a grey-matter map, whose values are near 0 to 1. "
                "For raw scans add --t1."
            )

    def _weigh(self, shape: tuple[int, ...], flat_affine: tuple[float, ...]) -> _Weights:
        affine = np.reshape(flat_affine, (4, 4))
        numbers, to_map = _along_map_axes(self._numbers, np.linalg.solve(affine, self._atlas.image.affine), shape)
        overlaps = [_overlaps(numbers.shape[a], to_map[a, a], to_map[a, 3], shape[a]) for a in range(3)]
        rows = []
        for number, box in enumerate(ndimage.find_objects(numbers, len(self._sizes)), start=1):
            box = box or (slice(0),) * 3
            block, reached = (numbers[box] == number).astype(np.float64), []
            for overlap, span in zip(overlaps, box, strict=True):
                reached.append(np.flatnonzero(overlap[span].any(axis=0)))
                block = np.tensordot(block, overlap[span, reached[-1]], axes=(0, 0))
            where = np.nonzero(block.T)[::-1]
            voxels = np.ravel_multi_index([r[w] for r, w in zip(reached, where, strict=True)], shape, order="F")
            rows.append(sparse.csr_array((block[where], voxels, [0, len(voxels)]), shape=(1, np.prod(shape))))
        shared = sparse.vstack(rows, format="csr") * voxel_volume(affine)
        return _Weights(shared, shared.sum(axis=1))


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
