"""The exports of NACC, UK Biobank and REDCap, and PLINK's phenotype files."""

import re

import numpy as np
import pandas as pd
import pytest

from longmark.errors import InputError
from longmark.readers import read_cohort


def months(cohort, modality):
    return np.round(cohort.modalities[modality].visits.months).tolist()


def test_nacc(sample):
    cohort = sample("cases/nacc")
    assert cohort.history("NACC900001") == [(0, "MCI"), (12, "AD")]
    assert cohort.scans[["HIPPOVOL", "head_size"]].to_numpy().tolist() == [[5.61, 1410200]]
    assert cohort.features == ["HIPPOVOL"]
    assert cohort.cohort.modalities["cognition"].visits.values.ravel().tolist() == [27, 30]
    facts = cohort.subjects[["age", "sex", "apoe4", "education"]]
    np.testing.assert_allclose(facts, [[71, 1, 1, 16], [68, 0, np.nan, np.nan]], atol=0.1)


def test_naccs_causes_deaths_and_merged_dates(read):
    cohort = read(
        "NACCID,VISITYR,VISITMO,VISITDAY,NACCUDSD,NACCALZD,NACCAPOE,NACCYOD,NACCMOD,TRAILB,"
        "MRIYR,MRIMO,MRIDY,LENT,LENTM,CSFLPYR,CSFLPMO,CSFLPDY,CSFABETA\n"
        "a,2015,1,15,2,0,5,2018,1,98,2015,4,15,4.1,3.2,2015,9,15,500\n"
        "a,2016,1,15,4,0,5,2018,1,996,8888,88,88,88.8888,8.8888,,,,\n"
        "b,2015,10,15,4,1,4,2015,99,-4,,,,,,,,,\n"
        "c,2015,1,15,1,8,1,8888,88,60,,,,,,,,,\n"
    )
    assert (cohort.history("a"), cohort.history("b")) == ([(-3, "Impaired"), (9, "other dementia")], [(0, "AD")])
    assert (months(cohort.cohort, "mri"), months(cohort.cohort, "csf")) == ([0], [5])
    assert cohort.cohort.features["kind"][["LENT_volume", "LENTM"]].tolist() == ["volume", "other"]
    assert cohort.cohort.modalities["cognition"].visits.values.ravel().tolist() == [98, 60]
    np.testing.assert_allclose(cohort.subjects[["apoe4", "death_month"]], [[1, 33], [2, 0], [0, np.nan]], atol=0.1)


@pytest.mark.parametrize("name", ["rap.csv", "ukb.tab", "titles.csv"])
def test_uk_biobanks_ids_are_no_features(sample, name):
    cohort = sample(f"cases/ukb-eid/{name}")
    assert cohort.features == ["Volume of hippocampus (left)"]
    assert cohort.cohort.features["kind"].iloc[-1] == "volume"
    assert cohort.subjects.index[0] == "9000001"


def test_an_impossible_nacc_date_is_refused(read):
    with pytest.raises(InputError, match="line 2: 2015-2-30 is no date"):
        read("NACCID,VISITYR,VISITMO,VISITDAY,NACCUDSD\na,2015,2,30,1\n")


@pytest.mark.parametrize(
    "spell", [str, lambda name: re.sub(r"\W", ".", name), lambda name: re.sub(r"\W+", "_", name.lower())]
)
def test_uk_biobanks_titles_also_as_r_spells_them(fixtures, view, spell):
    cohort = view(read_cohort(pd.read_csv(fixtures / "cases/ukb-eid/titles.csv").rename(columns=spell)))
    assert cohort.cohort.modalities["mri"].features["kind"].tolist() == ["volume"]
    assert (cohort.subjects["age"].iloc[0], cohort.of("9000001", "head_size")) == (60, [1652394])


@pytest.mark.parametrize(
    ("ids", "spelling"),
    [("eid", "{}-{}.0"), ("f.eid", "f.{}.{}.0"), ("eid", "title_f{}_{}_0"), ("participant.eid", "participant.p{}_i{}")],
)
def test_uk_biobanks_instances_are_visits(view, ids, spelling):
    fields = {
        (31, 0): [0, 1],
        (53, 0): ["2008-01-01", "2009-01-01"],
        (53, 2): ["2016-01-01", None],
        (53, 3): ["2018-01-01", None],
        (21003, 0): [55, 60],
        (25019, 3): [3800, None],
        (25019, 2): [3900, None],
        (26790, 2): [2000, None],
        (26760, 2): [3.2, None],
        (26521, 2): [1.5e6, None],
        (20016, 0): [7, -1],
        (1558, 0): [2, -3],
        (42021, 0): [1, None],
        (40000, 0): ["2020-01-01", None],
    }
    table = pd.DataFrame({ids: [1, 2]} | {spelling.format(*field): values for field, values in fields.items()})
    cohort = view(read_cohort(table))
    assert (cohort.months("1"), cohort.of("1", "Volume of hippocampus (left)")) == ([0, 24], [3900, 3800])
    kinds = cohort.cohort.modalities["mri"].features["kind"].to_dict()
    assert kinds == {"p26760_thickness": "other", "p26790_volume": "volume", "Volume of hippocampus (left)": "volume"}
    assert cohort.features == list(kinds) and cohort.of("1", "head_size") == [1.5e6] * 2
    assert months(cohort.cohort, "cognition") == [-96]
    np.testing.assert_allclose(cohort.subjects[["age", "sex", "death_month"]], [[63, 0, 48], [60, 1, np.nan]], atol=0.1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("export", [0, 12]), ("export_years", [0, 6, 12, 24]), ("export_labels", [0, 6, 12, 24]), ("repeating", [0, 12])],
)
def test_redcap_events(sample, name, expected):
    cohort = sample(f"cases/redcap-events/{name}.csv")
    assert cohort.months("1") == expected
    assert [feature.lower() for feature in cohort.features] == ["hippocampus"]


