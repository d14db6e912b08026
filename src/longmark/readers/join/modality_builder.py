"""Building each Modality: its features' values, and the label, site, head size and covariates at each visit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort import MRI, Modality, Visits
from longmark.cohort.visits import offsets_of
from longmark.readers.columns.choice import Feature, head_sizes
from longmark.readers.columns.demographics import years_in
from longmark.readers.columns.measures import CSF, PET, PLASMA, is_volume
from longmark.readers.columns.table import DEMOGRAPHIC_ROLES, Table
from longmark.readers.join.facts import column_values
from longmark.readers.join.matrices import feature_matrix
from longmark.readers.join.pool import Pool
from longmark.readers.join.visit_rows import VisitRows, at_visits


def own_measures(tables: Sequence[Table], modality: str, features: Sequence[Feature]) -> list[Feature]:
    """The features whose values make a visit of a modality. Beside other MRI measures, a head size makes no scan."""
    sizes = head_sizes(tables, features) if modality == MRI and len(features) > 1 else set()
    return [feature for feature in features if feature.name not in sizes]


@dataclass(frozen=True)
class ModalityBuilder:
    """What all of a cohort's modalities are built from.

    Attributes
    ----------
    subjects : the `subject_facts`.
    diagnoses : the `diagnosis_rows`.
    covariates : each covariate's column in each table that has it.
    """

    pool: Pool
    subjects: pd.DataFrame
    diagnoses: pd.DataFrame
    covariates: Mapping[str, Mapping[int, str]]

    def measured(self, name: str, features: Sequence[Feature], visits: VisitRows) -> Modality:
        """A modality whose values come from the tables' columns."""
        sizes = head_sizes(self.pool.tables, features)
        own = {feature.name for feature in own_measures(self.pool.tables, name, features)}
        read = [feature if feature.name in own else replace(feature, columns={}) for feature in features]
        values = feature_matrix(self.pool, visits, read)
        context = self._context(visits)
        for at, feature in enumerate(features):
            # Each scan takes the head size that it is adjusted by.
            if feature.name not in own and "head_size" in context:
                values[:, at] = context["head_size"]
        kinds = {one.name: ("constant" if one.name in sizes else _kind(name, one.name), one.use) for one in features}
        return self._modality(kinds, visits, values, context)

    def demographics(self, uses: Mapping[str, str]) -> Modality:
        """The modality of these demographic roles, with one visit for each subject who has any."""
        facts = self.subjects.reindex(columns=list(uses)).dropna(how="all")
        visits = VisitRows.at_month_zero(facts.index)
        kinds = {name: ("constant", use) for name, use in uses.items()}
        return self._modality(kinds, visits, np.ascontiguousarray(facts, dtype=float), self._context(visits))

    def _modality(
        self, kinds: Mapping[str, tuple[str, str]], visits: VisitRows, values: np.ndarray, context: pd.DataFrame
    ) -> Modality:
        features = pd.DataFrame(list(kinds.values()), pd.Index(list(kinds), name="feature"), ["kind", "use"])
        offsets = offsets_of(np.bincount(visits.times["owner"], minlength=len(self.pool.ids)))
        months = visits.times["month"].to_numpy(float, copy=True)
        covariates = {name: self._covariate(visits, columns) for name, columns in self.covariates.items()}
        return Modality(
            features, Visits(values, months, offsets), context, pd.DataFrame(covariates, visits.times.index)
        )

    def _context(self, visits: VisitRows) -> pd.DataFrame:
        """Each visit's label and, if any row has them, its head size and site."""
        rows = self.pool.rows
        # A row with no time that joined a visit must not lend it a diagnosis, if a dated one is near.
        dated = replace(visits, links=visits.links[rows["month"].notna().to_numpy()[visits.links["row"]]])
        labels = at_visits(self.pool, dated, self.diagnoses["label"], self.diagnoses["month"], carry=False)
        others = {name: self._carried(visits, rows[name]) for name in ("head_size", "site") if rows[name].count()}
        return pd.DataFrame({"label": labels} | others)

    def _covariate(self, visits: VisitRows, columns: Mapping[int, str]) -> pd.Series:
        """A covariate at each visit. Demographics are in their usual coding; any other column is numbers or text."""
        pool, known = self.pool, (*DEMOGRAPHIC_ROLES, "head_size")
        roles = (pool.tables[index].roles_by_column(known).get(column) for index, column in columns.items())
        match next(filter(None, roles), None):
            case None:
                return self._carried(visits, column_values(pool, columns))
            case "head_size":
                return self._carried(visits, pool.rows["head_size"])
            case "age":
                years = {index: years_in(pool.tables[index], column) for index, column in columns.items()}
                return self._carried(visits, pool.of_sheets(years))
            case role:
                return pd.Series(self.subjects.reindex(columns=[role])[role].to_numpy(float)[visits.times["owner"]])

    def _carried(self, visits: VisitRows, values: pd.Series) -> pd.Series:
        return at_visits(self.pool, visits, values, self.pool.rows["month"], carry=True)


def _kind(modality: str, feature: str) -> str:
    return "volume" if modality not in (CSF, PLASMA, PET) and is_volume(feature) else "other"
