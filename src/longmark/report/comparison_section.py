"""The section on how the methods compare."""

import pandas as pd

from longmark.report import plots, verdict
from longmark.report.kinds import KINDS
from longmark.report.pieces import (
    Block,
    Picture,
    Section,
    Table,
    capitalized,
    estimate,
    form_of,
    interval,
    labelled,
    number,
    p_value,
    paragraph,
)
from longmark.validation.task_results import TaskResults

SHOWN = 12  # methods, beside the controls


def comparison(found: TaskResults) -> Section:
    contenders, metric = found.contenders, found.headline
    labels = labelled(found, SHOWN)
    caption = paragraph(
        "Scores on held-out subjects, with 95% intervals.",
        None if metric.chance is None else "The upright marks show chance.",
        "Hollow points are controls, which show what can be had without a model of the measures."
        if found.controls
        else None,
        f"These are the best {SHOWN} of {len(contenders)} methods." if len(contenders) > SHOWN else None,
        "The best of several scores is a little optimistic, since it was picked afterwards."
        if len(contenders) > 1
        else None,
    )
    means = found.metrics.loc[found.task.headline].loc[list(labels)].rename(labels)
    chart = plots.intervals(means, capitalized(metric.label), metric.chance, [labels[c] for c in found.controls])
    picture = Picture("comparison", f"{capitalized(metric.label)} by method", caption, chart)
    blocks = [*verdict.findings(found), picture, *scores(found), *_paired(found, labels)]
    return Section("How the methods compare", blocks)


def scores(found: TaskResults) -> list[Table]:
    """Every metric of every method; those of a decision apart, and only for methods that beat chance."""
    calls, labels = KINDS[found.task.kind].CALLS, labelled(found, SHOWN)
    values = {key: (mean, low, high) for key, mean, low, high in found.metrics.itertuples()}

    def table(name: str, caption: str, metrics: list[str], methods: list[str]) -> Table:
        forms = {metric: form_of(found, metric) for metric in metrics}
        rows = [[labels[method], *(estimate(*values[m, method], form=forms[m]) for m in metrics)] for method in methods]
        header = ["Method", *(capitalized(found.task.metrics[metric].label) for metric in metrics)]
        data = found.table("metrics").query("metric in @metrics and method in @methods")
        return Table(name, capitalized(name), f"With 95% intervals.{caption}", header, rows, data=data)

    strong = list(filter(found.beats_chance, labels))
    tables = [table("scores", "", [name for name in found.task.metrics if name not in calls], list(labels))]
    if calls and found.best in strong:
        weak = " Methods that were not shown to beat chance are left out." if len(strong) < len(labels) else ""
        tables.append(table("decisions", weak, [name for name in calls if name in found.task.metrics], strong))
    return tables


def _paired(found: TaskResults, labels: dict[str, str]) -> list[Block]:
    tests = pd.concat([found.tests("best"), found.tests("controls")])
    tests = tests[(tests["method"] == found.best) & tests["reference"].isin(labels)].drop(columns="verdict")
    form = "+" + form_of(found, extra=1)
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
        "Paired on the same subjects. The p-values allow for the number of comparisons and the intervals do not, so an "
        "interval can leave out 0 where p is above 0.05."
    )
    header = ["Against", f"Difference in {found.headline.label}", "95% interval", "Adjusted p"]
    return [Table("paired", f"`{found.best}` against the others", caption, header, rows, data=tests)] if rows else []
