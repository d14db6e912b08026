"""One simulated head through the whole pipeline. benchmarks/t1_validation.py does the same with a real one."""

import sys
from importlib.util import find_spec
from types import SimpleNamespace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from longmark.api.extract import extract
from longmark.errors import InputError
from longmark.imaging.t1 import runs

needs_ants = pytest.mark.skipif(not find_spec("ants"), reason="needs the t1 extra")
SCALE = 0.9
NAME = r"sub-01_ses-M012_$\bad{$_T1w.nii.gz"  # matplotlib would fail on this as mathematics


def ball(image, centre, radius):
    axes = np.ogrid[tuple(map(slice, image.shape))]
    centre = nib.affines.apply_affine(np.linalg.inv(image.affine), centre)
    return sum((axis - middle) ** 2 for axis, middle in zip(axes, centre, strict=True)) < (radius / 2) ** 2


def simulate(folder):
    """The template with a scalp and a hole in its left hippocampus: shrunk, turned, biased and stored backwards."""
    from nilearn import datasets

    template = datasets.load_mni152_template().slicer[::2, ::2, ::2]
    t1 = template.get_fdata().copy()
    brain_ml = (t1 > 0).sum() * 8 / 1000
    outside = ndimage.distance_transform_edt(t1 == 0, sampling=2)
    t1[(outside > 7) & (outside < 14)] = 0.9
    t1[ball(template, (-26, -16, -18), 9)] = 0.25
    centres = [(-26, -16, -18), (26, -16, -18), (0, 40, 20)]
    labels = sum(label * ball(template, centre, 12) for label, centre in enumerate(centres, start=1))
    nib.save(nib.Nifti1Image(labels.astype(np.int16), template.affine), folder / "atlas.nii")
    turn = SCALE * Rotation.from_euler("xz", [20, 8], degrees=True).as_matrix()
    grid = nib.affines.from_matvec(np.diag([-2, 2, 2]), [110, -110, -130])
    to_template = np.linalg.solve(nib.affines.from_matvec(turn, [10, 20, 5]) @ template.affine, grid)
    head = ndimage.affine_transform(t1, to_template, output_shape=(100, 115, 120), order=1)
    head = head * np.linspace(0.8, 1.2, 120) + np.random.default_rng(0).normal(0, 0.02, head.shape)
    nib.save(nib.Nifti1Image(np.abs(500 * head).astype(np.int16), grid), folder / "scans" / NAME)
    return brain_ml * SCALE**3


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t1")
    (folder / "scans").mkdir()
    brain_ml = simulate(folder)
    (folder / "scans/sub-00_ses-M000_T1w.nii").write_text("not an image")

    def run(images=folder / "scans"):
        return extract(images, folder / "atlas.nii", folder / "regions.csv", measure="volume", t1=True, jobs=1)

    return SimpleNamespace(folder=folder, brain_ml=brain_ml, run=run, table=run())


@needs_ants
def test_a_batch_measures_explains_and_resumes(batch, monkeypatch, caplog):
    # One test, so that parallel runs of the suite process the head once.
    assert batch.table.columns.tolist() == ["subject", "session", "month", "icv", "region_1", "region_2", "region_3"]
    (row,) = batch.table.itertuples()
    assert (row.subject, row.month) == ("sub-01", 12)
    assert row.icv / 1000 == pytest.approx(batch.brain_ml, rel=0.03)
    assert row.region_1 < 0.8 * row.region_2
    broken, passed = pd.read_csv(batch.folder / "regions_qc/checks.csv").itertuples()
    assert "not an image" in broken.problem
    assert (batch.folder / "regions_qc" / passed.picture).read_bytes().startswith(b"\x89PNG")

    monkeypatch.setattr(runs, "WORKER", (sys.executable, "-c", "raise MemoryError"))
    pd.testing.assert_frame_equal(batch.run(), batch.table)
    assert "sub-00_ses-M000_T1w.nii is left out" in caplog.text

    nib.save(nib.load(batch.folder / "atlas.nii"), batch.folder / "scans" / NAME)  # a changed scan is done again
    with pytest.raises(InputError, match=r"No scan could be measured.*MemoryError"):
        batch.run(batch.folder / "scans" / NAME)


