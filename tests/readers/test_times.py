"""Times, however a table gives them."""

import contextlib
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers import read_cohort, read_for_model, visit_gap

SETTINGS = settings(max_examples=25 * int(os.environ.get("FUZZ", "1")), deadline=None, derandomize=True, database=None)
MRI = "subject,Scan date,Left-Hippocampus\na,2020-01-01,1\n"


@pytest.mark.parametrize(
    "csf",
    [
        "subject,tau,LP_date\na,1,2022-01-01\n",
        "subject,tau,drawn\na,1,1 Jan 2022\n",
        "subject,tau,sampledate\na,1,44562\n",
        "subject,tau,drawn,dob,updated\na,1,2022-01-01,1950-01-01,2024-05-05\n",
        "subject,tau,collection_dt\na,1,44562\n",
        "subject,tau,taken\na,1,20220101\n",
        "subject,tau,taken\na,1,2022-01\n",
        "subject,tau,year,month,day\na,1,2022,1,1\n",
        "subject,tau,LP_YR,LP_MO\na,1,2021,Dec\n",
    ],
)
def test_a_tables_only_dates_are_its_times(read, csf):
    cohort = read(MRI, csf)
    assert cohort.cohort.modalities["csf"].visits.months == pytest.approx([24], abs=0.6)
    assert cohort.features == ["tau", "Left-Hippocampus"]


def test_numbers_that_could_be_serial_dates_are_a_feature_under_another_name(read):
    assert read(MRI, "subject,steps\na,44562\n").features == ["steps", "Left-Hippocampus"]


@pytest.mark.parametrize(
    "csf", ["lp_day\na,1,730", "followup_months\na,1,24", "time_yrs\na,1,2", "age_at_lp\na,1,72.3", "lp_age\na,1,72.3"]
)
def test_a_sample_is_placed_by_its_time_or_its_age(read, csf):
    cohort = read("subject,month,age,Left-Caudate\na,0,70.3,1\n", f"subject,tau,{csf}\n")
    assert (cohort.months("a"), cohort.of("a", "tau")) == ([0, 24], [None, 1])
    assert cohort.subjects["age"].tolist() == pytest.approx([70.3])


def test_a_whole_age_within_a_year_moves_no_sample(read):
    assert read("subject,month,age,Left-Caudate\na,0,70.8,1\n", "subject,tau,lp_age\na,1,70\n").months("a") == [0]


def test_days_with_no_unit_are_not_taken_as_months(read):
    with pytest.raises(InputError, match="decades after"):
        read("subject,days,x\na,0,1\na,730,1\n", "subject,time,tau\na,730,1\n")


def test_ages_are_the_times_where_nothing_else_tells_visits_apart(read, write):
    rows = [f"s{number},{70 + years},{years}\n" for number in range(6) for years in (0, 2)]
    cohort = read("subject,age,x\n" + "".join(rows))
    assert cohort.months("s0") == [0, 24]
    assert months_for_model(write("subject,age,x\na,70,1\na,71,1\n"), cohort.cohort.reading) == [0, 12]
    with pytest.raises(InputError, match="conflicting rows"):
        read("subject,age,x\n" + "".join(rows[::2] + rows[1:2]))


@pytest.mark.parametrize(
    ("header", "times"),
    [("month,csf_month,blood_month", "0,24,6"), ("blood_dt,scanned,puncture", "2020-07-01,2020-01-01,2022-01-01")],
)
def test_each_modality_takes_the_time_that_names_it(read, header, times):
    cohort = read(f"subject,Left-Caudate,ptau,plasma_nfl,{header}\na,1,2,3,{times}\n").cohort
    found = {name: own.visits.months.round().tolist() for name, own in cohort.modalities.items()}
    assert found == {"csf": [24], "mri": [0], "plasma": [6]}


def test_samples_keep_their_dates_beside_an_undated_scan(read):
    rows = "a,AD,1,2,3,2020-01-01,2022-01-01\nb,CN,4,5,6,2021-07-01,2021-01-01\nc,CN,7,,,,\n"
    cohort = read(f"subject,dx,Left-Caudate,ptau,AV45,lp_date,pet_date\n{rows}")
    found = {name: own.visits.months.round().tolist() for name, own in cohort.cohort.modalities.items()}
    assert found == {"csf": [0, 6], "mri": [0, 0, 0], "pet": [24, 0]}
    assert (cohort.of("a", "AV45"), cohort.of("a", "label")) == ([None, 3], ["AD", "AD"])
    assert "or at month 0" in cohort.notes
    assert cohort.left_out("row", "") == 0


