"""What each setting of a method may be, for the estimators and for `enriched(p=0.25)+svm` alike."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from longmark.errors import InputError

Rule = tuple[str, Callable[[Any], bool]]  # what is allowed, in words; and the test of it


def _number(allowed: str, holds: Callable[[Any], bool], kind: type = Real) -> Rule:
    def accepts(value: Any) -> bool:
        return not isinstance(value, bool) and isinstance(value, kind) and abs(value) < 1e300 and holds(value)  # type: ignore[arg-type]

    return allowed, accepts


def whole(least: int, most: int) -> Rule:
    return _number(f"a whole number from {least:,} to {most:,}", lambda value: least <= value <= most, Integral)


def one_of(*choices: object) -> Rule:
    return "one of " + ", ".join(map(repr, choices)), lambda value: value in choices


POSITIVE = _number("a number above 0", lambda value: value > 0)
NOT_NEGATIVE = _number("a number of at least 0", lambda value: value >= 0)
SHARE = _number("a number from 0 to 1", lambda value: 0 <= value <= 1)
BOOLEAN = one_of(True, False)
TEXT: Rule = "text", lambda value: isinstance(value, str)

RULES: dict[str, Rule] = {
    "C": POSITIVE,
    "alpha": NOT_NEGATIVE,
    "discard": _number("a share of at least 0 and below 1", lambda value: 0 <= value < 1),
    "keep": _number("a share above 0 and at most 1", lambda value: 0 < value <= 1),
    "manifold": NOT_NEGATIVE,
    "match_visits": one_of("true", "false"),
    "max_depth": whole(1, 100),
    "max_iter": whole(1, 100_000),
    "min_leaf": whole(1, 10_000),
    "modality": TEXT,
    "n_components": whole(1, 1000),
    "n_levels": whole(1, 100),
    "n_neighbors": whole(1, 1000),
    "output": one_of("reconstruction", "coordinates"),
    "p": _number("a number above 0 and at most 2", lambda value: 0 < value <= 2),
    "slope_weight": NOT_NEGATIVE,
    "smoothing": POSITIVE,
    "sparsity": NOT_NEGATIVE,
    "standardize": BOOLEAN,
    "threshold": POSITIVE,
    "tol": NOT_NEGATIVE,
    "var_smoothing": POSITIVE,
}


def check_settings(settings: Mapping[str, object], rules: Mapping[str, Rule] = RULES) -> None:
    """Raise an InputError for the first setting that breaks its rule."""
    for name, value in settings.items():
        allowed, accepts = rules[name]
        if not accepts(value):
            raise InputError(f"{name} must be {allowed}; got {value!r}.")


def check_jobs(jobs: object) -> None:
    if jobs is not None:
        check_settings({"jobs": jobs}, {"jobs": whole(1, 1024)})
