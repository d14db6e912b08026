from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from longmark.cohort import ArrayDosages, Genotypes
from longmark.cohort.alignment import align
from longmark.cohort.alleles import orient
from longmark.errors import InputError

COLUMNS = ["id", "chromosome", "position", "allele", "other_allele"]
MIRROR = dict(zip("ACGT", "TGCA", strict=True))
COUNTS = np.array([0, 1, 2, np.nan])


def aligned(trained, new, **options):
    counts = np.tile(COUNTS[:, None], len(new))
    genotypes = Genotypes(pd.DataFrame(new, columns=COLUMNS), np.arange(4), ArrayDosages(counts))
    return align(pd.DataFrame(trained, columns=COLUMNS), genotypes, **options)


@pytest.mark.parametrize(
    ("trained", "new", "same_strand", "status", "expected"),
    [
        ("A/G", "A/G", False, "same", COUNTS),
        ("A/G", "G/A", False, "swapped", 2 - COUNTS),
        ("A/G", "T/C", False, "flipped", COUNTS),
        ("A/G", "C/T", False, "flipped", 2 - COUNTS),
        ("A/G", "A/C", False, "mismatched", np.nan),
        ("A/T", "A/T", False, "ambiguous", np.nan),
        ("C/G", "G/C", False, "ambiguous", np.nan),
        ("A/T", "A/T", True, "same", COUNTS),
        ("C/G", "G/C", True, "swapped", 2 - COUNTS),
        ("A/T", "C/G", True, "mismatched", np.nan),
        ("AT/A", "A/AT", False, "swapped", 2 - COUNTS),
        ("A/G", "C/", False, "flipped", 2 - COUNTS),
        ("A/G", "/G", False, "same", COUNTS),
        ("A/", "G/A", False, "swapped", 2 - COUNTS),
        ("A/", "G/", False, "swapped", 2 - COUNTS),
        ("A/", "A/", False, "ambiguous", np.nan),
        ("A/", "A/", True, "same", COUNTS),
        ("/", "/", False, "same", COUNTS),
        ("A/G", "/", True, "mismatched", np.nan),
    ],
)
def test_counts_follow_the_trained_allele(trained, new, same_strand, status, expected):
    result = aligned([("v", "1", 5, *trained.split("/"))], [("v", "1", 5, *new.split("/"))], same_strand=same_strand)
    assert list(result.status) == [status]
    assert result.counts.dtype == np.float32
    assert_array_equal(result.counts[:, 0], expected)


def test_no_way_of_writing_a_snp_is_misread():
    """Every SNP, on either strand, counted either way, with either allele unnamed on either side."""
    hidings = [(True, True), (True, False), (False, True)]
    for pair, flip, swap, seen, seen_later in product(permutations("ACGT", 2), (0, 1), (0, 1), hidings, hidings):
        later = [MIRROR[allele] if flip else allele for allele in (pair[::-1] if swap else pair)]
        reference = tuple(allele * shown for allele, shown in zip(pair, seen, strict=True))
        written = tuple(allele * shown for allele, shown in zip(later, seen_later, strict=True))
        status, reverse = orient(reference, written, False)
        assert status == "ambiguous" or (status != "mismatched" and reverse == swap)
        if MIRROR[pair[0]] == pair[1]:
            assert status == "ambiguous"
        elif all(seen) or all(seen_later):
            assert status != "ambiguous"
        if not flip:
            assert orient(reference, written, True) == ("swapped" if swap else "same", swap)


def test_variants_are_found_by_id_and_then_by_place():
    trained = [
        ("moved", "1", 10, "A", "G"),
        ("renamed", "1", 20, "A", "G"),
        ("split", "1", 30, "A", "G"),
        ("elsewhere", "1", 40, "A", "G"),
        ("unplaced", "", 0, "A", "G"),
        ("other", "1", 50, "A", "G"),
    ]
    new = [
        ("1:20", "1", 20, "G", "A"),
        ("moved", "1", 99, "A", "G"),
        ("split", "1", 30, "C", "G"),
        ("1:30", "1", 30, "A", "G"),
        ("2:40", "2", 40, "A", "G"),
        ("unrelated", "", 0, "A", "G"),
        ("1:50", "1", 50, "A", "C"),
    ]
    assert list(aligned(trained, new).status) == ["same", "swapped", "same", "absent", "absent", "absent"]


def test_subjects_without_genotypes_have_missing_counts():
    trained = pd.DataFrame([("v", "1", 5, "A", "G")], columns=COLUMNS, index=[7])
    genotypes = Genotypes(trained, np.array([-1, 0]), ArrayDosages(np.array([[2.0]])))
    assert_array_equal(align(trained, genotypes).counts, [[np.nan], [2]])


@pytest.mark.parametrize("chance_matches", [0, 1])
def test_other_ids_on_another_build_are_refused(chance_matches):
    trained = [(f"rs{number}", "1", 100 * number, "A", "G") for number in range(1, 11)]
    with pytest.raises(InputError, match=f"{chance_matches} of 10 positions.*another genome build"):
        aligned(trained, [("1:100", "1", 100, "A", "G")][:chance_matches])


def test_one_shared_id_or_a_few_typed_calls_are_not_refused():
    trained = [(f"rs{number}", "1", 100 * number, "A", "G") for number in range(1, 11)]
    assert list(aligned(trained, trained[:1]).status) == ["same"] + ["absent"] * 9
    assert set(aligned(trained, [("rs429358", "", 0, "C", "T")]).status) == {"absent"}


def test_ids_that_spell_the_old_position_still_match_after_a_liftover():
    assert list(aligned([("1:5", "1", 5, "A", "G")], [("1:5", "1", 77, "A", "G")]).status) == ["same"]


def test_positions_are_not_compared_where_ids_show_another_build():
    trained = [(f"rs{number}", "1", 100 * number, "A", "G") for number in (1, 2, 3)]
    new = [("rs1", "1", 107, "A", "G"), ("rs2", "1", 207, "A", "G"), ("rs9", "1", 300, "A", "G")]
    assert list(aligned(trained, new).status) == ["same", "same", "absent"]


@pytest.mark.parametrize("name", ["rs1;AX-5", "AX-5;rs1", "GSA-rs1", "rs1:G:A", "rs1:77:G:A"])
def test_an_rs_number_is_found_within_a_longer_id(name):
    plain, longer = [("rs1", "1", 5, "A", "G")], [(name, "1", 77, "A", "G")]
    assert list(aligned(plain, longer).status) == list(aligned(longer, plain).status) == ["same"]


def test_a_stored_pseudo_autosomal_code_is_x():
    assert list(aligned([("a", "XY", 5, "A", "G")], [("b", "X", 5, "A", "G")]).status) == ["same"]
