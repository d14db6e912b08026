from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from longmark.errors import InputError
from longmark.readers.genotypes import attach, from_allele_pairs, read_genotypes


def table_of(samples, families=None):
    """One variant, whose count is the sample's row."""
    table = from_allele_pairs(pd.DataFrame({"rs1": ["GG", "AG", "AA"]}))
    return replace(table, samples=pd.Index(samples), families=families and pd.Index(families))


@pytest.mark.parametrize(
    ("samples", "families", "subjects", "rows"),
    [
        (["007", "7", "x"], None, ["7", "007", "07"], [1, 0, np.nan]),
        (["000_S_0021", "999_S_19001", "998_S_1903"], None, ["21", "9001", "19001"], [0, np.nan, 1]),
        (["21", "0022", "1903"], None, ["000_S_0022", "sub-ADNI998S1903"], [1, 2]),
        (["1_000_S_1901", "000_S_1902_000_S_1902", "3_1903"], None, ["1901", "1902", "1903"], [0, 1, 2]),
        (["000_S_1901", "000_S_1902", "x"], None, ["sub-ADNI000S1902", "111_S_1901"], [1, np.nan]),
        (["000_S_1901", "000_S_1902", "x"], ["2", "1901", "3"], ["1901", "2"], [0, np.nan]),
        (["1", "1", "2"], ["a", "b", "b"], ["b_1", "a_1"], [1, 0]),
        (["P01", "02", "x_P03"], None, ["p01", "sub-02", "P03"], [0, 1, 2]),
        (["a", "Zoe\u0308", "c"], None, ["Zo\u00eb"], [1]),
        (["x_1", "1", "2"], None, ["1"], [1]),
    ],
)
def test_spellings_of_ids(samples, families, subjects, rows):
    genotypes = attach([table_of(samples, families)], subjects).genotypes
    assert_array_equal(genotypes.read(np.array([0]))[:, 0], rows)


@pytest.mark.parametrize(
    ("samples", "subjects", "message"),
    [
        (["a_1", "b_1", "c"], ["1"], "cannot tell which of the samples 'a_1' and 'b_1'"),
        (["a", "a", "c"], ["a"], "cannot tell"),
        (["21", "b", "c"], ["000_S_0021", "001_S_0021"], "cannot tell"),
        (["a", "b", "c"], ["x", "y"], "no id in common.*'a', 'b' and 'c'.*'x' and 'y'"),
    ],
)
def test_ids_are_never_guessed(samples, subjects, message):
    with pytest.raises(InputError, match=message):
        attach([table_of(samples)], subjects)


def test_everyone_is_accounted_for(files):
    attached = attach([read_genotypes(files / "train.bed")], ["1901", "9001", "19001"])
    assert list(attached.genotypes.present) == [True, False, True]
    assert attached.exclusions[0].count == 6
    assert "1 of 3 subjects have no genotypes" in attached.notes[-1]
    assert [path.name for path in attached.sources] == ["train.bed", "train.bim", "train.fam"]
    assert attached.apoe4 is None


def test_tables_that_spell_ids_differently_are_joined(files, expected):
    typed = from_allele_pairs(pd.DataFrame({"rs1": ["AG", "AA"]}, index=["9001", "1902"]))
    genotypes = attach([read_genotypes(files / "train.bed"), typed], ["1902", "9001"]).genotypes
    assert_array_equal(genotypes.read(np.array([0, 7])), [[1, 2], [np.nan, 1]])


@pytest.mark.parametrize("strand", [str.maketrans("", ""), str.maketrans("CT", "GA")])
@pytest.mark.parametrize("names", [["rs429358", "rs7412"], ["chr19:44908684", "chr19:44908822"]])
def test_apoe(trained, strand, names):
    calls = {"33": "TT CC", "34": "TC CC", "44": "CC CC", "24": "TC TC", "22": "TT TT", "unknown": "00 CC"}
    table = pd.DataFrame([text.translate(strand).split() for text in calls.values()], list(calls), names)
    for wanted in (None, trained):
        assert_array_equal(attach([from_allele_pairs(table, wanted=wanted)], calls).apoe4, [0, 1, 2, 1, 0, np.nan])
