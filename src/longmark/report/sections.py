"""The sections on the cohort and on how well the methods did."""

from __future__ import annotations

import numpy as np
import pandas as pd

from longmark.report import plots
from longmark.report.blocks import METRIC_NAMES, Cell, Picture, Section, Table, estimate, number
from longmark.report.canvas import FEW_CLASSES, shortened, svg
from longmark.study.reporting import performance, subjects
from longmark.study.reporting.outcome import Outcome
from longmark.study.reporting.verdict import p_value

PLOTTED_METHODS = 15
ROC_METHODS = 3


def cohort_table(outcome: Outcome) -> Table:
    table = subjects.cohort_table(outcome.task)
    table = (
        table.T.rename(columns=lambda name: shortened(name, 24)) if len(outcome.task.classes) <= FEW_CLASSES else table
    )
    caption = "Scans are counted up to the time of prediction." * bool(outcome.task.sample.scans.counts.max() > 1)
    return Table("The cohort", caption, ["", *table.columns], [list(row) for row in table.itertuples()])


def comparison(outcome: Outcome) -> Section:
    contenders = outcome.contenders
    shown = [*contenders[:PLOTTED_METHODS], *outcome.controls]
    caption = "Means over the test folds, with 95% intervals."
    if len(contenders) > PLOTTED_METHODS:
        caption += f" These are the best {PLOTTED_METHODS} of {len(contenders)} methods; metrics.csv has them all."
    if len(contenders) > 1:
        caption += " The highest of several scores is a little optimistic, since it was picked afterwards."
    chart = svg(plots.intervals(outcome.metrics.loc["auc"].loc[shown], outcome.controls))
    scores = {key: estimate(*row) for key, *row in outcome.metrics.itertuples()}
    rows: list[list[str | Cell]] = [[name, *(scores[metric, name] for metric in METRIC_NAMES)] for name in shown]
    classes = outcome.task.classes
    meaning = f"Sensitivity is for {classes[0]}." if len(classes) == 2 else "Sensitivity is a mean over the classes."
    table = Table(
        "Scores with 95% intervals",
        f"{meaning} A lower Brier score is better.",
        ["Method", *METRIC_NAMES.values()],
        rows,
    )
    return Section(
        "How the methods compare",
        [Picture("comparison", "AUC by method", caption, chart), table, *_paired(outcome, shown)],
    )


def _paired(outcome: Outcome, shown: list[str]) -> list[Table]:
    tests = pd.concat([outcome.tests("best"), outcome.tests("controls")])
    tests = tests[(tests["method"] == outcome.best) & tests["reference"].isin(shown)]
    rows: list[list[str | Cell]] = [
        [
            test.reference,
            number(test.difference, "+z.3f"),
            f"{number(test.low, '+z.3f')} to {number(test.high, '+z.3f')}",
            p_value(test.p_holm),
        ]
        for test in tests.itertuples()
    ]
    caption = (
        "Paired over the same folds. The p-values allow for every pair of methods and the intervals do not, "
        "so an interval can leave out 0 where p is above 0.05."
    )
    header = ["Against", "Difference in AUC", "95% interval", "Adjusted p"]
    return [Table(f"`{outcome.best}` against the others", caption, header, rows)] if rows else []


def closer_look(outcome: Outcome) -> Section:
    best, classes = outcome.best, outcome.task.classes
    tested = performance.Tested.of(outcome, best)
    if len(classes) == 2:
        methods = [*outcome.contenders[:ROC_METHODS], *outcome.controls]
        curves = [(name, performance.roc(outcome, name, 0), name in outcome.controls) for name in methods]
        drawn, pooled = "the leading methods" + " and, in grey, the controls" * bool(outcome.controls), ""
    else:
        curves = [(name, performance.roc(outcome, best, k), False) for k, name in enumerate(classes)]
        drawn, pooled = "each class against the rest", ", pooled over the classes"
    caption = (
        f"Left: {drawn}, averaged over the test folds. Right: the probabilities of `{best}`{pooled}, in groups of like "
        "predictions with 95% intervals. Trustworthy ones lie on the diagonal, with a slope of 1; a smaller slope "
        "means overconfidence."
    )
    curves_chart = svg(plots.discrimination(curves, *performance.calibration(tested)))
    numbers = " (and numbers of subjects)" * (len(classes) <= FEW_CLASSES)
    counts_caption = (
        f"Percentages of each true class{numbers}{', averaged over the repeats' * (len(tested.predicted) > 1)}. "
        "The predicted class is the one whose probability rose most above its share of the training subjects."
    )
    counts_chart = svg(plots.confusion(tested.confusion, tested.recalls, classes))
    return Section(
        f"A closer look at `{best}`",
        [
            Picture("roc-calibration", "ROC and calibration", caption, curves_chart),
            Picture("confusion", "Confusion", counts_caption, counts_chart),
            _subgroups(outcome, tested),
        ],
    )


def _subgroups(outcome: Outcome, tested: performance.Tested) -> Table | str:
    table = performance.subgroups(outcome, tested)
    if table.empty:
        return "The data has no groups by sex, age or site that are large enough to score apart."
    counts = {"subjects": "Subjects", "positives": f"Of them {shortened(outcome.task.classes[0], 24)}"}
    counts = {column: title for column, title in counts.items() if column in table}
    rates = [metric for metric in METRIC_NAMES if metric in table and metric != "auc"]
    first = ~table["factor"].duplicated()
    rows: list[list[str | Cell]] = [
        [
            row["factor"] * bool(first[k]),
            row["group"],
            *(f"{row[column]:,.0f}" for column in counts),
            "" if np.isnan(row["auc"]) else "{auc:.2f} ({low:.2f} to {high:.2f})".format_map(row),
            *(number(row[metric]) for metric in rates),
        ]
        for k, row in table.iterrows()
    ]
    caption = (
        "From the pooled test predictions. The intervals allow for the size of the group alone, and no difference "
        f"between groups was tested. Groups of under {performance.SMALLEST_GROUP} are left out, and a dash stands "
        f"where a class has under {performance.SMALLEST_CLASS} subjects."
    )
    header = ["", "", *counts.values(), "AUC (95% interval)", *(METRIC_NAMES[metric] for metric in rates)]
    return Table("By sex, age and site", caption, header, rows, labels=2)
