"""The sections that repeat a paper's experiments."""

from __future__ import annotations

import pandas as pd

from longmark.report import plots
from longmark.report.blocks import METRIC_NAMES, Cell, Picture, Section, Table, estimate
from longmark.report.canvas import svg
from longmark.study.reporting import enrichment, selection
from longmark.study.reporting.outcome import SIGNIFICANT, Outcome
from longmark.study.results import TOP

BIOMARKERS = 10


def selection_section(outcome: Outcome) -> Section:
    table, depths = selection.selection_table(outcome), selection.depth_curve(outcome)
    rows: list[list[str | Cell]] = [
        [Cell(variant, scores["method"].iloc[0]), *(_marked(row, {"": "▲▼"}) for _, row in scores.iterrows())]
        for variant, scores in table.groupby("variant", sort=False)
    ]
    caption = f"Means with 95% intervals. ▲ and ▼: above or below {selection.REFERENCE}, at an adjusted p below 0.05."
    header = ["", *(METRIC_NAMES[metric] for metric in selection.METRICS)]
    curves = {METRIC_NAMES[metric]: curve.iloc[:, 1:] for metric, curve in depths.groupby("metric", sort=False)}
    chart = svg(plots.small_multiples(curves, "Levels", "Score", "o"))
    return Section(
        "The selection suite",
        [
            Table("Modalities and ways to select", caption, header, rows),
            Picture("selection-levels", "ss-HMFSS by its number of levels", "Means with 95% intervals.", chart),
        ],
        {"selection": table, "selection-levels": depths},
    )


def enrichment_section(outcome: Outcome) -> Section:
    table, solved = enrichment.enrichment_table(outcome), enrichment.solutions(outcome)
    section = Section("The enrichment suite", [], {"enrichment": table})
    section.blocks.extend(_enrichment_scores(metric, scores) for metric, scores in table.groupby("metric", sort=False))
    if not solved:
        section.blocks.append("No subject has a follow-up scan, so there is nothing to enrich.")
        return section
    section.files["enrichment-convergence"] = steps = enrichment.convergence(solved)
    section.blocks.append(_convergence(steps))
    features = len(outcome.task.sample.cohort.features)
    unsupervised = (
        f"The share of subjects who have the feature among the {TOP} largest coefficients of their own projection; "
        f"{min(TOP / features, 1):.0%} would by chance. "
        "The ranking ignores the classes, so it need not reflect disease."
    )
    supervised = (
        "Each feature's coefficients, weighted by the decision tree's importance for each coordinate. An even share "
        f"is {1 / features:.1%}."
    )
    for kind, shares, caption, decimals in (
        ("unsupervised", enrichment.unsupervised_biomarkers(outcome, solved), unsupervised, 0),
        ("supervised", enrichment.supervised_biomarkers(outcome), supervised, 1),
    ):
        name = f"enrichment-{kind}"
        section.files[name] = shares.rename(columns="p={:g}".format).reset_index()
        if len(shares):
            chart = svg(plots.shares_by_order(shares.head(BIOMARKERS), decimals))
            section.blocks.append(Picture(name, f"{kind.capitalize()} biomarkers for each p", caption, chart))
    return section


def _enrichment_scores(metric: str, table: pd.DataFrame) -> Table:
    marks = {"_baseline": "▲▼", "_mean": "△▽"}
    rows: list[list[str | Cell]] = [
        [source, *(_marked(row, marks) for _, row in scores.iterrows())]
        for source, scores in table.groupby("representation", sort=False)
    ]
    caption = (
        "Means with 95% intervals. ▲ and ▼: above or below the baseline scan with the same classifier, at an adjusted "
        "p below 0.05. △ and ▽: likewise for an enriched scan against the mean of the scans."
    )
    return Table(f"{METRIC_NAMES[metric]} by classifier", caption, ["", *table["classifier"].unique()], rows)


def _convergence(steps: pd.DataFrame) -> Picture | str:
    needed = f"more than {enrichment.COMPONENTS} follow-up scans"
    if steps.empty:
        return f"There are no convergence curves: enrichment iterates only for subjects with {needed}."
    shown = steps[steps["step"] <= max(steps.loc[steps["still_iterating"] >= 0.25, "step"].max(), 5)]
    curves = {f"p = {p:g}": curve[["step", "median", "low", "high"]] for p, curve in shown.groupby("p")}
    caption = (
        f"The ratio that enrichment minimises, as a share of its starting value: the median and quartiles of "
        f"{steps['subjects'].max():,} subjects with {needed}. Others need no iteration. This figure and the next use "
        "every scan up to the time of prediction."
    )
    chart = svg(plots.small_multiples(curves, "Step", "Objective", ""))
    return Picture("enrichment-convergence", "Convergence", caption, chart)


def _marked(row: pd.Series, marks: dict[str, str]) -> Cell:
    """A score, and for each test's suffix its first mark if significantly above, its second if below."""
    earned = [
        pair[int(row[f"difference{test}"] < 0)] for test, pair in marks.items() if row[f"p_holm{test}"] < SIGNIFICANT
    ]
    return estimate(row["mean"], row["low"], row["high"], ".3f", marks=" " * bool(earned) + "".join(earned))


SUITE_SECTIONS = {"selection": selection_section, "enrichment": enrichment_section}
