import contextlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from longmark.errors import InputError
from longmark.readers import describe, read_cohort, tidy_table

# FUZZ=100 runs a hundred times as many examples.
SETTINGS = settings(max_examples=25 * int(os.environ.get("FUZZ", "1")), deadline=None, derandomize=True, database=None)
FIXTURES = Path(__file__).parents[1] / "fixtures"
TABLES = sorted(
    path for path in FIXTURES.glob("*/*.*") if path.parent.name != "genotypes" and "UCSFFSX_" not in path.name
)
DEBRIS = [
    b",",
    b";",
    b"\t",
    b'"',
    b"\n",
    b"\r",
    b" ",
    b"\0",
    b"\xff",
    b"-4",
    b"1e999",
    b"NA",
    b"9" * 30,
    b"x",
    b"",
    b".",
]
VISITS = st.dictionaries(
    st.tuples(st.sampled_from(["007", "7", "a b", "é", "=x"]), st.integers(0, 40)),
    st.tuples(st.sampled_from(["CN", "AD", None]), st.floats(-1e9, 1e9), st.none() | st.floats(-1e3, 1e3)),
    min_size=1,
    max_size=12,
)


def frame_of(visits):
    rows = [(*visit, *values) for visit, values in visits.items()]
    return pd.DataFrame(rows, columns=["subject", "month", "label", "u", "v"]).astype({"v": float})


@SETTINGS
@given(VISITS, st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]))
def test_planted_values_come_back_exactly(tmp_path_factory, visits, dialect):
    frame, path = frame_of(visits), tmp_path_factory.getbasetemp() / "planted.csv"
    frame.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1])
    cohort = read_cohort(path, decimal=dialect[1])
    expected = frame.sort_values(["subject", "month"])
    np.testing.assert_array_equal(cohort.visits.values, expected[["u", "v"]].dropna(axis=1, how="all"))
    np.testing.assert_array_equal(
        cohort.visits.months, expected["month"] - expected.groupby("subject")["month"].transform("min")
    )
    assert cohort.subjects.index[cohort.visits.owners].tolist() == expected["subject"].tolist()


@SETTINGS
@given(VISITS, VISITS)
@example({("007", 0): ("CN", 0.0, None)}, {("007", 0): ("CN", 0.0, None), ("007", 1): ("AD", 0.0, 0.0)})
def test_a_join_loses_no_value_and_its_tidy_table_reads_back(first, second):
    scans = frame_of(first).drop(columns="label")
    clinic = frame_of(second).drop(columns="u").rename(columns={"v": "w"})
    clinic.loc[0, "subject"] = scans["subject"][0]
    clinic = clinic.drop_duplicates(["subject", "month"])
    cohort = read_cohort([scans, clinic])
    table = tidy_table(cohort)
    assert sorted(table["u"].dropna()) == sorted(scans["u"])
    assert sorted(table.get("w", pd.Series()).dropna()) == sorted(clinic["w"].dropna())
    again = read_cohort(table)
    np.testing.assert_array_equal(again.visits.values, cohort.visits.values)
    np.testing.assert_array_equal(again.visits.months, cohort.visits.months)
    assert again.scans["label"].fillna("").tolist() == cohort.scans["label"].fillna("").tolist()
    pd.testing.assert_frame_equal(again.diagnoses, cohort.diagnoses, check_dtype=False)


def test_a_scan_takes_the_nearest_diagnosis_and_not_that_of_a_row_joined_to_it(read):
    found = read("subject,month,u,v\na,0,1,2\n", "subject,month,label,w\na,0,CN,\na,1,AD,3\n")
    assert found.of("a", "w") == [3]
    assert found.of("a", "label") == ["CN"]
    assert found.history("a") == [(0, "CN"), (1, "AD")]


@SETTINGS
@given(
    st.sampled_from(TABLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(DEBRIS)), min_size=1, max_size=3),
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, source, edits):
    content = source.read_bytes()
    for place, length, debris in edits:
        start = int(place * len(content))
        content = content[:start] + debris + content[start + length :]
    path = tmp_path_factory.getbasetemp() / source.name
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        cohort = read_cohort(path)
        assert describe(cohort)
        assert set(tidy_table(cohort)["subject"]) == set(cohort.subjects.index)
        assert not np.isinf(cohort.visits.values).any()
        assert np.isfinite(cohort.visits.months).all()