@needs_ants
@pytest.mark.parametrize(
    ("shape", "size", "cause"),
    [((60, 60, 60), 3, "blank"), ((60, 60, 10), 3, "whole head"), ((30, 30, 30), 6, "6.0 mm")],
)
def test_what_is_no_head_is_refused_at_once(study, shape, size, cause):
    from longmark.imaging.t1.normalization import process

    with pytest.raises(InputError, match=cause):
        process(study.save("sub-1.nii", np.zeros(shape), np.diag([size, size, size, 1])), template=None)


@needs_ants
def test_checks_name_each_implausible_figure():
    from longmark.imaging.t1.plausibility import LIMITS, problems_in

    figures = {name: low for name, (low, _, _) in LIMITS.items()}
    assert problems_in(figures) == []
    too_large, unknown = problems_in(figures | {"icv_ml": 3200, "grey_share": np.nan})
    assert "icv_ml is 3200" in too_large and "grey_share is nan" in unknown


def test_segmentation_finds_most_thinning_that_the_priors_do_not_expect():
    from longmark.imaging.t1.segmentation import segment

    radius = np.linalg.norm(np.indices((64, 64, 64)) - 31.5, axis=0)
    brain, noise = radius < 31, np.random.default_rng(0).normal(0, 2, radius.shape)

    def tissues_of(surface):
        shells = np.array([0, 2, 1, 0])[np.digitize(radius, [8, 22, surface])]
        return np.array([ndimage.gaussian_filter(1.0 * (shells == tissue), 0.7) for tissue in range(3)])

    priors, thinned = tissues_of(30), tissues_of(28)
    heads = [np.tensordot([30, 80, 110], tissues, axes=1) + noise for tissues in (priors, thinned)]
    before, after = (segment(head, brain, priors, 2 * (radius < 8)) for head in heads)
    assert 0.75 < (before.grey.sum() - after.grey.sum()) / (priors[1] - thinned[1]).sum() < 1.1
    assert before.contrast > 3 > 0 > segment(200 - heads[0], brain, priors, 2 * (radius < 8)).contrast


def test_a_growing_ventricle_adds_no_grey_matter_and_a_nucleus_in_its_wall_stays():
    from longmark.imaging.t1.segmentation import segment

    x, y, z = np.indices((72, 72, 72)) - 35.5
    radius = np.sqrt(x**2 + y**2 + z**2)
    inner = radius < 24

    def tissues_of(ventricle):
        shells = np.array([0, 2, 1, 0])[np.digitize(radius, [ventricle, 28, 33])]
        shells[(shells == 2) & (radius < ventricle + 6) & (x > 0.6 * radius)] = 1
        return np.array([ndimage.gaussian_filter(1.0 * (shells == tissue), 0.6) for tissue in range(3)])

    for ventricle in 8, 15:
        truth = tissues_of(ventricle)
        head = np.tensordot([30, 80, 110], truth, axes=1) + np.random.default_rng(0).normal(0, 2, radius.shape)
        unaware, found = (
            segment(head, radius < 35, tissues_of(8), expected).grey
            for expected in (2 * (radius > 34), np.digitize(-radius, [-20, -8]))
        )
        wall, nucleus = inner & (x < 0), inner & (x > 0.75 * radius)
        assert found[wall].sum() < 0.1 * unaware[wall].sum()
        assert found[nucleus].sum() == pytest.approx(unaware[nucleus].sum(), rel=0.03)
        assert found[nucleus].sum() == pytest.approx(truth[1][nucleus].sum(), rel=0.2)


def test_a_missing_extra_gives_the_command(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "ants", None)
    with pytest.raises(InputError, match=r"pip install.*t1"):
        extract(study.save("sub-1.nii"), study.atlas, t1=True)
