"""Putting understood tables together as a Cohort."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, MRI, Cohort
from longmark.options.reading import ReadOptions
from longmark.readers.columns.accounts import accounts
from longmark.readers.columns.choice import Choice, Feature
from longmark.readers.join.diagnoses import diagnosis_rows
from longmark.readers.join.endpoints import endpoints
from longmark.readers.join.facts import attribute, subject_facts
from longmark.readers.join.ids import lookalike_note
from longmark.readers.join.modality_builder import ModalityBuilder, own_measures
from longmark.readers.join.one_clock import on_one_clock
from longmark.readers.join.pool import Pool
from longmark.readers.join.timeline import MEASURED, SCANNED, with_months
from longmark.readers.join.visit_rows import VisitRows, filled_rows


def assemble(
    choice: Choice,
    options: ReadOptions,
    *,
    apoe4: np.ndarray | None,
    attributes: Iterable[str] = (),
    events: bool = False,
    one_clock: bool = False,
) -> Cohort:
    """The cohort, less its genotypes. Their `apoe4` stands in where the tables give none."""
    pool, visits = _timed_rows(choice, options.window, one_clock)
    pool, diagnoses = diagnosis_rows(pool)
    pool, subjects = subject_facts(pool)
    if apoe4 is not None:
        subjects["apoe4"] = subjects.reindex(columns=["apoe4"])["apoe4"].fillna(pd.Series(apoe4))

    builder = ModalityBuilder(pool, subjects, diagnoses, choice.covariates)
    modalities = {name: builder.measured(name, own, visits[name]) for name, own in choice.modalities.items()}
    if choice.demographics:
        modalities[DEMOGRAPHICS] = builder.demographics(choice.demographics)
    if MRI in modalities and "site" in subjects:
        # A subject's site is that of their first scan.
        scans = modalities[MRI]
        subjects["site"] = scans.context["site"].groupby(scans.visits.owners).first().combine_first(subjects["site"])

    pool, subjects = endpoints(pool, subjects, events)
    asked = pd.DataFrame({name: attribute(pool, subjects, name) for name in attributes}, subjects.index)
    history = diagnoses.drop_duplicates().sort_values(["owner", "month"], ignore_index=True)
    summaries, exclusions, notes = accounts(replace(choice, tables=pool.tables))
    return Cohort(
        subjects=subjects.set_axis(pool.ids),
        modalities=dict(sorted(modalities.items())),
        diagnoses=history.rename(columns={"owner": "subject"}),
        attributes=asked.set_axis(pool.ids),
        exclusions=exclusions,
        layouts=tuple(dict.fromkeys(table.layout.name for table in pool.tables)),
        sources=tuple(path for table in pool.tables for path in table.sheet.paths),
        notes=tuple(dict.fromkeys([*notes, *pool.notes, *lookalike_note(pool.ids)])),
        tables=summaries,
        reading=options,
    )


def _timed_rows(choice: Choice, window: float | None, one_clock: bool) -> tuple[Pool, dict[str, VisitRows]]:
    """All rows, each on its subject's clock, and each modality's visits among them."""
    pool = Pool.of(choice.tables, window)
    measures = {name: own_measures(pool.tables, name, features) for name, features in choice.modalities.items()}
    filled = {name: filled_rows(pool.tables, features) for name, features in measures.items()}
    pool = with_months(pool, _ranks(pool, measures, filled))
    if one_clock:
        for name, features in measures.items():
            pool = on_one_clock(pool, features, filled[name])
    visits = {name: VisitRows.of(pool, rows) for name, rows in filled.items()}
    return _accounting_for_rows(pool, choice, visits.values()), visits


def _ranks(
    pool: Pool, measures: Mapping[str, Sequence[Feature]], filled: Mapping[str, Mapping[int, np.ndarray]]
) -> pd.Series:
    """For each row, `SCANNED` if it holds MRI, `MEASURED` if any other default feature, and else 0."""
    ranks = np.zeros(len(pool.rows), dtype=int)
    for name, features in measures.items():
        if name == MRI or any(feature.use == "default" for feature in features):
            ranks = np.maximum(ranks, pool.of_sheets(filled[name]).to_numpy() * (SCANNED if name == MRI else MEASURED))
    return pd.Series(ranks)


def _accounting_for_rows(pool: Pool, choice: Choice, visits: Collection[VisitRows]) -> Pool:
    """With an account of the rows that give no visit of their own, in the tables that have features."""
    is_linked, is_first = np.zeros((2, len(pool.rows)), dtype=bool)
    for links in (own.links for own in visits):
        is_linked[links["row"]] = True
        is_first[links["row"][~links["repeat"]]] = True
    has_features = pool.of_tables([bool(choice.features_of(index)) for index in range(len(pool.tables))])
    pool = pool.excluding(has_features.to_numpy() & ~is_linked, "no feature values (a diagnosis on it still counts)")
    pool = pool.excluding(is_linked & ~is_first, "repeats another row, and is merged with it")
    months = pool.rows["month"].to_numpy()
    return pool.noting(
        "Features from a table with no times are placed at the subject's first visit of their modality, or at month 0.",
        np.isnan(months[is_linked]).any() and np.nan_to_num(months).any(),
    )
