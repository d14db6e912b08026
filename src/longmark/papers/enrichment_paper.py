"""The first paper's experiments: its tables, convergence curves and biomarkers.

Each method runs twice: as in the paper, where it may read the class from the visit schedule, and guarded against that.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from longmark.models.method_names import parse_method
from longmark.papers.experiments import marked, scans_alone
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.representations import Enriched
from longmark.report import plots
from longmark.report.brain import brain_map
from longmark.report.pieces import Block, Picture, Section, Table, capitalized, interval, number
from longmark.solvers.enrichment import Enrichment
from longmark.solvers.thinning import thinned
from longmark.validation.biomarkers import TOP
from longmark.validation.planning import Suite
from longmark.validation.task_results import TaskResults

ORDERS = (0.25, 0.5, 1, 1.5, 2)
CLASSIFIERS = ("tree", "bayes", "mlp", "svm", "knn")
SOURCES = (
    "baseline",
    "mean",
    "mean-slope",
    *(f"{kind}(p={p})" for kind in ("enriched", "coordinates") for p in ORDERS),
)
METRICS = ("accuracy", "f1_weighted")
MOST_SUBJECTS = 2000  # enough for a median curve and for shares within 2%


def _name(source: str, model: str, guarded: bool) -> str:
    return replace(parse_method(f"{source}+{model}"), match_visits=guarded).name


GRID = pd.DataFrame(
    [
        (guarded, source, model, _name(source, model, guarded))
        for guarded, source, model in product((False, True), SOURCES, CLASSIFIERS)
    ],
    columns=["guarded", "representation", "classifier", "method"],
)
SUITE = Suite(
    ("AD:MCI:CN",),
    lambda task: list(GRID["method"][GRID["guarded"] | task.has_follow_ups]),
    partial(scans_alone, genotypes=False),
)


def section(found: TaskResults) -> Section:
    """The paper's tables and figures, for one task."""
    scores, blocks = _scores(found), list[Block]()
    for metric in METRICS:
        if "visits" in found.methods:
            mean, low, high = found.metrics.loc[metric, "visits"]
            label = found.task.metrics[metric].label
            blocks.append(
                f"The number and timing of the visits alone (`visits`) reach {number(mean)} in {label} (95% interval "
                f"{interval(low, high)}). What a method gains only without the guard may be that schedule."
            )
        by_guard = scores[scores["metric"] == metric].groupby("guarded")
        blocks += [_score_table(found, metric, bool(guarded), own) for guarded, own in by_guard]
    if not found.task.has_follow_ups:
        return Section("The enrichment suite", [*blocks, "No subject has a follow-up, so there is nothing to enrich."])
    solved, features = _solutions(found)
    return Section("The enrichment suite", [*blocks, _convergence(solved), *_biomarkers(found, solved, features)])


def _scores(found: TaskResults) -> pd.DataFrame:
    """One row a metric and method, with paired tests against the baseline and the mean of the visits."""
    tables = []
    for metric in METRICS:
        table = GRID.assign(metric=metric).join(found.metrics.loc[metric], on="method", how="inner")
        for question, reference in (("follow-ups", "baseline"), ("enrichment", "mean")):
            tests = found.tests(question, metric).set_index("method")[["difference", "p_holm", "verdict"]]
            table = table.join(tests.add_suffix(f"_{reference}"), on="method")
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _score_table(found: TaskResults, metric: str, guarded: bool, scores: pd.DataFrame) -> Table:
    rows = [
        [
            source,
            *(marked(row, {"▲▼": row["verdict_baseline"], "△▽": row["verdict_mean"]}) for _, row in own.iterrows()),
        ]
        for source, own in scores.groupby("representation", sort=False)
    ]
    name, how = ("guarded", "guarded against the schedule") if guarded else ("paper", "on all scans, as in the paper")
    caption = (
        "Means with 95% intervals. ▲ and ▼: above or below the baseline with the same classifier, at an adjusted p "
        "below 0.05. △ and ▽: likewise for enrichment against the mean of the visits."
    )
    title = f"{capitalized(found.task.metrics[metric].label)} {how}"
    return Table(f"enrichment-{metric}-{name}", title, caption, ["", *scores["classifier"].unique()], rows, data=scores)


