"""What a column means: those that give the answer away, and the many spellings of one thing."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers import describe, read_cohort, read_for_model

GIVEAWAYS = (
    "CDR CDRSB cdr_global dx_bl DX_code SDx is_demented converted isAD time_to_event months_to_dementia survival_time"
    " age_at_onset age_at_death n_visits MRN IMAGEUID scan_id row_number scanner FIELD_STRENGTH batch scan_year dob"
    " followup_years family_id CDGLOBAL sum_of_boxes DXCHANGE cogdx MCI_to_AD agedem rowid mmse_final"
    " conversion conversion_age years_to_conversion dementia_conversion_ratio progression_ratio"
    " death_year conversion_rate"
)
MEASURES = (
    "MMSE SES platelets caudate Angiotensin_Converting_Enzyme Death_Receptor_5 survivin time_to_peak reaction_time drug"
    " dose size histologic smoking_status nyha_class father_dementia dementia_signature_cortex sleep_onset_latency"
    " hypertension_dx dementia_risk_score label_free_intensity batch_corrected_nfl"
    " conversion_ratio ConversionFactor ratio_of_conversion label_efficiency dead_space endpoint_ng_ml"
    " cell_survival survival_motor_neuron glucose_conversion_rate foot_progression_angle endpoint_error"
)


def kept_out(cohort):
    return {item: found.reason for found in cohort.exclusions if found.unit == "column" for item in found.items}


def planted(count=200):
    rng = np.random.default_rng(0)
    stage = rng.integers(0, 3, count)
    table = pd.DataFrame({"subject": rng.permutation(count), "label": np.array(["CN", "MCI", "AD"])[stage]})
    return table, stage, rng


def test_names_that_give_the_answer_away_are_kept_out_and_can_be_brought_back():
    table = pd.DataFrame({"subject": ["a"], "label": "AD"} | dict.fromkeys(f"{GIVEAWAYS} {MEASURES}".split(), 1.5))
    cohort = read_cohort(table)
    assert set(cohort.features.index) == set(MEASURES.split())
    assert all(name in describe(cohort) for name in table)
    assert "--features +NAME" in kept_out(cohort)["CDR"]
    assert set(read_cohort(table, features="+CDR,!SES").features.index) == {"CDR", *MEASURES.split()} - {"SES"}
    assert "CDR" not in read_cohort(table, features="*").features.index


def test_a_quantity_with_an_outcomes_word_is_judged_by_what_it_holds():
    table, stage, rng = planted()
    table = table.assign(
        conversion_ratio=rng.normal(stage),
        conversion_factor=rng.integers(0, 2, len(stage)),
        conversion_yield=rng.normal(stage, 0.01),
    )
    cohort = read_cohort(table)
    assert list(cohort.features.index) == ["conversion_ratio"]
    assert set(kept_out(cohort)) == {"conversion_factor", "conversion_yield"}


def test_copies_of_the_label_and_serial_numbers_are_kept_out_and_strong_biomarkers_stay():
    table, stage, rng = planted()
    flips = rng.random(len(stage)) < 0.02
    copies = {
        "a": stage * 7,
        "b": (stage == 2) ^ flips,
        "c": np.where(stage > 0, rng.choice([0.5, 1, 2], len(stage)), 0),
        "d": np.argsort(np.argsort(stage, kind="stable")) + 1000,
        "e": rng.integers(0, 100_000, len(stage)) + 100_000 * stage,
        "f": np.where(stage == 0, "no", "yes"),
        "g": rng.normal(stage, 0.05),
        "h": np.where(stage > 0, rng.gamma(3, 1, len(stage)), 0),
        "i": np.where((stage > 0) & (rng.random(len(stage)) < 0.8), rng.gamma(3, 1, len(stage)), np.nan),
        "j": 1000 + 70 * rng.permutation(len(stage)),
    }
    markers = {
        "p": rng.normal(5 * stage),
        "q": rng.normal(3000 - 900 * stage, 400).round(),
        "r": (stage > 0) ^ (rng.random(len(stage)) < 0.15),
        "s": rng.binomial(10, 0.15 + 0.3 * stage),
        "t": rng.normal(2 * stage - 1).clip(0),
        "u": np.where(rng.random(len(stage)) < 0.7 - 0.3 * stage, np.nan, rng.normal(stage)),
        "v": rng.normal(50_000 * stage, 8000).round(),
        "pet_positive": stage > 0,
        "amyloid_status": (stage > 0) ^ flips,
    }
    whole = table.assign(**copies, **markers)
    for data in (whole, [table, whole.drop(columns="label")]):
        cohort = read_cohort(data)
        assert (set(cohort.features.index), set(kept_out(cohort))) == (set(markers), set(copies))
    assert set(read_cohort(whole, features="+a").features.index) == {"a", *markers}


def test_an_age_at_the_end_of_follow_up_is_kept_out_and_a_brain_age_stays():
    table, stage, rng = planted()
    ages, ends = rng.normal(70, 8, len(table)), rng.uniform(12, 90, len(table))
    table = table.assign(event=stage, event_month=ends, age=ages, a=ages + ends / 12, p=rng.normal(ages - ends / 60))
    assert list(read_cohort(table).features.index) == ["age", "p"]
    to_one_age = table.assign(event_month=12 * (100 - ages), p=rng.normal(stage)).drop(columns="a")
    assert list(read_cohort(to_one_age).features.index) == ["age", "p"]


def test_a_copy_of_a_time_that_some_subjects_lack_is_kept_out():
    table, stage, rng = planted()
    ends = rng.uniform(12, 90, len(table))
    table = table.assign(death_month=np.where(stage, ends, np.nan), a=np.log(ends), p=rng.normal(ends, 20))
    assert list(read_cohort(table).features.index) == ["p"]


def test_a_measure_of_one_first_diagnosis_stays_in_a_study_of_prognosis():
    table, stage, rng = planted()
    first = table.assign(month=0, label=np.where(stage, "MCI", "CN"), p=np.where(stage, rng.random(len(stage)), np.nan))
    assert list(read_cohort(pd.concat([first, table.assign(month=24)])).features.index) == ["p"]


def test_copies_of_the_future_are_kept_out():
    table, stage, rng = planted()
    ends = rng.uniform(12, 90, len(table))
    table = table.assign(
        label="MCI", event=stage, event_month=ends, a=np.log(ends), b=stage == 1, p=rng.normal(ends, 20)
    )
    later = table.assign(month=12, label=np.where(rng.random(len(table)) < 0.4, "AD", "MCI"))
    visits = pd.concat([table.assign(month=0), later]).assign(c=np.tile(later["label"] == "AD", 2))
    cohort = read_cohort(visits.assign(d=visits["event_month"] - visits["month"]))
    assert list(cohort.features.index) == ["p"]
    assert set(kept_out(cohort)) == {*"abcd", "event", "event_month"}


@pytest.mark.parametrize(
    ("header", "man", "woman", "assumed"),
    [
        ("sex", "M", "female", False),
        ("sex", "1", "2", True),
        ("gender", "1.0", "0.0", True),
        ("Sex (1=F; 2=M)", "2", "1", False),
        ("Gender (male=0; female=1)", "0", "1", False),
        ("sex (1=female)", "0", "1", False),
        ("sex_0m_1f", "0", "1", False),
        ("is_female", "no", "yes", False),
        ("female", "M", "F", False),
        ("sex_M", "True", "False", False),
        ("msex", "1", "0", False),
        ("Sex at birth", "2: Male", "1: Female", False),
        ("sexo", "H", "M", False),
        ("sexe", "H", "F", False),
    ],
)
def test_sex_in_any_coding(write, header, man, woman, assumed):
    path = write(f"subject,{header},x\na,{man},1\nb,{woman},1\n")
    cohort = read_cohort(path)
    assert cohort.features["use"].to_dict() == {"sex": "default", "x": "default"}
    assert any("taken as male" in note for note in cohort.notes) == assumed
    new = read_for_model(path, None, ReadOptions(), ReadOptions(), {"demographics": ("sex",), "m": ("x",)}, None)
    assert new.modalities["demographics"].visits.values.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    "columns",
    [
        "apoe\na,0\nb,1",
        "APOE\na,e3/e3\nb,ε3ε4",
        "apoe_genotype\na,23\nb,34",
        "APOE4 carrier\na,no\nb,yes",
        "apoe4\na,non-carrier\nb,Carrier",
        "APOE e4\na,-\nb,+",
        "apoe\na,e4-\nb,e4+",
        "n_e4_alleles\na,0\nb,1",
        "APOE_A1,APOE_A2\na,3,3\nb,e4,e2",
    ],
)
def test_apoe_in_any_coding(read, columns):
    cohort = read(f"subject,{columns}\n").cohort
    assert cohort.features["use"].to_dict() == {"apoe4": "default"}
    assert cohort.subjects["apoe4"].tolist() == [0, 1]


def test_the_protein_apoe_is_a_feature(read):
    assert read("subject,APOE,apoe4\na,3.71,1\nb,5.2,0\n").features == ["APOE"]


def test_yes_and_no_are_one_and_zero(read):
    cohort = read("subject,smokes,pain\na,Yes,no\nb,no,no\nc,unknown,mild\n")
    assert (cohort.features, cohort.scans["smokes"].tolist()) == (["smokes"], [1, 0])


def test_a_label_is_one_number_however_written(read):
    assert read("subject,dx\na,0E+00\nb,1.0E+00\nc,1\n").cohort.diagnoses["label"].tolist() == ["0", "1", "1"]


@pytest.mark.parametrize(("last", "values"), [("980", [3400, 4100, 980]), ("3", [3.4, 4.1, 3])])
def test_points_beside_hundreds_mark_thousands(read, last, values):
    assert read(f"subject;x\na;3.400\nb;4.100\nc;{last}\n").scans["x"].tolist() == values


def test_ages_are_years_or_no_ages(read, write):
    assert read("subject,age_months\na,840\n").subjects["age"].tolist() == [70]
    coded = read("subject,age\na,70\nb,999\nc,72\n")
    assert (coded.subjects["age"].count(), coded.left_out("value", "an age outside")) == (2, 1)
    text = "subject,age\na,0.98\nb,-1.2\n"
    assert (list(read(text).subjects), read(text).features) == ([], ["age"])
    with pytest.raises(InputError, match="must hold ages in years"):
        read_for_model(write(text), None, ReadOptions(), ReadOptions(), {"demographics": ("age",)}, None)


def test_ses_is_a_session_only_if_it_acts_as_one(read):
    assert read("subject,SES\na,3\nb,1\n", "subject,visit,x\na,1,1\na,2,1\n").features == ["SES", "x"]
    assert read("subject,ses,x\na,1,5\na,2,6\n").features == ["x"]


def test_whole_numbers_are_one_id_however_written(read):
    cohort = read("subject,dx\n100000,CN\n1.10,AD\n1.1,AD\n", "subject,x\n1e+05,1\n", "subject,y\n100000.00,2\n")
    assert list(cohort.subjects.index) == ["1.1", "1.10", "100000"]


@pytest.mark.parametrize("index", [pd.Index(["s1", "s2"]), pd.Index([7, 9]), pd.RangeIndex(5, 7, name="RID")], ids=str)
def test_a_parquet_index_holds_the_ids(tmp_path, index):
    pd.DataFrame({"label": ["AD", "CN"], "x": [1.5, 2.5]}, index).to_parquet(tmp_path / "t.parquet")
    cohort = read_cohort(tmp_path / "t.parquet")
    assert (list(cohort.subjects.index), list(cohort.features.index)) == (list(index.astype(str)), ["x"])


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt"])
def test_files_of_statistics_packages(tmp_path, view, suffix):
    dates = pd.to_datetime(["2020-01-01", "2021-01-01"]).date
    frame = pd.DataFrame({"id": [7, 7], "date": dates, "dx": [1, 2], "sex": [1, 1], "x": [1.5, 9], "y": [2, 3]})
    labels = {"dx": {1: "CN", 2: "AD"}, "sex": {1: "Female"}, "x": {9: "Unknown"}, "y": {2: "mild", 3: "severe"}}
    path = tmp_path / f"t.{suffix}"
    if suffix == "xpt":
        pyreadstat.write_xport(frame.assign(dx=["CN", "AD"], sex="F", x=[1.5, None]), path)
    else:
        getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    cohort = view(read_cohort(path))
    assert cohort.history("7") == [(0, "CN"), (12, "AD")]
    assert (cohort.of("7", "x"), cohort.of("7", "y"), cohort.subjects["sex"]["7"]) == ([1.5, None], [2, 3], 0)
    path.write_text("subject,x\n")
    with pytest.raises(InputError, match=f"cannot be read as a .{suffix} file"):
        read_cohort(path)


def test_a_sas_date_with_no_format_counts_from_1960(tmp_path, write, view):
    pyreadstat.write_xport(pd.DataFrame({"id": ["a"], "date": [21915], "x": [1]}), tmp_path / "t.xpt")
    cohort = read_cohort([tmp_path / "t.xpt", write("id,date,y\na,2021-01-01,2\n")], encoding="latin-1")
    assert view(cohort).months("a") == [0, 12]


def test_a_folder_gives_every_format_and_a_portable_file_needs_no_encoding(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"ID": ["a"], "X": [1.5]}), tmp_path / "t.por")
    pd.DataFrame({"id": ["a"], "y": [2.5]}).to_parquet(tmp_path / "u.pq")
    assert sorted(read_cohort(tmp_path, encoding="cp1252").features.index) == ["X", "y"]


def test_one_analyte_in_two_fluids_is_two_features(write):
    paths = [write("subject,ptau,nfl\na,1,2\n", "csf.csv"), write("subject,ptau\na,3\n", "plasma_2024.csv")]
    names = {name: tuple(own.features.index) for name, own in read_cohort(paths).modalities.items()}
    assert names == {"csf": ("csf_ptau", "nfl"), "plasma": ("plasma_ptau",)}
    new = read_for_model(paths, None, ReadOptions(), ReadOptions(), names, None)
    assert [own.visits.values.tolist() for own in new.modalities.values()] == [[[1, 2]], [[3]]]


@pytest.mark.parametrize(
    "name", ["conv", "conv_time", "dem_status", "incident_AD", "age_at_AD", "person_years", "t2event", "future_MMSE"]
)
def test_short_names_of_outcomes_are_kept_out(read, name):
    assert read(f"subject,label,conv_1,{name}\na,MCI,1.5,1\n").features == ["conv_1"]


def test_a_change_over_all_visits_is_kept_out_and_one_so_far_stays(read):
    assert read("subject,x_bl,x_m12,x_change,delta_x,heart_rate\na,5,3,-2,-2,60\n").features == ["heart_rate", "x"]
    assert read("subject,month,x,x_slope,x_change\na,0,5,-2,0\na,12,3,-2,-2\n").features == ["x", "x_change"]
    assert read("subject,x,x_slope\na,5,-2\n").features == ["x", "x_slope"]


def test_a_unit_that_all_cells_share_is_dropped(read):
    cohort = read(
        "subject;size;fat;nfl;dose;field;age;education\n"
        "a;12 mm;30%;<5 pg/mL;5 mg;3T;072Y;12 yrs\n"
        "b;1,5mm;;7.5 pg/ml;1 g;3T;68 years;9 yrs\n"
    )
    assert sorted(cohort.features) == ["fat", "nfl", "size"]
    assert cohort.scans[["size", "nfl"]].to_numpy().tolist() == [[12, 5], [1.5, 7.5]]
    assert cohort.subjects[["age", "education"]].to_numpy().tolist() == [[72, 12], [68, 9]]
    with pytest.raises(InputError, match="'2 cm' is not a number"):
        read("subject,size\na,12\nb,13\nc,2 cm\n")


def test_dicoms_names_for_age_and_sex(read):
    subjects = read("PatientID,PatientAge,PatientSex,x\na,070Y,M,1\n").subjects
    assert subjects.loc["a", ["age", "sex"]].tolist() == [70, 1]
