"""A method's metrics within groups of the tested subjects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtri

from longmark.outcomes import Task
from longmark.validation.attributes import attribute
from longmark.validation.statistics import LEVEL, resamples, sampling_error

SMALLEST_GROUP = 10
SMALLEST_STRATUM = 5  # within a group, for the figures that set one stratum against another
MOST_GROUPS = 10
MOST_CODES = 6  # numbers with more values are cut into thirds
DRAWS = 50


def subgroup_table(task: Task, repeats: list[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    """One row for each group that is not small, by sex, age, site and these columns. `repeats` hold the predictions."""
    tested, rows = np.unique(repeats[0]["subject"]), []
    usual = [name for name in ("sex", "age", "site") if name in task.cohort.subjects]
    for factor in {name.casefold(): name for name in [*usual, *columns]}.values():
        values = task.cohort.subjects.get(factor.casefold())
        groups = groups_of((attribute(task.cohort, factor) if values is None else values).iloc[tested], factor)
        for group in groups.cat.categories if groups.nunique() > 1 or factor in columns else ():
            if len(members := tested[groups == group]) >= SMALLEST_GROUP:
                row = performance(task, [table[table["subject"].isin(members)] for table in repeats])
                is_thin = np.bincount(task.strata[members], minlength=len(task.counts)).min() < SMALLEST_STRATUM
                if is_thin and task.metrics[task.headline].is_share:
                    row = dict.fromkeys(row, np.nan) | {"subjects": len(members)}
                rows.append({"factor": factor, "group": group} | row)
    return pd.DataFrame(rows)


def performance(task: Task, repeats: list[pd.DataFrame], with_interval: bool = True) -> dict[str, float]:
    """Some subjects' metrics, averaged over the repeats, with a bootstrap interval for the first."""
    table = with_intervals(task, repeats, DRAWS if with_interval else 0)
    first = table.loc[task.headline].rename({"value": task.headline}).to_dict()
    return {"subjects": repeats[0]["subject"].nunique()} | first | table["value"].to_dict()


def with_intervals(task: Task, repeats: list[pd.DataFrame], draws: int) -> pd.DataFrame:
    """Each metric's `value` for some subjects, and its interval `low` to `high` from bootstrap samples of them."""
    values, rows = pd.DataFrame(map(task.measure, repeats)).mean(), {}
    counts = np.unique(task.strata[np.unique(repeats[0]["subject"])], return_counts=True)[1]
    samples = resamples(repeats[0], task.strata, draws if counts.sum() > 2 else 0)
    errors = pd.DataFrame(map(task.measure, samples), columns=values.index, dtype=float).std()
    for name, metric in task.metrics.items():
        # A perfect score is perfect in every sample. The rarest stratum bounds what it can show.
        least = sampling_error(values[name], min(counts.sum(), 3 * counts.min())) if metric.is_share else 0
        margin = ndtri((1 + LEVEL) / 2) * np.maximum(errors[name], least)
        rows[name] = values[name], *np.clip([values[name] - margin, values[name] + margin], *metric.bounds)
    return pd.DataFrame(rows, ["value", "low", "high"]).T


def groups_of(values: pd.Series, name: str) -> pd.Series:
    """Each subject's group, as ordered categories: a value, a third of a range, or the rare values together."""
    if pd.api.types.is_numeric_dtype(values):
        if values.nunique() > MOST_CODES:
            thirds = values.quantile([1 / 3, 2 / 3])
            cuts = np.unique(thirds.round() if values.std() > 3 else [float(f"{cut:.3g}") for cut in thirds])
            middle = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
            names = [f"under {cuts[0]:g}", *middle, f"{cuts[-1]:g} and over"]
            return pd.cut(values, [-np.inf, *cuts, np.inf], right=False, labels=names)
        words = {0: "female", 1: "male"} if name.casefold() == "sex" else {}
        values = values.map(lambda value: words.get(value, f"{value:g}"), na_action="ignore")
    values = values.map(str, na_action="ignore").astype(object)
    sizes = values.value_counts()
    shown = sorted(sizes.index[sizes >= SMALLEST_GROUP][:MOST_GROUPS])
    pooled = f"{len(sizes) - len(shown):,} other, pooled"
    return values.where(values.isin(shown) | values.isna(), pooled).astype(pd.CategoricalDtype([*shown, pooled]))
