"""Stratified splits by subject, or by family."""

import warnings

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.study.tasks import Task

ENOUGH_TO_VALIDATE = 2000  # subjects; further inner folds would cost time and change no choice


def families(task: Task) -> np.ndarray | None:
    """A code for each subject's group. A subject without one is a group alone."""
    subjects = task.sample.cohort.subjects
    if "group" not in subjects:
        return None
    codes = pd.factorize(subjects["group"])[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def outer_folds(task: Task, folds: int, repeats: int, seed: int) -> np.ndarray:
    """The test fold of each labelled subject, one row a repeat."""
    task.check_size(max(folds, 4), f"for {folds} folds. Lower --folds, or leave the class out with --task")
    y, groups = task.y[task.labelled], families(task)
    groups = None if groups is None else groups[task.labelled]
    random = np.random.RandomState(seed)
    assigned = np.array([_assign(y, groups, folds, random) for _ in range(repeats)])
    for fold_of in assigned:
        tested = np.bincount(fold_of * len(task.classes) + y, minlength=folds * len(task.classes))
        if tested.min() == 0:
            raise InputError(
                f"Task {task.name}: the groups cannot be dealt into {folds} folds that each hold every class. "
                "Lower --folds, or check --group."
            )
    return assigned


def inner_folds(y: np.ndarray, groups: np.ndarray | None, folds: int, seed: int) -> np.ndarray:
    """The validation fold of each training subject, or -1 for those who are only ever trained on."""
    folds = max(2, min(folds, np.bincount(y).min()))
    fold_of = _assign(y, groups, folds, np.random.RandomState(seed))
    usable = [fold for fold in np.unique(fold_of) if len(np.unique(y[fold_of != fold])) == y.max() + 1]
    if not usable:
        raise InputError("A class lies in too few groups to tune a model on. Check --group, or lower --folds.")
    needed = int(np.ceil(ENOUGH_TO_VALIDATE * folds / len(y)))
    return pd.Index(usable[:needed]).get_indexer(fold_of)


def shuffled_donors(task: Task, random: np.random.Generator) -> np.ndarray:
    """For each labelled subject, whose label to take. Families swap with whole families of their size."""
    groups = families(task)
    if groups is None:
        return random.permutation(task.labelled)
    _, group, sizes = np.unique(groups[task.labelled], return_inverse=True, return_counts=True)
    donors = np.empty_like(task.labelled)
    donors[np.lexsort((group, sizes[group]))] = np.lexsort((random.permutation(len(sizes))[group], sizes[group]))
    return task.labelled[donors]


def _assign(y: np.ndarray, groups: np.ndarray | None, folds: int, random: np.random.RandomState) -> np.ndarray:
    fold_of = np.zeros(len(y), dtype=np.int64)
    if groups is None:
        # The folds of scikit-learn's StratifiedKFold, without the second that its import adds to every command.
        dealt = 0
        for members in (np.flatnonzero(y == label) for label in pd.unique(y)):
            fold_of[members] = random.permutation(np.sort(np.arange(dealt, dealt + len(members)) % folds))
            dealt += len(members)
        return fold_of

    from sklearn.model_selection import StratifiedGroupKFold

    distinct, codes = np.unique(groups, return_inverse=True)
    if len(distinct) < folds:
        return codes
    # Renaming the groups varies the repeats.
    splits = StratifiedGroupKFold(folds).split(y, y, random.permutation(len(distinct))[codes])
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # callers check that every class is covered
        for fold, (_, test) in enumerate(splits):
            fold_of[test] = fold
    return fold_of