@pytest.mark.parametrize(
    "header",
    [
        "hospital_no,redcap_event_name,dob,visit_date,dx,visit_complete,lp_date,abeta42,csf_complete",
        "Hospital no,Event Name,Date of birth,Visit date,Dx,Complete?,LP date,Abeta42,Complete?",
    ],
)
def test_each_redcap_form_keeps_its_own_date(read, header):
    cohort = read(
        f"{header}\n7,baseline_arm_1,1950-01-01,2020-01-01,MCI,2,2020-09-01,500,1\n"
        "7,year_1_arm_1,,2021-01-01,AD,2,,,0\n8,baseline_arm_1,1951-01-01,2020-02-01,CN,2,2020-02-01,900,2\n"
    )
    assert cohort.history("7") == [(0, "MCI"), (12, "AD")]
    assert (months(cohort.cohort, "csf"), len(cohort.features)) == ([8, 0], 1)


def test_redcap_events_without_times_are_ordered_but_never_put_among_timed_ones(read):
    rows = "record_id,redcap_event_name,score\n1,{}_arm_1,3\n1,{}_arm_1,2\n1,exit_arm_1,1\n"
    assert read(rows.format("intake", "check")).of("1", "score") == [3, 2, 1]
    timed = read(rows.format("baseline", "month_6"))
    assert (timed.of("1", "score"), timed.left_out("row", "no date")) == ([3, 2], 1)


@pytest.mark.parametrize(("later", "first"), [("baseline", -1), ("month_6", 0)])
def test_redcaps_enrollment_precedes_the_timed_events(read, later, first):
    cohort = read(
        f"record_id,redcap_event_name,age,caudate\n1,enrollment_arm_1,70,3\n1,{later}_arm_1,,2\n1,y1_arm_1,,1\n"
    )
    assert (cohort.months("1")[::2], cohort.of("1", "caudate")) == ([first, 12], [3, 2, 1])


def test_redcap_repeats_without_events_are_visits(read):
    text = "record_id,redcap_repeat_instrument,redcap_repeat_instance,dx,score\n1,,,AD,\n1,mri,2,,4\n1,mri,1,,5\n"
    assert (read(text).of("1", "score"), read(text).of("1", "label")) == ([5, 4], ["AD"] * 2)


@pytest.mark.parametrize(
    ("name", "ids"), [("pheno.txt", ["F1_1", "F2_1", "F3_1", "F4_2"]), ("pheno2.txt", ["P1", "P2", "P3", "P4"])]
)
def test_plink_phenotypes(sample, name, ids):
    cohort = sample(f"cases/plink-pheno/{name}")
    assert [cohort.history(subject) for subject in ids] == [
        [(None, "case")],
        [(None, "control")],
        [],
        [(None, "control")],
    ]
    assert cohort.subjects["age"].isna().tolist() == [False, False, True, False]
    assert cohort.features == []


def test_plinks_missing_phenotypes_are_no_class_and_a_header_is_needed(sample):
    labels = [sample(f"cases/plink-pheno/{name}.pheno").cohort.diagnoses["label"] for name in ("cohort", "no_missing")]
    assert labels[0].value_counts().to_dict() == labels[1].value_counts().to_dict()
    with pytest.raises(InputError, match="no header"):
        sample("cases/plink-pheno/no_header.pheno")


def test_three_diagnoses_beside_plinks_ids_stay_three(read):
    cohort = read("FID IID dx SEX\n0 a 0 1\n0 b 1 2\n0 c 2 0\n")
    assert cohort.cohort.diagnoses["label"].tolist() == ["0", "1", "2"]
    np.testing.assert_array_equal(cohort.subjects["sex"], [1, 0, np.nan])


def test_a_centiloid_of_minus_four_is_a_value_in_naccs_pet_file(read):
    own = read("NACCID,NACCADC,SCANDATE,CENTILOIDS,X_SUVR\nN1,1,2021-03-04,-4,0.98\nN2,1,2021-03-04,8888.888,1.2\n")
    assert (own.of("N1", "CENTILOIDS"), own.of("N2", "CENTILOIDS")) == ([-4], [None])
    merged = read("NACCID,VISITYR,VISITMO,VISITDAY,CENTILOIDS\nN1,2021,3,4,-4\nN2,2021,3,4,-3\n")
    assert (merged.of("N1", "CENTILOIDS"), merged.of("N2", "CENTILOIDS")) == ([], [-3])


def test_the_parts_of_naccs_dates_are_not_listed_as_left_out(read):
    assert read("NACCID,MRIYR,MRIMO,MRIDY,HIPPOVOL\nN1,2021,3,4,6.1\n").left_out("column", "") == 0
