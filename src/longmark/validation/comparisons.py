"""Paired comparisons between methods, grouped by the question that they answer."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from longmark.study.methods import Method
from longmark.study.statistics import corrected_mean, holm

COMPARED = ("auc", "accuracy", "f1_weighted")
CHANCE = "chance"
COLUMNS = ["task", "metric", "question", "method", "reference", "difference", "low", "high", "p", "p_holm"]


def compare(task: str, methods: list[Method], scores: pd.DataFrame, folds: int) -> pd.DataFrame:
    """`scores` has one row a method and fold, with the folds in the same order for every method.

    Holm's correction runs over all pairs of a question. For "best" that is every pair of methods, since the best one
    is only known afterwards; just the pairs that include it are returned.
    """
    tables = []
    for metric in COMPARED:
        by_method = {name: column.to_numpy() for name, column in scores.groupby("method", sort=False)[metric]}
        ranked = sorted(methods, key=lambda method: -by_method[method.name].mean())
        for question, pairs in _questions(ranked, metric):
            tests = [corrected_mean(by_method[one] - by_method.get(other, 0.5), folds) for one, other in pairs]
            adjusted = holm(np.array([test[-1] for test in tests]))
            rows = [
                (task, metric, question, *pair, *test, p) for pair, test, p in zip(pairs, tests, adjusted, strict=True)
            ]
            tables += [row for row in rows if question != "best" or row[3] == pairs[0][0]]
    return pd.DataFrame(tables, columns=COLUMNS)


def _questions(methods: list[Method], metric: str) -> list[tuple[str, list[tuple[str, str]]]]:
    real = [method for method in methods if not method.is_control]
    names = {method.name for method in real}

    def against(pairs: list[tuple[Method, Method]]) -> list[tuple[str, str]]:
        return [(one.name, other.name) for one, other in pairs if other.name in names and other != one]

    def without_genotypes(method: Method) -> Method:
        return replace(method, source_settings=method.source_settings | {"modality": "mri"})

    controls = [method.name for method in methods if method.is_control]
    return [
        ("best", list(combinations([method.name for method in real], 2))),
        ("chance", [(method.name, CHANCE) for method in methods if metric == "auc"]),
        *(("controls", [(method.name, control) for method in real]) for control in controls),
        ("follow-ups", against([(method, method.on("baseline")) for method in real])),
        ("enrichment", against([(method, method.on("mean")) for method in real if method.source == "enriched"])),
        ("genotypes", against([(method, without_genotypes(method)) for method in real if method.modality == "both"])),
    ]
