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
    base = (
        measured(re.sub(r"[\s,+]+", "+", reference or DEMOGRAPHICS).lower())
        if reference or DEMOGRAPHICS in task.cohort.modalities
        else []
    )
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


def compare_modalities(
    plan: Plan, t: int, scores: pd.DataFrame, scored: Callable[[int, str, np.ndarray], pd.DataFrame]
) -> pd.DataFrame:
    """Each contrast's paired test, on everyone and on those who had its modality measured.

    `scores` are as for `compare`, and `scored` gives a method's among some subjects. Holm's correction runs over the
    modalities and both populations, for each metric and kind of contrast.
    """
    task, tested, splitter, rows = plan.tasks[t], plan.tested(t), plan.splitter, []
    contrasts = plan.contrasts[t] if plan.contrasts else []
    for modality in dict.fromkeys(one.modality for one in contrasts if has(task, one.modality)[tested].any()):
        own, measured = [one for one in contrasts if one.modality == modality], has(task, modality)
        names = {name for one in own for name in (one.method, one.reference) if name}
        populations = {("all", len(tested)): {name: scores[scores["method"] == name] for name in names}}
        if FEWEST <= (count := measured[tested].sum()) < len(tested):
            populations["measured", count] = {name: scored(t, name, measured) for name in names}
        compared = (name for name, metric in task.metrics.items() if metric.compared)
        for metric, (_, kind, method, reference), (among, tables) in product(compared, own, populations.items()):
            one = tables[method][metric].to_numpy(float)
            other = tables[reference][metric].to_numpy(float) if reference else one * np.nan
            sizes = tables[method]["subjects"].to_numpy()[: len(one) // (splitter.draws + 1)]
            means = (splitter.estimate(values, sizes).mean for values in (one, other))
            labels = task.name, metric, "alone" if kind == "alone" else "added value", modality, kind, *among
            rows.append((*labels, method, reference, *means, *splitter.estimate(one - other, sizes), np.nan))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_holm=table.groupby(["metric", "contrast"])["p"].transform(lambda p: holm(p.to_numpy())))
