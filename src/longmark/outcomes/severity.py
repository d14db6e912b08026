"""Severity as a related target: patients and controls show the direction in which MCI progresses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from longmark.cohort import Sample
from longmark.outcomes.stages import WINDOW, stage, stages
from longmark.outcomes.task import Cases, has_data
from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.thinning import thinned

MOST_VISITS = 10_000
VISITS_EACH = 3  # on average; a subject's further visits add little
RECENT = 12.0  # months within which a measure speaks of a diagnosis
FEWEST = 10


def severity_cases(sample: Sample, classes: tuple[str, ...]) -> tuple[Cases, Datafit] | None:
    """Every diagnosis of the sample's subjects, with the measures of that time; None if the task has every stage."""
    cohort = sample.cohort
    history = cohort.diagnoses.assign(stage=stages(cohort.diagnoses["label"]))
    history = history[history["subject"].isin(sample.subjects) & history["stage"].notna()]
    if (~history["stage"].isin([stage(name) for name in classes])).sum() < FEWEST or history["stage"].nunique() < 2:
        return None
    history = history.iloc[thinned(np.arange(len(history)), min(MOST_VISITS, VISITS_EACH * len(sample)))]
    months = history["month"].fillna(0).to_numpy()
    then = Sample.of(cohort).take(history["subject"].to_numpy()).until(months, WINDOW)
    latest = {
        name: (np.diff(rows.owners, append=-1) != 0) & (rows.months >= months[rows.owners] - RECENT)
        for name, rows in then.rows.items()
    }
    then = then.cut(latest)
    # Each visit stands as a baseline of its own, as the task's subjects have theirs.
    rows = {name: replace(visits, months=np.zeros(len(visits.months))) for name, visits in then.rows.items()}
    then = replace(then, rows=rows, landmarks=np.zeros(len(then)))
    members = np.flatnonzero(has_data(then))
    if len(members) < FEWEST:
        return None
    subjects = then.subjects[members]
    datafit = Datafit.of(Loss.SQUARED, history["stage"].to_numpy()[members], 1 / np.bincount(subjects)[subjects])
    return Cases(then, members, pd.DataFrame(index=range(len(members)))), datafit
