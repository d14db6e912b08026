"""Small invented cohorts."""

import numpy as np
import pandas as pd

from longmark import read_cohort
from longmark.cohort import Cohort
from longmark.options.study import TrainingOptions
from longmark.outcomes import make_task


def tidy(schedules=None, subjects=40, features=8, effect=0.0, stable=0.0, drift=0.0, jitter=0.0, seed=0):
    """`subjects` for each class in `schedules`; the first class is shifted by `effect` in the first two features."""
    random, tables = np.random.default_rng(seed), []
    for position, (label, months) in enumerate((schedules or {"AD": [0], "CN": [0]}).items()):
        months = np.tile(months, (subjects, 1)) + jitter * random.uniform(-1, 1, (subjects, len(months)))
        values = random.normal(size=(*months.shape, features)) + stable * random.normal(size=(subjects, 1, features))
        values[:, :, :2] += effect * (position == 0)
        values += drift * months[:, :, None] / 12
        ids = np.repeat([f"{label or 'u'}{number:03}" for number in range(subjects)], months.shape[1])
        columns = pd.DataFrame(values.reshape(-1, features)).add_prefix("f")
        tables.append(pd.DataFrame({"subject": ids, "month": months.ravel(), "label": label}).join(columns))
    return pd.concat(tables, ignore_index=True)


def task_of(data, name=None, **options):
    return make_task(data if isinstance(data, Cohort) else read_cohort(data), name, TrainingOptions(**options))


def aucs(results):
    return results.summary.set_index("method")["auc"]
