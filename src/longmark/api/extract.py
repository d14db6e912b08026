"""`longmark extract`: images in, one row a scan out."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from joblib import effective_n_jobs

from longmark.errors import InputError
from longmark.files import PathLike, protect_inputs, write_table
from longmark.imaging.atlas import load_atlas
from longmark.imaging.image_files import GREY_MATTER_NAMES, T1_NAMES
from longmark.imaging.manifest import Manifest
from longmark.imaging.meter import RegionMeter
from longmark.imaging.region_table import ID_COLUMNS, list_scans, measure_scans, region_table, without_failures
from longmark.imaging.t1.runs import Runs
from longmark.options.keywords import known_keywords
from longmark.solvers.threads import limited_to
from longmark.text import listed


@known_keywords()
def extract(
    images: PathLike | Iterable[PathLike] | None,
    atlas: PathLike,
    out: PathLike | None = None,
    *,
    names: PathLike | None = None,
    manifest: PathLike | pd.DataFrame | None = None,
    measure: str = "mean",
    t1: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> pd.DataFrame:
    """Measure the grey matter of each of an atlas's regions in each scan.

    Parameters
    ----------
    images : path, list of paths or None
        Modulated grey-matter maps in the atlas's space, or folders of them. May be None if the manifest lists them.
    atlas : path
        An image of whole-number labels, with 0 as the background.
    out : path, optional
        Where to write the table. For `regions.csv`, the checks go in the folder `regions_qc`.
    names : path, optional
        A file of region names. The default is one beside the atlas.
    manifest : path or DataFrame, optional
        A table with `image`, `subject`, `session`, `month`, and any columns to carry over, such as `label`.
        Relative paths start from its file's folder.
    measure : {"mean", "volume"}, default="mean"
        Mean modulated grey matter, or its volume in mm³.
    t1 : bool, default=False
        The images are raw T1 scans, to be segmented and registered to MNI space first. Needs the t1 extra.
        Scans that fail are left out with a warning. Pictures and finished work are kept only if `out` is given.
    jobs : int, optional
        Scans to work on at once. The default is one a core.
    progress : callable, optional
        Called with the number of scans done and their total.

    Returns
    -------
    DataFrame of shape (n_scans, n_columns)
        `subject`, `session` and `month` where known, the manifest's other columns, `icv` (mm³) with `t1`, and one
        column a region.

    Raises
    ------
    InputError
        If a file is no image, a map is not in the atlas's space, or the scans cannot be told apart.

    See Also
    --------
    evaluate : Takes the table as it is.

    Examples
    --------
    >>> table = extract("maps", "aal.nii.gz", measure="volume")  # doctest: +SKIP
    """
    if jobs == 0:
        raise InputError("--jobs must be at least 1.")
    regions = load_atlas(atlas, names)
    meter = RegionMeter(regions, measure)
    qc_folder = None if out is None else Path(out).with_name(f"{Path(out).stem}_qc")
    places = [images] if isinstance(images, str | os.PathLike) else list(() if images is None else images)
    listing = _read_manifest(manifest)
    scans = list_scans(
        [Path(place) for place in places],
        listing,
        T1_NAMES if t1 else GREY_MATTER_NAMES,
        ignored=[regions.sources[0], *filter(None, [qc_folder])],
    )
    if t1 and "icv" in scans.columns.str.lower():
        raise InputError("The manifest has a column icv, which --t1 also writes. Rename or remove it.")
    if clashes := set(scans.columns).intersection(regions.names):
        raise InputError(f"{listed(sorted(clashes))} names both a region and another column. Rename the column.")
    if out is not None and qc_folder is not None:
        inputs = [*scans["image"], *regions.sources, *([listing.path] if listing and listing.path else [])]
        protect_inputs([out, qc_folder / "checks.csv"], inputs)

    with TemporaryDirectory() as scratch, limited_to(effective_n_jobs(jobs or -1)):
        runs = Runs(qc_folder or Path(scratch)) if t1 else None
        measured = measure_scans(scans["image"].tolist(), meter, runs, progress or (lambda done, total: None))
    checks = scans.filter(ID_COLUMNS).assign(image=scans["image"].map(str))
    checks = checks.join(pd.DataFrame([scan.checks for scan in measured]))
    if qc_folder:
        write_table(checks, qc_folder / "checks.csv")
    if t1:
        scans = without_failures(scans.assign(icv=[scan.head_size for scan in measured]), checks, qc_folder)
    table = region_table(scans, [scan.measurement for scan in measured if scan.measurement], regions)
    if out is not None:
        write_table(table, out)
    return table


def _read_manifest(manifest: PathLike | pd.DataFrame | None) -> Manifest | None:
    if manifest is None:
        return None
    if isinstance(manifest, pd.DataFrame):
        return Manifest(manifest, None)
    from longmark.readers import read_text_table  # most runs need no table reader

    return Manifest(read_text_table(Path(manifest)), Path(manifest))
