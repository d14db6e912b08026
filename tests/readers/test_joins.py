"""Several tables together: modalities, their days, events and attributes."""

import numpy as np
import pytest

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers import read as read_study
from longmark.readers import read_cohort, read_for_model


def names(cohort):
    return {name: list(modality.features.index) for name, modality in cohort.modalities.items()}


def test_month_zero_is_the_first_scan_and_no_value_moves(read):
    mri = "subject,date,Left-Hippocampus\na,2020-01-01,1\na,2021-01-01,2\n"
    csf = "subject,date,tau,abeta\na,2019-06-01,10,1\na,2020-03-01,11,1\nb,2020-03-01,12,1\n"
    labels = "subject,date,label\na,2019-12-01,CN\na,2021-02-01,MCI\nc,2020-01-01,AD\n"
    cohort = read(csf, labels, mri)
    assert cohort.months("a") == [-7, 0, 2, 12]
    assert cohort.of("a", "Left-Hippocampus") == [None, 1, None, 2]
    assert cohort.of("a", "label") == [None, "CN", "CN", "MCI"]
    assert cohort.months("b") == [0]
    assert list(cohort.subjects.index) == ["a", "b", "c"]


def test_an_undated_row_is_counted_and_shifts_no_label(read):
    visits = "subject,date,dx,x\nA,2020-01-10,CN,1\nA,,CN,2\nB,2020-02-03,AD,3\nB,2021-02-03,AD,4\nC,2020-01-01,CN,5\n"
    cohort = read(visits, "subject,date,tau\nC,,9\nB,2020-02-03,8\n")
    assert cohort.scans["label"].tolist() == ["CN", "AD", "AD", "CN"]
    assert cohort.left_out("row", "no date") == 2
    assert cohort.of("C", "tau") == [None]


def test_files_of_the_same_measures_are_one_modality(read):
    cohort = read("subject,month,x\na,0,1\n", "Subject,Month,x\na,3,2\n", "subject,month,x\nb,0,3\n")
    assert names(cohort.cohort) == {"a": ["x"]}
    assert cohort.scans["x"].tolist() == [1, 2, 3]


def test_a_timeless_value_joins_the_first_visit_of_its_modality(read):
    cohort = read("subject,month,csf_x\na,6,1\na,12,2\n", "subject,group,csf_y,iq\na,AD,3,90\nb,CN,4,95\n")
    assert cohort.months("a") == [0, 6, 12]
    assert (cohort.of("a", "csf_y"), cohort.of("a", "iq")) == ([None, 3, None], [90, None, None])
    assert cohort.of("a", "label") == ["AD"] * 3


def test_a_head_size_alone_is_no_scan(read):
    cohort = read("subject,month,Left-Hippocampus\na,0,1\na,12,2\n", "subject,icv\na,1500\nb,1400\n")
    assert (cohort.of("a", "icv"), cohort.months("b")) == ([1.5e6, 1.5e6], [])


def test_modalities_by_name_and_by_option(write):
    path = write("subject,sex,MMSE,PTAU,plasma_nfl,AV45,lh_insula_thickness,q1,q2\na,F,1,2,3,4,5,6,7\n")
    assert names(read_cohort(path)) == {
        "cognition": ["MMSE"],
        "csf": ["PTAU"],
        "demographics": ["sex"],
        "measures": ["q1", "q2"],
        "mri": ["lh_insula_thickness"],
        "pet": ["AV45"],
        "plasma": ["plasma_nfl"],
    }
    asked = read_cohort(path, modalities={"Blood": ["PTAU", "plasma*"]}, modality="survey=q*")
    assert (names(asked)["blood"], names(asked)["survey"]) == (["plasma_nfl", "PTAU"], ["q1", "q2"])
    with pytest.raises(InputError, match="a name and its columns"):
        read_cohort(path, modality=["csf"])


def test_a_numbered_ventricle_is_a_region_whatever_is_measured(write):
    assert list(read_cohort(write("subject,3rd_ventricle_width\na,7\n")).modalities) == ["mri"]


def test_a_named_text_column_is_a_category_also_for_a_model(write):
    cohort = read_cohort(write("subject,smoker,x\na,Never,1\nb,current,2\nc,,3\n"), features="+smoker")
    assert names(cohort) == {"measures": ["smoker=current", "smoker=never", "x"]}
    path = write("subject,Smoker,x\nn,NEVER,1\no,pipe,1\n")
    new = read_for_model(path, None, ReadOptions(), ReadOptions(), names(cohort), None)
    np.testing.assert_array_equal(new.modalities["measures"].visits.values, [[0, 1, 1], [np.nan, np.nan, 1]])


def test_a_model_does_without_a_whole_modality_but_not_part_of_one(write):
    path, options = write("subject,x,y\na,1,2\n"), ReadOptions()
    cohort = read_for_model(path, None, options, options, {"mri": ("y", "x"), "csf": ("tau",)}, None)
    assert cohort.modalities["mri"].visits.values.tolist() == [[2, 1]]
    assert cohort.modalities["csf"].visits.values.shape == (0, 1)
    with pytest.raises(InputError, match="no column: z"):
        read_for_model(path, None, options, options, {"mri": ("x",), "csf": ("y", "z")}, None)


def test_scores_and_attributes(write):
    path = write("subject,month,CDR,MMSE,Arm,Gender\na,12,1,20,B,F\na,0,0.5,25,,F\n")
    cohort = read_study(path, None, ReadOptions(), scores=["cdr"], attributes=["arm", "sex"])
    assert cohort.modalities["cognition"].features["use"].to_dict() == {"CDR": "target", "MMSE": "default"}
    assert cohort.attributes.loc["a"].to_dict() == {"arm": "B", "sex": 0}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("subject,month,x,event,event_month\na,0,1,1,24\na,6,1,1,24\n", {}),
        ("subject,date,x,event,event_date\na,2020-01-01,1,yes,2022-01-01\n", {}),
        ("subject,x,status,time\na,1,true,730\n", {"event": "status", "event_time": "time", "time_unit": "days"}),
        ("subject,days,x,event,event_days\na,18000,1,1,18730\na,18200,1,1,18730\n", {}),
        ("subject,age,x,event,age_at_event\na,70,1,1,72\na,71,1,1,72\n", {"time": "age"}),
    ],
)
def test_events_are_on_the_subjects_clock(write, text, options):
    cohort = read_study(write(text), None, ReadOptions(**options), events=["event"])
    assert cohort.subjects.loc["a", ["event", "event_month"]].tolist() == pytest.approx([1, 24], abs=0.1)
    assert names(cohort)["measures"] == ["x"]


@pytest.mark.parametrize(("second", "message"), [("1,30", "more than one time"), ("7,24", "an event is 0")])
def test_faulty_events_matter_only_to_a_task_that_needs_them(write, second, message):
    path = write(f"subject,month,x,event,event_month\na,0,1,1,24\na,6,1,{second}\n")
    assert names(read_cohort(path)) == {"measures": ["x"]}
    with pytest.raises(InputError, match=message):
        read_study(path, None, ReadOptions(), events=["event"])
