"""What each modality adds: alone, added to a reference, and left out of the whole."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, SNP
from longmark.errors import InputError
from longmark.models.methods import Method
from longmark.outcomes import Task
from longmark.validation.fold_scores import FoldScores
from longmark.validation.plan import Contrast, Plan
from longmark.validation.statistics import holm

FEWEST = 10  # subjects who had a modality measured, for a test among them
COLUMNS = [
    *("task", "metric", "question", "modality", "contrast", "among", "subjects", "method", "reference"),
    *("score", "reference_score", "difference", "low", "high", "p", "p_holm"),
]


def plan_contrasts(
    task: Task, methods: list[Method], whole: Method, reference: str | None
) -> tuple[list[Method], list[Contrast]]:
    """The contrasts of a method's modalities outside the reference, and the further methods that they need."""

    def measured(modality: str) -> list[str]:
        return [name for name in replace(whole, modality=modality).modalities(task) if has(task, name).any()]

    modalities = measured(whole.modality)
    has_base = reference or DEMOGRAPHICS in task.cohort.modalities
    base = measured(re.sub(r"[\s,+]+", "+", reference or DEMOGRAPHICS).lower()) if has_base else []
    if reference and (not base or set(modalities) <= set(base)):
        fault = "leaves no modality to add" if base else f"is measured in no subject of {task.name}"
        raise InputError(f"--reference {reference} {fault}. `longmark inspect` lists the modalities.")
    known, needed = {method.identity: method for method in methods}, []

    def named(*parts: str) -> str:
        method = replace(whole, modality="+".join(filter(None, parts)), auxiliary=True)
        if method.identity not in known:
            needed.append(known.setdefault(method.identity, method))
        return known[method.identity].name

    given = {name for name, own in task.cohort.modalities.items() if set(own.features.index) <= task.given_features}
    contrasts, added = [], [name for name in modalities if name not in base and name not in given]
    for name in added if base or len(added) > 1 else ():
        contrasts.append(Contrast(name, "alone", named(name), named(*base) if base else None))
        contrasts += [Contrast(name, "added", named(*base, name), named(*base))] if base else []
    for name in added if len(modalities) > 1 else ():
        rest = [other for other in modalities if other != name]
        if rest != base:  # that is the contrast "added"
            less = named(*rest) if len(rest) == 1 else named(whole.modality, "!" + name)
            contrasts.append(Contrast(name, "left out", whole.name, less))
    return needed, contrasts


def has(task: Task, modality: str) -> np.ndarray:
    """Which subjects are in the task, and had a modality measured by their time of prediction."""
    measured = task.sample.genotyped if modality == SNP else task.sample.rows[modality].counts > 0
    return measured & np.isin(np.arange(len(measured)), task.inside)


def compare_modalities(plan: Plan, t: int, scored: Callable[[str, np.ndarray | None], FoldScores]) -> pd.DataFrame:
    """Each contrast's paired test, on everyone and on those who had its modality measured.

    `scored` gives a method's scores, for all or for a mask of subjects. Holm's correction runs over the modalities and
    both populations, for each metric and kind of contrast.
    """
    task, tested, rows = plan.tasks[t], plan.tested(t), []
    compared = [name for name, metric in task.metrics.items() if metric.compared]
    for modality in dict.fromkeys(contrast.modality for contrast in plan.contrasts[t]):
        contrasts, measured = [one for one in plan.contrasts[t] if one.modality == modality], has(task, modality)
        if not (count := measured[tested].sum()):
            continue
        names = {name for one in contrasts for name in (one.method, one.reference) if name}
        populations = {("all", len(tested)): {name: scored(name, None) for name in names}}
        if FEWEST <= count < len(tested):
            populations["measured", count] = {name: scored(name, measured) for name in names}
        for metric, (_, kind, method, reference), (among, scores) in product(compared, contrasts, populations.items()):
            one, other = scores[method], scores[reference] if reference else None
            means = one.mean(metric), other.mean(metric) if other else np.nan
            labels = task.name, metric, "alone" if kind == "alone" else "added value", modality, kind, *among
            rows.append((*labels, method, reference, *means, *one.estimate(metric, less=other or np.nan), np.nan))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_holm=table.groupby(["metric", "contrast"])["p"].transform(lambda p: holm(p.to_numpy())))
