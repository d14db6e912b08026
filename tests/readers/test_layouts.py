import json

import pandas as pd
import pytest

from longmark.errors import InputError
from longmark.readers import read_cohort

ASEG, QDEC = "freesurfer/aseg_v7_long.tsv", "freesurfer/long.qdec*"
ASEG_STATS = """# subjectname output
# Measure Cortex, CortexVol, Total cortical gray matter volume, 480000.5, mm^3
# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Intracranial Volume, 1500000.0, mm^3
# ColHeaders  Index SegId NVoxels Volume_mm3 StructName normMean
  1  17  4000  {volume}  Left-Hippocampus  70.1
  2  10  7000  7100.0  Left-Thalamus-Proper  90.2
"""
APARC_STATS = """# hemi lh
# Measure Cortex, CortexVol Total cortical gray matter volume, 480000.5, mm^3
# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg ThickStd
entorhinal 600 400 1900 3.25 0.7
"""


def test_oasis1(sample):
    cohort = sample("oasis/oasis1*")
    assert cohort.features == ["eTIV", "nWBV"]
    assert cohort.scans["label"].tolist()[:2] == ["CN", "AD"]
    assert cohort.of("OAS1_9003", "label") == [None]
    assert cohort.of("OAS1_9003", "head_size") == [1_455_000]
    assert cohort.left_out("row", "second scan") == 1
    assert sample("oasis/oasis1*", cdr_half="MCI").of("OAS1_9002", "label") == ["MCI"]


def test_oasis1_joins_ids_spelled_as_image_names(fixtures, view):
    names = ["OAS1_9003_MR2_mpr_n4.nii.gz", "OAS1_9003_MR1_mpr_n4.nii.gz"]
    thickness = pd.DataFrame({"Subject": names, "left.cuneus": [2.2, 2.1]})
    cohort = view(read_cohort([fixtures / "oasis/oasis1_cross-sectional.csv", thickness]))
    assert (cohort.of("OAS1_9003", "left.cuneus"), cohort.of("OAS1_9003", "nWBV")) == ([2.1], [0.851])


def test_oasis2_labels_each_visit_and_joins_by_visit_number(fixtures, view, sample):
    hippocampus = pd.DataFrame({"ID": ["OAS2_9002"] * 2, "Visit": [3, 1], "LeftHippoVol": [2900, 3100]})
    cohort = view(read_cohort([hippocampus, fixtures / "oasis/oasis2_longitudinal.csv"]))
    assert cohort.history("OAS2_9002") == [(0, "CN"), (47, "AD")]
    assert cohort.of("OAS2_9002", "LeftHippoVol") == [3100, 2900]
    assert cohort.cohort.modalities["mri"].features["kind"].to_dict() == {
        "LeftHippoVol": "volume",
        "eTIV": "constant",
        "nWBV": "other",
    }


@pytest.mark.parametrize(
    "visits",
    [
        {"ID": "OAS2_9002", "Visit": [3, 1]},
        {"ID": ["OAS2_9002_MR3", "OAS2_9002_MR1"]},
        {"ID": "OAS2_9002", "month": [47.5, 0]},
    ],
)
def test_oasis2_withholds_a_converters_scans_from_the_conversion_on(fixtures, view, visits):
    tables = [pd.DataFrame({**visits, "LeftHippoVol": [2900, 3100]}), fixtures / "oasis/oasis2_longitudinal.csv"]
    rated = view(read_cohort(tables))
    for data in tables, tables[::-1]:
        cohort = view(read_cohort(data, label="Group"))
        assert (cohort.of("OAS2_9002", "label"), cohort.of("OAS2_9002", "LeftHippoVol")) == (["Converted"], [3100])
        assert cohort.left_out("row", "at or after the conversion") == 2
        assert cohort.months("OAS2_9001") == rated.months("OAS2_9001")


def test_oasis3_dates_a_death_from_entry(read):
    cohort = read("OASISID,AgeatEntry,AgeatDeath,GENDER,EDUC\nOAS39001,70,72.5,1,16\nOAS39002,60,,2,12\n")
    assert cohort.subjects["death_month"].dropna().to_dict() == {"OAS39001": 30}
    assert cohort.subjects["education"].tolist() == [16, 12]


