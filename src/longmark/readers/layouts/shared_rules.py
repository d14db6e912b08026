"""Rules that ADNI's and NACC's tables share: for coded diagnoses, and for PET."""

from __future__ import annotations

import re

import pandas as pd

from longmark.cohort import OTHER_DEMENTIA
from longmark.readers.columns.measures import PET, is_volume
from longmark.readers.columns.table import Table

TRACERS = {"tau": "tau|av1451", "amyloid": "amy|av45|fbb|pib", "fdg": "fdg"}


def with_diagnoses(table: Table, cells: pd.Series, labels: pd.Series, expected: str) -> Table:
    """With the `labels` that were read from these cells, and an account of the cells that gave none."""
    unknown = cells.index[cells.notna() & labels.isna()]
    return table.excluding("value", unknown, f"a diagnosis code that is not {expected}").with_rows(label=labels)


def with_other_dementias(table: Table, other_cause: pd.Series) -> Table:
    """With a label of its own for a dementia that has another cause, so that it competes with AD as an event."""
    labels = table.rows["label"]
    is_other = labels.eq("AD") & other_cause[labels.index]
    return table.with_rows(label=labels.mask(is_other, OTHER_DEMENTIA)).noting(
        f"Dementia that is not due to Alzheimer's disease is labelled {OTHER_DEMENTIA!r}, and not AD.", is_other.any()
    )


def with_tracer(table: Table) -> Table:
    """A PET table's uptake under names that say its tracer, since amyloid and tau tables name their regions alike."""
    uptake = table.sheet.matching(".*suvr")
    if not uptake:
        return table
    file = table.sheet.file_name.lower()
    tracer = next((tracer for tracer, words in TRACERS.items() if re.search(words, file)), None)
    table = table.with_names({column: f"{tracer}_{column}" for column in uptake} if tracer else {})
    table = table.with_modality(uptake, PET).keeping_out(
        filter(is_volume, table.sheet.columns), "the size of a PET region, which comes from an MRI scan of another day"
    )
    return table.noting(
        "A PET table mixes tracers, whose uptake ratios differ. --covariates TRACER adjusts for that.",
        table.text("TRACER").nunique() > 1,
    )
