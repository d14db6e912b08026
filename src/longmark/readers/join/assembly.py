"""Putting understood tables together as a Cohort."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, MRI, Cohort, Modality, Visits
from longmark.cohort.visits import offsets_of
from longmark.options.reading import ReadOptions
from longmark.readers.columns.accounts import accounts
from longmark.readers.columns.choice import Choice, Feature, is_head_size
from longmark.readers.columns.coding import one_spelling
from longmark.readers.columns.demographics import years_in
from longmark.readers.columns.measures import CSF, PET, PLASMA, is_volume
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, NO_CLASS
from longmark.readers.join.diagnoses import diagnosis_rows
from longmark.readers.join.endpoints import endpoints
from longmark.readers.join.facts import attribute, column_values, subject_facts
from longmark.readers.join.ids import lookalike_note
from longmark.readers.join.matrices import Days, at_visits, days_of, feature_matrix, filled_rows
from longmark.readers.join.one_clock import on_one_clock
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import with_months


def assemble(
    pool: Pool,
    choice: Choice,
    options: ReadOptions,
    *,
    apoe4: np.ndarray | None,
    attributes: Iterable[str] = (),
    events: bool = False,
    one_clock: bool = False,
) -> Cohort:
    """The cohort, less its genotypes. Their `apoe4` stands in where the tables give none."""
    measures = {
        name: [feature for feature in features if not _is_context(pool, name, features, feature)]
        for name, features in choice.modalities.items()
    }
    filled = {name: filled_rows(pool.tables, features) for name, features in measures.items()}
    pool = with_months(pool, _ranks(pool, measures, filled))
    for name in measures if one_clock else ():
        pool = on_one_clock(pool, measures[name], filled[name])
    pool = replace(pool, rows=pool.rows.assign(site=one_spelling(pool.rows["site"])))
    days = {name: days_of(pool, rows) for name, rows in filled.items()}
    pool = _accounting_for_rows(pool, choice, days.values())
    pool, given = diagnosis_rows(pool)
    pool, subjects = subject_facts(pool)
    if apoe4 is not None:
        subjects["apoe4"] = subjects.reindex(columns=["apoe4"])["apoe4"].fillna(pd.Series(apoe4))

    def modality(features: pd.DataFrame, days: Days, values: np.ndarray) -> Modality:
        counts = np.bincount(days.times["owner"], minlength=len(pool.ids))
        visits = Visits(values, days.times["month"].to_numpy(float, copy=True), offsets_of(counts))
        covariates = {name: _covariate(pool, days, subjects, columns) for name, columns in choice.covariates.items()}
        return Modality(features, visits, _context(pool, days, given), pd.DataFrame(covariates, days.times.index))

    modalities = {}
    for name, features in choice.modalities.items():
        own = [replace(one, columns={}) if _is_context(pool, name, features, one) else one for one in features]
        values = feature_matrix(pool, days[name], own)
        table = _feature_table({feature.name: (_kind(pool, name, feature), feature.use) for feature in features})
        modalities[name] = modality(table, days[name], values)
    if scans := modalities.get(MRI):
        for place, feature in enumerate(choice.modalities[MRI]):
            if _is_context(pool, MRI, choice.modalities[MRI], feature) and "head_size" in scans.context:
                scans.visits.values[:, place] = scans.context["head_size"]
        if "site" in subjects:
            subjects["site"] = (
                scans.context["site"].groupby(scans.visits.owners).first().combine_first(subjects["site"])
            )
    if choice.demographics:
        facts = subjects.reindex(columns=list(choice.demographics)).dropna(how="all")
        at_baseline = Days(
            pd.DataFrame({"owner": facts.index, "month": 0.0}), pd.DataFrame({"row": [], "visit": []}, dtype=int)
        )
        table = _feature_table({name: ("constant", use) for name, use in choice.demographics.items()})
        modalities[DEMOGRAPHICS] = modality(table, at_baseline, np.ascontiguousarray(facts, dtype=float))

    pool, subjects = endpoints(pool, subjects, events)
    history = given[given["value"] != NO_CLASS].drop_duplicates().sort_values(["owner", "month"], ignore_index=True)
    summaries, exclusions, notes = accounts(replace(choice, tables=pool.tables))
    return Cohort(
        subjects=subjects.set_axis(pool.ids),
        modalities=dict(sorted(modalities.items())),
        diagnoses=history.set_axis(["subject", "month", "label"], axis=1),
        attributes=pd.DataFrame(
            {name: attribute(pool, subjects, name) for name in attributes}, subjects.index
        ).set_axis(pool.ids),
        exclusions=exclusions,
        layouts=tuple(dict.fromkeys(table.layout.name for table in pool.tables)),
        sources=tuple(path for table in pool.tables for path in table.sheet.paths),
        notes=tuple(dict.fromkeys([*notes, *pool.notes, *lookalike_note(pool.ids)])),
        tables=summaries,
        reading=options,
    )


def _is_context(pool: Pool, modality: str, features: Sequence[Feature], feature: Feature) -> bool:
    """Head size alone is no scan. Beside other MRI measures, each scan takes the one that it is adjusted by."""
    return modality == MRI and len(features) > 1 and is_head_size(pool.tables, feature)


def _ranks(
    pool: Pool, measures: Mapping[str, Sequence[Feature]], filled: Mapping[str, Mapping[int, np.ndarray]]
) -> pd.Series:
    """2 for the rows that hold MRI, 1 for those with any other default feature, else 0."""
    ranks = pd.Series(0, pool.rows.index)
    for name in sorted(measures, key=lambda name: name == MRI):
        if name == MRI or any(feature.use == "default" for feature in measures[name]):
            ranks = ranks.mask(pool.of_sheets(filled[name]), 2 if name == MRI else 1)
    return ranks


def _accounting_for_rows(pool: Pool, choice: Choice, days: Iterable[Days]) -> Pool:
    links = pd.concat(
        [pd.DataFrame({"row": np.zeros(0, int), "repeat": np.zeros(0, bool)}), *(own.links for own in days)]
    )
    measuring = pool.of_tables([bool(choice.features_of(index)) for index in range(len(pool.tables))])
    empty = pool.rows.index[measuring & ~pool.rows.index.isin(links["row"])]
    repeats = links.groupby("row")["repeat"].all()
    pool = pool.excluding(empty, "no feature values (a diagnosis on it still counts)")
    pool = pool.excluding(repeats.index[repeats], "repeats another row, and is merged with it")
    months = pool.rows["month"]
    return pool.noting(
        "Features from a table with no times are placed at the subject's first visit of their modality, or at month 0.",
        months[links["row"]].isna().any() and months.fillna(0).ne(0).any(),
    )


def _feature_table(features: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(features.values()), pd.Index(list(features), name="feature"), ["kind", "use"])


def _kind(pool: Pool, modality: str, feature: Feature) -> str:
    scales = modality not in (CSF, PLASMA, PET) and is_volume(feature.name)
    return "constant" if is_head_size(pool.tables, feature) else "volume" if scales else "other"


def _carried(pool: Pool, days: Days, values: pd.Series) -> pd.Series:
    return at_visits(pool, days, pool.rows[["owner", "month"]].assign(value=values), carry=True)


def _context(pool: Pool, days: Days, diagnoses: pd.DataFrame) -> pd.DataFrame:
    # A row with no time that joined a visit must not lend it a diagnosis, if a dated one is near.
    dated = days.links[pool.rows["month"].notna().to_numpy()[days.links["row"]]]
    labels = at_visits(pool, replace(days, links=dated), diagnoses, carry=False)
    known = [name for name in ("head_size", "site") if pool.rows[name].notna().any()]
    return pd.DataFrame(
        {"label": labels.mask(labels == NO_CLASS)} | {name: _carried(pool, days, pool.rows[name]) for name in known}
    )


def _covariate(pool: Pool, days: Days, subjects: pd.DataFrame, columns: Mapping[int, str]) -> pd.Series:
    """Demographics are in their usual coding, whatever the table's. Any other column is numbers or text."""
    roles = (pool.tables[index].role_of(column, (*DEMOGRAPHIC_ROLES, "head_size")) for index, column in columns.items())
    match next(filter(None, roles), None):
        case None:
            return _carried(pool, days, column_values(pool, columns))
        case "head_size":
            return _carried(pool, days, pool.rows["head_size"])
        case "age":
            years = {index: years_in(pool.tables[index], column) for index, column in columns.items()}
            return _carried(pool, days, pool.of_sheets(years))
        case role:
            return pd.Series(subjects.reindex(columns=[role])[role].to_numpy(float)[days.times["owner"]])
