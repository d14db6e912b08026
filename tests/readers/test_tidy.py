import gzip
import subprocess
import sys
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from longmark.errors import InputError
from longmark.readers import read_cohort, read_text_table
from longmark.readers.columns.measures import is_volume

CLEAN = """subject,date,label,volume,score
007,2019-03-24,CN,3456.5,-1.25
007,2020-04-05,MCI,3400,
7,2019-01-12,AD,2900,12
"""
ROWS = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("3456", "3.456").replace("3400", "3.400").replace("2900", "2.900"),
    "thousands commas": CLEAN.replace("3456.5", '"3,456.5"').replace("3400", '"3,400"'),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Memory clinic,,,,\nExported,2024\n\n" + CLEAN,
    "group names": "Who,When,,Measures,More\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7,", "\n\n  \n,,,,\n7,") + ",,,,\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "row numbers": "".join(f"{number or ''},{row}\n" for number, row in enumerate(ROWS)),
    "row names with no header": "".join(f"{f'{number},' if number else ''}{row}\n" for number, row in enumerate(ROWS)),
    "totals": CLEAN + "Total,,,9756.5,10.75\n",
    "repeated row": CLEAN + ROWS[1],
    "order": "\n".join([ROWS[0], *ROWS[:0:-1]]),
    "day first": CLEAN.replace("2019-03-24", "24/03/2019").replace("2020-04-05", "05/04/2020"),
    "month first": CLEAN.replace("2019-03-24", "3/24/19").replace("2020-04-05", "4/5/20"),
    "other dates": CLEAN.replace("2019-03-24", "24-Mar-2019").replace("2020-04-05", "43926"),
    "missing codes": CLEAN.replace("3400,", "3400,#N/A"),
    "minus sign": CLEAN.replace("-1.25", "\N{MINUS SIGN}1.25"),
    "NUL": CLEAN.replace("2900", "2900\0"),
}
REFUSED = {
    "subject,x\na,1\n\nb,1.2.3\nc,2\n": r"a\.csv, line 4, column 'x': '1\.2\.3' is not a number",
    "subject,x\na,1\nb,inf\n": "line 3, column 'x': the value is infinite",
    "subject,x\na,1\n,2\n": "line 3, column 'subject': the subject id is empty",
    "subject,month,x\na,0,1\na,0,2\n": r"line 3: conflicting rows for subject 'a'.*line 2",
    "subject,month,label\na,0,CN\na,0,AD\n": "conflicting labels",
    "subject,x\na,1\na,2\n": "no times.*--time",
    "subject,date,x\na,03/04/2019,1\n": "--date-order",
    "subject,date,x\na,13/04/2019,1\nb,04/13/2019,1\n": "Use one order",
    "subject,date,x\na,soon,1\n": "'soon' is not a date",
    "subject;x\na;1,234\n": "--decimal",
    "subject,time,x\na,0,1\na,730,1\n": "--time-unit",
    "subject,x,y\na,1,2\nb,1\n": "line 3: the header has 3 cells",
    'subject,x,note\na,1,"open\nb,2,shut\n': "quotation mark",
    "subject,x,x\na,1,2\n": "two different columns",
    "who,month,x\na,0,1\n": "--subject",
    "subject,x\n": "no rows",
    "": "empty",
    "subject,x\né,1\n".encode("cp1252"): "--encoding",
    "subject,x\na,1\n".encode("utf-16"): "--encoding",
}


def assert_is_clean(cohort):
    assert sorted(cohort.features) == ["score", "volume"]
    assert cohort.history("007") == [(0, "CN"), (12, "MCI")]
    assert cohort.of("007", "month") == pytest.approx([0, 378 / 30.4375])
    np.testing.assert_array_equal(cohort.scans[["volume", "score"]], [[3456.5, -1.25], [3400, np.nan], [2900, 12]])


@pytest.mark.parametrize("name", SAME)
def test_a_table_reads_the_same_however_it_was_saved(read, name):
    assert_is_clean(read(SAME[name]))


