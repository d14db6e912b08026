"""Options that say what to learn and how to validate it."""

from dataclasses import dataclass

from longmark.options.settings import BOOLEAN, NOT_NEGATIVE, POSITIVE, SHARE, TEXT, check_settings, one_of, whole

GENOTYPE_OPTIONS = ("min_call_rate", "min_allele_frequency", "min_hardy_weinberg", "ancestry", "max_snps")


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What to predict, and what is learned from the training subjects before any model sees them.

    Parameters
    ----------
    task
        Classes, positive first: AD:CN, pMCI:sMCI, AD:MCI:CN. By default, all the classes present.
    landmark
        Month of prediction; no later scan is used. By default the last scan, or the baseline for pMCI:sMCI.
    horizon
        Months after the landmark within which pMCI means dementia. Default: 24.
    strict_stable
        Leave out of sMCI those who convert after the horizon.
    match_visits
        Keep visit schedules and missing values from giving the class away. On by default.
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
        Folds of the inner loop, which tunes and calibrates. Default: 5.
    seed
        Fixes every random choice. Default: 0.
    """

    task: str | None = None
    landmark: float | None = None
    horizon: float = 24.0
    strict_stable: bool = False
    match_visits: bool = True
    adjust_head_size: bool = True
    min_call_rate: float = 0.9
    min_allele_frequency: float = 0.01
    min_hardy_weinberg: float = 1e-6
    ancestry: int = 0
    max_snps: int = 100
    inner_folds: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        _check(self)


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """Which methods to compare, and how.

    Parameters
    ----------
    methods
        Comma-separated, such as 'auto,enriched(p=0.25)+svm'. By default auto, both papers' methods and a baseline.
    suite
        Run every experiment of a paper: enrichment or selection.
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
    folds: int | None = None
    repeats: int | None = None
    permutations: int = 0
    atlas: str | None = None

    def __post_init__(self) -> None:
        _check(self)


_RULES = {
    **dict.fromkeys(["task", "methods", "atlas"], TEXT),
    **dict.fromkeys(["strict_stable", "match_visits", "adjust_head_size"], BOOLEAN),
    **dict.fromkeys(["min_call_rate", "min_allele_frequency", "min_hardy_weinberg"], SHARE),
    "landmark": NOT_NEGATIVE,
    "horizon": POSITIVE,
    "ancestry": whole(0, 50),
    "max_snps": whole(1, 2000),
    "inner_folds": whole(2, 20),
    "seed": whole(0, 2**32 - 1),
    "suite": one_of("enrichment", "selection"),
    "folds": whole(2, 100),
    "repeats": whole(1, 1000),
    "permutations": whole(0, 10_000),
}


def _check(options: object) -> None:
    check_settings({name: value for name, value in vars(options).items() if value is not None}, _RULES)
