"""The enrichment suite: the first paper's tables, convergence curves and biomarkers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.representations import Enriched
from longmark.solvers.enrichment import Enrichment
from longmark.validation.biomarkers import TOP
from longmark.validation.planning import Suite

ORDERS = (0.25, 0.5, 1, 1.5, 2)
CLASSIFIERS = ("tree", "bayes", "mlp", "svm", "knn")
ENRICHMENT_SOURCES = (
    "baseline",
    "mean",
    "mean-slope",
    *(f"{output}(p={p})" for output in ("enriched", "coordinates") for p in ORDERS),
)
METRICS = ("accuracy", "f1_weighted")
COMPONENTS = Enriched.grid["n_components"][0]
MOST_SUBJECTS = 2000  # enough for a median curve and for shares within 2%


def _without_genotypes(cohort: Cohort) -> tuple[Cohort, list[str]]:
    if cohort.genotypes is None or not cohort.modalities:
        return cohort, []
    return replace(cohort, genotypes=None), ["Skipped the genotypes: the enrichment suite uses scans alone."]


SUITE = Suite(
    ("AD:MCI:CN",),
    tuple(f"{source}+{model}" for source in ENRICHMENT_SOURCES for model in CLASSIFIERS),
    _without_genotypes,
)


def enrichment_table(outcome: Outcome) -> pd.DataFrame:
    """One row a metric, representation and classifier, with paired tests against the baseline scan and the mean."""
    grid = pd.DataFrame(
        [(source, model, f"{source}+{model}") for source in ENRICHMENT_SOURCES for model in CLASSIFIERS],
        columns=["representation", "classifier", "method"],
    )
    tables = []
    for metric in METRICS:
        table = grid.assign(metric=metric).join(outcome.metrics.loc[metric], on="method", how="inner")
        for question, reference in (("follow-ups", "baseline"), ("enrichment", "mean")):
            tests = outcome.tests(question, metric).set_index("method")[["difference", "p_holm"]]
            table = table.join(tests.add_suffix(f"_{reference}"), on="method")
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def solutions(outcome: Outcome) -> dict[float, Enrichment]:
    """For each p, the enrichment of the task's subjects who have follow-ups.

    Nothing is predicted from these, so they keep every scan up to the time of prediction.
    """
    task = outcome.task
    members = task.labelled[task.sample.scans.counts[task.labelled] > 1]
    if not len(members):
        return {}
    members = np.sort(np.random.default_rng(outcome.results.plan.options.seed).permutation(members)[:MOST_SUBJECTS])
    sample, options = task.sample.take(members), replace(outcome.results.plan.options, match_visits=False)
    scans = Preparation.fit(sample, task.y[members], task.controls[members], options).transform(sample)
    return {p: Enriched(p=p, n_components=COMPONENTS).solve(scans, details=True) for p in ORDERS}


def convergence(solved: dict[float, Enrichment]) -> pd.DataFrame:
    """For each p and step, the quartiles of the subjects' ratios, as shares of their first; empty if none iterates."""
    rows = []
    for p, solution in solved.items():
        ratios = pd.DataFrame(solution.ratios[solution.ratios[:, 0] > 0]).dropna(axis=1, how="all")
        relative = ratios.ffill(axis=1).div(ratios.iloc[:, :1].sum(axis=1), axis=0)
        rows += [
            (p, step, len(ratios), *np.percentile(relative[step], [50, 25, 75]), ratios[step].notna().mean())
            for step in ratios
        ]
    return pd.DataFrame(rows, columns=["p", "step", "subjects", "median", "low", "high", "still_iterating"])


def unsupervised_biomarkers(outcome: Outcome, solved: dict[float, Enrichment]) -> pd.DataFrame:
    """One column a p: the share of subjects who have the feature among the ten largest rows of their projection."""
    shares = {}
    for p, solution in solved.items():
        sizes = pd.DataFrame(np.linalg.norm(solution.projections, axis=1))
        shares[p] = ((sizes.rank(axis=1, ascending=False, method="first") <= TOP) & (sizes > 0)).mean().to_numpy()
    return _leading_first(pd.DataFrame(shares, index=outcome.task.sample.cohort.features.index))


def supervised_biomarkers(outcome: Outcome) -> pd.DataFrame:
    """One column a p: each feature's share of the decision tree's importance, traced back through the coordinates."""
    shares = {p: outcome.biomarkers(f"coordinates(p={p})+tree")["importance"] for p in ORDERS}
    return _leading_first(pd.DataFrame(shares).fillna(0))


def _leading_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[np.argsort(-table.mean(axis=1).to_numpy(), kind="stable")].rename_axis("feature")
