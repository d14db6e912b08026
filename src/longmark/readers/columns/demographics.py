"""Age, sex, APOE, education and head size, in one coding whatever the table's."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.options.reading import MONTHS_PER_UNIT
from longmark.readers.columns import coding
from longmark.readers.columns.table import Table
from longmark.readers.names import time_unit
from longmark.readers.sheets.dates import DAYS_A_YEAR, date_readings
from longmark.text import key

AGE_FIELDS = ["age", "baseline_age"]
YEARS = re.compile(r"(?<=\d) ?(y|yrs?|years?)$", re.I)
# Ages whose median is outside these years were standardised, transformed or given in another unit.
YOUNGEST_MEDIAN, OLDEST = 3, 122


def with_demographics(table: Table) -> Table:
    """With each row's age, year of birth, education, sex and APOE. A column that holds none loses its role."""
    table = _without_word_for_years(table)
    sheet = table.sheet
    numbers = [role for role in ("age", "education", "head_size") if role in table.roles]
    table = table.with_roles(**{role: None for role in numbers if not sheet.is_numeric(table.roles[role])})
    if column := table.roles.get("age"):
        field = "baseline_age" if re.search("bl|baseline|entry|enrol|meta", key(column)) else "age"
        table = table.with_rows(**{field: years_in(table, column)})
    if column := table.roles.get("born"):
        table = table.with_rows(born=sheet.text(column, _birth_year).astype(float))
    if column := table.roles.get("education"):
        table = table.with_rows(education=np.where(sheet.numbers(column) < 0, np.nan, sheet.numbers(column)))
    return _with_apoe(_with_sex(table))


def _without_word_for_years(table: Table) -> Table:
    """With ages and education such as `72 years`, or DICOM's `072Y`, as numbers."""
    sheet = table.sheet
    columns = [column for column in table.roles_by_column(("age", "education")) if not sheet.is_numeric(column)]
    bare = {column: sheet.text(column, lambda text: YEARS.sub("", text)) for column in columns}
    return replace(table, sheet=sheet.with_columns(bare)) if bare else table


def years_in(table: Table, column: str) -> np.ndarray:
    """A column of ages, in years whatever unit its name states."""
    return table.values(column) * (MONTHS_PER_UNIT[time_unit(column) or "years"] / 12)


def _birth_year(text: str) -> float | None:
    """A year of birth. A date gives its fraction too, less the half year that `timeline.ages` adds to any year."""
    if re.fullmatch(r"(18|19|20)\d\d", text := coding.plain(text)):
        return float(text)
    days = [day for day in date_readings(text) if day]
    return float(np.mean(days)) / DAYS_A_YEAR + 0.5 if days else None


def _with_codes(table: Table, role: str, values: pd.Series, what: str) -> Table:
    """With a role's decoded `values`. A column of mostly something else, such as the protein APOE, loses the role."""
    unknown = values.isna() & table.sheet.text(table.roles[role]).notna()
    if unknown.sum() > values.count():
        return table.with_roles(**{role: None})
    return table.excluding("value", values.index[unknown], f"not a known code for {what}").with_rows(**{role: values})


def _with_sex(table: Table) -> Table:
    if (column := table.roles.get("sex")) is None:
        return table
    typed = table.sheet.text(column, coding.sex_word)
    found = set(typed.unique()) - {None}
    stated = coding.stated_sex_codes(column, found)
    codes = stated or coding.usual_sex_codes(found)
    table = _with_codes(table, "sex", typed.map(coding.SEXES | codes).astype(float), "sex")
    is_coded = not found.isdisjoint(codes.keys() - {"h", "m"})
    is_assumed = table.is_tidy and "sex" in table.roles and is_coded and not stated
    note = f"In {column!r}, 1 is taken as male. If it is not, write M and F, or name the column 'sex (1=F, 2=M)'."
    return table.noting(note, is_assumed)


def _with_apoe(table: Table) -> Table:
    """With the count of e4 alleles, from one column of counts or genotypes, or from one for each allele."""
    sheet = table.sheet
    if column := table.roles.get("apoe4"):
        return _with_codes(table, "apoe4", sheet.text(column, coding.e4_count).astype(float), "APOE genotype")
    alleles = sheet.matching("(apoe(a|allele)?|apgen)[12]")
    if len(alleles) != 2:
        return table
    first, second = (sheet.text(column, coding.plain) for column in alleles)
    counts = (first + "/" + second).map(coding.e4_count, na_action="ignore").astype(float)
    paired = _with_codes(table.with_roles(apoe4=alleles[0]), "apoe4", counts, "APOE genotype")
    return paired.with_roles(apoe_allele=alleles[1]) if "apoe4" in paired.roles else table


def with_plausible_ages(table: Table) -> Table:
    """With each impossible age missing. A column of ages that are plainly not years becomes an ordinary feature."""
    ages = table.rows["age"].fillna(table.rows["baseline_age"]).dropna()
    if ages.empty or "age" not in table.roles:
        return table
    if not YOUNGEST_MEDIAN <= ages.median() <= OLDEST:
        note = (
            f"{table.roles['age']!r} does not hold years (its median is {ages.median():.3g}), so it is not taken as"
            " the age. A name such as 'age_months' states another unit."
        )
        return table.with_roles(age=None).with_rows(age=np.nan, baseline_age=np.nan).noting(note)
    odd = ages.index[~ages.between(0, OLDEST)]
    table = table.excluding("value", odd, f"an age outside 0 to {OLDEST} years")
    return table.with_rows(**table.rows[AGE_FIELDS].drop(odd))


def with_head_size(table: Table) -> Table:
    """With each row's head size in cubic millimetres. In a tool's own output, an impossible one is a failed fit."""
    if (column := table.roles.get("head_size")) is None:
        return table
    if not table.is_tidy:
        reason = "a head size outside 0.8 to 2.6 litres"
        table = table.with_fault(reason, lambda name, values: name == column and _failed_fit(values))
    return table.with_rows(head_size=_in_cubic_millimetres(table.values(column)))


def _in_cubic_millimetres(sizes: np.ndarray) -> np.ndarray:
    """Head sizes in one unit, whether given so, in millilitres or in litres. Joined tables and models must agree."""
    median = pd.Series(sizes).dropna().median()
    if 300 < median < 5000:
        return sizes * 1000
    return sizes * 1e6 if 0.8 < median < 2.6 else sizes


def _failed_fit(sizes: np.ndarray) -> np.ndarray:
    sizes = _in_cubic_millimetres(sizes)
    return (sizes < 0.8e6) | (sizes > 2.6e6)
