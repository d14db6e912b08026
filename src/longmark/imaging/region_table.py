"""The region table: which scans there are, and one row of measurements for each."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.imaging.atlas import Atlas
from longmark.imaging.image_files import Naming, find_images
from longmark.imaging.image_ids import add_months, ids_from_names, name_subjects
from longmark.imaging.manifest import Manifest
from longmark.imaging.meter import Measurement, RegionMeter
from longmark.imaging.t1.runs import Runs
from longmark.solvers.threads import spread
from longmark.text import listed

ID_COLUMNS = ("subject", "session", "month")
WHOLE = 0.99  # the coverage from which a region counts as complete
logger = logging.getLogger("longmark")


@dataclass(frozen=True)
class ScanResult:
    """One scan's regions, or None if it failed, with its row of checks and its head size in mm³."""

    measurement: Measurement | None
    checks: dict[str, object]
    head_size: float | None = None


def list_scans(places: list[Path], manifest: Manifest | None, naming: Naming, ignored: list[Path]) -> pd.DataFrame:
    """One row a scan: `image`, the ids, and the manifest's other columns."""
    images = find_images(places, Naming() if manifest and manifest.lists_images else naming, ignored)
    if not images and not manifest:
        raise InputError("No images were given. Name files or folders, or list them in a --manifest.")
    scans = add_months(name_subjects(manifest.scans(images) if manifest else ids_from_names(images)))
    if scans["session"].isna().all():
        scans = scans.drop(columns="session")
    ids = [column for column in ID_COLUMNS if column in scans]
    if (repeated := scans.duplicated(ids, keep=False)).any():
        logger.warning(
            f"{listed(image.name for image in scans.loc[repeated, 'image'])} share a subject and visit. "
            "Each has its own row; choose among them, or give their visits with --manifest."
        )
    return scans[["image", *ids, *scans.columns.drop(["image", *ids])]]


def measure_scans(
    images: list[Path], meter: RegionMeter, runs: Runs | None, progress: Callable[[int, int], object]
) -> list[ScanResult]:
    """Measure each grey-matter map, or with `runs` each raw T1 scan."""
    done, lock = count(1), threading.Lock()

    def measure(image: Path) -> ScanResult:
        measured = _from_t1(image, meter, runs) if runs else _from_map(image, meter)
        with lock:
            progress(next(done), len(images))
        return measured

    progress(0, len(images))
    return spread(measure, images)


def _from_map(image: Path, meter: RegionMeter) -> ScanResult:
    found = meter(image)
    checks: dict[str, object] = {
        "grey_matter_ml": round(found.grey_matter / 1000, 1),
        "share_outside_atlas": round(found.share_outside_atlas, 3),
        "regions_incomplete": np.count_nonzero(found.coverage < WHOLE),
        "regions_missing": np.count_nonzero(np.isnan(found.values)),
    }
    return ScanResult(found, checks)


def _from_t1(image: Path, meter: RegionMeter, runs: Runs) -> ScanResult:
    run = runs.process(image)
    checks = {"problem": run.problem, "picture": run.picture, **run.figures}
    if run.problem:
        return ScanResult(None, checks)
    return ScanResult(meter(runs.folder / run.grey_matter), checks, round(run.figures["icv_ml"] * 1000))


def without_failures(scans: pd.DataFrame, checks: pd.DataFrame, qc_folder: Path | None) -> pd.DataFrame:
    """The T1 scans that passed their checks, with a warning for each other one."""
    failed = checks["problem"] != ""
    reports = (checks["image"] + " is left out. " + checks["problem"])[failed]
    for report in reports:
        logger.warning(report)
    if failed.all():
        raise InputError(f"No scan could be measured. {reports.iloc[0]}")
    if qc_folder:
        logger.info(
            f"{(~failed).sum()} of {len(scans)} scans passed their checks. Look at the pictures in {qc_folder}."
        )
    return scans[~failed]


def region_table(scans: pd.DataFrame, measurements: list[Measurement], atlas: Atlas) -> pd.DataFrame:
    """The scans' ids beside their regions, with warnings about regions that were not wholly measured."""
    values = pd.DataFrame([each.values for each in measurements], index=scans.index, columns=list(atlas.names))
    incomplete = np.array([each.coverage < WHOLE for each in measurements])
    for cells, problem in (
        (values.isna(), "are outside the field of view or have no data, and are left empty"),
        (
            values.notna() & incomplete,
            "are partly outside the field of view or NaN, and are measured where they have data",
        ),
        (values == 0, "hold no grey matter at all; check that the scan covered them"),
    ):
        if cells.any(axis=None):
            affected = listed(values.columns[cells.any()])
            logger.warning(f"In {cells.any(axis=1).sum()} of {len(scans)} scans, regions {problem}: {affected}.")
    return scans.drop(columns="image").join(values).reset_index(drop=True)
