"""Choosing subjects by `--where`."""

from __future__ import annotations

import operator
from functools import reduce

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.cohort.combining import without
from longmark.errors import InputError
from longmark.options.conditions import OPERATORS, Comparison, Condition, is_number, parse_condition
from longmark.readers.columns.coding import SEXES, plain
from longmark.text import listed
from longmark.validation.attributes import attribute

_COMPARE = dict(
    zip(OPERATORS, (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge), strict=True)
)


def chosen(cohort: Cohort, where: str | None, *, strict: bool = True) -> Cohort:
    """The cohort of those for whom a condition is known to hold. `strict` refuses text that no subject has."""
    if where is None:
        return cohort
    if ((reasons := why_not_chosen(cohort, where, strict=strict)) != "").all():
        raise InputError(f"--where chooses none of the {len(cohort):,} subjects. It tests each one's first value.")
    return without(cohort, reasons)


def why_not_chosen(cohort: Cohort, where: str | None, *, strict: bool) -> np.ndarray:
    """For each subject, why a condition does not choose them, or ""."""
    holds = _holds(parse_condition(where), cohort, strict) if where else pd.Series(True, range(len(cohort)))
    reasons = np.where(holds.fillna(False), "", "not chosen by --where")
    return np.where(holds.isna(), "a value that --where needs is missing", reasons).astype(object)


def _holds(condition: Condition, cohort: Cohort, strict: bool) -> pd.Series:
    """True, False, or missing where a missing value leaves it open."""
    if isinstance(condition, Comparison):
        values, sex = attribute(cohort, condition.column), SEXES.get(condition.value.casefold())
        if condition.column.casefold() == "sex" and "sex" in cohort.subjects and sex is not None:
            values, condition = cohort.subjects["sex"].reset_index(drop=True), condition._replace(value=str(sex))
        if condition.operator == "missing":
            return values.isna().astype("boolean")
        return _compared(values, condition, strict).astype("boolean").mask(values.isna())
    parts = (_holds(part, cohort, strict) for part in condition.parts)
    if condition.operator == "not":
        return ~next(parts)
    return reduce(operator.and_ if condition.operator == "and" else operator.or_, parts)


def _compared(values: pd.Series, comparison: Comparison, strict: bool) -> pd.Series:
    (column, sign, value), compare = comparison, _COMPARE[comparison.operator]
    if pd.api.types.is_numeric_dtype(values):
        if not is_number(value):
            raise InputError(f"--where: {column} holds numbers, so compare it with a number, not {value!r}.")
        return compare(values, float(value))
    text, known = values.astype(str).str.casefold(), listed(sorted(values.dropna().astype(str).unique()), 8)
    if sign not in ("==", "!="):
        numbers = pd.to_numeric(values, errors="coerce")
        if not is_number(value) or (numbers.isna() & values.notna()).any():
            raise InputError(f"--where: {column} holds text ({known}), which has no order. Use ==, != or in.")
        return compare(numbers, float(value))
    equal = text.isin([value.casefold(), plain(value)]) & values.notna()
    if strict and not equal.any():
        raise InputError(f"--where: no subject's first {column} is {value!r}. The values are {known}.")
    return compare(equal, True)