@pytest.mark.parametrize(
    ("other", "months"), [("AV45", {"mri": [0], "pet": [24]}), ("x", {"measures": [0], "pet": [24]})]
)
def test_a_region_takes_the_date_of_pet_only_where_nothing_else_can(read, other, months):
    cohort = read(f"subject,date,pet_date,precuneus,{other}\na,2020-01-01,2022-01-01,1,2\n").cohort
    assert {name: own.visits.months.round().tolist() for name, own in cohort.modalities.items()} == months


def test_two_columns_of_dates_need_a_choice(read):
    csf = "subject,tau,drawn,assayed\na,1,2022-01-01,2023-01-01\n"
    with pytest.raises(InputError, match=r"drawn and assayed.*--time"):
        read(MRI, csf)
    assert read(MRI, csf, time="drawn").months("a") == [0, 24]


def test_a_date_in_a_subjects_history_is_no_visit(read):
    assert read("subject,visit,consent,x\na,1,2020-01-01,1\na,2,2020-01-01,2\n").of("a", "x") == [1, 2]
    assert read(MRI, "subject,age,diagnosis_date\na,70,2015-01-01\n").subjects["age"].tolist() == [70]


def test_a_modality_keeps_its_own_column_of_dates(read):
    rows = "a,2020-01-01,1,2020-09-01,5,7\na,2021-01-01,2,2020-09-01,5,7\nb,2020-01-01,3,,6,7\nb,2021-01-01,3,,,7\n"
    cohort = read(f"subject,MRI date,Left-Caudate,LP_date,tau,x\n{rows}")
    assert (cohort.months("a"), cohort.of("a", "tau")) == ([0, 8, 12], [None, 5, None])
    assert cohort.left_out("row", "no date") == 1
    assert list(cohort.cohort.modalities) == ["csf", "measures", "mri"]


def test_a_study_month_beside_a_calendar_year_is_no_date(read):
    assert read("subject,year,month,x\na,2015,0,1\na,2017,24,2\n").months("a") == [0, 24]


def test_a_date_of_birth_gives_the_age(read):
    assert read("subject,date,DOB,x\na,2020-07-01,1950-01-01,1\n").subjects["age"]["a"] == pytest.approx(70.5, abs=0.01)


def test_a_survival_table_needs_no_ids(read):
    assert read("months,event,x\n4,1,1\n60,0,2\n").subjects["event_month"].tolist() == [4, 60]


def test_one_time_a_subject_is_follow_up_and_does_not_reach_the_age(read):
    cohort = read("age,time,x,label\n71,4,1.9,1\n55,60,1.1,0\n")
    assert (cohort.features, cohort.subjects["age"].tolist()) == (["x"], [71, 55])
    assert cohort.left_out("column", "follow-up") == 1
    assert read("subject,time,event,x\na,4,1,1\nb,60,0,2\n").subjects["event_month"].tolist() == [4, 60]


@pytest.mark.parametrize(
    ("header", "months"),
    [
        ("dx_bl,dx_m24,x_bl,x_m12,x_m24", [0, 12, 24]),
        ("dx,dx (2 years),x,x (1 year),x (2 years)", [0, 12, 24]),
        ("BL_dx,M24_dx,BL_x,M12_x,M24_x", [0, 12, 24]),
        ("dxV1,dxV3,xV1,xV2,xV3", [0, 1, 2]),
        ("dx_baseline,dx_fu2,x_baseline,x_fu1,x_fu2", [0, 1, 2]),
    ],
)
def test_wide_columns_are_visits(read, header, months):
    cohort = read(f"subject,sex,{header}\na,F,MCI,AD,3,2,1\nb,M,CN,,5,,4\nTotal,,,,8,2,\n")
    assert (cohort.features, cohort.months("a"), cohort.of("a", "x")) == (["x"], months, [3, 2, 1])
    assert list(cohort.subjects.index) == ["a", "b"]
    assert cohort.history("a") == [(0, "MCI"), (months[-1], "AD")]
    assert (cohort.months("b"), cohort.subjects["sex"].tolist()) == (months[::2], [0, 1])


