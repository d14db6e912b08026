"""The T1 pipeline on the real head in Debian's mricron-data, and on copies of it with known changes.

Usage: t1_validation.py [--work FOLDER] [--jobs N]. With a work folder, the pictures stay and finished scans are reused.
"""

import argparse
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from nibabel.processing import resample_from_to
from scipy import ndimage
from scipy.spatial.transform import Rotation

from longmark.api.extract import extract
from longmark.imaging.atlas import load_atlas

TEMPLATES = Path("/usr/share/mricron/templates")
AAL = TEMPLATES / "aal.nii.gz"
SHRINK = 0.9
FLUID, GREY, WHITE = 30, (65, 100), 113  # intensities in ch2


def moved(head, linear, shift):
    """The head after a linear map, in a sagittal scanner's grid, with its lowest slice drawn out as a neck."""
    grid = nib.affines.from_matvec(np.diag([-1.2, 1, 1]), [110, -125, -160])
    to_head = np.linalg.solve(nib.affines.from_matvec(linear, shift) @ head.affine, grid)
    voxels = ndimage.affine_transform(head.get_fdata(), to_head, output_shape=(176, 256, 256), order=1, mode="nearest")
    return nib.Nifti1Image(voxels.astype(np.float32), grid)


def degraded(head):
    """Rotated by 18, -7 and 9 degrees, with a bias of about 25% each way and Rician noise of 5% of white matter."""
    turned = moved(head, Rotation.from_euler("xyz", [18, -7, 9], degrees=True).as_matrix(), [8, 20, -15])
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, size) for size in turned.shape), indexing="ij", sparse=True)
    real, imaginary = np.random.default_rng(0).normal(0, 5.6, (2, *turned.shape))
    biased = turned.get_fdata() * np.exp(0.25 * x - 0.2 * z + 0.2 * y * z + 0.15 * y**2)
    return nib.Nifti1Image(np.hypot(biased + real, imaginary).astype(np.float32), turned.affine)


def lesioned(head, atlas):
    """The front half of the left hippocampus's grey matter turned to fluid, stored right to left; and its mm³."""
    voxels = head.get_fdata().copy()
    region = atlas.image.get_fdata() == atlas.labels[atlas.names.index("Hippocampus_L")]
    lesion = region & (voxels > GREY[0]) & (voxels < GREY[1])
    lesion[:, : int(np.median(np.nonzero(lesion)[1]))] = False
    voxels[lesion] = FLUID
    return nib.Nifti1Image(voxels.astype(np.float32), head.affine).slicer[::-1], lesion.sum()


def atrophied(head, brain):
    """Fluid widened by 1 mm in the sulci and by 5 mm around the lateral ventricles; and the ml of grey matter lost."""
    voxels = head.get_fdata().copy()
    fluid = brain & (voxels < 55)
    deep = ndimage.binary_opening(fluid & (ndimage.distance_transform_edt(brain) > 25), iterations=2)
    lost = brain & (ndimage.binary_dilation(fluid) | (ndimage.distance_transform_edt(~deep) <= 5))
    grey = np.interp(voxels[lost], (FLUID, np.mean(GREY), WHITE), (0, 1, 0)).sum() / 1000
    voxels[lost] = FLUID
    return nib.Nifti1Image(voxels.astype(np.float32), head.affine), grey


def inverted(head, brain):
    """Bright fluid and dark white matter, as in a T2 scan."""
    return nib.Nifti1Image(np.where(brain, 150 - head.get_fdata(), head.get_fdata()).astype(np.float32), head.affine)


def validate(work, jobs):
    head, stripped = (nib.load(TEMPLATES / f"{name}.nii.gz") for name in ("ch2", "ch2bet"))
    atlas, brain = load_atlas(AAL), stripped.get_fdata() > 0
    with_lesion, removed = lesioned(head, atlas)
    with_atrophy, wasted = atrophied(head, brain)
    good = {
        "original": head,
        "degraded": degraded(head),
        "shrunk": moved(head, SHRINK * np.eye(3), [0, 0, 0]),
        "lesioned": with_lesion,
        "atrophied": with_atrophy,
        "stripped": stripped,
    }
    bad = {
        "inverted": inverted(head, brain),
        "cut": head.slicer[:, :, :125],
        "swapped": nib.Nifti1Image(np.asanyarray(head.dataobj), head.affine[[0, 2, 1, 3]]),
    }
    paths = [work / f"sub-{name}_T1w.nii.gz" for name in good | bad]
    for path, image in zip(paths, (good | bad).values(), strict=True):
        nib.save(image, path)
    table = extract(paths, AAL, work / "regions.csv", measure="volume", t1=True, jobs=jobs)
    table.index = table.pop("subject").str.removeprefix("sub-")
    checks = pd.read_csv(work / "regions_qc/checks.csv").set_axis(list(good | bad))

    def dice(name):
        mask = nib.load(work / "regions_qc" / checks.loc[name, "picture"].replace(".png", "_mask.nii.gz"))
        found = resample_from_to(nib.Nifti1Image(mask.get_fdata(), mask.affine), head, order=1).get_fdata() > 0.5
        return 2 * (found & brain).sum() / (found.sum() + brain.sum())

    ratios = table / table.loc["original"]
    icv = ratios.pop("icv")
    errors = (ratios - 1).abs()
    lost = (table.loc["original"] - table.loc["lesioned"])["Hippocampus_L"]
    others = errors.loc["lesioned"].drop("Hippocampus_L")
    volumes = checks.loc["original", ["grey_matter_ml", "white_matter_ml", "fluid_ml", "icv_ml"]]
    return {
        "Brain mask against ch2bet: Dice (target 0.93)": f"{dice('original'):.3f}",
        "Grey matter, white matter, fluid, head size (ml)": ", ".join(f"{volume:.0f}" for volume in volumes),
        "Rotated, biased, noisier: regional error, median (target 5%), most": (
            f"{errors.loc['degraded'].median():.1%}, {errors.loc['degraded'].max():.1%}"
        ),
        f"Shrunk to {SHRINK**3:.3f} of the volume: head size, median region": (
            f"{icv['shrunk']:.3f}, {ratios.loc['shrunk'].median():.3f}"
        ),
        f"{removed} mm³ removed from the left hippocampus: loss found": f"{lost:.0f} mm³",
        "The same: change on the left, on the right, and the largest elsewhere": (
            f"{ratios.loc['lesioned', 'Hippocampus_L'] - 1:+.1%}, {ratios.loc['lesioned', 'Hippocampus_R'] - 1:+.1%}, "
            f"{others.max():.1%} ({others.idxmax()})"
        ),
        f"About {wasted:.0f} ml of grey matter lost to wider sulci and ventricles: loss found": (
            f"{volumes['grey_matter_ml'] - checks.loc['atrophied', 'grey_matter_ml']:.0f} ml"
        ),
        "The same: Dice, change in head size, in the median region": (
            f"{dice('atrophied'):.3f}, {icv['atrophied'] - 1:+.1%}, {ratios.loc['atrophied'].median() - 1:+.1%}"
        ),
        "Already skull-stripped: change in head size, median regional error": (
            f"{icv['stripped'] - 1:+.1%}, {errors.loc['stripped'].median():.1%}"
        ),
        "Inverted contrast, cut-off top, swapped axes: left out": f"{len(bad.keys() - set(table.index))} of {len(bad)}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        results = validate(work, options.jobs)
    print("| Check | Result |\n|---|---|")
    for check, result in results.items():
        print(f"| {check} | {result} |")


if __name__ == "__main__":
    main()
