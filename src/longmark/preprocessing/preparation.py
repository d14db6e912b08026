"""From one modality's raw values to adjusted and standardised ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from longmark.cohort import History, Visits
from longmark.options.study import TrainingOptions
from longmark.preprocessing.attendance import site_follows_class
from longmark.preprocessing.combat import ComBat
from longmark.preprocessing.regression import Regression
from longmark.preprocessing.schedule import Schedule, positions
from longmark.solvers.thinning import thinned
from longmark.solvers.vectors import moments
from longmark.text import listed

MIN_CONTROLS = 10  # with fewer, the head-size slopes come from all training subjects
WINDOW = 3.0  # months within which two rows may belong to one visit
BLOCK = 1_000_000  # values at a time, which bounds the temporary arrays
SCALE_VALUES = 10_000_000  # that set the scale


@dataclass(frozen=True)
class Prepared:
    """One modality of some members, adjusted and standardised.

    Attributes
    ----------
    visits : Visits
        In standard deviations from the training subjects' first values; NaN where missing. Month 0 is the baseline.
    landmarks : ndarray of shape (members,)
        Each member's month of prediction; NaN where that is simply their last visit.
    """

    visits: Visits
    landmarks: np.ndarray

    def __len__(self) -> int:
        return len(self.visits)

    @property
    def years(self) -> np.ndarray:
        """The time of each visit."""
        return self.visits.months / 12

    @property
    def last_years(self) -> np.ndarray:
        """The time of each member's last visit; 0 with none."""
        return np.nan_to_num(self.visits.last(self.years))

    def take(self, members: np.ndarray) -> Prepared:
        """These members, in the order given."""
        return Prepared(self.visits.take(members), self.landmarks[members])

    def in_task(self, strata: np.ndarray) -> Prepared:
        """The members that have a stratum."""
        return self if (strata >= 0).all() else self.take(np.flatnonzero(strata >= 0))

    def blocks(self) -> Iterator[Prepared]:
        """Runs of members, small enough for temporary arrays. They share this one's values."""
        values, months, offsets = self.visits.values, self.visits.months, self.visits.offsets
        for members in runs(offsets, values.shape[1]):
            ends = offsets[members.start : members.stop + 1]
            rows = slice(ends[0], ends[-1])
            yield Prepared(Visits(values[rows], months[rows], ends - ends[0]), self.landmarks[members])


