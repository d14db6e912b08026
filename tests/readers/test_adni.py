import pandas as pd
import pytest

from longmark import readers
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.outcomes.events.event_times import CENSORED, COMPETING, EVENT, endpoints
from longmark.readers import read_cohort

MERGE, DXSUM, TADPOLE = "adni/ADNIMERGE_*", "adni/DXSUM_01*", "adni/TADPOLE*"
FSX4, FSX51, FSX7 = "adni/UCSFFSX_*", "adni/UCSFFSX51*", "adni/UCSFFSX7*"
HISTORIES = {
    "1901": [(0, "CN"), (6, "CN"), (13, "CN"), (24, "CN"), (109, "MCI")],
    "1902": [(0, "MCI"), (7, "MCI"), (12, "AD"), (24, "AD")],
    "1903": [(0, "MCI"), (7, "MCI"), (13, "MCI")],
    "2901": [(0, "MCI"), (6, "MCI"), (12, "CN"), (24, "MCI"), (36, "MCI")],
}


@pytest.fixture(scope="module")
def merged(sample):
    return sample(MERGE)


@pytest.fixture(scope="module")
def raw(fixtures):
    return lambda pattern: pd.read_csv(next(fixtures.glob(pattern)))


@pytest.mark.parametrize("pattern", [MERGE, "adni/adnimerge_from_R.csv", TADPOLE, DXSUM, "adni/DXSUM_PDX*"])
def test_every_coding_gives_the_same_histories(sample, pattern):
    cohort = sample(pattern)
    assert {subject: cohort.history(subject) for subject in HISTORIES} == HISTORIES


def test_adnimerge_uses_imaging_only_and_sorts_visits(merged, raw):
    mri = merged.cohort.modalities["mri"].features
    assert list(mri.index) == ["Entorhinal", "Fusiform", "Hippocampus", "MidTemp", "Ventricles", "WholeBrain"]
    assert set(mri["kind"]) == {"volume"}
    assert list(merged.cohort.modalities["csf"].features.index) == ["ABETA", "PTAU", "TAU"]
    assert set(merged.cohort.modalities["cognition"].features["use"]) == {"named"}
    expected = raw(MERGE).dropna(subset="ICV").sort_values(["RID", "EXAMDATE"])
    assert merged.scans["Hippocampus"].tolist() == expected["Hippocampus"].tolist()
    assert merged.scans["head_size"].tolist() == expected["ICV"].tolist()
    assert merged.scans["month"].tolist() == pytest.approx(expected["Years_bl"] * 12, abs=0.01)
    assert merged.left_out("row", "no feature values") == 1
    assert merged.subjects.loc["1901"].to_dict() == {"age": 74.2, "sex": 1, "apoe4": 0, "education": 12, "site": "000"}


def test_an_export_from_r_reads_the_same(sample, merged):
    pd.testing.assert_frame_equal(sample("adni/adnimerge_from_R.csv").scans, merged.scans)


def test_censored_and_truly_negative_values(sample):
    cohort = sample(MERGE, features="ABETA,TAU,RAVLT_forgetting,AGE", covariates="sex,PTEDUCAT")
    assert cohort.of("1901", "ABETA")[0] == 1700
    assert cohort.of("1904", "ABETA") == [200]
    assert "Censored" in cohort.notes
    assert -1 in cohort.of("1901", "RAVLT_forgetting")
    assert cohort.cohort.features["use"][["age", "sex"]].tolist() == ["default", "named"]
    assert cohort.cohort.modalities["csf"].covariates.iloc[0].tolist() == [1, 12]


def test_the_diagnosis_is_never_a_feature(sample):
    assert not {"DXCHANGE", "RID", "Month_bl"} & set(sample(TADPOLE, features="*").features)
    with pytest.raises(InputError, match=r"DXCHANGE.*leak"):
        sample(TADPOLE, features="DXCHANGE")


def test_another_label_keeps_its_own_words(sample):
    assert sample(MERGE, label="DX_bl").of("5901", "label") == ["SMC"] * 3


def test_a_gap_in_another_label_is_no_unknown_code(raw, view):
    assert view(read_cohort(raw(MERGE).assign(mine=["a", "b", None] * 10), label="mine")).left_out("value", "code") == 0


def test_adnimerges_keys_with_ones_own_measures(raw, view):
    table = raw(MERGE)[["RID", "VISCODE", "EXAMDATE", "DX_bl", "DX", "AGE", "MMSE", "M"]].assign(texture=range(30))
    cohort = view(read_cohort(table))
    assert (cohort.features, cohort.history("1902")) == (["texture"], HISTORIES["1902"])


