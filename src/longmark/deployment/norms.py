"""Each feature's usual value by age, against which explanations place a subject's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Sample
from longmark.solvers.thinning import thinned

FEWEST, MOST = 20, 5000  # subjects that a norm rests on
NORM = ["mean", "age", "slope", "spread", "of_controls"]


def fit_norms(sample: Sample, controls: np.ndarray, modalities: Sequence[str]) -> pd.DataFrame:
    """For each `feature`, a line through the last values of the controls, or of everyone if they are too few.

    It has the `mean` at the mean `age`, the `slope` a year, and the `spread` around it. Without ages it is flat.
    """
    tables = [_of_modality(sample, controls, name) for name in modalities if name != DEMOGRAPHICS]
    return pd.concat(tables or [pd.DataFrame(columns=["feature", *NORM])], ignore_index=True)


def z_scores(norms: pd.DataFrame | None, sample: Sample, members: np.ndarray, values: pd.DataFrame) -> pd.Series:
    """How far each member's `value` of a `feature` at a `month` lies from the norm for their age, if there is one."""
    by_feature = (pd.DataFrame(columns=["feature"]) if norms is None else norms).set_index("feature")
    mean, age, slope, spread, _ = by_feature.reindex(values["feature"], columns=NORM).to_numpy(float).T
    older = np.nan_to_num(_ages(sample, members, values["month"].to_numpy(float)) - age)
    return (values["value"] - mean - slope * older) / spread


def _of_modality(sample: Sample, controls: np.ndarray, name: str) -> pd.DataFrame:
    measured = sample.rows[name].counts > 0
    of_controls = bool((measured & controls).sum() >= FEWEST)
    members = sample.take(thinned(np.flatnonzero(measured & controls if of_controls else measured), MOST))
    visits = members.history(name).visits()
    dated = np.where(np.isnan(visits.values), np.nan, _ages(members, visits.owners, visits.months)[:, None])
    values, ages = (pd.DataFrame(table).groupby(visits.owners).last() for table in (visits.values, dated))
    x, y = (ages - ages.mean()).fillna(0), values - values.mean()
    slope = ((x * y).sum() / (x**2).sum()).fillna(0)
    unit = y.abs().max()  # in which no square overflows
    spread = ((y - slope * x) / unit).std(ddof=2) * unit
    line = {"mean": values.mean(), "age": ages.mean(), "slope": slope, "spread": spread, "of_controls": of_controls}
    table = pd.DataFrame({"feature": members.cohort.modalities[name].features.index} | line)
    return table[(values.count() >= FEWEST) & (spread > 1e-9 * table["mean"].abs())]


def _ages(sample: Sample, members: np.ndarray, months: np.ndarray) -> np.ndarray:
    """These members' ages in years at these months; NaN if unknown."""
    ages = sample.cohort.subjects.reindex(columns=["age"])["age"].to_numpy(float, na_value=np.nan)
    return ages[sample.subjects[members]] + months / 12