@dataclass(frozen=True)
class Preparation:
    """The adjustments for head size, covariates and site, and then the scale of each feature.

    Attributes
    ----------
    constant : ndarray of shape (features,)
        The features of which only a subject's first value counts.
    head_size, covariates : Regression or None
    combat : ComBat or None
    mean, scale : ndarray of shape (features,)
        The scale of a feature that is not used is infinite.
    keeps_clock : bool
        Whether month 0 is the baseline even for those who missed it. If not, each subject's first visit is.
    schedule : Schedule or None
    """

    constant: np.ndarray
    head_size: Regression | None
    covariates: Regression | None
    combat: ComBat | None
    mean: np.ndarray
    scale: np.ndarray
    keeps_clock: bool = False
    schedule: Schedule | None = None

    @classmethod
    def fit(
        cls, history: History, strata: np.ndarray, controls: np.ndarray, options: TrainingOptions, harmonize: bool
    ) -> Preparation:
        """Learn from the training members.

        Parameters
        ----------
        history : History
        strata : ndarray of shape (members,)
            Each member's class, or -1 outside the task. Only those in the task set the scale.
        controls : ndarray of shape (members,)
            Who may serve the head-size regression.
        options : TrainingOptions
        harmonize : bool
            Harmonise the sites even if they do not follow the strata.
        """
        kinds, rows = history.modality.features["kind"].to_numpy(), history.rows
        # Each subject counts once in each feature, at its first value.
        first, values = _first_values(history)
        owners, sites = rows.owners[first], history.context("site")
        head_size = covariates = combat = None
        if options.adjust_head_size and (kinds == "volume").any():
            sizes = history.head_sizes
            sized = ~np.isnan(sizes)
            if sized.sum() >= MIN_CONTROLS:
                reference = (sized & controls if (sized & controls).sum() >= MIN_CONTROLS else sized)[owners]
                table = pd.DataFrame({"head_size": sizes[owners]})
                head_size = Regression.fit(values[reference], table[reference], kinds == "volume")
                head_size.apply(values, table)
        if len(history.modality.covariates.columns) and len(first):
            table = history.covariates.iloc[first]
            covariates = Regression.fit(values, table, np.ones(len(kinds), dtype=bool))
            covariates.apply(values, table)
        unscaled = cls(kinds == "constant", head_size, covariates, None, np.zeros(0), np.ones(0))
        if pd.notna(sites).any() and (harmonize or site_follows_class(sites[rows.baselines], strata[rows.counts > 0])):
            members = np.flatnonzero(strata >= 0)
            in_task = history.take(members)
            adjusted = unscaled._adjusted(in_task)
            adjusted[:, unscaled.constant] = np.nan
            combat = ComBat.fit(adjusted, in_task.context("site"), in_task.rows.owners)
            combat.apply(values, sites[first])
        mean, scale = moments(values[thinned(np.flatnonzero(strata[owners] >= 0), SCALE_VALUES // len(kinds) + 1000)])
        on_time = np.abs(rows.months[rows.baselines]) <= WINDOW
        return replace(
            unscaled, combat=combat, mean=mean, scale=scale, keeps_clock=bool(3 * on_time.sum() > len(on_time))
        )

    def transform(self, history: History) -> Prepared:
        """Each member's values, which depend on no other member's."""
        if self.schedule:
            history = replace(history, rows=self.schedule.apply(history.rows))
        offsets = history.rows.offsets
        values = np.empty((offsets[-1], len(self.mean)))
        for members in runs(offsets, len(self.mean)):
            block = history.take(np.arange(members.start, members.stop))
            standard = values[offsets[members.start] : offsets[members.stop]]
            np.divide(self._adjusted(block) - self.mean, self.scale, out=standard)
            if self.constant.any():
                facts = replace(block.rows, values=standard[:, self.constant])
                standard[:, self.constant] = np.nan
                standard[np.ix_(block.rows.baselines, self.constant)] = facts.first_known()[block.rows.counts > 0]
        if self.schedule:
            values[np.ix_(positions(history.rows) > 0, self.schedule.baseline_only)] = np.nan
        rows, start = history.rows, np.zeros(len(history))
        start[rows.counts > 0] = 0 if self.keeps_clock else rows.months[rows.baselines]
        return Prepared(Visits(values, rows.months - start[rows.owners], offsets), history.landmarks - start)

    def unused(self, features: Sequence[str]) -> list[str]:
        """Those with no usable value, or only one."""
        return [name for name, scale in zip(features, self.scale, strict=True) if np.isinf(scale)]

    def notes(self, features: Sequence[str]) -> list[str]:
        """A sentence for each thing that was changed or left out."""
        notes = []
        if self.combat and self.combat.sites:
            notes.append("The measures are harmonised across sites with ComBat.")
        if unused := self.unused(features):
            notes.append(f"These features are left out, having no usable value or only one: {listed(unused)}.")
        return notes

    def _adjusted(self, history: History) -> np.ndarray:
        values = history.visits().values
        if self.head_size:
            self.head_size.apply(values, pd.DataFrame({"head_size": history.head_sizes[history.rows.owners]}))
        if self.covariates:
            self.covariates.apply(values, history.covariates)
        if self.combat:
            self.combat.apply(values, history.context("site"))
        return values


def runs(offsets: np.ndarray, features: int) -> list[slice]:
    """Runs of subjects that each hold about `BLOCK` values; one empty run if there is nobody."""
    held = (offsets[:-1] + np.arange(len(offsets) - 1)) * features // BLOCK
    starts = np.flatnonzero(np.diff(held, prepend=-1)).tolist()
    return [slice(*ends) for ends in pairwise([0, *starts[1:], len(held)])]


def _first_values(history: History) -> tuple[np.ndarray, np.ndarray]:
    """The visits that hold a subject's first value of some feature, and their values, with NaN for the others."""
    rows, source = history.rows, history.modality.visits.values
    visit, ends = rows.baselines, rows.offsets[1:][rows.counts > 0]
    found, values = [visit], [source[rows.values[visit]]]
    wanted = np.isnan(values[0])
    while (more := wanted.any(axis=1) & (visit + 1 < ends)).any():
        visit, ends, wanted = visit[more] + 1, ends[more], wanted[more]
        later = np.where(wanted, source[rows.values[visit]], np.nan)
        wanted, holds = wanted & np.isnan(later), ~np.isnan(later).all(axis=1)
        found.append(visit[holds])
        values.append(later[holds])
    return np.concatenate(found), np.vstack(values)
