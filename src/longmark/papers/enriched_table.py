"""One row a subject, for use in other tools."""

import logging

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.options.settings import check_settings
from longmark.options.study import TrainingOptions
from longmark.study.models.problem import Settings
from longmark.study.steps.preparation import Preparation
from longmark.study.steps.representations import Coordinates, Enriched
from longmark.study.tasks import UNLABELLED, has_classes, make_task, until

log = logging.getLogger("longmark")


def enriched_table(cohort: Cohort, output: str, settings: Settings, options: TrainingOptions) -> pd.DataFrame:
    """`subject`, `label` where there are classes, and the enriched features in standard deviations."""
    check_settings(settings | {"output": output})
    if not cohort.visits.values.size:
        raise InputError("The data has no scans to enrich. Check --features.")
    table = pd.DataFrame({"subject": cohort.subjects.index})
    sample, y, controls = until(cohort, options.landmark), np.zeros(len(cohort), int), np.zeros(len(cohort), bool)
    if options.task or has_classes(cohort, options.landmark):
        task = make_task(cohort, options.task, options)
        task.check_size(1, "to match their visit schedules")
        sample, y, controls = task.sample, task.y, task.controls
        table["label"] = np.array([*task.classes, None], dtype=object)[y]
    elif cohort.diagnoses["label"].nunique() > 1:
        log.warning(
            "The labels at the time of prediction do not form classes, so they are left out and the visit schedules "
            "are not matched. To match them, name the classes with --label or --task."
        )
    order = np.argsort(y == UNLABELLED, kind="stable")
    preparation = Preparation.fit(sample.take(order), y[y != UNLABELLED], controls[order], options)
    scans = preparation.transform(sample)
    if preparation.schedule.by != "all":
        cut = len(sample.scans.months) - len(scans.visits.months)
        log.warning(
            "The classes' visit schedules differ, so everyone is cut to %s: %d scans fewer.", preparation.schedule, cut
        )
    for sentence in preparation.gaps.describe(list(cohort.features.index)):
        log.warning(sentence)
    if late := len(cohort.visits.months) - len(sample.scans.months):
        log.warning("%d scans come after the time of prediction, and are not used.", late)
    representation = (Enriched if output == "reconstruction" else Coordinates).fit(scans, len(cohort), **settings)
    values = representation.transform(scans)
    values[scans.visits.counts == 0] = np.nan
    names, _ = representation.describe(list(cohort.features.index))
    return pd.concat([table, pd.DataFrame(values, columns=names)], axis=1)
