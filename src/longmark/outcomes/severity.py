"""Severity as a related target: patients and controls show the direction in which MCI progresses."""

from dataclasses import replace

import numpy as np

from longmark.cohort import Sample
from longmark.outcomes.cases import Cases, has_data
from longmark.outcomes.landmarks import is_last
from longmark.outcomes.stages import WINDOW, stage, stages
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.thinning import thinned

MOST_VISITS = 10_000
VISITS_EACH = 3  # on average; a subject's further visits add little
RECENT = 12.0  # months within which a measure speaks of a diagnosis
FEWEST = 10


def severity_target(sample: Sample, classes: tuple[str, ...] = ()) -> dict[str, tuple[Cases, Datafit]]:
    """The stage at every diagnosis of the sample's subjects, as for `Task.related`.

    It is empty if the task's own `classes` cover the stages, or too few diagnoses have measures beside them.
    """
    cohort = sample.cohort
    history = cohort.diagnoses.assign(stage=stages(cohort.diagnoses["label"]))
    history = history[history["subject"].isin(sample.subjects) & history["stage"].notna()]
    if (~history["stage"].isin([stage(name) for name in classes])).sum() < FEWEST or history["stage"].nunique() < 2:
        return {}
    history = history.iloc[thinned(np.arange(len(history)), min(MOST_VISITS, VISITS_EACH * len(sample)))]
    months = history["month"].fillna(0).to_numpy()
    then = _as_baselines(Sample.of(cohort).take(history["subject"].to_numpy()).until(months, WINDOW))
    members = np.flatnonzero(has_data(then))
    if len(members) < FEWEST:
        return {}
    subjects = then.subjects[members]
    datafit = Datafit.of(Loss.SQUARED, history["stage"].to_numpy()[members], 1 / np.bincount(subjects)[subjects])
    return {"severity": (Cases.of(then).take(members), datafit)}


def _as_baselines(sample: Sample) -> Sample:
    """With only each member's last recent visit of each modality, dated as a baseline like the task's own."""
    recent = {
        name: is_last(rows) & (rows.months >= sample.landmarks[rows.owners] - RECENT)
        for name, rows in sample.rows.items()
    }
    rows = {name: replace(own, months=np.zeros(len(own.months))) for name, own in sample.cut(recent).rows.items()}
    return replace(sample, rows=rows, landmarks=np.zeros(len(sample)))
