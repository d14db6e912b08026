"""Classes whose ages overlap only in part, which lets a model of ageing pass for a model of disease."""

import numpy as np
import pandas as pd

from longmark.study.metrics import auc
from longmark.study.reporting.outcome import Outcome
from longmark.study.reporting.performance import SMALLEST_CLASS, SMALLEST_GROUP, Tested, auc_interval
from longmark.study.reporting.verdict import Finding

NOTABLE_SHARE = 0.1


def age_findings(outcome: Outcome) -> list[Finding]:
    """The best method's score among subjects of ages that every class has, if many subjects are of other ages."""
    task = outcome.task
    ages = (
        task.sample.cohort.subjects.reindex(columns=["age"]).iloc[task.labelled].to_numpy(float, na_value=np.nan)[:, 0]
    )
    y, known = task.y[task.labelled], ~np.isnan(ages)
    spans = pd.Series(ages).groupby(y).agg(["min", "max", "mean"])
    if not outcome.contenders or spans.isna().any(axis=None):
        return []
    shared = (ages >= spans["min"].max()) & (ages <= spans["max"].min())
    apart = int((known & ~shared).sum())
    if apart < max(SMALLEST_GROUP, NOTABLE_SHARE * known.sum()):
        return []
    if not _is_older(ages[known], y[known] == spans["mean"].idxmax()):
        return []

    reason = f"{apart:,} of {known.sum():,} subjects are younger or older than everyone in another class."
    tested = Tested.of(outcome, outcome.best).take(shared)
    sizes = np.bincount(tested.y, minlength=tested.classes)
    if sizes.min() < SMALLEST_CLASS:
        reason += " Too few are left to tell the classes apart from their ages."
    else:
        area = float(auc(tested.y, tested.probabilities).mean())
        low, high = auc_interval(area, sizes, sizes.sum() - sizes)
        reason += (
            f" Among the other {sizes.sum():,}, `{outcome.best}` reached an AUC of {area:.2f}"
            f" (95% interval {low:.2f} to {high:.2f})."
        )
    return [Finding("Do the classes span the same ages?", "No", reason)]


def _is_older(ages: np.ndarray, members: np.ndarray) -> bool:
    """A small class has a narrow span by chance alone, so its ages must differ too."""
    area = float(auc(np.where(members, 0, 1), ages[:, None]))
    return auc_interval(area, np.array([members.sum()]), np.array([(~members).sum()]))[0] > 0.5
