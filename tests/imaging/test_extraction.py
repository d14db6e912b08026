import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from longmark.api.extract import extract
from longmark.errors import InputError
from longmark.imaging.image_files import T1_NAMES, find_images
from longmark.readers import read_cohort


def cells(table):
    return table.drop(columns=table.filter(like="region_").columns).to_dict("list")


def test_a_folder_gives_its_grey_matter_maps_with_bids_ids(study, caplog):
    for name in "mwp1sub-01_ses-M000_T1w", "mwp2sub-01_ses-M000_T1w", "sub-1/ses-M12/mwp1T1", "._mwp1sub-9":
        study.save(f"{name}.nii")
    calls = []
    table = extract(study.folder, study.atlas, progress=lambda *call: calls.append(call))
    assert cells(table) == {"subject": ["sub-01", "sub-1"], "session": ["ses-M000", "ses-M12"], "month": [0, 12]}
    assert "passed over mwp2sub-01" in caplog.text
    assert calls[-1] == (2, 2)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["mwc1007", "mwc17"], {"subject": ["007", "7"]}),
        (["mwp1ADNI_000_S_1901_MR_I1"], {"subject": ["000_S_1901"]}),
        (["sub-a_ses-W2"], {"subject": ["sub-a"], "session": ["ses-W2"]}),
        (["sub-a_ses-01"], {"subject": ["sub-a"], "session": ["ses-01"]}),
        (
            ["sub-a_ses-bl", "sub-a_ses-2yr"],
            {"subject": ["sub-a"] * 2, "session": ["ses-bl", "ses-2yr"], "month": [0, 24]},
        ),
    ],
)
def test_ids_from_names(study, names, expected):
    assert cells(extract([study.save(f"{name}.nii") for name in names], study.atlas)) == expected


def test_names_that_tell_no_one_apart_are_refused(study):
    with pytest.raises(InputError, match="--manifest"):
        extract([study.save("a/grey.nii"), study.save("b/grey.nii")], study.atlas)


@pytest.mark.parametrize("folder_given", [False, True])
def test_a_manifest_lists_images(study, folder_given):
    study.save("a/grey.nii"), study.save("b/grey.nii", study.grey / 2)
    rows = [["AD", " 007", "b\\grey.nii", "6,5"], [None] * 4, ["CN", "7", "a/grey.nii", "0"]]
    manifest = pd.DataFrame(rows, columns=["label", "Subject ID", "GM map", "Month"])
    images = [study.folder] if folder_given else []
    manifest.to_csv(path := study.folder / "scans.csv", index=False)
    table = extract(images, study.atlas, manifest=path)
    assert cells(table) == {"subject": ["007", "7"], "month": [6.5, 0], "label": ["AD", "CN"]}
    assert table["region_1"].tolist() == pytest.approx([0.05, 0.1])


def test_a_manifest_row_never_takes_another_folders_image(study, caplog):
    images = [study.save("maps/b/grey.nii"), study.save("maps/c.nii.gz")]
    manifest = pd.DataFrame({"file": ["a/grey.nii", "b/grey.nii", "c"], "id": ["A", "B", "C"]})
    assert cells(extract(images, study.atlas, manifest=manifest)) == {"subject": ["B", "C"]}
    assert "left out a/grey.nii" in caplog.text


def test_a_manifest_without_files_joins_by_subject(study, caplog):
    images = [study.save(f"sub-{name}.nii") for name in ("01_ses-M0", "01_ses-M6", "1_ses-M0")]
    manifest = pd.DataFrame({"participant_id": ["02", "01"], "label": ["CN", "AD"]})
    assert extract(images, study.atlas, manifest=manifest)["label"].fillna("").tolist() == ["AD", "AD", ""]
    assert "no row for" in caplog.text and "left out 02" in caplog.text


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"age": ["70"]}, "column named image"),
        ({"image": ["absent.nii"]}, "absent.nii names no file"),
        ({"image": ["a.nii", "a.nii"]}, "an earlier row"),
        ({"image": ["a.nii"], "subject": [""]}, "has no subject"),
        ({"image": ["a.nii"], "month": ["soon"]}, "not a number"),
        ({"image": ["a.nii"], "region_1": ["3"]}, "both a region"),
    ],
)
def test_bad_manifests_are_refused(study, columns, cause):
    study.save("a.nii")
    pd.DataFrame(columns).to_csv(path := study.folder / "scans.csv", index=False)
    with pytest.raises(InputError, match=cause):
        extract([], study.atlas, manifest=path)


def test_inputs_are_never_overwritten(study):
    (names := study.folder / "atlas.csv").write_text("1,A")
    with pytest.raises(InputError, match="is an input"):
        extract(study.save("sub-1.nii"), study.atlas, names)


@pytest.mark.parametrize("sessions", [("M000", "M012"), ("1",)])
def test_the_table_joins_a_participants_table(study, sessions):
    images = [study.save(f"sub-{who}_ses-{session}.nii") for who in ("01", "1") for session in sessions]
    (participants := study.folder / "participants.tsv").write_text("participant_id\tdiagnosis\nsub-1\tCN\nsub-01\tAD\n")
    extract(images, study.atlas, out := study.folder / "regions.csv")
    cohort = read_cohort([out, participants])
    assert cohort.features.index.tolist() == [f"region_{label}" for label in range(1, 9)]
    (regions,) = cohort.modalities.values()
    assert regions.context["label"].tolist() == np.repeat(["AD", "CN"], len(sessions)).tolist()


def test_the_table_is_a_cohort(study):
    images = [study.save(f"sub-{who}_ses-M{month}.nii") for who in ("01", "1") for month in (0, 12)]
    manifest = pd.DataFrame({"subject": ["sub-01", "sub-1"], "label": ["AD", "CN"]})
    extract(images, study.atlas, out := study.folder / "regions.csv", manifest=manifest)
    cohort = read_cohort(out)
    assert cohort.subjects.index.tolist() == ["sub-01", "sub-1"]
    (regions,) = cohort.modalities.values()
    assert regions.visits.months.tolist() == [0, 12, 0, 12]
    np.testing.assert_allclose(regions.visits.values, [study.planted] * 4)
    assert pd.read_csv(study.folder / "regions_qc/checks.csv")["grey_matter_ml"].tolist() == [6.2] * 4


def test_importing_is_light():
    code = "import sys, longmark.api.extract; print({'ants', 'nilearn', 'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_raw_scans_are_taken_from_derivatives_only_if_there_are_no_others(tmp_path):
    copy, scan = (tmp_path / folder / "sub-01_T1w.nii" for folder in ("derivatives", "sub-01"))
    for path in copy, scan:
        path.parent.mkdir()
        path.touch()
        assert find_images([tmp_path], T1_NAMES, ignored=[]) == [path]
