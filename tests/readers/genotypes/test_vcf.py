"""Small files with counts worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from longmark.cohort.alignment import align
from longmark.errors import InputError
from longmark.readers.genotypes import attach, read_genotypes

SAMPLES = list("abcd")
ANCHOR = "2 7 rs0 A G . . . GT 0/0 0/1 1/1 0/0"


@pytest.fixture
def vcf(tmp_path):
    """Writes records, whose header declares neither contigs nor any field but GT."""

    def write(*records):
        header = ["##fileformat=VCFv4.3", '##FORMAT=<ID=GT,Number=1,Type=String,Description="">']
        lines = [*header, "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d", *records]
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.vcf"
        path.write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return path

    return write


def predicted(trained, new):
    return align(trained, attach([read_genotypes(new, wanted=trained)], SAMPLES).genotypes)


@pytest.mark.parametrize(
    ("chromosome", "cells", "expected"),
    [
        ("1", "GT:DS 0/0:0.1 0/1:1 0/1:. 1/1:2", [0.1, 1, 1, 2]),
        ("X", "GT:DS 1:0.95 .:0.85 .:0.6 0/1", [1.9, 1.7, 1.2, 1]),
        ("X", "GT:DS 1:1.9 0:0.2 .:0.6 0/1:0.9", [1.9, 0.2, 0.6, 0.9]),
        ("1", "GT:DS .:0.85 ./.:0.6 0/1 .", [0.85, 0.6, 1, np.nan]),
        ("1", "GT:GP 0/0:0.6,0.4,0 ./.:0.3,0.4,0.3 0/1:0,1,0 1/1:0,0.4,0.6", [0.4, 1, 1, 1.6]),
        ("1", "GT:GP 0/0:0,10,40 0/1:30,0,30 1/1:. ./.:0,0,0", [0, 1, 2, np.nan]),
        ("X", "GP 0.1,0.9 1,0 0,0.5,0.5 .", [1.8, 0, 1.5, np.nan]),
        ("1", "GT:HDS 0|0:0.4,0.4 0|1:0.1,0.6 0|1:0.1,. 1|1:1,1", [0.8, 0.7, 1, 2]),
        ("X", "DS:HDS 0.9:0.9 0.7:0.1,0.6 0:0 .:.", [1.8, 0.7, 0, np.nan]),
    ],
)
def test_dosages(vcf, chromosome, cells, expected):
    table = read_genotypes(vcf(f"{chromosome} 5 rs1 A G . . . {cells}"))
    assert_allclose(table.to_frame()["rs1"], expected, atol=1e-6)


def test_probabilities_of_several_alleles(vcf):
    table = read_genotypes(vcf("1 5 rs1 A C,G . . . GP 0,0,0,1,0,0 0,0,0,0,1,0 0,0.5,0.5,0,0,0 0.5,0,0.5"))
    assert_allclose(table.to_frame(), [[0, 1], [1, 1], [1.5, 0], [0, 1]])


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("1 5 rs1 A G . . . GT 0/0/1 0/1 0/1 1/1", "over two alleles"),
        ("1 5 rs1 A G . . . GT 0/2 0/1 0/1 1/1", "ALT lacks"),
        ("1 5 rs1 A G . . . DP 9 9 9 9", "neither calls"),
        ("1 5 rs1 A G . . . DS 9.7 1 1 1", "outside 0 to 2"),
        ("X 5 rs1 A G . . . DS 0.9 1 1 1", "who is haploid"),
        ("1 5 rs1 A G . . IMPUTED;R2=0.29 DS 1 1 1 1", "poorly imputed"),
        ("1 5 rs1 A G . . DR2=1e-05 DS 1 1 1 1", "poorly imputed"),
    ],
)
def test_an_unusable_record_is_left_out_and_counted(vcf, record, reason):
    table = read_genotypes(vcf(record, ANCHOR))
    assert table.to_frame().to_dict("list") == {"rs0": [0, 1, 2, 0]}
    assert [(reason in left.reason, left.items) for left in table.exclusions] == [(True, ("rs1",))]
    with pytest.raises(InputError, match=reason):
        read_genotypes(vcf(record))


@pytest.mark.parametrize("info", ["R2=0.3", "R2=.", "ER2=0.1;R2=0.9", "AF=0.01"])
def test_other_ratings_keep_a_variant(vcf, info):
    assert not read_genotypes(vcf(f"1 5 rs1 A G . . {info} DS 0 1 1 1")).exclusions


@pytest.mark.parametrize(
    ("trained", "new", "status"),
    [
        ("rs1 A AT . . .", "rs2 AT A . . .", "absent"),
        ("rs1 A AT . . .", "rs1 AT A . . .", "absent"),
        (". A AT . . PR", ". AT A . . PR", "absent"),
        ("1:5 A AT . . PR", "1:5 AT A . . PR", "absent"),
        ("rs1 AT A . . PR", "rs1 A AT . . .", "swapped"),
        ("rs1 A AT . . PR", "rs1 AT ATT,A . . .", "ambiguous"),
        ("rs1 A AT . . .", "rs2 A AT . . .", "same"),
        ("rs1 A AT . . .", "rs2 AT ATT,A . . .", "same"),
    ],
)
def test_an_insertion_is_not_the_opposite_deletion(vcf, trained, new, status):
    files = [vcf(f"1 5 {site} GT 0/0 0/1 1/1 0/0") for site in (trained, new)]
    assert predicted(read_genotypes(files[0]).variants, files[1]).status[0] == status


@pytest.mark.parametrize("several_files", [False, True])
@pytest.mark.parametrize("site", ["1 5 rs1", "1 5 .", "1 99 rs1"])
def test_copies_of_ref_allow_for_every_alt(vcf, site, several_files):
    trained = read_genotypes(vcf("1 5 rs1 C A . . PR GT 0/0 0/1 1/1 0/0")).variants
    new = [vcf(f"{site} A C,G . . . GT 0/0 0/2 2/2 1/2"), vcf(ANCHOR)][: 1 + several_files]
    assert_array_equal(predicted(trained, new).counts[:, 0], [2, 1, 0, 0])


def test_one_allele_of_a_site_can_be_chosen(vcf):
    table = read_genotypes(vcf("1 5 . A C,G . . . GT 0/0 0/2 2/2 1/2"), "1:5:A:G")
    assert table.to_frame().to_dict("list") == {"1:5:A:G": [0, 1, 2, 1]}


def test_several_files_on_another_build_are_refused(vcf):
    trained = read_genotypes(vcf(*(f"1 {at} rs{at} A G . . . DS 0 1 1 1" for at in range(1, 11)))).variants
    with pytest.raises(InputError, match="another genome build"):
        predicted(trained, [vcf("1 5 1:5:A:G A G . . . DS 0 1 1 1"), vcf(ANCHOR)])


E4, NONE = "GT 0/0 0/1 1/1 0/0", "GT 0/0 0/0 0/0 0/0"


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([f"44908684 rs429358 T C . . . {E4}", f"45411941 rs999 G A . . . {NONE}"], [0, 1, 2, 0]),
        ([f"44908684 . T C . . . {E4}", f"45411941 . G A . . PR {NONE}"], [0, 1, 2, 0]),
        ([f"44908684 rs429358;AX-1 T C . . . {E4}", f"45412079 . T C . . . {NONE}"], [0, 1, 2, 0]),
        ([f"44908684 . C T . . . {NONE}", f"45411941 . T C . . . {E4}", f"45412079 . C T . . . {NONE}"], [0, 1, 2, 0]),
        ([f"44908684 . T C . . . {E4}", f"45411941 . T C . . . {NONE}"], None),
        ([f"45411941 rs999 T C . . . {E4}"], None),
        ([f"45411941 . G A . . . {E4}"], None),
    ],
)
def test_apoe_comes_from_the_files_own_build(vcf, records, expected):
    files = [vcf(*(f"19 {record}" for record in records)), vcf(ANCHOR)]
    for wanted in (None, read_genotypes(files[1]).variants):
        assert_array_equal(attach([read_genotypes(files, wanted=wanted)], SAMPLES).apoe4, expected)


def test_a_variant_is_chosen_by_any_of_its_ids(vcf):
    table = read_genotypes(vcf(f"1 5 rs1;AX-2 A G . . . {E4}", f"1 6 rs3;AX-4 A G . . . {E4}", ANCHOR), "rs1,ax-4")
    assert list(table.variants["id"]) == ["rs1;AX-2", "rs3;AX-4"]
    assert not table.exclusions


def test_pseudo_autosomal_codes_are_x(vcf):
    records = [f"{name} 5 rs{at} A G . . . {E4}" for at, name in enumerate(["25", "XY", "PAR1", "chrPAR2", "23"])]
    assert list(read_genotypes(vcf(*records), "chrX").variants["chromosome"]) == ["X"] * 5


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_batches_of_any_size_give_the_same(vcf, monkeypatch, size):
    monkeypatch.setattr("longmark.readers.genotypes.vcf.MAX_BATCH", size)
    table = read_genotypes(vcf("1 5 rs1 A C,G . . . GT 0/1 1/2 2/2 ./.", "1 6 rs2 A G . low . GT 0 0 0 0", ANCHOR))
    assert_array_equal(table.to_frame().T, [[1, 1, 0, np.nan], [0, 1, 2, np.nan], [0, 1, 2, 0]])
    assert [exclusion.items for exclusion in table.exclusions] == [("rs2",)]