@pytest.mark.parametrize(
    ("header", "months"),
    [
        ("MMSE.1,MMSE.2,x.1,x.2", [0, 1]),
        ("MMSE_0,MMSE_24,x_0,x_24", [0, 24]),
        ("hippocampus_2010,hippocampus_2012,x_2010,x_2012", [0, 24]),
        ("moca_pre,moca_post,x_pre,x_post", [0, 1]),
        ("T1_tau,T2_tau,T1_x,T2_x", [0, 1]),
        ("y,months_v2,x_v1,x_v2", [0, 18]),
        ("y,followup_months,x,x_followup", [0, 18]),
    ],
)
def test_a_known_measure_or_a_time_shows_that_endings_are_visits(read, header, months):
    cohort = read(f"subject,label,p,q,r,{header}\na,CN,1,1,1,28,18,3,2\n")
    assert (cohort.months("a"), cohort.of("a", "x")) == (months, [3, 2])


def test_wide_visits_take_their_own_dates(read):
    cohort = read("id,date.1,date.2,x.1,x.2,roi.1,roi.2,roi.3\na,2020-01-01,2021-07-01,1,2,3,4,5\n")
    assert (cohort.months("a"), cohort.features) == ([0, 18], ["x", "roi.1", "roi.2", "roi.3"])


@pytest.mark.parametrize(
    "header",
    [
        "wm_T1,wm_T2,gm_T1,gm_T2",
        "roi_1,roi_2,q1,q2",
        "area_m2,walk_6m,q,skull_base",
        "x,x_bl,z,z_bl",
        "ravlt_t1,ravlt_t2,ravlt_t3,ravlt_t4",
        "walk_4m,walk_10m,L_6d,L_10d",
        "area_V1,area_V2,area_V3,area_MT",
        "D1_caudate,D2_caudate,D1_putamen,D2_putamen",
        "vitamin_d2,vitamin_d3,cyclin_d1,cyclin_d2",
        "lesion_2d,lesion_3d,plaque_2d,plaque_3d",
        "Cer_d16,Cer_d18,SM_d16,SM_d18",
        "free_T3,free_T4,total_T3,total_T4",
    ],
)
def test_other_endings_are_no_visits(read, header):
    assert sorted(read(f"subject,label,{header}\na,CN,1,2,3,4\n").features) == sorted(header.split(","))


@pytest.mark.parametrize(
    "lone", ["cortisol_d1,cortisol_d2", "vitamin_d2,vitamin_d3", "cortisol_day1", "cortisol_week1"]
)
def test_a_lone_measure_of_the_first_week_is_no_visit(read, lone):
    names = lone.split(",")
    assert read(f"subject,{lone}\na{',1' * len(names)}\n").features == names
    beside_visits = read(f"subject,x_d0,x_d1,x_d365,{lone}\na,3,2,1{',1' * len(names)}\n")
    assert (beside_visits.features, beside_visits.of("a", "x")) == ([*names, "x"], [3, 2, 1])


@pytest.mark.parametrize(
    ("header", "days"),
    [
        ("p,x_d1,x_d90,x_d365", [1, 90, 365]),
        ("p,x_d0,x_d1,x_d2", [0, 1, 2]),
        ("dx_d1,dx_d2,x_d1,x_d2", [1, 2]),
        ("p,q,r,x_day730", [730]),
        ("p,q,r,x_wk52", [364]),
    ],
)
def test_days_are_visits_if_they_are_late_or_have_a_baseline_or_labels(read, header, days):
    visits = read(f"subject,{header}\na,1,1,1,1\n").scans.dropna(subset="x")
    assert (visits["month"] * 365.25 / 12).tolist() == pytest.approx(days)


def test_many_numbered_features_are_no_visits(read):
    names = [f"{stem}{number}" for stem in ("signal_m", "mmse_", "x_v") for number in range(1, 16)]
    assert sorted(read(f"subject,{','.join(names)}\na{',1' * len(names)}\n").features) == sorted(names)


def test_the_length_of_follow_up_makes_no_visit(read):
    cohort = read("subject,age,followup_years,x\na,70,3,1\nb,71,5,2\n")
    assert (cohort.left_out("row", ""), cohort.left_out("column", "follow-up")) == (0, 1)


