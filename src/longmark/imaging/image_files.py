"""Finding images, and reading subject and visit from their names."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from longmark.cohort.adni_ids import PTID
from longmark.cohort.sessions import planned_month, visit_key
from longmark.errors import InputError
from longmark.text import listed

SUFFIX = re.compile(r"\.(nii(\.gz)?|img|mgz|mgh)$", re.IGNORECASE)
# Tools put other images beside the wanted ones. In a folder, the first pattern that matches anything picks them.
GREY_MATTER_NAMES = (
    r"^(m0?wp1|m0?wrp1|mwr?c1)|_GM_mod\.|segm-graymatter_.*modulated-on_probability",  # CAT12, SPM, FSL-VBM, Clinica
    r"^s\d*(m0?wp1|m0?wrp1|mwr?c1)",
    r"(?i)space-.*(label-GM|gr[ae]ymatter)",
    r"(?i)label-GM|gr[ae]ymatter",
)
T1_NAMES = (r"_T1w\.",)
TOOL_PREFIX = re.compile(r"^(s\d*)?(m0?)?wr?[pc]1_?|(_struc)?_GM_to_template_GM(_mod)?$")
SUBJECT = re.compile(rf"sub-[A-Za-z0-9]+(?:[+-][A-Za-z0-9]+)*|(?<!\d)(?=\d+_S_)(?i:{PTID.pattern})(?!\d)")
SESSION = re.compile(r"(?<![A-Za-z])ses-[A-Za-z0-9]+")
logger = logging.getLogger("longmark")


def find_images(places: Iterable[Path], patterns: Sequence[str], ignored: Sequence[Path]) -> list[Path]:
    """Each image once: those named, and those in the folders that the first useful pattern picks.

    `ignored` are files and folders that may lie among the images, such as the atlas.
    """
    found: dict[Path, Path] = {}
    ignored = [path.resolve() for path in ignored]
    for place in places:
        if not place.exists():
            raise InputError(f"{place}: no such file or folder.")
        for image in _in_folder(place, patterns, ignored) if place.is_dir() else [place]:
            if image.resolve() not in ignored:
                found.setdefault(image.absolute(), image)
    return list(found.values())


def _in_folder(folder: Path, patterns: Sequence[str], ignored: Sequence[Path]) -> list[Path]:
    images = [
        path
        for path in sorted(folder.rglob("*"))
        if SUFFIX.search(path.name)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not any(map(path.resolve().is_relative_to, ignored))
    ]
    if not images:
        raise InputError(f"{folder} holds no .nii, .nii.gz, .img or .mgz image. Convert DICOM files first.")
    chosen = images
    if patterns == T1_NAMES:  # BIDS keeps processed copies of the scans in these folders
        chosen = [p for p in images if p.relative_to(folder).parts[0] not in ("derivatives", "sourcedata")] or images
    matches = ([path for path in chosen if re.search(pattern, path.name)] for pattern in patterns)
    chosen = next(filter(None, matches), chosen)
    if others := sorted(set(images) - set(chosen)):
        logger.warning(
            f"{folder}: took {len(chosen)} images named like {chosen[0].name}, "
            f"and passed over {listed(path.name for path in others)}. To use those, name them."
        )
    return chosen


def stem_of(image: Path) -> str:
    return SUFFIX.sub("", image.name)


def ids_from_names(images: Sequence[Path]) -> pd.DataFrame:
    """`image`, `subject` and `session`, the last two missing where neither the file nor a folder names them."""

    def entity(pattern: re.Pattern[str], image: Path) -> str | None:
        in_folders = (pattern.fullmatch(folder.name) for folder in image.absolute().parents)
        match = pattern.search(image.name) or next(filter(None, in_folders), None)
        return match[0] if match else None

    rows = [(image, entity(SUBJECT, image), entity(SESSION, image)) for image in images]
    return pd.DataFrame(rows, columns=["image", "subject", "session"], dtype=object)


def name_subjects(scans: pd.DataFrame) -> pd.DataFrame:
    """Let a scan without a subject be one of its own, named after its file."""
    unnamed = scans.loc[scans["subject"].isna(), "image"]
    if unnamed.empty:
        return scans
    stems = unnamed.map(lambda image: TOOL_PREFIX.sub("", stem_of(image)) or stem_of(image))
    if (same := stems.duplicated(keep=False)).any():
        raise InputError(f"The names of {listed(unnamed[same])} do not tell them apart. Give ids with --manifest.")
    logger.warning(
        f"No subject id in the names of {listed(image.name for image in unnamed)}: each is taken as another person. "
        "If anyone has several scans, give ids with --manifest."
    )
    return scans.assign(subject=scans["subject"].where(scans["subject"].notna(), stems))


def add_months(scans: pd.DataFrame) -> pd.DataFrame:
    """Fill `month` from sessions that state a time, such as ses-M012. A baseline alone does not date the others."""
    months = (
        scans["session"].map(lambda name: planned_month(visit_key(name)), na_action="ignore").astype(float).round(2)
    )
    if "month" in scans:
        months = scans["month"].fillna(months)
    if months.isna().all() or ("month" not in scans and months.hasnans and months.max() <= 0):
        return scans.drop(columns="month", errors="ignore")
    if months.isna().any():
        unknown = listed(image.name for image in scans.loc[months.isna(), "image"])
        logger.warning(f"The month of {unknown} is unknown and left empty. Give it with --manifest.")
    return scans.assign(month=months)