def _solutions(found: TaskResults) -> tuple[dict[float, Enrichment], pd.Index]:
    """For each p, the enrichment of the subjects who have follow-ups in the widest modality that has any."""
    task, options = found.task, found.results.plan.options
    followed = {name: task.inside[task.sample.rows[name].counts[task.inside] > 1] for name in task.sample.dated}
    name = max(followed, key=lambda name: len(followed[name]) * len(task.cohort.modalities[name].features))
    subjects = thinned(followed[name], MOST_SUBJECTS)
    history, strata = task.sample.take(subjects).history(name), task.strata[subjects]
    prepared = Preparation.fit(history, strata, task.controls[subjects], options, False).transform(history)
    fitted = {p: Enriched.fit(prepared, strata, linear=True, guarded=False, p=p) for p in ORDERS}
    solved = {
        p: one.solve(one.complete(prepared), details=True) for p, one in fitted.items() if isinstance(one, Enriched)
    }
    return solved, history.modality.features.index


def _convergence(solved: dict[float, Enrichment]) -> Block:
    curves, needed = {}, f"more than {Enriched.n_components} follow-ups"
    for p, solution in solved.items():
        ratios = pd.DataFrame(solution.ratios[solution.ratios[:, 0] > 0])
        if ratios.empty:
            return f"Enrichment iterates, and p matters, only for subjects with {needed}. There are none."
        steps = max(6, (ratios.notna().mean() >= 0.25).sum())
        median = ratios.iloc[:, :steps].ffill(axis=1).div(ratios[0], axis=0).median()
        curves[f"p = {p:g}"] = median.reset_index()
    caption = (
        f"The ratio that enrichment minimises, as a share of its starting value: the median of {len(ratios):,} "
        f"subjects with {needed}. Others need no iteration."
    )
    return Picture("enrichment-convergence", "Convergence", caption, plots.lines(curves, "Step", "Objective"))


def _biomarkers(found: TaskResults, solved: dict[float, Enrichment], features: pd.Index) -> list[Block]:
    """Both of the paper's rankings for each p, and a map of the one that knows the classes."""
    top, unsupervised = min(TOP, max(1, len(features) // 4)), {}
    for p, solution in solved.items():
        sizes = pd.DataFrame(np.linalg.norm(solution.projections, axis=1), columns=features)
        unsupervised[p] = ((sizes.rank(axis=1, ascending=False, method="first") <= top) & (sizes > 0)).mean()
    supervised = {p: found.biomarkers(_name(f"coordinates(p={p})", "tree", False))["importance"] for p in ORDERS}
    captions = {
        "unsupervised": f"The share of subjects in whose own projection the feature's coefficients rank in the top "
        f"{top}; {top / len(features):.0%} would by chance. This ignores the classes, so it need not reflect disease.",
        "supervised": "Each feature's coefficients, weighted by the decision tree's importance for each coordinate. "
        f"An even share is {1 / len(features):.1%}.",
    }
    blocks: list[Block] = []
    for (kind, caption), shares in zip(captions.items(), (unsupervised, supervised), strict=True):
        table = pd.DataFrame(shares).fillna(0).rename(columns="p={:g}".format).rename_axis("feature")
        table = table.loc[table.mean(axis=1).sort_values(ascending=False, kind="stable").index]
        rows = [[name, *(f"{share:.1%}" for share in own)] for name, *own in table.head(TOP).itertuples()]
        title = f"{kind.capitalize()} biomarkers for each p"
        blocks.append(Table(f"enrichment-{kind}", title, caption, ["Feature", *table], rows, data=table.reset_index()))
    for p, shares in supervised.items():
        title, atlas = f"Supervised biomarkers at p = {p:g}", found.results.options.atlas
        blocks += brain_map(shares, atlas=atlas, name=f"enrichment-p{p:g}", title=title) if len(shares) else []
    return blocks
