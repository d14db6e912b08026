"""Paired comparisons between methods, grouped by the question that they answer."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from longmark.cohort import SNP
from longmark.models.methods import Method
from longmark.outcomes import Task
from longmark.validation.splitters import Splitter
from longmark.validation.statistics import holm, sampling_error

CHANCE = "chance"
COLUMNS = ["task", "metric", "question", "method", "reference", "difference", "low", "high", "p", "p_holm"]

Pairs = list[tuple[str, str]]


def compare(task: Task, methods: list[Method], scores: pd.DataFrame, splitter: Splitter) -> pd.DataFrame:
    """Each question's differences. `scores` has a row for each method and fold, in the order of `Splitter.estimate`.

    Holm's correction runs over all pairs of a question. For "best" that is every pair of methods, since the best one
    is only known afterwards; just the pairs that include it are returned.
    """
    rows, sizes = [], scores["subjects"][scores["method"] == methods[0].name].to_numpy()
    sizes, listed = sizes[: len(sizes) // (splitter.draws + 1)], [method for method in methods if not method.auxiliary]
    for name, metric in task.metrics.items():
        if not metric.compared or scores[name].isna().all():
            continue
        by_method = {method: column.to_numpy() for method, column in scores.groupby("method", sort=False)[name]}
        means = {method: splitter.estimate(own, sizes).mean for method, own in by_method.items()}
        ranked = sorted(listed, key=lambda method: -metric.direction * means[method.name])
        chance = [(method.name, CHANCE) for method in ranked if metric.chance is not None]
        for question, pairs in [("chance", chance), *_questions(task, ranked)]:
            tests = []
            for one, other in pairs:
                is_share = other == CHANCE and metric.is_share
                least_error = sampling_error(means[one], min(sizes.sum(), len(task.inside))) if is_share else 0.0
                tests.append(
                    splitter.estimate(by_method[one] - by_method.get(other, metric.chance), sizes, least_error)
                )
            for pair, test, p in zip(pairs, tests, holm(np.array([test.p for test in tests])), strict=True):
                if question != "best" or pair[0] == pairs[0][0]:
                    rows.append((task.name, name, question, *pair, *test, p))
    return pd.DataFrame(rows, columns=COLUMNS)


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
