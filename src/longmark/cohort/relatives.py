"""Subjects who must share a fold: a family, or one person under two ids."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from longmark.cohort.modality import DEMOGRAPHICS, Modality
from longmark.cohort.visits import Visits

COMPARED = 32  # features, which tell any two people apart
COINCIDENCE = 0.05  # expected number of pairs in a cohort that agree by chance, above which agreeing proves nothing
MOST_COPIES = 5  # a visit that more subjects share is a placeholder, such as a row of zeros


def linked_subjects(subjects: pd.DataFrame, modalities: Mapping[str, Modality]) -> np.ndarray | None:
    """A code for each subject, shared within a `group` and by those with an identical visit; None if none is shared."""
    keys = [_identical_visits(modality.visits) for name, modality in modalities.items() if name != DEMOGRAPHICS]
    if "group" in subjects:
        keys.append(subjects["group"].reset_index(drop=True).dropna())
    if not any(key.duplicated().any() for key in keys):
        return None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Link each subject to the first who has the same key.
    members = np.concatenate([key.index for key in keys]).astype(np.int32)
    firsts = np.concatenate([key.index.to_series().groupby(key.to_numpy()).transform("first") for key in keys])
    graph = coo_array((np.ones(len(members)), (members, firsts.astype(np.int32))), (len(subjects), len(subjects)))
    return connected_components(graph, directed=False)[1]


def _identical_visits(visits: Visits) -> pd.Series:
    """A hash of each visit that several subjects have and that chance would not repeat, indexed by subject."""
    table = pd.DataFrame(visits.values[:, :: max(1, visits.values.shape[1] // COMPARED)])
    hashes = pd.util.hash_pandas_object(table, index=False)
    rows = pd.DataFrame({"subject": visits.owners, "hash": hashes}).drop_duplicates()
    rows = rows[rows.groupby("hash")["subject"].transform("size").between(2, MOST_COPIES)]
    if not rows.empty:
        expected_pairs = np.full(len(rows), len(table) ** 2 / 2)
        for _, column in table.items():
            expected_pairs *= column[rows.index].map(column.value_counts(normalize=True)).fillna(1).to_numpy()
        rows = rows[expected_pairs < COINCIDENCE]
    return rows.set_index("subject")["hash"]
