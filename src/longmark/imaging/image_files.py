"""Finding the images to measure, among the others that tools leave beside them."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from longmark.errors import InputError
from longmark.text import listed

SUFFIX = re.compile(r"\.(nii(\.gz)?|img|mgz|mgh)$", re.IGNORECASE)
logger = logging.getLogger("longmark")


class Naming(NamedTuple):
    """How the wanted images in a folder are told from the others.

    Attributes
    ----------
    patterns : the first that matches any file's name picks the images. If none does, all are taken.
    copies_in : subfolders that hold copies, and so count only if there are no images outside them.
    """

    patterns: tuple[str, ...] = ()
    copies_in: tuple[str, ...] = ()


GREY_MATTER_NAMES = Naming(
    (
        # CAT12 and SPM, FSL-VBM, and Clinica
        r"^(m0?wp1|m0?wrp1|mwr?c1)|_GM_mod\.|segm-graymatter_.*modulated-on_probability",
        r"^s\d*(m0?wp1|m0?wrp1|mwr?c1)",
        r"(?i)space-.*(label-GM|gr[ae]ymatter)",
        r"(?i)label-GM|gr[ae]ymatter",
    )
)
T1_NAMES = Naming((r"_T1w\.",), copies_in=("derivatives", "sourcedata"))


def find_images(places: Iterable[Path], naming: Naming, ignored: Sequence[Path]) -> list[Path]:
    """Each image once: those named, and those in the folders that the naming picks.

    `ignored` are files and folders that may lie among the images, such as the atlas.
    """
    found: dict[Path, Path] = {}
    ignored = [path.resolve() for path in ignored]
    for place in places:
        if not place.exists():
            raise InputError(f"{place}: no such file or folder.")
        for image in _in_folder(place, naming, ignored) if place.is_dir() else [place]:
            if image.resolve() not in ignored:
                found.setdefault(image.absolute(), image)
    return list(found.values())


def _in_folder(folder: Path, naming: Naming, ignored: Sequence[Path]) -> list[Path]:
    images = [
        path
        for path in sorted(folder.rglob("*"))
        if SUFFIX.search(path.name)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not any(map(path.resolve().is_relative_to, ignored))
    ]
    if not images:
        raise InputError(f"{folder} holds no .nii, .nii.gz, .img or .mgz image. Convert DICOM files first.")
    originals = [path for path in images if path.relative_to(folder).parts[0] not in naming.copies_in] or images
    matches = ([path for path in originals if re.search(pattern, path.name)] for pattern in naming.patterns)
    chosen = next(filter(None, matches), originals)
    if others := sorted(set(images) - set(chosen)):
        logger.warning(
            f"{folder}: took {len(chosen)} images named like {chosen[0].name}, "
            f"and passed over {listed(path.name for path in others)}. To use those, name them."
        )
    return chosen


def stem_of(image: Path) -> str:
    """An image's name without its suffix, such as .nii.gz."""
    return SUFFIX.sub("", image.name)
