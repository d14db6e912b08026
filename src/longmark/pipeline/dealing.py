"""Dealing subjects into stratified folds, with relatives together."""

import warnings

import numpy as np
import pandas as pd

from longmark.errors import InputError

ENOUGH_TO_VALIDATE = 2000  # subjects; further inner folds would cost time and change no choice


def deal(strata: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState) -> np.ndarray:
    """Each subject's fold. Callers check that every fold holds what they need."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if groups is None:
        splits = StratifiedKFold(folds, shuffle=True, random_state=random).split(strata, strata)
    else:
        distinct, codes = np.unique(groups, return_inverse=True)
        if len(distinct) < folds:
            return codes
        # Renaming the groups varies the repeats.
        splits = StratifiedGroupKFold(folds).split(strata, strata, random.permutation(len(distinct))[codes])
    fold_of = np.zeros(len(strata), dtype=np.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold, (_, test) in enumerate(splits):
            fold_of[test] = fold
    return fold_of


def inner_folds(strata: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> np.ndarray:
    """The validation fold of each training subject, or -1 for those who are only ever trained on."""
    sizes = np.unique(strata, return_counts=True)[1]
    folds = max(2, min(folds, sizes.min()))
    fold_of = deal(strata, groups, folds, np.random.RandomState(seed))
    usable = [fold for fold in np.unique(fold_of) if len(np.unique(strata[fold_of != fold])) == len(sizes)]
    if not usable:
        raise InputError("A class lies in too few groups to tune a model on. Check --group, or lower --folds.")
    return pd.Index(usable[: int(np.ceil(ENOUGH_TO_VALIDATE * folds / len(strata)))]).get_indexer(fold_of)