def test_tadpole_takes_one_stream(sample):
    assert sample(TADPOLE).of("1903", "Left-Hippocampus") == [3389, 3218]
    longitudinal = sample(TADPOLE, long_stream=True)
    assert longitudinal.of("1903", "Left-Hippocampus") == [3349, 3178]
    assert "later scans" in longitudinal.notes


def test_dxsum(sample):
    cohort = sample(DXSUM)
    assert cohort.history("19001") == [(0, "AD")]
    assert cohort.history("9001")[-2:] == [(24, "MCI"), (37, "AD")]
    assert cohort.history("5902") == [(0, "MCI"), (12, "MCI"), (36, "other dementia")]
    assert "not due to Alzheimer's" in cohort.notes
    assert cohort.left_out("row", "no date") == 1


def test_dementia_of_another_cause_is_not_ad_in_adnimerge_either(sample):
    assert sample(MERGE, DXSUM).of("5902", "label") == ["MCI", "MCI", "other dementia"]


@pytest.mark.parametrize("pattern", ["adni/APOERES_01*", "adni/APOERES_old*"])
def test_apoe(sample, pattern):
    counts = sample(DXSUM, pattern).subjects["apoe4"]
    assert counts[["1901", "1902", "1903", "1904", "2901"]].tolist() == [0, 1, 0, 2, 1]
    assert pd.isna(counts["9001"])


def test_the_screening_scan_is_the_baseline_and_failed_scans_go(sample, raw):
    cohort, table = sample(FSX4, DXSUM), raw(FSX4)
    assert cohort.months("1901") == [0, 6]
    assert cohort.of("1901", "label") == ["CN", "CN"]
    assert cohort.of("1901", "Left-Hippocampus") == table["ST29SV"][:2].tolist()
    assert cohort.left_out("row", "failed quality control") == 1
    assert cohort.left_out("value", "code for a missing value") == 1
    assert cohort.scans["Left-Hippocampus"].min() > 0
    assert cohort.left_out("column", "no values") == table.isna().all().sum()
    assert "EstimatedTotalIntraCranialVol" not in cohort.features


def test_two_scans_on_a_day_and_a_partial_rating(sample):
    cohort = sample(FSX51, DXSUM)
    assert cohort.of("2901", "Right-Pallidum") == [1212, 1192]
    assert cohort.of("5901", "lh_fusiform_thickness")[1] is None
    assert cohort.of("5901", "lh_precuneus_thickness")[1] is not None
    assert cohort.months("5902") == [0, 13]


def test_version_7(sample, raw):
    cohort, table = sample(FSX7, DXSUM), raw(FSX7)
    assert cohort.of("1901", "Left-Hippocampus") == [table["ST29SV"][0]]
    assert len(cohort.of("1902", "month")) == 3
    assert cohort.of("9001", "Right-Pallidum") == [1210, None, 1162]
    assert None not in cohort.of("9001", "Left-Hippocampus")
    assert cohort.scans["head_size"].max() < 2e6
    assert cohort.left_out("value", "head size") == 1
    assert "rh_WhiteSurfArea_area" in cohort.features


def test_adni1s_subjects_keep_their_weaker_field_when_known_only_by_ptid(read):
    cohort = read(
        "PHASE,PTID,VISCODE2,EXAMDATE,FIELD_STRENGTH,ST29SV\n"
        "ADNI1,000_S_1901,sc,2007-01-01,3T,3100\nADNI1,000_S_1901,sc,2007-01-02,1.5T,3000\n"
        "ADNI2,000_S_4901,sc,2012-01-01,1.5T,3000\nADNI2,000_S_4901,sc,2012-01-02,3T,3100\n"
    )
    assert (cohort.of("1901", "Left-Hippocampus"), cohort.of("4901", "Left-Hippocampus")) == ([3000], [3100])


def test_versions_pool_without_the_measures_that_differ(sample):
    assert "SubCortGrayVol" in sample(FSX7).features
    pooled = sample(FSX51, FSX7, MERGE, site="FSVERSION")
    assert not {"SubCortGrayVol", "Hippocampus"} & set(pooled.features)
    assert set(pooled.cohort.modalities["mri"].context["site"]) == {"5.1", "7"}


def test_codes_and_names_both_select(sample):
    cohort = sample(FSX7, features="ST29SV,rh_entorhinal_*")
    assert cohort.features[:2] == ["Left-Hippocampus", "rh_entorhinal_area"]
    assert "STATUS" not in sample(FSX7, features="ST*").features


def test_a_subject_whose_only_scan_failed_stays(raw, view):
    table = raw(FSX4)
    table.loc[table["RID"] == 1904, "OVERALLQC"] = "Fail"
    cohort = view(read_cohort(table))
    assert "1904" in cohort.subjects.index
    assert cohort.of("1904", "month") == []


