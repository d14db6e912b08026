"""Paired comparisons between methods, grouped by the question that they answer."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from longmark.cohort import SNP
from longmark.models.methods import Method
from longmark.outcomes import Task
from longmark.validation.splitters import Splitter
from longmark.validation.statistics import holm

CHANCE = "chance"
COLUMNS = ["task", "metric", "question", "method", "reference", "difference", "low", "high", "p", "p_holm"]

Pairs = list[tuple[str, str]]


def compare(task: Task, methods: list[Method], scores: pd.DataFrame, splitter: Splitter) -> pd.DataFrame:
    """Each question's differences. `scores` has one row a method and fold, in the same order for every method.

    Holm's correction runs over all pairs of a question. For "best" that is every pair of methods, since the best one
    is only known afterwards; just the pairs that include it are returned.
    """
    rows, sizes = [], scores["subjects"][scores["method"] == methods[0].name].to_numpy()
    for name, metric in task.metrics.items():
        if not metric.compared or scores[name].isna().all():
            continue
        by_method = {method: column.to_numpy() for method, column in scores.groupby("method", sort=False)[name]}
        ranked = sorted(methods, key=lambda method: -metric.direction * np.nanmean(by_method[method.name]))
        chance = [(method.name, CHANCE) for method in ranked if metric.chance is not None]
        for question, pairs in [("chance", chance), *_questions(task, ranked)]:
            differences = (by_method[one] - by_method.get(other, metric.chance) for one, other in pairs)
            tests = [splitter.estimate(difference, sizes) for difference in differences]
            for pair, test, p in zip(pairs, tests, holm(np.array([test.p for test in tests])), strict=True):
                if question != "best" or pair[0] == pairs[0][0]:
                    rows.append((task.name, name, question, *pair, *test, p))
    return pd.DataFrame(rows, columns=COLUMNS)


def _questions(task: Task, methods: list[Method]) -> list[tuple[str, Pairs]]:
    real = [method for method in methods if not method.is_control]

    def key(method: Method, without: str = "") -> tuple[object, ...]:
        return replace(method, modality="").name, *(name for name in method.modalities(task) if name != without)

    names = {key(method): method.name for method in reversed(real)}

    def against(pairs: list[tuple[Method, tuple[object, ...]]]) -> Pairs:
        return [(one.name, names[other]) for one, other in pairs if other in names and other != key(one)]

    controls = [method.name for method in methods if method.is_control]
    return [
        ("best", list(combinations([method.name for method in real], 2))),
        *(("controls", [(method.name, control) for method in real]) for control in controls),
        ("follow-ups", against([(method, key(method.on("baseline"))) for method in real if method.model_name])),
        ("enrichment", against([(method, key(method.on("mean"))) for method in real if method.source == "enriched"])),
        ("genotypes", against([(method, key(method, without=SNP)) for method in real])),
    ]
