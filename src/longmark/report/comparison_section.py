"""The section on how the methods compare."""

import pandas as pd

from longmark.report import plots, verdict
from longmark.report.blocks import (
    Block,
    Picture,
    Section,
    Table,
    capitalized,
    digits,
    estimate,
    interval,
    number,
    p_value,
    paragraph,
)
from longmark.report.kinds import KINDS
from longmark.validation.task_results import TaskResults

SHOWN = 12  # methods, beside the controls


def comparison(found: TaskResults) -> Section:
    contenders, metric = found.contenders, found.headline
    labels = {name: name for name in contenders[:SHOWN]} | {name: f"{name} (control)" for name in found.controls}
    caption = paragraph(
        "Means over the test folds, with 95% intervals.",
        None if metric.chance is None else "The upright marks show chance.",
        "Hollow points are controls, which show what can be had without a model of the measures."
        if found.controls
        else None,
        f"These are the best {SHOWN} of {len(contenders)} methods." if len(contenders) > SHOWN else None,
        "The best of several scores is a little optimistic, since it was picked afterwards."
        if len(contenders) > 1
        else None,
    )
    scores = found.metrics.loc[found.task.headline].loc[list(labels)].rename(labels)
    chart = plots.intervals(scores, capitalized(metric.label), metric.chance, [labels[c] for c in found.controls])
    picture = Picture("comparison", f"{capitalized(metric.label)} by method", caption, chart)
    blocks = [*verdict.findings(found), picture, scores_table(found, labels), *_paired(found, labels)]
    return Section("How the methods compare", blocks)


def scores_table(found: TaskResults, labels: dict[str, str]) -> Table:
    """Every metric of the methods, which `labels` names."""
    calls, scores = KINDS[found.task.kind].calls, {key: row for key, *row in found.metrics.itertuples()}
    weak = [name for name in labels if not found.beats_chance(name)]
    metrics = {name: own for name, own in found.task.metrics.items() if name not in calls or len(weak) < len(labels)}
    forms = {
        metric: digits(max(scores[metric, found.best][0], min(own.bounds[1], 1) % 2)) for metric, own in metrics.items()
    }
    rows = [
        [label, *("" if name in weak and m in calls else estimate(*scores[m, name], form) for m, form in forms.items())]
        for name, label in labels.items()
    ]
    caption = paragraph(
        "Means with 95% intervals.",
        "What a method calls is not scored here unless it was shown to beat chance." if weak and calls else None,
    )
    header = ["Method", *(capitalized(metric.label) for metric in metrics.values())]
    return Table("scores", "Scores", caption, header, rows, data=found.table("metrics"))


def _paired(found: TaskResults, labels: dict[str, str]) -> list[Block]:
    tests = pd.concat([found.tests("best"), found.tests("controls")])
    tests = tests[(tests["method"] == found.best) & tests["reference"].isin(labels)].drop(columns="verdict")
    form = "+" + digits(found.metrics.loc[(found.task.headline, found.best), "mean"], 1)
    rows = [
        [
            labels[test.reference],
            number(test.difference, form),
            interval(test.low, test.high, form),
            p_value(test.p_holm),
        ]
        for test in tests.itertuples()
    ]
    caption = (
        "Paired over the same folds. The p-values allow for the number of comparisons and the intervals do not, so an "
        "interval can leave out 0 where p is above 0.05."
    )
    header = ["Against", f"Difference in {found.headline.label}", "95% interval", "Adjusted p"]
    return [Table("paired", f"`{found.best}` against the others", caption, header, rows, data=tests)] if rows else []