def test_a_users_table_joins_by_ptid(fixtures, view):
    own = pd.DataFrame({"PTID": ["999_S_19001", "999_S_9001"], "score": [1.0, 2.0]})
    cohort = view(read_cohort([fixtures / "adni/DXSUM_01Jan2030.csv", own]))
    assert (cohort.of("19001", "score"), cohort.of("9001", "score")) == ([1], [2])


def test_aibl(sample):
    cohort = sample("aibl")
    assert cohort.history("1901") == [(0, "AD"), (19, "AD")]
    assert cohort.history("1902") == [(0, "CN")]
    assert cohort.left_out("value", "diagnosis code") == 1
    assert cohort.subjects["age"].tolist() == pytest.approx([76.7, 68.3], abs=0.1)
    assert cohort.subjects["sex"].tolist() == [0, 1]


def test_pooled_with_adni_aibl_keeps_its_own_subjects(sample):
    cohort = sample("aibl", MERGE)
    assert cohort.history("AIBL1901")[0] == (0, "AD")
    assert cohort.history("1901") == HISTORIES["1901"]


def test_adni1s_other_dementia_is_not_ad(sample, read):
    assert sample("cases/adni-othdem").cohort.diagnoses["label"].tolist() == ["other dementia"] * 2
    cohort = read(
        "PHASE,RID,VISCODE,EXAMDATE,DIAGNOSIS,DXAD,DXOTHDEM\n"
        "ADNI1,1,bl,2007-01-01,Dementia,Yes,\nADNI1,2,bl,2007-01-01,Dementia,,Yes\n"
    )
    assert (cohort.history("1"), cohort.history("2")) == ([(0, "AD")], [(0, "other dementia")])


def test_tadpoles_scans_and_csf_keep_their_own_dates(raw):
    table = raw(TADPOLE).query("RID == 1902 and VISCODE in ['bl', 'm06']").sort_values("EXAMDATE")
    days = pd.to_datetime(table["EXAMDATE"])
    table["EXAMDATE_UCSFFSX_11_02_15_UCSFFSX51_08_01_16"] = (days + pd.Timedelta(days=61)).astype(str)
    table["EXAMDATE_UPENNBIOMK9_04_19_17"] = (days + pd.Timedelta(days=122)).astype(str)
    table["ABETA_UPENNBIOMK9_04_19_17"] = [600, 500]
    cohort, visit = read_cohort(table), 12 * table["Years_bl"].iloc[1]
    assert cohort.modalities["mri"].visits.months == pytest.approx([0, visit + 2], abs=0.05)
    assert cohort.modalities["csf"].visits.months == pytest.approx([0, visit + 4], abs=0.05)
    assert cohort.modalities["cognition"].visits.months == pytest.approx([0, visit], abs=0.05)


def test_adnis_single_tables_give_their_modalities(fixtures, write, view):
    keys, row = "PHASE,RID,VISCODE,VISCODE2,", "ADNI1,1902,bl,bl,2006-05-10,"
    tables = {
        "UPENNBIOMK_MASTER": f"DRAWDTE,BATCH,ABETA,TAU\n{row}MEDIAN,150,90\n{row}UPENNBIOMK2,160,95",
        "UPENN_FUJIREBIO": f"EXAMDATE,pT217_F,AB42_AB40_F,NfL_Q\n{row}0.4,0.08,-5",
        "UCBERKELEY_AMY_6MM": f"SCANDATE,CENTILOIDS,PRECUNEUS_SUVR,PRECUNEUS_VOLUME\n{row}60,1.4,9000",
        "UCBERKELEY_TAU_6MM": f"SCANDATE,PRECUNEUS_SUVR\n{row}1.1",
        "MMSE": f"VISDATE,MMSCORE\n{row}26",
    }
    paths = [write(keys + text, f"{name}.csv") for name, text in tables.items()]
    for data in paths, paths[::-1]:
        cohort = view(read_cohort([*data, *fixtures.glob(MERGE)]))
        first = cohort.scans.loc["1902"].iloc[0]
        assert first[["ABETA", "amyloid_PRECUNEUS_SUVR", "tau_PRECUNEUS_SUVR"]].tolist() == [150, 1.4, 1.1]
        assert pd.isna(first["NfL_Q"])
        modalities = cohort.cohort.features["modality"]
        assert modalities[["TAU", "pT217_F", "CENTILOIDS", "MMSE"]].tolist() == ["csf", "plasma", "pet", "cognition"]
        assert "PRECUNEUS_VOLUME" not in modalities


