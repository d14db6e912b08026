"""One method's features: how much it relied on each, which way, and whether that stands out from noise."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from longmark.cohort import SNP
from longmark.models.methods import Method
from longmark.outcomes import Cases, Task
from longmark.pipeline.fitted import Pipeline

TOP = 10  # a model that uses every feature counts as selecting its most important ones
CONSISTENT = 0.5  # of agreement between a feature's values and its effect, for it to have a direction
COLUMNS = ["feature", "importance", "selection_frequency", "modality", "direction", "allele", "change", "z", "q"]


def associations(pipeline: Pipeline, cases: Cases, X: np.ndarray) -> pd.DataFrame:
    """The terms of a score test of each feature against the outcome of some test cases, whose columns are X.

    There is a `score` and a `variance` for each target and part, such as the slope. Subjects are the units, and the
    terms add up over test folds. What the link starts from is not tested, since the targets are what it leaves.
    """
    order, targets, layout = np.argsort(cases.subjects), pipeline.link.datafits(cases), pipeline.layout
    starts, terms = np.unique(cases.subjects[order], return_index=True)[1], dict[str, np.ndarray]()
    features, names = pd.factorize(layout["feature"])
    is_tested = ~layout["feature"].isin(pipeline.link.context_names)
    parts = {part: ((layout["part"] == part) & is_tested).to_numpy() for part in layout["part"].unique()}
    for k in pipeline.link.effects():
        by_subject = np.add.reduceat((X * (targets[k].residual() * targets[k].weight)[:, None])[order], starts)
        for term, values in {"score": by_subject.sum(axis=0), "variance": (by_subject**2).sum(axis=0)}.items():
            terms |= {f"{term} {k} {part}": np.bincount(features, values * own) for part, own in parts.items()}
    return pd.DataFrame(terms | {"tested": len(starts)}, names)


def rank_biomarkers(task: Task, method: Method, folds: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of biomarkers.csv, the most important first, from each fold's importance and `associations`."""
    table = pd.concat(folds, keys=range(len(folds)))
    if table.empty:
        return pd.DataFrame(columns=COLUMNS)
    leading = method.model.selects | (table["importance"].groupby(level=0).rank(ascending=False, method="first") <= TOP)
    table = table.assign(selection_frequency=(table["importance"] > 0) & leading)
    sums = table.groupby("feature", sort=False).sum().astype(float)
    sums = sums.sort_values("importance", ascending=False, kind="stable")
    size = sums["importance"].where(sums["importance"] > 0)
    agreement, genotypes = sums["agreement"] / size, task.cohort.genotypes
    modality = task.cohort.features["modality"].reindex(sums.index).astype(object)
    allele = pd.Series(index=sums.index, dtype=object)
    candidates = dict(task.cohort.features["modality"].value_counts())
    if method.is_control:
        modality[:] = method.source
    elif genotypes is not None:
        variants = genotypes.variants[genotypes.variants["id"].isin(sums.index[modality.isna()])]
        allele = variants.set_index("id")["allele"].reindex(sums.index)
        modality, candidates[SNP] = modality.mask(sums.index.isin(variants["id"]), SNP), len(genotypes.variants)
    repeats = max(1, table["tested"].groupby(level=0).max().sum() / len(task.inside))
    z, p = _tested(sums, repeats)
    return (
        (sums[["importance", "selection_frequency"]] / len(folds))
        .assign(
            modality=modality,
            direction=np.where(agreement.abs() > CONSISTENT, np.sign(agreement), 0).astype(int),
            allele=allele,
            change=sums["change"] / size,
            z=z,
            q=p.groupby(modality).transform(lambda own: _false_discovery_rate(own, candidates.get(own.name, 0))),
        )
        .reset_index()[COLUMNS]
    )


def _tested(sums: pd.DataFrame, repeats: float) -> tuple[pd.Series, pd.Series]:
    """Each feature's strongest z for the first target, and the least of all its p-values times their number."""
    scores, variances = sums.filter(regex="^score"), sums.filter(regex="^variance").to_numpy()
    z = scores / np.sqrt(np.where(variances > 0, variances * repeats, np.nan))  # a repeat adds no subject
    first = z.filter(like=" 0 ")
    strongest = first.max(axis=1).where(first.max(axis=1) > -first.min(axis=1), first.min(axis=1))
    return strongest, (2 * ndtr(-z.abs().max(axis=1)) * z.count(axis=1)).clip(upper=1)


def _false_discovery_rate(p: pd.Series, candidates: int) -> pd.Series:
    """Benjamini and Hochberg's q-values. Candidates that no model kept count as tests that failed."""
    falling = p.dropna().sort_values(ascending=False)
    return (falling * max(candidates, len(p)) / np.arange(len(falling), 0, -1)).cummin().clip(upper=1).reindex(p.index)
