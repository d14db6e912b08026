"""The second paper's experiments: its table of modalities and ways to select, and its curve over the levels."""

from functools import partial

import numpy as np
import pandas as pd

from longmark.cohort import MRI
from longmark.outcomes import Task
from longmark.papers.experiments import marked, scans_alone
from longmark.report import plots
from longmark.report.pieces import Block, Picture, Section, Table, capitalized
from longmark.validation.planning import Suite
from longmark.validation.statistics import holm
from longmark.validation.task_results import SIGNIFICANT, TaskResults

ROWS = {
    "MRI only": "baseline(modality=mri)+svm",
    "SNP only": "baseline(modality=snp)+svm",
    "No selection": "baseline+svm",
    "Laplacian score": "baseline+laplacian",
    "Lasso": "baseline+lasso",
    "HMFSS": "baseline+hmfss",
    "ss-HMFSS": "baseline+ss-hmfss",
    "ss-HMFSS, every subject kept": "baseline+ss-hmfss(discard=0)",
}
REFERENCE = "ss-HMFSS"
DEPTHS = {depth: f"baseline+ss-hmfss(n_levels={depth})" for depth in range(1, 6)}
METRICS = ("accuracy", "sensitivity", "specificity", "auc")


def _methods(task: Task) -> list[str]:
    """Without both modalities, "MRI only" would repeat "No selection"."""
    has_both = task.sample.genotyped[task.inside].any() and {MRI, "measures"} & set(task.cohort.modalities)
    return [*list(ROWS.values())[0 if has_both else 1 :], *DEPTHS.values()]


SUITE = Suite(("AD:CN", "MCI:CN", "pMCI:sMCI"), _methods, partial(scans_alone, genotypes=True))


def section(found: TaskResults) -> Section:
    """The paper's table and curve, for one task."""
    return Section("The selection suite", [_variants(found), *_levels(found)])


def _header(found: TaskResults) -> list[str]:
    return [capitalized(found.task.metrics[metric].label) for metric in METRICS]


def _variants(found: TaskResults) -> Table:
    table = _against_the_reference(found)
    rows = [
        [f"{variant}\n{own['method'].iloc[0]}", *(marked(row, {"▲▼": row["verdict"]}) for _, row in own.iterrows())]
        for variant, own in table.groupby("variant", sort=False)
    ]
    caption = f"Means with 95% intervals. ▲ and ▼: above or below {REFERENCE}, at an adjusted p below 0.05."
    return Table("selection", "Modalities and ways to select", caption, ["", *_header(found)], rows, data=table)


def _levels(found: TaskResults) -> list[Block]:
    """ss-HMFSS's metrics by its number of levels, as a chart and a table."""
    table = found.metrics.loc[list(METRICS), list(DEPTHS.values()), :].reset_index()
    table["levels"] = table["method"].map({method: depth for depth, method in DEPTHS.items()})
    curves = {
        found.task.metrics[name].label: table.loc[table["metric"] == name, ["levels", "mean"]] for name in METRICS
    }
    chart = plots.lines(curves, "Levels", "Score")
    chart.axes[0].set_xticks(list(DEPTHS))
    rows = [
        [str(depth), *(marked(found.metrics.loc[metric, method], {}) for metric in METRICS)]
        for depth, method in DEPTHS.items()
    ]
    name, header = "selection-levels", ["Levels", *_header(found)]
    return [
        Picture(name, "ss-HMFSS by its number of levels", "Means over the test folds.", chart),
        Table(name, "The levels in figures", "Means with 95% intervals.", header, rows, data=table, folded=True),
    ]


def _against_the_reference(found: TaskResults) -> pd.DataFrame:
    """One row a variant and metric: its mean and interval, and its paired difference from ss-HMFSS."""
    ran = pd.DataFrame([row for row in ROWS.items() if row[1] in found.methods], columns=["variant", "method"])
    folds = dict(iter(found.table("fold_metrics").groupby("method")))
    reference, others, tables = folds[ROWS[REFERENCE]], ran["variant"] != REFERENCE, []
    for metric in METRICS:
        differences = (
            folds[method][metric].to_numpy() - reference[metric].to_numpy() for method in ran["method"][others]
        )
        tests = [found.results.plan.splitter.estimate(one, reference["subjects"].to_numpy()) for one in differences]
        table = ran.assign(metric=metric).join(found.metrics.loc[metric], on="method")
        table.loc[others, "difference"] = [test.mean for test in tests]
        table.loc[others, "p_holm"] = holm(np.array([test.p for test in tests]))
        tables.append(table.assign(verdict=np.sign(table["difference"]) * (table["p_holm"] < SIGNIFICANT)))
    return pd.concat(tables, ignore_index=True)