def test_oasis3_takes_the_nearest_rating_within_a_year_and_the_earlier_of_two(sample):
    cohort = sample("oasis/OASIS3*")
    assert cohort.months("OAS39001") == [3, 25, 337]
    assert cohort.of("OAS39001", "label") == ["CN", "CN", "AD"]
    assert cohort.of("OAS39002", "label") == ["MCI", None]
    assert cohort.subjects.loc["OAS39001"].to_dict() == {"age": 66.31, "sex": 0, "apoe4": 1, "education": 16}
    assert sample("oasis/OASIS3*", window=6).of("OAS39001", "label") == ["CN", None, "AD"]


def test_freesurfer_keeps_one_run_of_each_scan(sample):
    cohort = sample(ASEG, "freesurfer/?h.aparc*", QDEC)
    assert list(cohort.subjects.index) == ["007", "012"]
    assert cohort.of("007", "month") == pytest.approx([0, 7.2, 94.8])
    assert cohort.of("007", "Left-Lateral-Ventricle") == [3894, 3792, 3742]
    assert cohort.of("007", "rh_bankssts_thickness") == [2.799, 2.799, 2.816]
    assert cohort.of("012", "lh_entorhinal_thickness") == cohort.of("012", "rh_bankssts_thickness") == [None]
    assert cohort.of("007", "5th-Ventricle") == [0, 0, 0]
    assert not {"eTIV", "SurfaceHoles", "EstimatedTotalIntraCranialVol"} & set(cohort.features)
    assert sample(ASEG, QDEC, long_stream=True).of("007", "Left-Lateral-Ventricle") == [3922, 3811, 3892]


def test_freesurfer_orders_tp10_after_tp2_and_reads_a_transposed_table(sample):
    upright = sample(ASEG)
    assert upright.of("007", "Left-Lateral-Ventricle") == [3894, 3792, 3742]
    assert "no time" in upright.notes
    pd.testing.assert_frame_equal(sample("freesurfer/aseg_v7_transposed.csv").scans, upright.scans)


def test_freesurfer_row_numbers_are_no_ids(sample):
    with pytest.raises(InputError, match=r"row numbers.*--subjects"):
        sample("freesurfer/aseg_v6*")


def test_freesurfer_versions_and_bare_region_names_agree(read):
    cohort = read(
        "Measure:volume Left-Thalamus-Proper\nann 7000\n",
        "Measure:volume\tLeft-Thalamus\nbob\t7100\n",
        "lh.aparc.DKTatlas.thickness,entorhinal\nann,3.1\n",
    )
    assert cohort.features == ["Left-Thalamus", "lh_DKTatlas_entorhinal_thickness"]
    assert cohort.scans["Left-Thalamus"].tolist() == [7000, 7100]


def test_stats_folders_join_a_sheet_that_lists_the_scans(write, tmp_path, view):
    for folder, volume in {"x17": 3900.5, "x04": 3700.5, "fsaverage": 1}.items():
        write(ASEG_STATS.format(volume=volume), f"subjects/{folder}/stats/aseg.stats")
    write(APARC_STATS, "subjects/x17/stats/lh.aparc.stats")
    write(APARC_STATS.replace("3.25", "9"), "subjects/x17/stats/lh.aparc.DKTatlas.stats")
    clinic = write("patient,scan id,date,dx\np1,x17,2020-01-01,CN\np1,x04,2021-01-01,MCI\n")
    cohort = view(read_cohort([tmp_path / "subjects", clinic]))
    assert list(cohort.subjects.index) == ["p1"]
    assert cohort.of("p1", "Left-Hippocampus") == [3900.5, 3700.5]
    assert cohort.of("p1", "lh_entorhinal_thickness") == [3.25, None]
    assert cohort.of("p1", "label") == ["CN", "MCI"]
    assert cohort.of("p1", "head_size") == [1.5e6] * 2
    assert "Left-Thalamus" in cohort.features


def test_a_cut_stats_file_is_refused(write):
    with pytest.raises(InputError, match=r"aseg\.stats, line 6"):
        read_cohort(write(ASEG_STATS.format(volume=1)[:-30], "s/stats/aseg.stats"))


def test_bids(sample):
    cohort = sample("bids")
    assert cohort.history("sub-01") == [(0, "MCI"), (107, "AD")]
    assert cohort.history("sub-1") == [(0, "CN"), (16, "CN")]
    assert cohort.history("sub-02") == [(None, "AD")]
    assert cohort.subjects.loc["sub-1"].to_dict() == {"age": 89, "sex": 1}
    assert cohort.subjects.loc["sub-02"].isna().all()


