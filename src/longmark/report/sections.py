"""The sections that every task has."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from longmark.report import brain, plots
from longmark.report.blocks import METRIC_NAMES, Cell, Picture, Section, Table, estimate, number
from longmark.report.canvas import svg
from longmark.report.regions import locate
from longmark.study.reporting import performance, subjects
from longmark.study.reporting.outcome import Outcome
from longmark.study.reporting.verdict import p_value
from longmark.study.results import TOP

if TYPE_CHECKING:
    from longmark.imaging.atlas import Atlas

PLOTTED_METHODS = 15
ROC_METHODS = 3
BARS = 15
MAPPED = 40  # features on the glass brain; more would hide the leading ones


def cohort_table(outcome: Outcome) -> Table:
    table = subjects.cohort_table(outcome.task)
    table = table.T if len(table) <= 6 else table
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
        "Paired over the same folds. The p-values allow for the number of comparisons and the intervals do not, "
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
    counts_caption = (
        "Percentages of each true class" + ", with numbers of subjects" * (len(classes) <= plots.ROOMY_CLASSES)
    ) + ", averaged over the repeats" * (len(tested.predicted) > 1)
    counts_caption += (
        ". The predicted class is the one whose probability rose most above its share of the training subjects."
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
    counts = {"subjects": "Subjects", "positives": f"Of them {outcome.task.classes[0]}"}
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


def biomarkers(outcome: Outcome, atlas: Atlas | None) -> Section:
    title, best = "What the model relied on", outcome.best
    table = outcome.biomarkers(best)
    if table.empty or not outcome.contenders:
        return Section(title, [f"`{best}` relied on no measure or variant."])
    table = table.assign(rank=np.arange(len(table)) + 1)
    warning = f"`{best}` was not shown to beat chance, so this ranking may be noise."
    selected = "kept it" if outcome.methods[best].model.selects else f"ranked it among the top {TOP}"
    caption = (
        f"“Selected” is the share of folds that {selected}. Importance shows what the model uses, not what causes "
        "disease; features that vary together share it."
    )
    leading = table.head(BARS)
    bars = svg(plots.importance(leading, [f"{rank}. {name}" for name, rank in leading["rank"].items()]))
    blocks: list[Picture | Table | str] = [warning] * (not outcome.beats_chance(best))
    blocks.append(Picture("biomarkers", f"The leading features of `{best}`", caption, bars))
    return Section(title, [*blocks, *_on_the_brain(table[~table["variant"]], atlas)])


def _on_the_brain(measures: pd.DataFrame, atlas: Atlas | None) -> list[Picture | str]:
    title, numbers = "Importance by region", "Numbers are the ranks in the chart above."
    blocks: list[Picture | str] = []
    if atlas is not None:
        regions = measures.join(pd.Series(atlas.labels, atlas.names, name="label"), how="inner").set_index("label")
        if len(regions):
            caption = (
                f"Slices of the study's atlas; the subject's left is on the left. {numbers} Unused regions are grey."
            )
            return [Picture("atlas", title, caption, svg(brain.painted_atlas(atlas, regions)))]
        blocks.append("The atlas is not painted: none of its regions has the name of a feature that the model used.")
    leading = measures.head(MAPPED)
    places = locate(leading.index).join(leading, on="feature")
    if places.empty:
        return blocks
    # A feature without a side is shared between the two.
    places["importance"] /= places.groupby("feature")["feature"].transform("size")
    places = places.groupby(["x", "y", "z"], as_index=False).agg({"importance": "sum", "rank": "min"})
    unplaced = len(leading) - leading.index.isin(locate(leading.index)["feature"]).sum()
    caption = f"Each disc lies at a region's centre, and grows with its importance. {numbers}"
    caption += f" Names that are no known region are left out: {unplaced} of the leading {len(leading)}." * bool(
        unplaced
    )
    return [*blocks, Picture("brain", title, caption, svg(brain.glass_brain(places)))]
