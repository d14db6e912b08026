"""Reading for a model, describing a cohort, and writing it as a tidy table."""

import numpy as np
import pandas as pd
import pytest

from longmark.errors import InputError
from longmark.files import write_table
from longmark.options.reading import ReadOptions
from longmark.readers import describe, read_cohort, read_for_model, tidy_table

TRAINED = ReadOptions(subject="who", time="t", time_unit="years", label="outcome", site="scanner", covariates="iq")
SAMPLES = [
    ["adni/ADNIMERGE*"],
    ["adni/UCSF*", "adni/DXSUM_01*", "adni/APOERES_01*"],
    ["aibl"],
    ["oasis/oasis1*"],
    ["oasis/oasis2*"],
    ["oasis/OASIS3*"],
    ["bids", "cat12/ROI_*"],
    ["local/*"],
]


def for_model(data, features=("y", "x"), trained=TRAINED, **options):
    return read_for_model(data, None, ReadOptions(**options), trained, {"measures": tuple(features)}, None)


def test_a_model_gets_exactly_its_features(write, view):
    cohort = view(for_model(write("who,t,iq,X,y,junk\nn1,0,90,1,,1.2.3\nn1,2,90,1,,4\n")))
    assert cohort.features == ["y", "x"]
    assert cohort.months("n1") == [0, 24]
    np.testing.assert_array_equal(cohort.cohort.modalities["measures"].visits.values, [[np.nan, 1]] * 2)


def test_the_training_columns_apply_only_where_they_exist(write, view):
    assert view(for_model(write("subject,month,iq,x,y\nn,0,9,1,2\nn,6,9,1,2\n"))).months("n") == [0, 6]
    assert list(for_model(write("who,code,iq,x,y\na,b,9,1,2\n"), subject="code").subjects.index) == ["b"]


def test_a_feature_does_not_become_the_label_when_the_label_is_absent(write):
    assert for_model(write("subject,status\nn,3\n"), ["status"], ReadOptions()).modalities[
        "measures"
    ].visits.values.tolist() == [[3]]


@pytest.mark.parametrize(
    ("text", "message"), [("who,iq,z\na,1,2\n", "no column: y and x"), ("who,x,y\na,1,2\n", "'iq'")]
)
def test_absent_features_and_covariates_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        for_model(write(text))


def test_a_model_finds_regions_in_another_layout(fixtures):
    cohort = for_model(fixtures / "adni/UCSFFSX7_01Jan2030.csv", ["Left-Thalamus"], ReadOptions())
    assert cohort.modalities["measures"].visits.values.shape == (7, 1)


@pytest.mark.parametrize("patterns", SAMPLES, ids=str)
def test_the_tidy_table_reads_back_and_the_rows_add_up(sample, tmp_path, view, patterns):
    original = sample(*patterns)
    write_table(tidy_table(original.cohort), tmp_path / "tidy.csv")
    again = view(read_cohort(tmp_path / "tidy.csv"))
    pd.testing.assert_frame_equal(again.scans, original.scans, check_dtype=False)
    for part in ("subjects", "features", "diagnoses"):
        pd.testing.assert_frame_equal(getattr(again.cohort, part), getattr(original.cohort, part), check_dtype=False)
    text = describe(original.cohort)
    assert all(f"{table.rows} read = " in text for table in original.cohort.tables)


def test_formulas_stay_text_and_read_back(tmp_path):
    cohort = read_cohort(pd.DataFrame({"subject": ["=1+1", "@b"], "label": ["+", "-"], "-x": [1.0, 2.0]}))
    write_table(tidy_table(cohort), tmp_path / "tidy.csv")
    assert "'=1+1" in (tmp_path / "tidy.csv").read_text()
    pd.testing.assert_frame_equal(tidy_table(read_cohort(tmp_path / "tidy.csv")), tidy_table(cohort))
    assert list(tidy_table(cohort)) == ["subject", "month", "label", "-x"]


def test_the_description_accounts_for_rows_and_subjects(sample):
    text = " ".join(describe(sample("adni/UCSFFSX_*", "adni/DXSUM_01*").cohort).split())
    assert "7 read = 6 used + 1 left out left out 1 row: a scan that failed quality control (line 4)" in text
    assert "9 = 4 with data and a label + 0 unlabelled + 5 with no measure or genotypes" in text
