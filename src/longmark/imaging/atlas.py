"""A label atlas and the names of its regions."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.files import PathLike
from longmark.imaging.region_names import names_beside, read_names
from longmark.imaging.volumes import read_volume

MAX_REGIONS = 20_000
logger = logging.getLogger("longmark")


@dataclass(frozen=True)
class Atlas:
    """Regions in a template space.

    Attributes
    ----------
    image : int32 labels; 0 is the background.
    labels : (regions,) the labels that occur in the image, ascending, without 0.
    names : one distinct name a label; `region_7` for a label 7 that has none.
    sources : the files that were read, the image first.
    """

    image: nib.Nifti1Image
    labels: np.ndarray
    names: tuple[str, ...]
    sources: tuple[Path, ...]


def load_atlas(path: PathLike, names: PathLike | None = None) -> Atlas:
    """Read a label image, with names from the file `names` or else from one beside it, such as aal.nii.txt."""
    path = Path(path)
    voxels, affine = read_volume(path)
    voxels = _whole_numbers(voxels, path)
    labels = np.sort(pd.unique(voxels.ravel("K")))
    labels = labels[labels != 0]
    if not 0 < len(labels) <= MAX_REGIONS:
        raise InputError(f"{path} has {len(labels):,} labels, where an atlas has 1 to {MAX_REGIONS:,}. Check --atlas.")
    names_file = names_beside(path) if names is None else Path(names)
    known = read_names(names_file, labels.tolist()) if names_file else {}
    if names_file and (unnamed := len(set(labels.tolist()) - set(known))):
        logger.warning(f"{names_file} has no name for {unnamed} of the atlas's labels, which are named by number.")
    sources = (path, names_file) if names_file else (path,)
    return Atlas(nib.Nifti1Image(voxels, affine), labels, _distinct_names(labels.tolist(), known), sources)


def _whole_numbers(voxels: np.ndarray, path: Path) -> np.ndarray:
    if voxels.dtype.kind == "f":
        values = np.nan_to_num(voxels, posinf=0, neginf=0)
        voxels = np.rint(values)
        if np.abs(values - voxels).max() > 0.01:  # a scale factor leaves labels slightly off
            raise InputError(
                f"{path} holds fractions, where an atlas holds whole-number labels. "
                "Use its maximum-probability version, and resample it only by nearest neighbour."
            )
    return voxels.astype(np.int32)


def _distinct_names(labels: list[int], known: dict[int, str]) -> tuple[str, ...]:
    names = [known.get(label, f"region_{label}") for label in labels]
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else f"{name}_{label}" for name, label in zip(names, labels, strict=True))
