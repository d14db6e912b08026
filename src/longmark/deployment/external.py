"""A trained model's metrics on new subjects whose outcome is known."""

import logging
from contextlib import suppress

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.deployment.trained import TrainedModel
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes import task_of_link
from longmark.solvers.threads import serial_blas
from longmark.validation.subgroups import with_intervals
from longmark.validation.where import why_not_chosen

log = logging.getLogger("longmark")


def validate(model: TrainedModel, cohort: Cohort, options: TrainingOptions) -> pd.DataFrame | None:
    """Each metric with a bootstrap interval; None unless the outcome is known for subjects of every stratum.

    Subjects whom the model was trained on are left out. If there are no others, `trained_on` counts them.
    """
    seen = model.recognises(cohort)
    try:
        task = task_of_link(model.pipeline.link, cohort, options)
        with suppress(InputError):  # the new data need not have the columns that chose the training subjects
            task = task.without(why_not_chosen(cohort, options.where, strict=False) != "", "not chosen by --where")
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
        predictions = model.pipeline.asked(options).predict(cases)
    table = pd.concat([cases.table, predictions], axis=1).assign(subject=cases.subjects)
    metrics = with_intervals(task, [table], draws=int(np.clip(10**6 // len(table), 20, 300)))
    calibration = pd.DataFrame({"value": task.calibration(table)}, dtype=float)
    metrics = pd.concat([metrics, calibration]).reset_index(names="metric")
    return metrics.assign(subjects=len(task.inside), trained_on=trained_on)
