"""From a sample's raw scans to adjusted, standardised and complete ones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from longmark.cohort import Visits
from longmark.options.study import TrainingOptions
from longmark.study.sample import Sample
from longmark.study.steps.combat import ComBat
from longmark.study.steps.gaps import Gaps
from longmark.study.steps.regression import Regression
from longmark.study.steps.schedule import Schedule, learn_schedule

MIN_CONTROLS = 10  # with fewer, the head-size slopes come from all training subjects
BLOCK = 4096  # subjects at a time, which bounds the temporary arrays


@dataclass(frozen=True)
class Scans:
    """Prepared scans, in which 0 is the training mean.

    A value missing from `visits` is the subject's own mean, or else 0. `baseline` borrows nothing from later scans.
    """

    visits: Visits
    baseline: np.ndarray

    def take(self, subjects: np.ndarray) -> Scans:
        return Scans(self.visits.take(subjects), self.baseline[subjects])


@dataclass(frozen=True)
class Preparation:
    """The common schedule, then head size, covariates and site, then scaling and imputation."""

    schedule: Schedule
    gaps: Gaps
    demographic: np.ndarray
    head_size: Regression | None
    covariates: Regression | None
    combat: ComBat | None
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, sample: Sample, y: np.ndarray, controls: np.ndarray, options: TrainingOptions) -> Preparation:
        """`sample` holds the subjects that `y` labels, then the unlabelled training subjects."""
        cohort, kinds = sample.cohort, sample.cohort.features["kind"].to_numpy()
        labelled = sample.scans.take(np.arange(len(y)))
        schedule = learn_schedule(labelled, y) if options.match_visits else Schedule()
        sample = replace(sample, scans=schedule.apply(sample.scans))
        gaps = Gaps.fit(sample, y) if options.match_visits else Gaps.none(len(kinds))
        scanned, rows = sample.scans.counts > 0, sample.scans.values[sample.scans.baselines]
        baselines, measured = cohort.visits.values[rows], kinds != "demographic"

        head_size = covariates = combat = None
        sizes = pd.DataFrame({"head_size": sample.head_sizes[scanned]})
        sized = sizes["head_size"].notna().to_numpy()
        if options.adjust_head_size and sized.sum() >= MIN_CONTROLS and (kinds == "volume").any():
            reference = sized & controls[scanned] if (sized & controls[scanned]).sum() >= MIN_CONTROLS else sized
            head_size = Regression.fit(baselines[reference], sizes[reference], kinds == "volume")
            head_size.apply(baselines, sizes)
        if len(cohort.covariates.columns) and len(rows):
            covariates = Regression.fit(baselines, cohort.covariates.iloc[rows], np.ones(len(kinds), dtype=bool))
            covariates.apply(baselines, cohort.covariates.iloc[rows])
        unscaled = cls(schedule, gaps, ~measured, head_size, covariates, None, np.zeros(0), np.ones(0))
        if "site" in cohort.scans:
            sites, adjusted = _sites(sample), unscaled._adjusted(sample)
            adjusted[:, ~measured] = np.nan
            combat = ComBat.fit(adjusted, sites, sample.scans.owners)
            combat.apply(baselines, sites[sample.scans.baselines])

        # Labelled subjects set the scale, so that unlabelled ones change only the methods that ask for them.
        mean, scale = moments(baselines[: scanned[: len(y)].sum()])
        return replace(unscaled, combat=combat, mean=mean, scale=np.where(gaps.left_out, np.inf, scale))

    def transform(self, sample: Sample) -> Scans:
        sample = replace(sample, scans=self.schedule.apply(sample.scans))
        offsets = sample.scans.offsets
        held = self.demographic | self.gaps.baseline_only  # age at later visits would give the schedule away
        values, baseline = np.empty((offsets[-1], len(self.mean))), np.zeros((len(sample), len(self.mean)))
        for first in range(0, len(sample), BLOCK):
            members = np.arange(first, min(first + BLOCK, len(sample)))
            block = sample.take(members)
            scans, standard = block.scans, values[offsets[first] : offsets[members[-1] + 1]]
            np.divide(self._adjusted(block) - self.mean, self.scale, out=standard)
            baseline[members[scans.counts > 0]] = np.nan_to_num(standard[scans.baselines])
            missing = np.isnan(standard)
            if missing.any():
                standard[missing] = 0
                own_mean = scans.sums(standard) / np.maximum(scans.sums(~missing), 1)
                np.copyto(standard, own_mean[scans.owners], where=missing)
            standard[:, held] = baseline[members][:, held][scans.owners]
        return Scans(replace(sample.scans, values=values), baseline)

    def _adjusted(self, sample: Sample) -> np.ndarray:
        cohort, rows = sample.cohort, sample.scans.values
        values = cohort.visits.values[rows]
        if self.head_size:
            self.head_size.apply(values, pd.DataFrame({"head_size": sample.head_sizes[sample.scans.owners]}))
        if self.covariates:
            self.covariates.apply(values, cohort.covariates.iloc[rows])
        if self.combat and "site" in cohort.scans:
            self.combat.apply(values, _sites(sample))
        return values


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, ignoring NaN. A column that never varies gets an infinite one."""
    count = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    mean = np.nansum(values, axis=0) / count
    spread = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / count)
    return mean, np.where(spread > 1e-10 * np.abs(mean), spread, np.inf)


def _sites(sample: Sample) -> np.ndarray:
    return sample.cohort.scans["site"].iloc[sample.scans.values].to_numpy(object)