def test_options_can_name_wide_columns_as_they_are(read):
    text = "subject,dx_bl,dx_m24,x_bl,x_m24\na,MCI,AD,2,1\n"
    cohort = read(text, label="dx_m24", features="*_bl")
    assert (cohort.features, cohort.history("a")) == (["x_bl"], [(None, "AD")])
    assert read(text, label="dx_m24").months("a") == [0, 24]


def test_features_can_name_a_measure_beside_one_wide_column(read):
    cohort = read("subject,x_bl,x_m24,y_day730\na,2,1,5\n", features="x,y_day730")
    assert (cohort.of("a", "x"), cohort.of("a", "y_day730")) == ([2, 1], [5, None])


@SETTINGS
@given(
    st.sampled_from(["{0}_m{1:02}", "{0} ({1} months)", "month{1}.{0}", "{0}.Month_{1}", "{0}-{1}mo"]),
    st.lists(st.sampled_from(["x", "Left-Hippocampus", "roi_1", "tau (pg)", "é", "wm_T1"]), min_size=1, unique=True),
    st.sets(st.integers(1, 120), min_size=1, max_size=3),
    st.randoms(use_true_random=False),
)
def test_a_wide_table_reads_as_its_long_form(spelling, names, later, random):
    cells = {(subject, month, name): random.random() for subject in "ab" for month in {0, *later} for name in names}
    cells = pd.Series({cell: value for cell, value in cells.items() if not cell[1] or random.random() < 0.8})
    columns = [(month, name) for month in {0, *later} for name in names]
    random.shuffle(columns)
    wide = (
        cells.unstack([1, 2])
        .reindex(columns=columns)
        .set_axis([spelling.format(*pair[::-1]) for pair in columns], axis=1)
    )
    found, expected = (
        read_cohort(wide.rename_axis("subject")),
        read_cohort(cells.unstack(2).rename_axis(["subject", "month"])),
    )
    assert found.features.equals(expected.features)
    for name, modality in expected.modalities.items():
        np.testing.assert_equal(vars(found.modalities[name].visits), vars(modality.visits))


@SETTINGS
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [
                    "dx",
                    "x",
                    "X",
                    "age",
                    "date",
                    "id",
                    "month",
                    "bl",
                    "m12",
                    "y1",
                    "v1",
                    "V2",
                    "1",
                    "2",
                    "fu",
                    "_",
                    " ",
                    ".",
                    "(",
                ]
            ),
            min_size=1,
            max_size=4,
        ).map("".join),
        min_size=1,
        max_size=7,
        unique=True,
    ),
    st.lists(st.sampled_from([1.0, 2.0, 70.0, None, "AD", "2020-01-01"]), min_size=14, max_size=14),
)
def test_any_header_is_read_or_refused(header, cells):
    frame = pd.DataFrame(np.reshape(np.array(cells, object), (2, 7))[:, : len(header)], columns=header)
    with contextlib.suppress(InputError):
        cohort = read_cohort(frame.assign(subject=["a", "b"]))
        assert list(cohort.subjects.index) == ["a", "b"]
        assert all(np.isfinite(modality.visits.months).all() for modality in cohort.modalities.values())


def months_for_model(path, trained=None, **arguments):
    options = ReadOptions(time_unit=arguments.pop("time_unit", None))
    cohort = read_for_model(path, None, options, trained or ReadOptions(), {"measures": ("x",)}, None, **arguments)
    return cohort.modalities["measures"].visits.months.round().tolist()


def test_a_columns_own_unit_beats_that_of_training(write):
    in_days = ReadOptions(time_unit="days")
    assert months_for_model(write("subject,month,x\na,0,1\na,12,1\n"), in_days) == [0, 12]
    assert months_for_model(write("subject,time,x\na,0,1\na,730,1\n"), in_days) == [0, 24]


@pytest.mark.parametrize("rows", ["time,x\na,0,1\na,365,1", "time,x\na,0,1\na,1,1", "visit,x\na,1,1\na,2,1"])
def test_times_on_another_scale_are_refused(write, rows):
    gap = visit_gap(read_cohort(write("subject,month,x\na,0,1\na,12,1\nb,100,1\n")))
    assert gap == 12
    with pytest.raises(InputError, match=r"12 months apart.*--time-unit"):
        months_for_model(write(f"subject,{rows}\n"), trained_gap=gap)
    assert months_for_model(write("subject,time,x\na,0,1\na,1,1\n"), trained_gap=gap, time_unit="years") == [0, 12]
    assert months_for_model(write("subject,month,x\na,0,1\na,1,1\n"), trained_gap=gap) == [0, 1]


