"""The sections on what each modality adds, and on where and for whom the best method holds."""

import pandas as pd

from longmark.report import plots
from longmark.report.canvas import GREY
from longmark.report.kinds import KINDS
from longmark.report.pieces import (
    Block,
    Finding,
    Picture,
    Section,
    Table,
    capitalized,
    digits,
    estimate,
    form_of,
    labelled,
    number,
    p_value,
    paragraph,
)
from longmark.report.verdict import NOT_SHOWN
from longmark.text import counted, listed
from longmark.validation.task_results import TaskResults

SMALLEST_SITE, MOST_SITES, SHIFTS = 10, 20, 10
CONTRASTS = {
    "alone": "alone, against the reference",
    "added": "added to the reference",
    "left out": "added to all the rest",
}


def added_value(found: TaskResults) -> Section:
    table, form = found.table("added_value"), form_of(found)
    if table.empty:
        return Section("What each modality adds", [])
    findings, judged = [], found.judged(table)
    for contrast, others in (("added", "the reference"), ("left out", "all the rest")):
        tests = judged[judged["contrast"] == contrast]
        useful = list(tests["modality"][tests["verdict"] > 0].unique())
        unproven = [name for name in tests["modality"].unique() if name not in useful]
        reason = f"No gain was shown for {listed(unproven, 10)}." if unproven else ""
        findings += [Finding(f"What adds to {others}?", listed(useful, 10) or NOT_SHOWN, reason)] if len(tests) else []
    rows = [
        [
            row.modality,
            CONTRASTS[row.contrast],
            f"{row.subjects:,.0f}" + ("" if row.among == "all" else "\nwho had it"),
            number(row.score, form),
            number(row.reference_score, form),
            estimate(row.difference, row.low, row.high, "+" + form_of(found, extra=1)),
            p_value(row.p_holm),
        ]
        for row in table.itertuples()
    ]
    references = table["reference"][table["contrast"] == "added"].unique()
    caption = paragraph(
        f"Paired differences in {found.headline.label}, with 95% intervals.",
        f"The reference is `{references[0]}`." if len(references) else None,
    )
    header = ["Modality", "Compared", "Subjects", "With it", "Against", "Difference", "Adjusted p"]
    summary = Table("added-value", "Added value", caption, header, rows, 2, table)
    return Section("What each modality adds", [*findings, summary])


def where_it_holds(found: TaskResults) -> Section:
    return Section("Where and for whom it holds", [*_sites(found), *_shift(found), *_subgroups(found)])


def decision_curve(found: TaskResults) -> list[Block]:
    table = found.table("decision_curve")
    if table.empty or not found.beats_chance(found.best):
        return []
    labels, by_method = labelled(found, 1), dict(list(table.groupby("method")))
    curves = {
        label: by_method[name][["threshold", "net_benefit"]] for name, label in labels.items() if name in by_method
    }
    curves["treating everyone"] = by_method[found.best][["threshold", "treat_all"]]
    chart = plots.lines(curves, "Risk at which one would act", "Net benefit", [labels[name] for name in found.controls])
    most = max(table["net_benefit"].max(), 0.01)
    chart.axes[0].axhline(0, color=GREY, linewidth=0.8)
    chart.axes[0].set_ylim(-0.15 * most, 1.1 * most)
    caption = (
        "Acting on the model helps where its curve lies above treating everyone and above 0, which is treating nobody. "
        "This holds only where the outcome is as common as in this cohort."
    )
    return [Picture("decision-curve", "Decision curve", caption, chart)]


def _sites(found: TaskResults) -> list[Block]:
    sites, spread = (found.table(name).query("method == @found.best") for name in ("site_metrics", "site_spread"))
    if sites.empty:
        return []
    shown = (
        sites[sites["subjects"] >= SMALLEST_SITE].dropna(subset=found.task.headline).nlargest(MOST_SITES, "subjects")
    )
    if shown.empty:
        return []
    names = [f"{site}, n = {count:,}" for site, count in shown[["site", "subjects"]].to_numpy()]
    overall = found.metrics.loc[(found.task.headline, found.best), "mean"]
    scores = shown[[found.task.headline, "low", "high"]].set_axis(names)
    chart = plots.intervals(scores, capitalized(found.headline.label), overall)
    least, most, deviation = (number(spread[name].iloc[0], form_of(found)) for name in ("min", "max", "sd"))
    hidden = len(sites) - len(shown)
    caption = paragraph(
        f"`{found.best}` at sites that it was not trained on, with 95% intervals; the upright marks show their mean. "
        f"Over {counted(spread['sites'].iloc[0], 'site')} it ran from {least} to {most} (SD {deviation or 'unknown'}).",
        f"Too small to draw, or with no score: {counted(hidden, 'site')}." if hidden else None,
    )
    return [Picture("sites", "Each site held out", caption, chart)]


def _shift(found: TaskResults) -> list[Block]:
    table = found.table("feature_shift")
    rows = [
        [
            row.feature,
            *(number(mean, digits(row.training_mean)) for mean in (row.training_mean, row.test_mean)),
            number(row.shift, "+z.2f"),
            number(row.sd_ratio),
            f"{row.training_missing:.0%}, {row.test_missing:.0%}",
        ]
        for row in table[:SHIFTS].itertuples()
    ]
    header = ["Feature", "Training mean", "Test mean", "Shift", "Ratio of SDs", "Missing in each"]
    caption = f"The {len(rows)} largest shifts among {counted(len(table), 'feature')}, in training standard deviations."
    return [Table("shift", "How the test cohort differs", caption, header, rows, data=table)] if rows else []


def _subgroups(found: TaskResults) -> list[Block]:
    table, headline = found.table("subgroup_metrics"), found.task.headline
    if table.empty:
        return []
    calls = KINDS[found.task.kind].CALLS if found.beats_chance(found.best) else ()
    others = [name for name in found.task.metrics if name in (*calls[:2], "coverage", "concordance")]
    rows = [
        [
            capitalized(row["factor"]) if first else " ",
            row["group"],
            f"{row['subjects']:,.0f}",
            estimate(row[headline], row["low"], row["high"], form_of(found)).replace("\n", " (")
            + ("" if pd.isna(row["low"]) else ")"),
            *(number(row[name]) for name in others),
        ]
        for first, (_, row) in zip(~table["factor"].duplicated(), table.iterrows(), strict=True)
    ]
    header = ["By", "Group", "Subjects", *(capitalized(found.task.metrics[name].label) for name in [headline, *others])]
    caption = paragraph(
        "With 95% intervals. No difference between groups was tested.",
        "A dash stands where too few had an outcome." if table[headline].isna().any() else None,
    )
    return [Table("subgroups", f"`{found.best}` in subgroups", caption, header, rows, 2, table)]
