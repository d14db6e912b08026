from math import factorial

import numpy as np
import pytest

from longmark.solvers.hardy_weinberg import hardy_weinberg_p


def in_whole_numbers(mixed, a, b):
    def ways(shift):
        arrangements = factorial(mixed + a + b) // factorial(mixed + 2 * shift)
        return 2 ** (mixed + 2 * shift) * arrangements // (factorial(a - shift) * factorial(b - shift))

    outcomes, observed = [ways(shift) for shift in range(-(mixed // 2), min(a, b) + 1)], ways(0)
    return sum(outcome for outcome in outcomes if outcome <= observed) / sum(outcomes)


def test_p_values_equal_an_enumeration():
    rng = np.random.default_rng(0)
    counts = np.vstack([list(np.ndindex(9, 7, 7)), rng.integers(300, size=(150, 3))])
    expected = [in_whole_numbers(*row) for row in counts.tolist()]
    assert hardy_weinberg_p(*counts.T) == pytest.approx(expected, rel=1e-7, abs=0)


def test_rare_variants_that_the_chi_square_ranks_the_other_way_round():
    assert hardy_weinberg_p([0, 16], [13, 7], [187, 177]) == pytest.approx([1.8e-21, 1.0e-5], rel=0.05, abs=0)


def test_large_cohorts_neither_overflow_nor_lose_the_centre():
    p = hardy_weinberg_p([25_000, 0, 50_000, np.nan], [12_500, 25_000, 0, np.nan], [12_500, 25_000, 0, np.nan])
    assert p.tolist() == [1, 0, 0, 1]