@pytest.mark.parametrize("column", ["x_bl", "x_1"])
def test_a_model_finds_its_features_in_one_wide_visit(write, column):
    assert months_for_model(write(f"subject,{column}\na,1\n")) == [0]


def test_a_version_1_model_gets_its_tables_joined_as_it_learned_them(write):
    scans = write("subject,month,x,y,Age\na,6,1,1,70\na,18,2,2,71\n", "scans.csv")
    others = [write("subject,month,tau\na,8,9\na,40,8\n", "csf.csv"), write("subject,sex\na,2\n", "people.csv")]
    features = {"measures": ("x", "Age", "tau", "sex", "y")}
    cohort = read_for_model([*others, scans], None, ReadOptions(), ReadOptions(), features, None, one_clock=True)
    visits = cohort.modalities["measures"].visits
    assert visits.months.tolist() == [0, 12, 34]
    np.testing.assert_array_equal(visits.values[:, :4], [[1, 70, 9, 2], [2, 71, np.nan, 2], [np.nan, np.nan, 8, 2]])


@pytest.mark.parametrize(("name", "time"), [("time (y)", 2), ("Time [d]", 730), ("time (mo)", 24), ("time (wk)", 104)])
def test_a_short_unit_in_brackets_is_a_stated_unit(read, name, time):
    cohort = read(f"subject,{name},x\na,0,1\na,{time},2\n")
    assert cohort.months("a") == [0, 24]
    assert "taken as" not in cohort.notes


def test_visits_whose_names_give_no_order_are_not_called_duplicates(read):
    with pytest.raises(InputError, match="names of these visits do not say which came first"):
        read("subject,visit,x\na,first,1\na,second,2\n")


def test_a_wide_table_is_never_joined_by_its_row_numbers(read):
    wide, labels = "MRN,x_bl,x_m12\n2,20,21\n1,10,11\n", "id,label\n1,CN\n2,AD\n"
    assert read(wide).of("1", "x") == [20, 21]
    with pytest.raises(InputError, match="no column of subject ids"):
        read(wide, labels)
    assert read(wide, labels, subject="MRN").of("1", "x") == [10, 11]
    assert read(wide.replace("MRN", "fsid"), labels).of("1", "x") == [10, 11]


def test_the_names_in_a_wide_table_are_its_ids_and_are_not_left_out(read):
    cohort = read("who,x_bl,x_m12\nb,20,21\na,10,11\n")
    assert (cohort.of("a", "x"), cohort.left_out("column", "")) == ([10, 11], 0)


@pytest.mark.parametrize(
    ("header", "feature"),
    [
        ("MMSE,MMSE at 18 months,MMSE after 3 years", "MMSE"),
        ("x_baseline,x_18mo_followup,x_3yr_FU", "x"),
        ("x_0y,x_1.5y,x_3y", "x"),
        ("x_bl_left,x_m18_left,x_m36_left", "x_left"),
        ("x_left,x_m18_left,x_left_m36", "x_left"),
    ],
)
def test_later_visits_are_found_wherever_a_name_states_them(read, header, feature):
    cohort = read(f"subject,gene_M12_level,{header}\na,9,1,2,3\n")
    assert set(cohort.features) == {feature, "gene_M12_level"}
    assert (cohort.months("a"), cohort.of("a", feature)) == ([0, 18, 36], [1, 2, 3])


def test_an_inner_baseline_alone_gives_the_feature_that_is_asked_for(read):
    assert read("subject,x_bl_left\na,1\n", features="x_left").features == ["x_left"]


def test_a_lone_later_value_is_not_the_baselines_and_like_names_stay_measures(read):
    header = "subject,label,MMSE at 2 years,moca_end,ttc,risk_10y,end_diastolic_volume"
    cohort = read(f"{header}\na,AD,21,20,14,0.2,120\nb,CN,29,28,60,0.1,131\n")
    assert sorted(cohort.features) == ["MMSE", "end_diastolic_volume", "risk_10y"]
    assert cohort.months("a") == [0, 24]


def test_a_clinical_diagnosis_is_the_label_before_a_group(read):
    cohort = read("subject,Group,Clinical diagnosis,x\na,drug,AD,1\nb,placebo,CN,2\n")
    assert [label for _, label in cohort.history("a")] == ["AD"]
