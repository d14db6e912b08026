"""`extract` against nilearn's NiftiLabelsMasker, on simulated grey-matter maps and the AAL atlas of mricron-data.

Each side runs in a new process, so that its time includes imports.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nilearn import datasets, image

AAL = "/usr/share/mricron/templates/aal.nii.gz"
SPM_GRID = {
    "target_affine": nib.affines.from_matvec(np.diag([-1.5, 1.5, 1.5]), [90, -126, -72]),
    "target_shape": (121, 145, 121),
}
OURS = """
import sys
from longmark.api.extract import extract
extract(sys.argv[3:], sys.argv[1], sys.argv[2], jobs={})
"""
NILEARN = """
import sys
import pandas as pd
from nilearn.maskers import NiftiLabelsMasker
means = NiftiLabelsMasker(sys.argv[1]).fit_transform(sys.argv[3:])
pd.DataFrame(means.reshape(len(sys.argv[3:]), -1)).to_csv(sys.argv[2])
"""


def write_maps(folder, count):
    """The template's grey matter with noise, on SPM's grid."""
    grey = image.resample_img(datasets.load_mni152_gm_template(), interpolation="linear", **SPM_GRID).get_fdata()
    rng = np.random.default_rng(0)
    paths = [folder / f"mwp1sub-{number:03}.nii.gz" for number in range(count)]
    for path in paths:
        voxels = (grey * rng.uniform(0.7, 1.1, grey.shape)).astype(np.float32)
        nib.save(nib.Nifti1Image(voxels, SPM_GRID["target_affine"]), path)
    return paths


def run(code, atlas, maps):
    out = maps[0].with_name("table.csv")
    start = time.perf_counter()
    subprocess.run([sys.executable, "-W", "ignore", "-c", code, atlas, out, *maps], check=True)
    return time.perf_counter() - start, pd.read_csv(out, index_col=0).to_numpy()


def main():
    print(
        "| Maps | Atlas grid | nilearn | longmark, 1 core | longmark, all cores | Relative difference: median, most |"
    )
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        maps = write_maps(Path(folder), 200)
        same_grid = Path(folder, "aal.nii.gz")
        image.resample_img(AAL, interpolation="nearest", **SPM_GRID).to_filename(same_grid)
        for count, atlas, grid in (1, same_grid, "the maps'"), (200, same_grid, "the maps'"), (200, AAL, "1 mm"):
            stock, expected = run(NILEARN, atlas, maps[:count])
            (single, _), (parallel, values) = (run(OURS.format(jobs), atlas, maps[:count]) for jobs in (1, None))
            difference = np.abs(values / expected - 1)
            times = " | ".join(f"{seconds:.1f} s ({stock / seconds:.1f}x)" for seconds in (single, parallel))
            print(
                f"| {count} | {grid} | {stock:.1f} s | {times} | {np.median(difference):.0e}, {difference.max():.0e} |"
            )


if __name__ == "__main__":
    main()