RECADV = (
    "PHASE,RID,VISCODE,VISDATE,AENUMBER,AEHDEATH,AEHDTHDT\n"
    "ADNI1,1901,m06,2006-09-20,1,0,-4\nADNI1,1902,m24,,1,1,9999\nADNI1,1903,m06,,1,0,\n"
    "ADNI1,1903,m12,,2,1,2008\nADNI1,1903,uns1,,2,1,2008\nADNI1,1903,uns1,,3,1,\n"
)
ADVERSE = "COLPROT,RID,VISCODE,SAEDEATH,AEHDTHDT\nADNI3,2901,y2,Yes,2019-03-04\nADNI3,9001,y1,No,\n"


@pytest.mark.parametrize("pattern", [MERGE, DXSUM])
def test_deaths_come_from_the_logs_of_adverse_events(fixtures, write, view, raw, pattern):
    tables = [*fixtures.glob(pattern), write(RECADV, "RECADV.csv"), write(ADVERSE, "ADVERSE.csv")]
    cohort, without = view(read_cohort(tables)), view(read_cohort(tables[0]))
    starts = pd.to_datetime(raw(MERGE).query("VISCODE == 'bl'").set_index("RID")["EXAMDATE"])
    days = [(pd.Timestamp(day) - starts[rid]).days for rid, day in ((1903, "2008-07-02"), (2901, "2019-03-04"))]
    expected = {"1903": days[0] / 30.437, "2901": days[1] / 30.437}
    assert cohort.subjects["death_month"].dropna().to_dict() == pytest.approx(expected, abs=0.05)
    assert cohort.left_out("value", "a death with no date") == 1
    assert (cohort.features, cohort.history("1903")) == (without.features, without.history("1903"))


def test_death_and_other_dementia_compete_with_ad(fixtures, write):
    cohort = read_cohort([*fixtures.glob(DXSUM), write(RECADV, "RECADV.csv")])
    events = dict(zip(cohort.subjects.index, endpoints(cohort, "AD").event, strict=True))
    assert [events[rid] for rid in ("1901", "1902", "1903", "5902")] == [CENSORED, EVENT, COMPETING, COMPETING]


def test_aibls_deaths_can_come_from_a_table_of_ones_own(fixtures):
    deaths = pd.DataFrame({"RID": [1901], "death_date": ["2015-01-01"]})
    months = read_cohort([fixtures / "aibl", deaths]).subjects["death_month"]
    assert months.notna().to_dict() == {"1901": True, "1902": False}


def test_a_year_of_death_is_never_taken_for_months(fixtures, write):
    def death_months(year):
        log = write(f"PHASE;RID;AEHDTHDT\nADNI1;1903;{year}\n")
        return readers.read([*fixtures.glob(MERGE), log], None, ReadOptions(), events=["AD"]).subjects["death_month"]

    assert death_months("2.008")["1903"] == death_months("2008")["1903"]
    with pytest.raises(InputError, match="'12' is not a date"):
        death_months("12")


def test_a_log_without_deaths(fixtures, write):
    log = write("PHASE,RID,VISCODE,AEHDEATH,AEHDTHDT\nADNI1,1901,m06,0,\n")
    assert (
        readers.read([*fixtures.glob(MERGE), log], None, ReadOptions(), events=["AD"])
        .subjects["death_month"]
        .isna()
        .all()
    )


def test_centiloids_can_be_negative(read):
    cohort = read(
        "PTID,VISCODE,SITEID,SCANDATE,CENTILOIDS,SUMMARY_SUVR\n"
        "000_S_0001,bl,0,2020-01-01,-4,0.98\n000_S_0001,m24,0,2022-01-01,-1,-4\n"
    )
    assert (cohort.of("1", "CENTILOIDS"), cohort.of("1", "SUMMARY_SUVR")) == ([-4, -1], [0.98, None])


def test_only_a_true_ptid_gives_a_site(read):
    header = "PHASE,RID,PTID,VISCODE,DIAGNOSIS\n"
    assert read(header + "ADNI1,1901,sub-ADNI000S1901,bl,1\n").subjects["site"].tolist() == ["000"]
    assert "site" not in read(header + "ADNI1,1,P01,bl,1\nADNI1,2,P02,bl,3\n").subjects


def test_ptdemog_gives_age_sex_and_education(read):
    cohort = read("PHASE,RID,VISCODE,VISDATE,PTGENDER,PTDOB,PTEDUCAT\nADNI3,6001,sc,2020-07-01,2,03/1950,18\n")
    assert cohort.subjects.loc["6001", ["age", "sex", "education"]].tolist() == pytest.approx([70, 0, 18], abs=0.1)


def test_every_table_at_once_prefers_ucsfs_own_scans(sample):
    everything, scans = sample("adni/*"), sample("adni/UCSF*")
    assert everything.of("1901", "Left-Hippocampus") == scans.of("1901", "Left-Hippocampus")