def test_a_bids_sidecar_gives_the_unit_of_age(write):
    write(json.dumps({"age": {"Units": "months"}}), "participants.json")
    assert read_cohort(write("participant_id\tage\nsub-1\t840\n", "participants.tsv")).subjects["age"].tolist() == [70]


@pytest.mark.parametrize("sessions", [("ses-01", "ses-02"), ("baseline", "followup"), ("M00", "M12")])
def test_extracted_regions_join_participants_with_no_options(fixtures, view, sessions):
    regions = pd.DataFrame({"subject": "01", "session": sessions[::-1], "Hippocampus_L": [0.4, 0.5]})
    cohort = view(read_cohort([regions, fixtures / "bids/participants.tsv"]))
    assert cohort.features == ["Hippocampus_L"]
    assert (cohort.of("sub-01", "Hippocampus_L"), cohort.of("sub-01", "label")) == ([0.5, 0.4], ["MCI"] * 2)


def test_clinica_merge(sample):
    cohort = sample("clinica/merge*")
    assert len(cohort.features) == 5
    assert sorted(cohort.cohort.features["kind"][cohort.features]) == ["other"] * 4 + ["volume"]
    assert cohort.history("sub-ADNI000S1901") == [(0, "CN"), (108, "MCI")]
    assert cohort.of("sub-ADNI000S1902", "label") == ["MCI", None]


def test_clinica_statistics_join_adni(sample):
    cohort = sample("clinica/*statistics.tsv", "adni/DXSUM_01*")
    assert len(cohort.features) == 4
    assert cohort.scans[cohort.features[0]].to_dict() == {"1901": 0.446394, "1902": 0.496768}
    assert cohort.scans["label"].tolist() == ["CN", "MCI"]


@pytest.mark.parametrize("pattern", ["cat12/ROI_*", "cat12/ROIde_*"])
def test_cat12(sample, pattern):
    cohort = sample(pattern, "bids")
    assert cohort.of("sub-01", "neuromorphometrics_lHip_Vgm") == [3.1042, 2.9876]
    assert cohort.of("sub-01", "neuromorphometrics_lLatVen_Vgm") == [0, 0]
    assert cohort.months("sub-01") == [0, 12]
    assert cohort.of("sub-02", "month") == []
    assert set(cohort.cohort.modalities["mri"].features["kind"]) == {"volume"}


def test_a_spreadsheet_export(sample):
    cohort = sample("local/*")
    assert cohort.subjects["apoe4"].to_dict() == {"007": 1, "012": 0, "7": 0}
    assert cohort.history("007") == [(0, "MCI"), (19, "MCI")]
    assert cohort.scans["Hippocampus links (ml)"].tolist() == [3.12, 2.98, 3.71]


def test_a_plink_fileset_alone_is_a_cohort(write, view):
    write(b"\x6c\x1b\x01\x38", "set.bed")
    write("1 rs1 0 100 A G\n", "set.bim")
    fam = write("f a 0 0 1 0.3 1\nf b 0 0 2 0.7 0\ng c 0 0 2 1.9 NA\n", "set.fam")
    for data, genotypes in ((fam.with_suffix(".bed"), None), (fam, fam.with_suffix(".bed")), (fam.parent, None)):
        cohort = view(read_cohort(data, genotypes, label="phenotype2", group="family"))
        assert cohort.features == []
        assert cohort.cohort.diagnoses["label"].tolist() == ["1", "0"]
        assert cohort.subjects["group"].tolist() == ["f", "f", "g"]
        assert cohort.cohort.genotypes.read([0]).ravel().tolist() == [2, 1, 0]


def test_a_measured_phenotype_is_no_label(write, view):
    fam = write("".join(f"f s{n} 0 0 1 {n + 0.5} {1 + n % 2}\n" for n in range(12)), "set.fam")
    cohort = view(read_cohort(fam))
    assert cohort.cohort.diagnoses.empty
    assert "as in --label phenotype2" in cohort.notes


def test_freesurfers_intensities_are_no_volumes(read):
    features = read("Measure:mean,Left-Hippocampus\na,71.2\nb,69.0\n").cohort.features
    assert features["kind"].to_dict() == {"Left-Hippocampus_mean_intensity": "other"}


def test_a_freesurfer_table_without_ids_is_not_taken_as_transposed(read):
    with pytest.raises(InputError, match="the subject id is empty"):
        read("Measure:volume,Left-Hippocampus,Left-Amygdala\n,4000,1500\n,3900,1400\n")
