"""Splitters: who is held out in each outer fold, and what the folds' scores say of a method."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.outcomes import Task
from longmark.outcomes.task import sizes as stratum_sizes
from longmark.pipeline.dealing import deal
from longmark.text import counted
from longmark.validation.statistics import Estimate, corrected_mean, draws_for, resampled_mean, weighted_mean

FEWEST = 3  # subjects of each stratum, to train on or to test
ENOUGH_SITES = 4.5  # sites' worth of subjects; with fewer, their spread says too little to give an interval


class Splitter(Protocol):
    """A way to divide subjects into training and test sets."""

    name: ClassVar[str]
    is_dealt: ClassVar[bool]  # whether the folds are drawn at random, by stratum, rather than given

    @property
    def draws(self) -> int:
        """How many bootstrap samples of each fold `estimate` needs."""

    def assign(self, task: Task) -> np.ndarray:
        """The fold that holds out each subject of the cohort, or -1; one row a repeat.

        Those who are held out but outside the task are neither trained on nor tested.
        """

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        """The mean of scores, or of paired differences, from test folds of these sizes. NaN scores are passed over.

        The folds' own scores come first, and then those of each draw.
        """

    def describe(self, task: Task) -> str:
        """Who is held out, and how intervals and tests are made."""


@dataclass(frozen=True)
class StratifiedFolds:
    """Repeated, stratified folds of subjects. Relatives share a fold."""

    name: ClassVar[str] = "folds"
    is_dealt: ClassVar[bool] = True
    draws: ClassVar[int] = 0

    folds: int
    repeats: int
    seed: int

    def assign(self, task: Task) -> np.ndarray:
        task.check_size(FEWEST + 1, "for cross-validation. Give more subjects, or choose another --task")
        task.check_size(self.folds, f"for {self.folds} folds. Lower --folds, or choose another --task")
        strata, groups, random = task.strata[task.inside], task.cohort.groups, np.random.RandomState(self.seed)
        group_of = np.arange(len(task.cohort)) if groups is None else groups
        assigned = np.full((self.repeats, len(task.cohort)), -1)
        for of_group in assigned:
            fold_of = deal(strata, None if groups is None else groups[task.inside], self.folds, random)
            if len(np.unique(strata * self.folds + fold_of)) < self.folds * len(np.unique(strata)):
                raise InputError(
                    f"Task {task.name}: the groups cannot be dealt into {self.folds} folds that each hold every "
                    "class. Lower --folds, or check --group. To hold out sites, use --split site."
                )
            of_group[group_of[task.inside]] = fold_of
        return assigned[:, group_of]

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        return corrected_mean(scores[~np.isnan(scores)], self.folds, least_error)

    def describe(self, task: Task) -> str:
        repeated = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return (
            f"Methods were compared by stratified {self.folds}-fold cross-validation over subjects{repeated}."
            f"{_kept_together(task, 'shared a fold')} Intervals and paired t-tests allow for the overlap of training "
            "sets (Nadeau and Bengio, 2003)."
        )


@dataclass(frozen=True)
class LeaveOneSiteOut:
    """Each site in turn is the test set. Where they are few, there are `draws`."""

    name: ClassVar[str] = "site"
    is_dealt: ClassVar[bool] = False

    draws: int

    @classmethod
    def of(cls, tasks: list[Task]) -> LeaveOneSiteOut:
        """The splitter that suits the sites of these tasks."""
        scored = [counts[_can_score(counts)].sum(axis=1) for counts in map(_site_counts, tasks)]
        if all(sizes.sum() ** 2 > ENOUGH_SITES * (sizes**2).sum() for sizes in scored):
            return cls(0)
        return cls(min(draws_for(len(task.inside), len(sites_of(task))) for task in tasks))

    def assign(self, task: Task) -> np.ndarray:
        if not _can_score(_site_counts(task)).any():
            raise InputError(f"--split site: in {task.name} each site has one kind of outcome, so none can be scored.")
        sites, least = sites_of(task), np.minimum(task.counts, FEWEST)
        fold_of = sites.get_indexer(pd.Index(task.cohort.subjects["site"]))
        for fold, site in enumerate(sites):
            if ((rest := task.without(with_relatives(task, fold_of == fold), "").counts) < least).any():
                relatives = "" if task.cohort.groups is None else " and those in a --group with its subjects"
                raise InputError(
                    f"--split site: without site {site!r}{relatives}, {task.name} has "
                    f"{stratum_sizes(task.strata_names, rest)} to train on, and each needs at least {FEWEST}. "
                    "Leave out --split, or choose another --task."
                )
        return fold_of[None]

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        return (resampled_mean if self.draws else weighted_mean)(scores, sizes, least_error)

    def describe(self, task: Task) -> str:
        intervals = (
            "The sites are too few to speak for others, so intervals and paired tests hold for these sites alone. "
            f"They come from {self.draws} bootstrap samples of each site's subjects"
            if self.draws
            else "Intervals and paired t-tests come from the spread between sites"
        )
        return (
            f"Each of {counted(len(sites_of(task)), 'site')} was held out in turn, and their scores were weighted by "
            f"their numbers of subjects.{_kept_together(task, 'were never on both sides')} {intervals}, and allow for "
            "the overlap of training sets (Nadeau and Bengio, 2003)."
        )


@dataclass(frozen=True)
class SecondCohort:
    """One fold: the subjects from position `start` on are tested, and those before it are trained on."""

    name: ClassVar[str] = "test"
    is_dealt: ClassVar[bool] = False

    start: int
    draws: int

    def assign(self, task: Task) -> np.ndarray:
        return np.where(np.arange(len(task.cohort)) >= self.start, 0, -1)[None]

    def estimate(self, scores: np.ndarray, sizes: np.ndarray, least_error: float = 0.0) -> Estimate:
        return resampled_mean(scores, sizes, least_error)

    def describe(self, task: Task) -> str:
        trained = int((task.inside < self.start).sum())
        return (
            f"Methods were trained on {counted(trained, 'subject')} of one cohort, and tested once on "
            f"{len(task.inside) - trained:,} of another. Intervals and paired tests come from {self.draws} bootstrap "
            "samples of the test subjects."
        )


def sites_of(task: Task) -> pd.Index:
    """The sites of a task's subjects, in the order of their folds."""
    sites = task.cohort.subjects.reindex(columns=["site"])["site"].iloc[task.inside].dropna().unique()
    if len(sites) < 2:
        raise InputError(
            f"--split site needs two sites or more, and {task.name} has {len(sites)}. Name their column with --site."
        )
    return pd.Index(sorted(sites))


