import itertools

import nibabel as nib
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from longmark.api.extract import extract
from longmark.errors import InputError


def values(image, atlas, **options):
    return extract(image, atlas, **options).filter(like="region_").to_numpy()[0]


def test_means_and_volumes_are_the_planted_ones(study):
    image = study.save("sub-1.nii.gz")
    np.testing.assert_allclose(values(image, study.atlas), study.planted)
    np.testing.assert_allclose(values(image, study.atlas, measure="volume"), study.planted * 12**3)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_means_match_nilearn(study):
    from nilearn.maskers import NiftiLabelsMasker

    rng = np.random.default_rng(0)
    atlas = study.save("scattered.nii", rng.choice([0, 3, 17, 2001], (16, 16, 16)).astype(np.int16))
    image = study.save("sub-1.nii.gz", rng.random((16, 16, 16)))
    np.testing.assert_allclose(values(image, atlas), NiftiLabelsMasker(atlas).fit_transform(image).ravel())


@settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(itertools.permutations(range(3)))), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_storage_order_changes_nothing(study, axes, flips):
    affine = nib.affines.from_matvec(3 * np.eye(3), [-16, -17, -15.5])
    image = nib.load(study.save("sub-1.nii", np.random.default_rng(0).random((12, 13, 14)), affine))
    turned = image.as_reoriented(np.column_stack([axes, flips]))
    copy = study.save("sub-2.nii", turned.get_fdata(), turned.affine)
    np.testing.assert_allclose(values(copy, study.atlas), values(image.get_filename(), study.atlas))


@pytest.mark.parametrize("size", [1, 4])
def test_finer_and_coarser_copies_agree(study, size):
    voxels = study.grey[::2, ::2, ::2] if size == 4 else np.kron(study.grey, np.ones((2, 2, 2)))
    image = study.save("sub-1.nii", voxels, nib.affines.from_matvec(size * np.eye(3), [size / 2 - 16] * 3))
    np.testing.assert_allclose(values(image, study.atlas, measure="volume"), study.planted * 12**3)


@pytest.mark.parametrize(("size", "degrees", "tolerance"), [(1.5, 0, 1e-3), (3.3, 0, 1e-2), (1, 20, 1e-2)])
def test_a_ramp_gives_its_value_at_each_centre_on_any_grid(study, size, degrees, tolerance):
    linear = size * Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    affine = nib.affines.from_matvec(linear, linear @ np.full(3, -20.2))
    x = nib.affines.apply_affine(affine, np.moveaxis(np.indices((40, 40, 40)), 0, -1))[..., 0]
    image = study.save("sub-1.nii", 1 + x / 100, affine)
    np.testing.assert_allclose(values(image, study.atlas), np.repeat([0.94, 1.06], 4), atol=tolerance)


def test_scale_factors_and_a_fourth_axis_of_one(study):
    image = nib.Nifti1Image(study.grey[..., None], study.affine, dtype=np.uint8)
    nib.save(image, path := study.folder / "sub-1.nii.gz")
    assert nib.load(path).dataobj.slope != 1
    np.testing.assert_allclose(values(path, study.atlas), study.planted, atol=0.003)


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 1e-3), ("micron", 1e3)])
def test_the_headers_unit_of_length_is_honoured(study, unit, per_mm):
    def saved(name, voxels, scale):
        image = nib.Nifti1Image(voxels, np.diag([scale, scale, scale, 1]) @ study.affine)
        image.header.set_xyzt_units(unit, "sec")
        nib.save(image, study.folder / name)
        return study.folder / name

    image, atlas = saved("sub-1.nii", study.grey, per_mm), saved("other.nii", study.labels, per_mm)
    for pair in (image, study.atlas), (study.save("sub-2.nii"), atlas):
        np.testing.assert_allclose(values(*pair, measure="volume"), study.planted * 12**3, rtol=1e-5)
    with pytest.raises(InputError, match="xyzt_units"):
        extract(saved("sub-3.nii", study.grey, 1), study.atlas)


def test_nan_voxels_are_no_data(study, caplog):
    study.grey[2:5] = study.grey[study.labels == 8] = np.nan
    image = study.save("sub-1.nii")
    np.testing.assert_allclose(values(image, study.atlas), [*study.planted[:7], np.nan])
    assert values(image, study.atlas, measure="volume")[0] == pytest.approx(0.1 * 12**3 / 2)
    assert "left empty: region_8" in caplog.text


def test_regions_outside_the_field_of_view_are_empty(study):
    cut, halved = study.save("sub-1.nii", study.grey[:12]), study.save("sub-2.nii", study.grey[:8])
    np.testing.assert_allclose(values(cut, study.atlas), study.planted)
    for result in values(cut, study.atlas, measure="volume"), values(halved, study.atlas):
        assert np.isnan(result).tolist() == [False] * 4 + [True] * 4


def test_maps_in_another_space_are_refused(study):
    padded = np.pad(study.grey, [(6, 0), (0, 0), (0, 0)])
    for image in study.save("sub-1.nii", affine=np.diag([2, 2, 2, 1])), study.save("sub-2.nii", padded):
        with pytest.raises(InputError, match=f"{image.name} is not in the space of atlas"):
            extract(image, study.atlas)


def test_a_raw_scan_is_refused(study):
    with pytest.raises(InputError, match="add --t1"):
        extract(study.save("sub-1.nii", study.grey + 300), study.atlas)


def test_bad_files_are_named(study):
    (study.folder / "text.nii").write_text("not an image")
    whole = study.save("whole.nii.gz", np.random.default_rng(0).random((16, 16, 16))).read_bytes()
    (study.folder / "cut.nii.gz").write_bytes(whole[:9000])
    (study.folder / "changed.nii.gz").write_bytes(whole[:-8] + bytes(4) + whole[-4:])
    study.save("series.nii", np.ones((16, 16, 16, 2)))
    study.save("blank.nii", np.zeros((16, 16, 16)))
    nib.save(nib.Nifti1Image(study.grey, None), study.folder / "nowhere.nii")
    causes = {
        "text.nii": "not an image",
        "cut.nii.gz": "damaged",
        "changed.nii.gz": "damaged",
        "series.nii": "one 3-D volume",
        "blank.nii": "no grey matter",
        "nowhere.nii": "no orientation",
        "absent.nii": "no such file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            extract(study.folder / name, study.atlas)
