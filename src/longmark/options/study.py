"""Options that say what to learn and how to validate it."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from longmark.errors import InputError
from longmark.options.conditions import parse_condition
from longmark.options.settings import BOOLEAN, NOT_NEGATIVE, POSITIVE, SHARE, TEXT, check_settings, one_of, whole

MAX_HORIZONS = 50
PREDICTION_OPTIONS = ("landmark", "horizon", "threshold")
GENOTYPE_OPTIONS = ("min_call_rate", "min_allele_frequency", "min_hardy_weinberg", "ancestry", "max_snps")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What to predict, and what is learned from the training subjects before any model sees them.

    Parameters
    ----------
    task
        Classes, positive first (AD:CN, pMCI:sMCI), time-to:AD, time-to:event, forecast:COLUMN or estimate:COLUMN.
        By default, all the classes present.
    landmark
        Month of prediction; no later value is used. By default the baseline, or for a diagnosis the last visit.
    horizon
        Months after the landmark to predict for, comma-separated. Default for pMCI:sMCI: 24.
    among
        Study only those with this diagnosis at the landmark, or one of several, comma-separated.
    where
        Use only the subjects whose first values meet a condition, such as 'age >= 60 and site in (A, B)'.
    threshold
        Probability at which the positive class of two is called. Default: its share of the training subjects.
    strict_stable
        Leave out of sMCI those who convert after the horizon.
    match_visits
        Keep visit schedules and missing values from giving the class away. On by default.
    match_ages
        Set aside subjects of ages that the classes do not share, if they are many. On by default.
    adjust_head_size
        Regress head size out of volumes, where it is known. On by default.
    min_call_rate
        Drop variants called in a smaller share of the training subjects. Default: 0.9.
    min_allele_frequency
        Drop variants with a rarer minor allele. Default: 0.01.
    min_hardy_weinberg
        Drop variants with a smaller Hardy-Weinberg p-value in the negative class. Default: 1e-6.
    ancestry
        Number of ancestry components to regress out of the variants. Default: 0.
    max_snps
        Number of variants that the lasso screen keeps. Default: 100.
    inner_folds
        Folds of the inner loop, which tunes and calibrates. Default: 5, or 3 for a forecast.
    seed
        Fixes every random choice. Default: 0.
    """

    task: str | None = None
    landmark: float | None = None
    horizon: tuple[float, ...] | None = field(default=None, metadata={"typed_as": str})
    among: str | None = None
    where: str | None = None
    threshold: float | None = None
    strict_stable: bool = False
    match_visits: bool = True
    match_ages: bool = True
    adjust_head_size: bool = True
    min_call_rate: float = 0.9
    min_allele_frequency: float = 0.01
    min_hardy_weinberg: float = 1e-6
    ancestry: int = 0
    max_snps: int = 100
    inner_folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.horizon is not None:
            object.__setattr__(self, "horizon", _horizons(self.horizon))
        _check(self)
        if self.where is not None:
            parse_condition(self.where)


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """Which methods to compare, and how.

    Parameters
    ----------
    methods
        Comma-separated, such as 'auto,enriched(p=0.25)+svm'. By default auto, both papers' methods and a baseline.
    suite
        Run every experiment of a paper: enrichment or selection.
    reference
        Modalities against which added value is measured, such as demographics+cognition. Default: demographics.
    subgroups
        Columns to divide the results by, comma-separated, beside sex, age and site.
    split
        'site' holds out one site at a time, in place of random folds.
    same_strand
        Vouch that --test-genotypes are on the training strand, so that A/T and C/G variants can be used.
    folds
        Outer folds. Default: 5, or 10 for a suite.
    repeats
        Repeats of the outer loop. Default: 3, or 1 for a suite.
    permutations
        Reruns on shuffled labels, for a permutation test. Default: 0.
    atlas
        Label image whose regions the report paints.
    """

    methods: str | None = None
    suite: str | None = None
    reference: str | None = None
    subgroups: str | None = None
    split: str | None = None
    same_strand: bool = False
    folds: int | None = None
    repeats: int | None = None
    permutations: int = 0
    atlas: str | None = None

    def __post_init__(self) -> None:
        _check(self)


_RULES = {
    **dict.fromkeys(["task", "among", "where", "methods", "reference", "subgroups", "atlas"], TEXT),
    **dict.fromkeys(["strict_stable", "match_visits", "match_ages", "adjust_head_size", "same_strand"], BOOLEAN),
    **dict.fromkeys(["min_call_rate", "min_allele_frequency", "min_hardy_weinberg"], SHARE),
    "landmark": NOT_NEGATIVE,
    "ancestry": whole(0, 50),
    "max_snps": whole(1, 2000),
    "inner_folds": whole(2, 20),
    "seed": whole(0, 2**32 - 1),
    "suite": one_of("enrichment", "selection"),
    "split": one_of("site"),
    "threshold": ("a probability above 0 and below 1", lambda value: isinstance(value, float) and 0 < value < 1),
    "folds": whole(2, 100),
    "repeats": whole(1, 1000),
    "permutations": whole(0, 10_000),
}


def _check(options: object) -> None:
    given = {name: value for name, value in vars(options).items() if value is not None and name in _RULES}
    check_settings(given, _RULES)


def _horizons(given: Any) -> tuple[float, ...]:
    """Distinct months in order, from a number, a list or comma-separated text."""
    try:
        months = [float(part) for part in given.split(",")] if isinstance(given, str) else given
        months = [months] if isinstance(months, Real) else list(months)
    except (TypeError, ValueError):
        months = []
    if not 1 <= len(months) <= MAX_HORIZONS:
        raise InputError(f"--horizon must be 1 to {MAX_HORIZONS} numbers of months, as in 12,36,60; got {given!r}.")
    for month in months:
        check_settings({"horizon": month}, {"horizon": POSITIVE})
    return tuple(sorted({float(month) for month in months}))
