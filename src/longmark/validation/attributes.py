"""What is known of each subject at the start, by which `--where` chooses them and `--subgroups` divides them."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.cohort import Cohort, Modality
from longmark.cohort.spelling import positions_in
from longmark.errors import InputError
from longmark.text import listed


def first_values(modality: Modality) -> pd.DataFrame:
    """Each subject's first known value of each feature."""
    return pd.DataFrame(modality.visits.first_known(), columns=modality.features.index, copy=False)


def attribute(cohort: Cohort, name: str) -> pd.Series:
    """Each subject's first value of a column that was read for the purpose, of a fact about them, or of a feature."""
    for table in (cohort.attributes, cohort.subjects):
        if (position := positions_in(list(table), np.array([name]))[0]) >= 0:
            return table.iloc[:, position].reset_index(drop=True)
    for modality in cohort.modalities.values():
        if (position := positions_in(list(modality.features.index), np.array([name]))[0]) >= 0:
            return first_values(modality).iloc[:, position]
    if name.casefold() == "label":
        return cohort.diagnoses.groupby("subject")["label"].first().reindex(range(len(cohort)))
    raise InputError(
        f"The cohort has no {name!r} for --where or --subgroups. Name a feature or one of "
        f"{listed([*cohort.subjects, 'label'], 10)}; or give the tables themselves, whose every column can be named."
    )
