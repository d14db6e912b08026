"""`extract`: images in, one row a scan out."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.files import PathLike, protect_inputs, write_table
from longmark.imaging.atlas import Atlas, load_atlas
from longmark.imaging.batches import Progress, run_batch
from longmark.imaging.manifest import Manifest
from longmark.imaging.regions import Measurement, RegionMeter
from longmark.imaging.scans import (
    GREY_MATTER_NAMES,
    T1_NAMES,
    add_months,
    examples,
    find_images,
    ids_from_names,
    name_subjects,
)
from longmark.imaging.t1.runs import Runs

ID_COLUMNS = ("subject", "session", "month")
WHOLE = 0.99  # the coverage from which a region counts as complete
logger = logging.getLogger("longmark")


def extract(
    images: PathLike | Iterable[PathLike] | None,
    atlas: PathLike,
    out: PathLike | None = None,
    *,
    names: PathLike | None = None,
    manifest: pd.DataFrame | None = None,
    manifest_path: PathLike | None = None,
    measure: str = "mean",
    t1: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Measure the grey matter of each of an atlas's regions in each scan.

    Parameters
    ----------
    images
        Modulated grey-matter maps in the atlas's space, or folders of them. May be empty if the manifest lists them.
    atlas
        An image of whole-number labels.
    out
        Where to write the table: .csv, .tsv or .parquet. For `regions.csv`, checks go in the folder `regions_qc`.
    names
        A file of region names. The default is one beside the atlas.
    manifest
        A table of text: `image`, `subject`, `session`, `month`, and any columns to carry over, such as `label`.
    manifest_path
        The file that the manifest came from. Relative paths start from its folder.
    measure
        "mean" for mean modulated grey matter, or "volume" for its volume in mm³.
    t1
        The images are raw T1 scans, to be segmented and registered to MNI space first. Needs the t1 extra.
        Scans that fail are left out with a warning. Pictures and finished work are kept only if `out` is given.
    jobs
        Scans to work on at once. The default is one a core.
    progress
        Called with the number of scans done and their total.

    Returns
    -------
    One row a scan: `subject`, `session` and `month` where known, the manifest's other columns, `icv` (mm³) with `t1`,
    and one column a region.
    """
    regions = load_atlas(atlas, names)
    meter = RegionMeter(regions, measure)
    qc_folder = None if out is None else Path(out).with_name(f"{Path(out).stem}_qc")
    places = [images] if isinstance(images, str | os.PathLike) else list(() if images is None else images)
    source = None if manifest_path is None else Path(manifest_path)
    scans = _list_scans(
        [Path(place) for place in places],
        None if manifest is None else Manifest(manifest, source),
        T1_NAMES if t1 else GREY_MATTER_NAMES,
        ignored=[regions.sources[0], *filter(None, [qc_folder])],
    )
    if t1 and "icv" in scans.columns.str.lower():
        raise InputError("The manifest has a column icv, which --t1 also writes. Rename or remove it.")
    if clashes := set(scans.columns).intersection(regions.names):
        raise InputError(f"{examples(sorted(clashes))} names both a region and another column. Rename the column.")
    if out is not None and qc_folder is not None:
        protect_inputs([out, qc_folder / "checks.csv"], [*scans["image"], *regions.sources, *filter(None, [source])])
    with TemporaryDirectory() as scratch:
        work = (
            partial(_from_t1, meter=meter, runs=Runs(qc_folder or Path(scratch)))
            if t1
            else partial(_from_map, meter=meter)
        )
        outcomes = run_batch(work, scans["image"].tolist(), jobs, progress)
    checks = scans.filter(ID_COLUMNS).assign(image=scans["image"].map(str))
    checks = checks.join(pd.DataFrame([each.checks for each in outcomes]))
    if qc_folder:
        write_table(checks, qc_folder / "checks.csv")
    if t1:
        scans = _without_failures(scans.assign(icv=[each.head_size for each in outcomes]), checks, qc_folder)
    table = _table(scans, [each.measurement for each in outcomes if each.measurement], regions)
    if out is not None:
        write_table(table, out)
    return table


@dataclass(frozen=True)
class _Outcome:
    measurement: Measurement | None
    checks: dict[str, object]
    head_size: float | None = None


def _from_map(image: Path, meter: RegionMeter) -> _Outcome:
    found = meter(image)
    checks: dict[str, object] = {
        "grey_matter_ml": round(found.grey_matter / 1000, 1),
        "share_outside_atlas": round(found.stray, 3),
        "regions_incomplete": np.count_nonzero(found.coverage < WHOLE),
        "regions_missing": np.count_nonzero(np.isnan(found.values)),
    }
    return _Outcome(found, checks)


def _from_t1(image: Path, meter: RegionMeter, runs: Runs) -> _Outcome:
    run = runs.process(image)
    checks = {"problem": run.problem, "picture": run.picture, **run.figures}
    if run.problem:
        return _Outcome(None, checks)
    return _Outcome(meter(runs.folder / run.grey_matter), checks, round(run.figures["icv_ml"] * 1000))


def _without_failures(scans: pd.DataFrame, checks: pd.DataFrame, qc_folder: Path | None) -> pd.DataFrame:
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


def _list_scans(
    places: list[Path], manifest: Manifest | None, patterns: tuple[str, ...], ignored: list[Path]
) -> pd.DataFrame:
    """One row a scan: `image`, the ids, and the manifest's other columns."""
    images = find_images(places, () if manifest and manifest.lists_images else patterns, ignored)
    if not images and not manifest:
        raise InputError("No images were given. Name files or folders, or list them in a --manifest.")
    scans = add_months(name_subjects(manifest.scans(images) if manifest else ids_from_names(images)))
    if scans["session"].isna().all():
        scans = scans.drop(columns="session")
    ids = [column for column in ID_COLUMNS if column in scans]
    if (repeated := scans.duplicated(ids, keep=False)).any():
        logger.warning(
            f"{examples(image.name for image in scans.loc[repeated, 'image'])} share a subject and visit. "
            "Each has its own row; choose among them, or give their visits with --manifest."
        )
    return scans[["image", *ids, *scans.columns.drop(["image", *ids])]]


def _table(scans: pd.DataFrame, measurements: list[Measurement], atlas: Atlas) -> pd.DataFrame:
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
            affected = examples(values.columns[cells.any()])
            logger.warning(f"In {cells.any(axis=1).sum()} of {len(scans)} scans, regions {problem}: {affected}.")
    return scans.drop(columns="image").join(values).reset_index(drop=True)
