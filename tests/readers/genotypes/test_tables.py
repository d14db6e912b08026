import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import longmark
from longmark.cohort.alignment import align
from longmark.errors import InputError
from longmark.readers.genotypes import allele_pair_columns, attach, from_allele_pairs, read_genotypes


def test_calls_are_told_from_other_two_letter_text():
    table = pd.DataFrame(
        {
            "label": ["AD", "CN", "AD"],
            "state": ["CA", "GA", "CT"],
            "ancestry": ["AA", "AA", None],
            "rs1": ["AG", "GG", "typo"],
            "hopo546333": ["G/G", "G/G", None],
            "ACE": ["II", "ID", "DD"],
            "rs2": [np.nan] * 3,
            "rs3": [0, 1, 2],
        }
    )
    assert allele_pair_columns(table) == ["rs1", "hopo546333", "ACE", "rs2"]
    assert allele_pair_columns(table[["rs2", "rs3"]]) == []


def test_spellings_of_calls():
    calls = ["AA", "ag", "G/A", "G G", " A|G ", "00", "--", "NN", "./.", "A0", "", None, "NoCall"]
    table = from_allele_pairs(pd.DataFrame({"SNP_1": calls}))
    assert table.variants[["id", "allele", "other_allele"]].to_numpy().tolist() == [["SNP_1", "A", "G"]]
    assert_array_equal(table.to_frame()["SNP_1"], [2, 1, 1, 0, 1] + [np.nan] * 8)


def test_a_subjects_rows_become_one():
    table = from_allele_pairs(pd.DataFrame({"rs1": [None, "AG", "GA", "GG"]}, index=["a", "a", "a", "b"]))
    assert table.to_frame()["rs1"].to_dict() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("calls", "message"),
    [(["AG", "AX"], "column rs1, subject a: 'AX'"), (["AG", "GG"], "subject a has two different genotypes")],
)
def test_bad_calls_name_their_place(calls, message):
    with pytest.raises(InputError, match=message):
        from_allele_pairs(pd.DataFrame({"rs1": calls}, index=["a", "a"]))


def test_a_variant_with_three_alleles_is_accounted_for():
    table = from_allele_pairs(pd.DataFrame({"rs1": ["AG", "AC"], "rs2": ["CC", "CT"]}))
    assert table.to_frame().to_dict("list") == {"rs2": [2, 1]}
    assert table.exclusions[0].items == ("rs1",)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    alleles=st.sampled_from([("A", "G"), ("T", "G"), ("A", "T"), ("C", "")]),
    calls=st.lists(st.text("ACGT", min_size=2, max_size=2), min_size=2, max_size=4),
    same_strand=st.booleans(),
)
def test_a_subjects_counts_do_not_depend_on_the_others(alleles, calls, same_strand):
    trained = pd.DataFrame(
        [("BDNF", "", 0, *alleles)], columns=["id", "chromosome", "position", "allele", "other_allele"]
    )
    table = pd.DataFrame({"subject": list("abcd")[: len(calls)], "BDNF": calls})

    def first_subject(rows):
        return align(trained, attach([read_genotypes(rows, wanted=trained)], ["a"]).genotypes, same_strand).counts

    assert_array_equal(first_subject(table), first_subject(table[:1]))


def test_calls_are_counted_in_the_models_alleles(trained):
    table = pd.DataFrame({"rs9990000001": ["GG", "AG", "AA", "CC", "TC", "AC"]})
    genotypes = from_allele_pairs(table, wanted=trained)
    assert_array_equal(genotypes.to_frame().iloc[:, 0], [2, 1, 0, 2, 1, np.nan])
    assert genotypes.exclusions[0].items == ("rs9990000001",)


def test_a_file_of_counts_keeps_ids_and_alleles_and_leaves_out_labels(tmp_path):
    (tmp_path / "g.csv").write_text("Export\n\nFID;IID;case;rs1_A;snp_2;m17\n1;007;1;0,5;2;1\n2;7;0;NA;-9;0\n")
    table = read_genotypes(tmp_path / "g.csv")
    assert list(table.samples) == ["007", "7"]
    assert table.variants[["id", "allele"]].to_numpy().tolist() == [["rs1", "A"], ["snp_2", ""], ["m17", ""]]
    assert_array_equal(table.to_frame(), [[0.5, 2, 1], [np.nan, np.nan, 0]])
    assert table.exclusions[0].items == ("FID", "case")


def test_a_frame_may_hold_its_ids_in_the_index(files):
    counts = read_genotypes(files / "train.bed").to_frame()
    assert read_genotypes(counts).to_frame().equals(counts)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"subject": ["a"], "rs1": [3]}, "column rs1, subject a: '3.0' is not a count"),
        ({"subject": ["a"], "age": [70]}, "has no genotypes"),
        ({"rs1": ["AG"]}, "no column of subject ids"),
        ({"subject": ["a", None], "rs1": ["AG", "AA"]}, "row 2.*id is empty"),
    ],
)
def test_tables_that_are_not_genotypes(table, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(pd.DataFrame(table))


def test_a_models_variant_is_found_in_a_table_of_one_homozygous_subject():
    rng = np.random.default_rng(0)
    copies = rng.integers(0, 3, 60)
    table = pd.DataFrame({"subject": range(60), "x": rng.normal(size=60), "BDNF": np.array(["AA", "AG", "GG"])[copies]})
    model = longmark.fit(table.assign(label=np.where(copies == 2, "AD", "CN")), method="baseline+logistic")
    alone = longmark.predict(model, table[copies == 2].head(1)).set_index("subject")["p_AD"]
    assert_allclose(alone, longmark.predict(model, table).set_index("subject")["p_AD"][alone.index])
