"""The selection suite: the second paper's table, and its curve over the number of levels."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.validation.planning import Suite
from longmark.validation.statistics import corrected_mean, holm

# The rows of the paper's table, and the depths of its curve.
SELECTION_ROWS = {
    "MRI only": "baseline(modality=mri)+svm",
    "SNP only": "baseline(modality=snp)+svm",
    "Both, no selection": "baseline+svm",
    "Laplacian score": "baseline+laplacian",
    "Lasso": "baseline+lasso",
    "HMFSS": "baseline+hmfss",
    "ss-HMFSS": "baseline+ss-hmfss",
    "ss-HMFSS, every subject kept": "baseline+ss-hmfss(discard=0)",
}
SELECTION_DEPTHS = {depth: f"baseline+ss-hmfss(n_levels={depth})" for depth in range(1, 6)}
SUITE = Suite(("AD:CN", "MCI:CN", "pMCI:sMCI"), (*SELECTION_ROWS.values(), *SELECTION_DEPTHS.values()))
METRICS = ("accuracy", "sensitivity", "specificity", "auc")
REFERENCE = "ss-HMFSS"


def selection_table(outcome: Outcome) -> pd.DataFrame:
    """One row a variant and metric: its mean and interval, and its paired difference from ss-HMFSS."""
    ran = {variant: method for variant, method in SELECTION_ROWS.items() if method in outcome.methods}
    scores = outcome.results.fold_metrics
    by_method = dict(iter(scores[scores["task"] == outcome.task.name].groupby("method")))
    tables = []
    for metric in METRICS:
        table = outcome.metrics.loc[metric].loc[list(ran.values())].reset_index()
        reference = by_method[ran[REFERENCE]][metric].to_numpy()
        differences = (by_method[method][metric].to_numpy() - reference for method in ran.values())
        difference, _, _, p = np.array([corrected_mean(d, outcome.results.plan.n_folds) for d in differences]).T
        others = table["method"] != ran[REFERENCE]
        table.loc[others, "difference"], table.loc[others, "p_holm"] = difference[others], holm(p[others])
        tables.append(pd.DataFrame({"variant": list(ran), "metric": metric}).join(table))
    return pd.concat(tables, ignore_index=True)


def depth_curve(outcome: Outcome) -> pd.DataFrame:
    """One row a metric and number of levels."""
    return pd.DataFrame(
        {"metric": metric, "levels": depth} | outcome.metrics.loc[(metric, method)].to_dict()
        for metric in METRICS
        for depth, method in SELECTION_DEPTHS.items()
    )
