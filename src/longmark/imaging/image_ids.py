"""The subject, session and month that an image's path states."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from longmark.cohort.adni_ids import PTID
from longmark.cohort.sessions import planned_month, visit_key
from longmark.errors import InputError
from longmark.imaging.image_files import stem_of
from longmark.text import listed

# What SPM, CAT12 and FSL-VBM add to a scan's name.
TOOL_AFFIX = re.compile(r"^(s\d*)?(m0?)?wr?[pc]1_?|(_struc)?_GM_to_template_GM(_mod)?$")
SUBJECT = re.compile(rf"sub-[A-Za-z0-9]+(?:[+-][A-Za-z0-9]+)*|(?<!\d)(?=\d+_S_)(?i:{PTID.pattern})(?!\d)")
SESSION = re.compile(r"(?<![A-Za-z])ses-[A-Za-z0-9]+")
logger = logging.getLogger("longmark")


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
    stems = unnamed.map(lambda image: TOOL_AFFIX.sub("", stem_of(image)) or stem_of(image))
    if (same := stems.duplicated(keep=False)).any():
        raise InputError(f"The names of {listed(unnamed[same])} do not tell them apart. Give ids with --manifest.")
    logger.warning(
        f"No subject id in the names of {listed(image.name for image in unnamed)}: each is taken as another person. "
        "If anyone has several scans, give ids with --manifest."
    )
    return scans.assign(subject=scans["subject"].where(scans["subject"].notna(), stems))


def add_months(scans: pd.DataFrame) -> pd.DataFrame:
    """Fill `month` from sessions that state a time, such as ses-M012. A baseline alone does not date the others."""
    stated = scans["session"].map(lambda name: planned_month(visit_key(name)), na_action="ignore").astype(float)
    months = scans["month"].fillna(stated.round(2)) if "month" in scans else stated.round(2)
    only_baselines = "month" not in scans and months.hasnans and months.max() <= 0
    if months.isna().all() or only_baselines:
        return scans.drop(columns="month", errors="ignore")
    if months.isna().any():
        unknown = listed(image.name for image in scans.loc[months.isna(), "image"])
        logger.warning(f"The month of {unknown} is unknown and left empty. Give it with --manifest.")
    return scans.assign(month=months)
