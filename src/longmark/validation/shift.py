"""How the features of a test cohort differ from those of the training cohort."""

import numpy as np
import pandas as pd

from longmark.outcomes import Task
from longmark.validation.attributes import first_values


def feature_shift(task: Task, tested: np.ndarray) -> pd.DataFrame:
    """One row a feature, from the first values of the task's subjects. `shift` is in training standard deviations."""
    tables = [pd.DataFrame({"shift": np.zeros(0)})]
    for name, modality in task.cohort.modalities.items():
        values = first_values(modality)
        training, test = values.iloc[np.setdiff1d(task.inside, tested)], values.iloc[tested]
        spread = training.std().where(training.std() > 0)
        figures = {"modality": name, "training_mean": training.mean(), "test_mean": test.mean()}
        figures |= {"shift": (test.mean() - training.mean()) / spread, "sd_ratio": test.std() / spread}
        figures |= {"training_missing": training.isna().mean(), "test_missing": test.isna().mean()}
        table = pd.DataFrame({"task": task.name, "feature": values.columns} | figures, values.columns)
        # A feature that no method uses by default was not read unless a method names it.
        tables.append(table[(modality.features["use"] == "default") | test.notna().any()])
    return pd.concat(tables[1:] or tables).sort_values("shift", key=abs, ascending=False, ignore_index=True)