@pytest.mark.parametrize("text", REFUSED)
def test_bad_input_names_its_cause(read, text):
    with pytest.raises(InputError, match=REFUSED[text]):
        read(text)


def test_frames_parquet_and_compressed_text(write, tmp_path, view):
    frame = pd.read_csv(write(CLEAN), dtype={"subject": str, "label": "category"}, parse_dates=["date"])
    before = frame.copy()
    frame.to_parquet(tmp_path / "t.parquet")
    indexed = frame.set_index(["subject", "date"])
    for data in (
        frame,
        indexed,
        frame.astype(object),
        tmp_path / "t.parquet",
        write(gzip.compress(CLEAN.encode()), "t.csv.gz"),
    ):
        assert_is_clean(view(read_cohort(data)))
    pd.testing.assert_frame_equal(frame, before)


def test_a_workbook_with_a_cover_sheet_a_title_and_merged_ids(tmp_path, view):
    book = openpyxl.Workbook()
    book.active.append(["About this study"])
    sheet = book.create_sheet("Visits")
    sheet.append(["Visits"])
    sheet.append(ROWS[0].split(","))
    sheet.append(["007", date(2019, 3, 24), "CN", 3456.5, -1.25])
    sheet.append([None, "05.04.2020", "MCI", "3400", None])
    sheet.append([7, date(2019, 1, 12), "AD", 2900, 12])
    sheet.merge_cells("A3:A4")
    book.save(tmp_path / "t.xlsx")
    assert_is_clean(view(read_cohort(tmp_path / "t.xlsx")))
    with pytest.raises(InputError, match="no worksheet 'x'"):
        read_cohort(tmp_path / "t.xlsx", sheet="x")


def test_options_settle_what_is_ambiguous(read):
    assert read("subject;x\na;1,234\n", decimal=",").of("a", "x") == [1.234]
    assert read("subject,date,x\na,01/02/2019,1\na,01/08/2019,1\n", date_order="dmy").months("a") == [0, 6]
    assert read("subject,t,x\na,10,1\na,740,1\n", time="t", time_unit="days").months("a") == [0, 24]
    assert read("subject,x,y\na,-999,1\nb,2,2\n", missing="-999").of("a", "x") == [None]
    assert list(read("subject,x\né,1\n".encode("utf-16"), encoding="utf-16").subjects.index) == ["é"]
    with pytest.raises(InputError, match="--time-unit must be"):
        read(CLEAN, time_unit="moons")


def test_text_far_below_the_first_lines_is_found(read):
    rows = "".join(f"s{number},{number},\n" for number in range(200))
    assert read(f"subject,x,note\n{rows}z,<5,late\n").of("z", "x") == [5]
    with pytest.raises(InputError, match="line 202, column 'x'"):
        read(f"subject,x,note\n{rows}z,1.2.3,\n")


def test_roles_and_kinds(read):
    text = "subject,month,label,age,sex,apoe,icv,site,family,iq,note,Hippocampus_L,same\n"
    text += "a,6,1.0,70.5,F,e3/e4,1500,X,f1,99,hi,3,1\na,18,1,71.5,F,e3/e4,1510,Y,f1,99,,2,1\n"
    plain = read(text)
    kinds = {name: modality.features["kind"].to_dict() for name, modality in plain.cohort.modalities.items()}
    assert kinds == {
        "demographics": dict.fromkeys(["age", "sex", "apoe4"], "constant"),
        "measures": {"iq": "other", "same": "other"},
        "mri": {"Hippocampus_L": "volume", "icv": "constant"},
    }
    assert plain.subjects.loc["a"].to_dict() == {"age": 70, "sex": 0, "apoe4": 1, "site": "X"}
    assert plain.history("a") == [(6, "1"), (18, "1")]
    assert plain.of("a", "site") == ["X", "Y"]
    assert plain.left_out("column", "text") == 2

    asked = read(text, site="SITE", group="family", covariates=["iq", "sex"])
    assert "iq" not in asked.features
    assert asked.cohort.modalities["mri"].covariates.to_dict("list") == {"iq": [99, 99], "sex": [0, 0]}
    with pytest.raises(InputError, match="Did you mean 'family'"):
        read(text, group="famly")


