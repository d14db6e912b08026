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


def every_outcome(subjects=120, seed=0, sites=4):
    """Two visits of subjects whose `f0` drives a class, an event and a test score. `f1` to `f3` are noise."""
    random = np.random.default_rng(seed)
    facts = pd.DataFrame(random.normal(size=(subjects, 4))).add_prefix("f")
    onset = 30 * random.exponential(size=subjects) / np.exp(1.5 * facts["f0"])
    facts = facts.assign(
        subject=[f"c{seed}-{number:04}" for number in range(subjects)],
        site=[f"site {number % sites}" for number in range(subjects)],
        label=np.where(facts["f0"] + 0.6 * random.normal(size=subjects) > 0, "AD", "CN"),
        event=(onset < 48).astype(int),
        event_month=onset.clip(0.1, 48),
        score=20 + random.normal(size=subjects),
    )
    later = facts.assign(month=12, score=facts["score"] - 3 * facts["f0"] + random.normal(size=subjects))
    later[["f0", "f1", "f2", "f3"]] += 0.1 * random.normal(size=(subjects, 4))
    return pd.concat([facts.assign(month=0), later], ignore_index=True)


# Each task of `every_outcome`, its plain model, and a metric with a value that only real signal exceeds.
OUTCOMES = [
    ("AD:CN", "logistic", "auc", 0.8),
    ("time-to:event", "cox", "concordance", 0.7),
    ("forecast:score", "ridge", "r2", 0.5),
]
