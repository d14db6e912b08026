"""A named set of features with its own dates."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort.visits import Visits

MRI = "mri"
COGNITION = "cognition"
DEMOGRAPHICS = "demographics"
SNP = "snp"


@dataclass(frozen=True)
class Modality:
    """Features that are measured together, and every day on which a subject had any of them measured.

    The `demographics` modality has one visit a subject, at month 0, and its features are the columns `age`, `sex`,
    `apoe4` and `education` of `Cohort.subjects`.

    Attributes
    ----------
    features : DataFrame
        Indexed by name, one row a column of `visits.values`. `kind` is "volume" (scales with head size), "constant"
        (a fact about the subject, such as head size, of which only the first value counts) or "other". `use` is
        "default", "named" (only by a method that names the modality) or "target" (only by a task that names it).
    visits : Visits
        Of all the cohort's subjects. Each holds at least one value.
    context : DataFrame
        One row a visit. `label` is the diagnosis then, or missing. Where known, also `head_size` and `site` (text).
    covariates : DataFrame
        One row a visit and one column, numeric or text, for each covariate that was asked for.
    """

    features: pd.DataFrame
    visits: Visits
    context: pd.DataFrame
    covariates: pd.DataFrame

    def select(self, names: list[str]) -> Modality:
        """These features, in this order, without the visits that hold none of them."""
        if names == list(self.features.index):
            return self
        values = self.visits.values[:, self.features.index.get_indexer(pd.Index(names))]
        measured = ~np.isnan(values).all(axis=1)
        visits = replace(self.visits, values=values)
        if not measured.all():
            visits = visits.where(measured)
        context, covariates = (table[measured].reset_index(drop=True) for table in (self.context, self.covariates))
        return Modality(self.features.loc[names], visits, context, covariates)