def test_volumes_are_told_by_name():
    volumes = [
        "LeftHippoVol",
        "Left-Accumbens-area",
        "Supp_Motor_Area_L",
        "Hippocampus (ml)",
        "gm_vol",
        "3rd-Ventricle",
    ]
    others = ["nWBV", "left.fusiform", "lh_insula_area", "tau (pg/ml)", "tau_pg_ml", "BrainSegVol-to-eTIV", "voltage"]
    assert [name for name in volumes + others if is_volume(name)] == volumes


def test_features_by_name_and_pattern(read):
    text = 'subject,"a,b",c[1],c1,d*,dd\ns,1,2,3,4,5\n'
    assert read(text, features=["a,b", "c[1]", "d*"]).features == ["a,b", "c[1]", "d*"]
    assert read(text, features="a,b").features == ["a,b"]
    assert read(text, features="DD, c*").features == ["c1", "c[1]", "dd"]
    assert read(text, features="!c*,!dd").features == ["a,b", "d*"]
    with pytest.raises(InputError, match="no column 'z\\*'"):
        read(text, features="z*")


@pytest.mark.parametrize(
    "visits", [("23/04/2019", "01/05/2020"), ("ses-20190423", "ses-20200501"), ("bl", "12 months")]
)
def test_a_visit_column_can_hold_the_times(read, visits):
    assert read(f"subject,visit,x\na,{visits[1]},2\na,{visits[0]},1\n").months("a") == [0, 12]


def test_a_label_given_once_holds_at_all_times(read):
    cohort = read("subject,month,label,x\na,0,none,1\na,24,,2\nb,0,,3\n")
    assert (cohort.history("a"), cohort.of("a", "label")) == ([(None, "none")], ["none"] * 2)
    assert cohort.history("b") == []


def test_a_table_without_ids_and_with_allele_pairs(read):
    cohort = read("country,casecontrol,bmi,rs1,rs2\nUK,0,20,AG,CC\nUK,1,21,GG,\nDE,1,22,AA,CT\n")
    assert list(cohort.subjects.index) == ["1", "2", "3"]
    assert cohort.features == ["bmi"]
    np.testing.assert_array_equal(cohort.cohort.genotypes.read([0, 1]), [[1, 2], [0, np.nan], [2, 1]])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("subject,label\n1,AD\n", "no subject ids in common"),
        ("subject,date,y\n001,2020-01-01,1\n", "nothing ties"),
        ("subject,month,x\n001,0,2\n", "only one of the tables"),
    ],
)
def test_tables_that_cannot_be_joined(read, second, message):
    with pytest.raises(InputError, match=message):
        read("subject,month,x\n001,0,1\n", second)


def test_a_folder_skips_tables_without_ids(write, view):
    write("feature,kind,effect\nx,region,1\n", "truth.csv")
    write("subject,predicted,p_AD\n7,AD,0.9\n", "predictions.csv")
    cohort = view(read_cohort(write(CLEAN).parent))
    assert_is_clean(cohort)
    assert "truth.csv" in cohort.notes


def test_a_table_as_text(write):
    table = read_text_table(write("image;who;visit\na.nii;007;01\nb.nii;7;\n"))
    assert table.to_dict("list") == {"image": ["a.nii", "b.nii"], "who": ["007", "7"], "visit": ["01", None]}


def test_reading_imports_no_modelling_library():
    code = "import sys, longmark.readers; print({'sklearn', 'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


def test_one_column_beside_a_nameless_index(read):
    cohort = read(pd.Series({"a": "AD", "b": "CN"}, name="label").to_csv(), "subject,x\na,1\nb,2\n")
    assert cohort.scans["label"].to_dict() == {"a": "AD", "b": "CN"}
