"""One method's features, over the folds."""

import numpy as np
import pandas as pd

from longmark.cohort import SNP
from longmark.models.methods import Method
from longmark.outcomes import Task

TOP = 10  # a model that uses every feature counts as selecting its most important ones
CONSISTENT = 0.5  # of agreement between a feature's values and its effect, for it to have a direction


def rank_biomarkers(task: Task, method: Method, folds: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of biomarkers.csv, the most important first, from each fold's importance."""
    table = pd.concat(folds, keys=range(len(folds)))
    leading = method.model.selects | (table["importance"].groupby(level=0).rank(ascending=False, method="first") <= TOP)
    table = table.assign(selection_frequency=(table["importance"] > 0) & leading)
    means = table.groupby("feature", sort=False).sum().astype(float) / len(folds)
    means = means.sort_values("importance", ascending=False, kind="stable")
    size = means["importance"].where(means["importance"] > 0)
    agreement, genotypes = means["agreement"] / size, task.cohort.genotypes
    modality = task.cohort.features["modality"].reindex(means.index).astype(object)
    allele = pd.Series(index=means.index, dtype=object)
    if method.is_control:
        modality[:] = method.source
    elif genotypes is not None:
        variants = genotypes.variants[genotypes.variants["id"].isin(means.index[modality.isna()])]
        allele = variants.set_index("id")["allele"].reindex(means.index)
        modality = modality.mask(means.index.isin(variants["id"]), SNP)
    return (
        means[["importance", "selection_frequency"]]
        .assign(
            modality=modality,
            direction=np.where(agreement.abs() > CONSISTENT, np.sign(agreement), 0).astype(int),
            allele=allele,
            change=means["change"] / size,
        )
        .reset_index()
    )
