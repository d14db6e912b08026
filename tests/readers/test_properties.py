import contextlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from longmark.cohort import Sample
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


def assert_same(found, expected):
    assert list(found.modalities) == list(expected.modalities)
    for part in ("subjects", "diagnoses"):
        pd.testing.assert_frame_equal(getattr(found, part), getattr(expected, part), check_dtype=False)
    for name, modality in expected.modalities.items():
        assert_same_modality(found.modalities[name], modality)


def assert_same_modality(found, expected):
    pd.testing.assert_frame_equal(found.features, expected.features)
    np.testing.assert_equal(
        vars(found.visits.take(np.arange(len(found.visits)))), vars(expected.visits.take(np.arange(len(found.visits))))
    )
    assert found.context.to_csv() == expected.context.to_csv()


def frame_of(visits):
    rows = [(*visit, *values) for visit, values in visits.items()]
    return pd.DataFrame(rows, columns=["subject", "month", "label", "u", "v"]).astype({"v": float})


@SETTINGS
@given(VISITS, st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ".")]))
def test_planted_values_come_back_exactly(tmp_path_factory, visits, dialect):
    frame, path = frame_of(visits), tmp_path_factory.getbasetemp() / "planted.csv"
    frame.to_csv(path, index=False, sep=dialect[0], decimal=dialect[1])
    cohort = read_cohort(path, decimal=dialect[1])
    visits = cohort.modalities["measures"].visits
    expected = frame.sort_values(["subject", "month"])
    np.testing.assert_array_equal(visits.values, expected[["u", "v"]].dropna(axis=1, how="all"))
    np.testing.assert_array_equal(visits.months, expected["month"])
    assert cohort.subjects.index[visits.owners].tolist() == expected["subject"].tolist()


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
    assert sorted(table["table_1:u"].dropna()) == sorted(scans["u"])
    assert sorted(table.get("table_2:w", pd.Series()).dropna()) == sorted(clinic["w"].dropna())
    assert_same(read_cohort(table), cohort)


def planted_tables(seed, dated):
    """MRI, plasma, tests and diagnoses, each on days of its own, and some subjects without some."""
    rng, tables = np.random.default_rng(seed), {}
    columns = {"scans": ["Left-Hippocampus", "icv"], "plasma": ["nfl", "p1"], "tests": ["memory"], "dx": ["label"]}
    for name, own in columns.items():
        days = rng.choice(np.arange(-200, 1500, 20), (6, 3), replace=False)
        table = pd.DataFrame({"subject": np.repeat([*"abcdef"], 3), "days": days.ravel()})
        for column in own:
            table[column] = rng.choice(["CN", "AD"], 18) if column == "label" else rng.normal(1500, 50, 18).round(2)
        table = table.assign(site=rng.choice(["X", "Y"], 18), age=70 + table["days"] / 365.25)[rng.random(18) < 0.8]
        tables[name] = (
            table.assign(date=pd.to_datetime(table["days"], unit="D")).drop(columns="days") if dated else table
        )
    return tables


def read_files(tables, folder):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return read_cohort([folder / f"{name}.csv" for name in tables])


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_order_and_width_change_nothing(tmp_path, seed, dated):
    tables, rng = planted_tables(seed, dated), np.random.default_rng(seed)
    cohort = read_files(tables, tmp_path)
    shuffled = {name: tables[name].sample(frac=1, random_state=rng) for name in reversed(tables)}
    shuffled = {name: table.sample(frac=1, axis=1, random_state=rng) for name, table in shuffled.items()}
    assert_same(read_files(shuffled, tmp_path), cohort)

    wide = tables["plasma"].assign(**{f"extra{number}": number + 0.5 for number in range(9)})
    wider = read_files(tables | {"plasma": wide}, tmp_path)
    assert_same_modality(wider.modalities["mri"], cohort.modalities["mri"])
    assert_same_modality(wider.modalities["plasma"].select(["nfl", "p1"]), cohort.modalities["plasma"])


@pytest.mark.parametrize("dated", [False, True])
def test_every_value_keeps_its_own_day(tmp_path, dated):
    tables = planted_tables(2, dated)
    cohort = read_files(tables, tmp_path)
    first_scans = tables["scans"].groupby("subject")["date"].min() if dated else None
    for name, modality in (("scans", "mri"), ("plasma", "plasma"), ("tests", "tests")):
        table = tables[name].sort_values(["subject", "date" if dated else "days"])
        days = (table["date"] - table["subject"].map(first_scans)).dt.days if dated else table["days"]
        visits = cohort.modalities[modality].visits
        np.testing.assert_allclose(visits.months, days / 30.4375, atol=1e-6)
        np.testing.assert_array_equal(visits.values[:, -1], table[cohort.modalities[modality].features.index[-1]])


def test_values_after_the_landmark_change_nothing_before_it(tmp_path):
    tables = planted_tables(3, dated=False)
    earlier = {name: table[(table["days"] < 365) | (name == "dx")] for name, table in tables.items()}
    whole, cut = (Sample.of(read_files(own, tmp_path)).until(12) for own in (tables, earlier))
    for name in ("mri", "plasma", "tests"):
        np.testing.assert_equal(vars(whole.history(name).visits()), vars(cut.history(name).visits()))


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
        for modality in cohort.modalities.values():
            assert not np.isinf(modality.visits.values).any()
            assert np.isfinite(modality.visits.months).all()
