"""A trained model's metrics on new subjects whose outcome is known."""

import logging

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.deployment.trained import TrainedModel
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes import among
from longmark.solvers.threads import serial_blas
from longmark.validation.statistics import resamples

log = logging.getLogger("longmark")


def validate(model: TrainedModel, cohort: Cohort, options: TrainingOptions) -> pd.DataFrame | None:
    """Each metric with a bootstrap interval; None unless the outcome is known for subjects of every stratum.

    Subjects whom the model was trained on are left out. If there are no others, `trained_on` counts them.
    """
    seen = model.recognises(cohort)
    try:
        task = among(model.pipeline.link.task(cohort, options), options)
        if trained_on := int(seen[task.inside].sum()):
            log.warning(
                f"The model was trained on {trained_on:,} of the {len(task.inside):,} subjects with an outcome."
            )
        if trained_on < len(task.inside):
            task, trained_on = task.without(seen, "trained on"), 0
        task.check_size(1, "for that")
    except InputError as error:
        if not cohort.diagnoses.empty:
            log.info("No external validation. %s", error)
        return None
    cases = task.test_cases(task.inside)
    with serial_blas():
        table = pd.concat(
            [pd.DataFrame({"subject": cases.subjects}), cases.table, model.pipeline.asked(options).predict(cases)],
            axis=1,
        )
    draws = resamples(table, task.strata, int(np.clip(10**6 // len(table), 20, 300)))
    resampled, observed = pd.DataFrame(map(task.measure, draws)), task.measure(table) | task.calibration(table)
    metrics = pd.DataFrame({"value": observed, "low": resampled.quantile(0.025), "high": resampled.quantile(0.975)})
    return (
        metrics.loc[list(observed)].reset_index(names="metric").assign(subjects=len(task.inside), trained_on=trained_on)
    )
