"""One enriched row a subject, for use in other tools."""

import logging

import numpy as np
import pandas as pd

from longmark.cohort import DEMOGRAPHICS, Cohort, Sample
from longmark.errors import InputError
from longmark.models.problem import Settings
from longmark.options.settings import check_settings
from longmark.options.study import TrainingOptions
from longmark.outcomes import make_task
from longmark.outcomes.classes.labels import has_classes
from longmark.outcomes.landmarks import landmark_months
from longmark.outcomes.stages import WINDOW
from longmark.pipeline.blocks import Measures
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.representations import Coordinates, Enriched
from longmark.text import counted

log = logging.getLogger("longmark")


def enriched_table(cohort: Cohort, output: str, settings: Settings, options: TrainingOptions) -> pd.DataFrame:
    """`subject`, `label` where there are classes, and each modality's enriched features in standard deviations."""
    check_settings(settings | {"output": output})
    cohort = cohort.with_features()
    if not (modalities := [name for name in cohort.default_modalities if name in cohort.modalities]):
        raise InputError("The data has no measures to enrich. Check --features.")
    everyone, tables = Sample.of(cohort), [pd.DataFrame({"subject": cohort.subjects.index})]
    if options.task or has_classes(cohort, options.landmark):
        task = make_task(cohort, options.task, options)
        task.check_size(1, "to be enriched")
        sample, strata, controls = task.sample, task.strata, task.controls
        tables[0] = tables[0].assign(**task.subject_columns())
    else:
        landmark = options.landmark
        sample = everyone if landmark is None else everyone.until(landmark_months(cohort, landmark), WINDOW)
        strata, controls = np.zeros(len(cohort), int), np.zeros(len(cohort), bool)
        if cohort.diagnoses["label"].nunique() > 1:
            log.warning(
                "The labels do not form classes, so they are left out. Name the classes with --label or --task."
            )
    if late := len(everyone.schedule.months) - len(sample.schedule.months):
        log.warning("Not used, since they come after the time of prediction: %s.", counted(late, "visit"))
    kind = Enriched if output == "reconstruction" else Coordinates
    for name in modalities if kind is Enriched else [name for name in modalities if name != DEMOGRAPHICS]:
        history, features = sample.history(name), tuple(cohort.modalities[name].features.index)
        preparation = Preparation.fit(history, strata, controls, options, cohort.reading.site is not None)
        prepared = preparation.transform(history)
        fitted = kind.fit(prepared, strata, linear=True, guarded=options.match_visits, **settings)
        block = Measures(name, features, preparation, fitted)
        for note in block.notes:
            log.warning(note)
        prefix = f"{name}_" if kind is Coordinates and len(tables) > 1 else ""
        table = pd.DataFrame(fitted.columns(prepared).values, columns=block.describe()[0]).add_prefix(prefix)
        tables.append(table.where(pd.Series(block.measured(sample)), axis=0))
    return pd.concat(tables, axis=1)
