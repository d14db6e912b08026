"""Putting understood tables together as a Cohort."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Visits
from longmark.cohort.cohort import TableSummary
from longmark.cohort.visits import offsets_of
from longmark.errors import InputError
from longmark.options.reading import ReadOptions
from longmark.readers.coding import one_spelling, plain
from longmark.readers.diagnoses import diagnosis_rows
from longmark.readers.ids import lookalike_note
from longmark.readers.names import ROLES, fits, is_volume
from longmark.readers.pool import SAME_TIME, Pool
from longmark.readers.scans import Scans, at_scans, feature_matrix, is_demographic, join_scans
from longmark.readers.table import DEMOGRAPHICS, NO_CLASS, Table
from longmark.readers.timeline import ages, set_months


def assemble(
    tables: Sequence[Table], features: Sequence[str], covariates: Sequence[str], options: ReadOptions
) -> Cohort:
    pool = Pool.of(tables, options.window)
    set_months(pool)
    pool.rows["site"] = one_spelling(pool.rows["site"])
    scans = join_scans(pool)
    values = feature_matrix(pool, scans, features)
    given = diagnosis_rows(pool)

    labels = at_scans(pool, _same_day(pool, scans), given, carry=False)
    about_scans = pd.DataFrame({"label": labels.mask(labels == NO_CLASS)})
    if pool.rows["head_size"].notna().any():
        about_scans["head_size"] = _at_scans(pool, scans, pool.rows["head_size"])
    sites = _at_scans(pool, scans, pool.rows["site"])
    if options.site:
        about_scans["site"] = sites
    subjects = _subjects(pool, scans, sites)
    history = given[given["value"] != NO_CLASS].drop_duplicates().sort_values(["owner", "month"], ignore_index=True)
    counts = np.bincount(scans.times["owner"], minlength=len(pool.ids))
    return Cohort(
        subjects=subjects,
        features=pd.DataFrame({"kind": [_kind(tables, name) for name in features]}, pd.Index(features, name="feature")),
        visits=Visits(values, scans.times["month"].to_numpy(float, copy=True), offsets_of(counts)),
        scans=about_scans,
        covariates=pd.DataFrame(
            {name: _covariate(pool, scans, subjects, name) for name in covariates}, scans.times.index
        ),
        diagnoses=history.set_axis(["subject", "month", "label"], axis=1),
        exclusions=tuple(exclusion for table in tables for exclusion in table.exclusions),
        layouts=tuple(dict.fromkeys(table.layout.name for table in tables)),
        sources=tuple(path for table in tables for path in table.sheet.paths),
        notes=tuple(
            dict.fromkeys(
                [*(note for table in tables for note in table.all_notes), *pool.notes, *lookalike_note(pool.ids)]
            )
        ),
        tables=tuple(map(_summary, tables)),
    )


def _kind(tables: Sequence[Table], feature: str) -> str:
    if fits(feature, (*ROLES["age"], *ROLES["head_size"])) or any(is_demographic(table, feature) for table in tables):
        return "demographic"
    return "volume" if is_volume(feature) else "other"


def _same_day(pool: Pool, scans: Scans) -> Scans:
    """Without the rows joined from other days, whose diagnosis must not beat a nearer one."""
    links = scans.links
    gaps = pool.rows["month"].to_numpy(float)[links["row"]] - scans.times["month"].to_numpy(float)[links["scan"]]
    return Scans(scans.times, links[~(np.abs(gaps) > SAME_TIME)])


def _at_scans(pool: Pool, scans: Scans, values: pd.Series) -> pd.Series:
    return at_scans(pool, scans, pool.rows[["owner", "month"]].assign(value=values), carry=True)


def _subjects(pool: Pool, scans: Scans, sites: pd.Series) -> pd.DataFrame:
    """Each subject's facts, from their earliest row that has them."""
    rows = pool.rows.assign(age=ages(pool.rows)).sort_values("month", kind="stable", na_position="first")
    by_subject = rows.groupby("owner")[["age", "sex", "apoe4", "site", "group"]]
    subjects = by_subject.first().reindex(range(len(pool.ids)))
    first_sites = sites.groupby(scans.times["owner"]).first().reindex(subjects.index)
    subjects["site"] = first_sites.where(first_sites.notna(), subjects["site"])
    subjects = subjects.dropna(axis=1, how="all")
    varying = rows.groupby("owner")[[name for name in ("sex", "apoe4", "group") if name in subjects]].nunique() > 1
    if "group" in varying and varying["group"].any():
        row = rows[rows["owner"] == varying["group"].idxmax()].dropna(subset="group").drop_duplicates("group").index[1]
        raise InputError(
            f"{pool.place(row)}: subject {rows.at[row, 'subject']!r} is in two groups. Give each one --group."
        )
    for name, what in (("sex", "sex"), ("apoe4", "APOE genotype")):
        if name in varying and (count := varying[name].sum()):
            pool.notes.append(
                f"The {what} of {count:,} subjects differs between rows; the first is used. Check the ids."
            )
    return subjects.set_axis(pool.ids)


def _covariate(pool: Pool, scans: Scans, subjects: pd.DataFrame, name: str) -> pd.Series:
    """Demographics are in their usual coding, whatever the table's. Any other column is numbers or text."""
    holders = {index: table for index, table in enumerate(pool.tables) if name in table.covariates}
    role = next(
        (
            role
            for role in DEMOGRAPHICS
            for table in holders.values()
            if table.roles.get(role) == table.covariates[name]
        ),
        None,
    )
    if role == "head_size":
        return _at_scans(pool, scans, pool.rows[role])
    if role in ("sex", "apoe4"):
        return pd.Series(subjects.reindex(columns=[role])[role].to_numpy(float)[scans.times["owner"]])
    numeric = all(
        table.sheet.is_numeric(table.covariates[name]) and table.covariates[name] != table.roles.get("site")
        for table in holders.values()
    )
    parts = []
    for index, table in holders.items():
        column, rows = table.covariates[name], pool.rows[pool.rows["table"] == index]
        cells = table.values(column) if numeric else table.sheet.text(column, plain).to_numpy()
        parts.append(pd.Series(cells[rows["position"]], rows.index))
    values = pd.concat(parts)
    return _at_scans(pool, scans, values if numeric else one_spelling(values))


def _summary(table: Table) -> TableSummary:
    roles: dict[str, tuple[str, ...]] = {role: (column,) for role, column in table.roles.items()}
    roles |= {
        "covariates": tuple(table.covariates.values()),
        "genotypes": tuple(table.genotypes),
        "features": tuple(table.features),
    }
    return TableSummary(
        table.sheet.name, table.layout.name, len(table.sheet), {role: names for role, names in roles.items() if names}
    )
