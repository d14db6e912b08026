"""Dealing subjects into stratified folds, with relatives together."""

import warnings

import numpy as np
import pandas as pd

from longmark.errors import InputError

SIZE_JITTER = 1.5  # groups this near in size come in a random order, so that repeats differ
ENOUGH_TO_VALIDATE = 2000  # subjects; further inner folds would cost time and change no choice


def deal(strata: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState) -> np.ndarray:
    """Each subject's fold. Callers check that every fold holds what they need."""
    from sklearn.model_selection import StratifiedKFold

    if groups is not None:
        return _deal_groups(strata, groups, folds, random)
    fold_of = np.zeros(len(strata), dtype=np.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold, (_, test) in enumerate(
            StratifiedKFold(folds, shuffle=True, random_state=random).split(strata, strata)
        ):
            fold_of[test] = fold
    return fold_of


def _deal_groups(strata: np.ndarray, groups: np.ndarray, folds: int, random: np.random.RandomState) -> np.ndarray:
    """Largest first, each group joins the fold that has the least of its strata.

    Groups of one make-up are dealt at once. `StratifiedGroupKFold` takes them one by one, which outlasts the fitting.
    """
    group_of, stratum_of = (np.unique(labels, return_inverse=True)[1] for labels in (groups, strata))
    counts = np.zeros((group_of.max() + 1, stratum_of.max() + 1))
    np.add.at(counts, (group_of, stratum_of), 1)
    make_ups, make_up_of = np.unique(counts / counts.sum(axis=0), axis=0, return_inverse=True)
    held, fold_of = np.zeros((folds, counts.shape[1])), np.zeros(len(counts), dtype=np.int64)
    sizes = make_ups.sum(axis=1) * random.uniform(1, SIZE_JITTER, len(make_ups))
    for kind in np.argsort(-sizes):
        shares, alike = make_ups[kind], random.permutation(np.flatnonzero(make_up_of.ravel() == kind))
        crowding = held @ (shares + 1e-6 * shares.sum())  # of equals, the smallest fold comes first
        after_each = crowding[:, None] + shares @ shares * np.arange(len(alike))
        fold_of[alike] = np.argsort(after_each, axis=None, kind="stable")[: len(alike)] // len(alike)
        held += np.outer(np.bincount(fold_of[alike], minlength=folds), shares)
    return fold_of[group_of]


def inner_folds(strata: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> np.ndarray:
    """The validation fold of each training subject, or -1 for those who are only ever trained on."""
    sizes = np.unique(strata, return_counts=True)[1]
    folds = max(2, min(folds, sizes.min()))
    fold_of = deal(strata, groups, folds, np.random.RandomState(seed))
    usable = [fold for fold in np.unique(fold_of) if len(np.unique(strata[fold_of != fold])) == len(sizes)]
    if not usable:
        raise InputError("A class lies in too few groups to tune a model on. Check --group, or lower --folds.")
    return pd.Index(usable[: int(np.ceil(ENOUGH_TO_VALIDATE * folds / len(strata)))]).get_indexer(fold_of)
