"""Paired comparisons between methods, grouped by the question that they answer."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from longmark.cohort import SNP
from longmark.models.methods import Method
from longmark.outcomes import Task
from longmark.validation.fold_scores import FoldScores
from longmark.validation.statistics import Estimate, holm, sampling_error

CHANCE = "chance"
COLUMNS = ["task", "metric", "question", "method", "reference", "difference", "low", "high", "p", "p_holm"]

Pairs = list[tuple[str, str]]


def compare(task: Task, methods: list[Method], scores: dict[str, FoldScores]) -> pd.DataFrame:
    """Each question's differences, from the methods' scores by name.

    Holm's correction runs over all pairs of a question. For "best" that is every pair of methods, since the best one
    is only known afterwards; just the pairs that include it are returned.
    """
    rows, shown = [], [method for method in methods if not method.auxiliary]
    for name, metric in task.metrics.items():
        if not metric.compared:
            continue
        means = {method: own.mean(name) for method, own in scores.items()}
        if np.isnan(list(means.values())).all():
            continue
        ranked = sorted(shown, key=lambda method: -metric.direction * means[method.name])
        chance = [(method.name, CHANCE) for method in ranked if metric.chance is not None]
        for question, pairs in [("chance", chance), *_questions(task, ranked)]:
            tests = [_paired_test(task, name, scores[one], scores.get(other)) for one, other in pairs]
            for pair, test, p in zip(pairs, tests, holm(np.array([test.p for test in tests])), strict=True):
                if question != "best" or pair[0] == pairs[0][0]:
                    rows.append((task.name, name, question, *pair, *test, p))
    return pd.DataFrame(rows, columns=COLUMNS)


def _paired_test(task: Task, name: str, scores: FoldScores, reference: FoldScores | None) -> Estimate:
    """The difference in a metric from another method or, without one, from chance."""
    if reference is not None:
        return scores.estimate(name, less=reference)
    metric, subjects = task.metrics[name], min(scores.sizes.sum(), len(task.inside))
    least_error = sampling_error(scores.mean(name), subjects) if metric.is_share else 0.0
    return scores.estimate(name, less=metric.chance or 0.0, least_error=least_error)


def permutation_test(task: Task, means: pd.DataFrame) -> pd.DataFrame:
    """Each method, a column of `means`, on the true outcomes in the first row against the shuffled ones below."""
    true, every = means.to_numpy()[0], means.to_numpy()
    is_worse = task.metrics[task.headline].direction * (every - true) < -1e-12
    p = (~is_worse).mean(axis=0)
    named = {"task": task.name, "metric": task.headline, "question": "permutation", "method": means.columns}
    tests = {"reference": "shuffled labels", "difference": true - every[1:].mean(axis=0), "p": p, "p_holm": holm(p)}
    return pd.DataFrame(named | tests)


def with_one_p_each(table: pd.DataFrame) -> pd.DataFrame:
    """One task's comparisons, in which a pair that several questions share has one adjusted p-value.

    It is the largest of the questions that chose the pair beforehand.
    """
    names, among = table[["method", "reference"]].astype(str), table.reindex(columns=["among"])["among"] == "measured"
    whose = table.reindex(columns=["modality"])["modality"].astype(str).where(among, "")
    pair = [table["metric"], names.min(axis=1), names.max(axis=1), whose]
    largest = table["p_holm"].astype(float).mask(table["question"] == "best").groupby(pair).transform("max")
    return table.assign(p_holm=largest.fillna(table["p_holm"].astype(float)))


def _questions(task: Task, methods: list[Method]) -> list[tuple[str, Pairs]]:
    """Each question and the pairs of methods that answer it. `methods` run from best to worst."""
    real, contenders = [one for one in methods if not one.is_control], [one.name for one in methods if one.contends]

    def key(method: Method, without: str = "") -> tuple[object, ...]:
        return replace(method, modality="").spelling, *(name for name in method.modalities(task) if name != without)

    names = {key(method): method.name for method in reversed(real)}

    def against(ones: list[Method], source: str = "", without: str = "") -> Pairs:
        """Each method and its like on another representation or without a modality: unguarded too, if one runs."""
        pairs = []
        for one in ones:
            like = one.on(source) if source else one
            found = (names.get(key(other, without)) for other in (like, replace(like, match_visits=True)))
            if key(like, without) != key(one) and (other := next(filter(None, found), None)):
                pairs.append((one.name, other))
        return pairs

    controls = [method.name for method in methods if method.is_control]
    return [
        ("best", list(combinations(contenders, 2))),
        *(("controls", [(name, control) for name in contenders]) for control in controls),
        ("follow-ups", against([method for method in real if method.model_name], "baseline")),
        ("enrichment", against([method for method in real if method.source == "enriched"], "mean")),
        ("genotypes", against(real, without=SNP)),
    ]
