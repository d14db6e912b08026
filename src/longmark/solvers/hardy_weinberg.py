"""The exact test of Hardy-Weinberg equilibrium."""

import math

import numpy as np
from numpy.typing import ArrayLike

from longmark.solvers.compiling import kernel, subroutine

TIE = 1 + 1e-9
LOG_UNDERFLOW = -690.0
# Below this, one minus the likelier outcomes has lost too many digits.
SMALL_P = 1e-3


def hardy_weinberg_p(heterozygotes: ArrayLike, homozygotes_a: ArrayLike, homozygotes_b: ArrayLike) -> np.ndarray:
    """Two-sided exact p-values, as PLINK's `--hardy` gives them.

    Parameters
    ----------
    heterozygotes, homozygotes_a, homozygotes_b : array-like of shape (variants,)
        The number of subjects with each genotype. Fractions are rounded.

    Returns
    -------
    ndarray of shape (variants,)
        Given the allele counts, the probability of a number of heterozygotes that is no likelier than the observed
        one. It is 1 without calls, and 0 below about 1e-300.
    """
    counts = np.column_stack([heterozygotes, homozygotes_a, homozygotes_b]).astype(np.float64, order="C")
    p = np.empty(len(counts))
    _test(np.fmax(counts.round(), 0), p)
    return p


@kernel
def _test(counts: np.ndarray, p: np.ndarray) -> None:
    for variant in range(len(counts)):
        p[variant] = _p_value(counts[variant, 0], counts[variant, 1], counts[variant, 2])


@subroutine
def _p_value(mixed: float, a: float, b: float) -> float:
    """Walks from the observed outcome across the likelier ones, of which most variants have few."""
    subjects = mixed + a + b
    log_observed = mixed * math.log(2) + _log_factorial(subjects) - _log_factorial(2 * subjects)
    log_observed += _log_factorial(2 * a + mixed) + _log_factorial(2 * b + mixed)
    log_observed -= _log_factorial(mixed) + _log_factorial(a) + _log_factorial(b)
    if log_observed < LOG_UNDERFLOW:
        return 0.0
    inwards = 1.0 if _ratio(mixed, a, b, 0.0, 1.0) > 1 else -1.0
    likelier, term, shift = 0.0, _ratio(mixed, a, b, 0.0, inwards), inwards
    while term > TIE:
        likelier += term
        term *= _ratio(mixed, a, b, shift, inwards)
        shift += inwards
    p = 1 - likelier * math.exp(log_observed)
    if p > SMALL_P:
        return p
    return (_tail(mixed, a, b, 0.0, -inwards, 1.0) + _tail(mixed, a, b, shift, inwards, term)) * math.exp(log_observed)


@subroutine
def _tail(mixed: float, a: float, b: float, shift: float, step: float, term: float) -> float:
    total = 0.0
    while term > 1e-14:
        total += term
        term *= _ratio(mixed, a, b, shift, step)
        shift += step
    return total


@subroutine
def _ratio(mixed: float, a: float, b: float, shift: float, step: float) -> float:
    """How much likelier the outcome with `shift + step` more pairs of heterozygotes is than that with `shift` more."""
    mixed, a, b = mixed + 2 * shift, a - shift, b - shift
    return 4 * a * b / ((mixed + 1) * (mixed + 2)) if step > 0 else mixed * (mixed - 1) / (4 * (a + 1) * (b + 1))


@subroutine
def _log_factorial(number: float) -> float:
    return math.lgamma(number + 1)
