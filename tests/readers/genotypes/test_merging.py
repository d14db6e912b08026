from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from longmark.cohort.alignment import align
from longmark.errors import InputError
from longmark.readers.genotypes import attach, read_genotypes, storage
from longmark.simulation import simulate


def counts_of(table, trained, **options):
    return align(trained, attach([table], table.samples).genotypes, **options).counts


@pytest.mark.parametrize("small_calls", [0, 1000])
def test_other_subjects_are_merged_with_their_alleles_aligned(files, expected, trained, monkeypatch, small_calls):
    monkeypatch.setattr(storage, "SMALL_CALLS", small_calls)
    table = read_genotypes([files / "train.vcf", files / "predict.bed"])
    truth = expected.astype(float)
    truth.loc["predict", "rs9990000003"] = np.nan
    assert list(table.samples) == list(truth.index.get_level_values("IID"))
    assert_array_equal(counts_of(table, trained, same_strand=True), truth)
    assert [(exclusion.source, exclusion.items) for exclusion in table.exclusions] == [
        ("predict.bed", ("rs9990000003",))
    ]


def test_each_file_is_aligned_to_the_model_on_its_own(files, expected, trained):
    table = read_genotypes([files / "predict_plink19.raw", files / "train_plink2.raw"], wanted=trained)
    truth = expected.loc[["predict", "train"]].assign(rs9990000003=np.nan)
    assert_array_equal(counts_of(table, trained), truth)


def test_chromosomes_are_joined_whatever_the_order_of_samples(files):
    whole = read_genotypes(files / "train.bed").to_frame()
    table = read_genotypes([whole.iloc[:, :3], whole.iloc[::-1, 3:]])
    assert table.to_frame().equals(whole)
    assert not table.notes


def test_a_fileset_named_by_each_of_its_files_or_its_folder_is_read_once(tmp_path):
    simulation = simulate(tmp_path, subjects=9, snps=12)
    for sources in (sorted(tmp_path.glob("genotypes.*")), tmp_path):
        table = read_genotypes(sources)
        assert table.to_frame().equals(simulation.genotypes.to_frame())
        assert len(table.sources) == 3


def test_an_allele_that_the_first_file_lacks_comes_from_a_later_one():
    first, second = pd.DataFrame({"id": ["a"], "rs1": ["GG"]}), pd.DataFrame({"id": ["b", "c"], "rs1": ["TT", "CT"]})
    table = read_genotypes([first, second])
    assert table.variants[["allele", "other_allele"]].to_numpy().tolist() == [["G", "A"]]
    assert list(table.to_frame()["rs1"]) == [2, 0, 1]


def test_a_subject_in_two_files_must_be_one_person():
    one, other = (simulate(subjects=5, snps=200, seed=seed).genotypes for seed in (0, 1))
    twice = read_genotypes([one, one])
    assert twice.to_frame().equals(one.to_frame())
    assert "in two genotype files" in twice.notes[0]
    with pytest.raises(InputError, match="different genotypes for 'sim0-1'"):
        read_genotypes([one, replace(other, samples=one.samples)])


def test_files_whose_alleles_cannot_be_compared_are_refused(files):
    with pytest.raises(InputError, match="name both alleles"):
        read_genotypes([files / "train_plink19.raw", files / "predict_plink19.raw"])
