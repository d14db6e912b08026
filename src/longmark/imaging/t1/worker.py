"""The process that handles one scan: `python -m longmark.imaging.t1.worker IMAGE FOLDER NAME`."""

from __future__ import annotations

import sys
from pathlib import Path

import nibabel as nib
import numpy as np

from longmark.errors import InputError
from longmark.files import atomic
from longmark.imaging.t1.normalization import process
from longmark.imaging.t1.picture import draw
from longmark.imaging.t1.plausibility import figures_of, problems_in
from longmark.imaging.t1.runs import Run
from longmark.imaging.t1.template import affine_of, load_template


def work(image: Path, folder: Path, name: str) -> Run:
    template = load_template()
    try:
        scan = process(image, template)
    except InputError as error:
        return Run(problem=str(error))
    figures = figures_of(scan, template)
    run = Run(" ".join(problems_in(figures)), f"{name}.png", f"{name}_gm.nii.gz", figures)
    passed = "Passed. Head {icv_ml:.0f} ml, grey matter {grey_matter_ml:.0f} ml, white matter {white_matter_ml:.0f} ml."
    with atomic(folder / run.picture) as scratch:
        draw(scratch, image.name, scan, template, f"FAILED. {run.problem}" if run.problem else passed.format(**figures))
    grid = affine_of(scan.head)
    with atomic(folder / run.grey_matter) as scratch:
        nib.save(nib.Nifti1Image(scan.modulated.numpy(), grid), scratch)
    with atomic(folder / f"{name}_mask.nii.gz") as scratch:
        nib.save(nib.Nifti1Image(scan.brain.numpy().astype(np.uint8), scan.to_scan @ grid), scratch)
    return run


if __name__ == "__main__":
    image, folder, name = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    work(image, folder, name).save(folder / f"{name}.json")