def with_relatives(task: Task, held_out: np.ndarray) -> np.ndarray:
    """A mask of the cohort's subjects, widened to their groups: a family may span two sites."""
    groups = task.cohort.groups
    return held_out if groups is None else np.isin(groups, groups[held_out])


def shuffled_donors(task: Task, random: np.random.Generator, blocks: np.ndarray | None = None) -> np.ndarray:
    """For each subject of the task, whose outcome to take, within their block. Families of one size swap whole."""
    groups = task.cohort.groups
    if groups is None and blocks is None:
        return random.permutation(task.inside)
    block = np.zeros(len(task.inside), int) if blocks is None else blocks[task.inside]
    members = np.column_stack([block, task.inside if groups is None else groups[task.inside]])
    _, group, sizes = np.unique(members, axis=0, return_inverse=True, return_counts=True)
    group, donors = group.ravel(), np.empty_like(task.inside)
    shuffled = random.permutation(len(sizes))[group]
    donors[np.lexsort((group, sizes[group], block))] = np.lexsort((shuffled, sizes[group], block))
    return task.inside[donors]


def _site_counts(task: Task) -> np.ndarray:
    """The task's subjects, as sites x strata."""
    sites = sites_of(task)
    counts = np.zeros((len(sites) + 1, len(task.counts)), dtype=int)  # the last row takes those of no known site
    site = sites.get_indexer(pd.Index(task.cohort.subjects["site"].iloc[task.inside]))
    np.add.at(counts, (site, task.strata[task.inside]), 1)
    return counts[:-1]


def _can_score(counts: np.ndarray) -> np.ndarray:
    return (counts > 0).sum(axis=1) >= min(2, counts.any(axis=0).sum())


def _kept_together(task: Task, predicate: str) -> str:
    if task.cohort.groups is None:
        return ""
    alike = f"the same {task.cohort.reading.group} or " if "group" in task.cohort.subjects else ""
    return f" Subjects with {alike}identical measures {predicate}."
