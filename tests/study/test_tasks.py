from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import task_of, tidy
from sklearn.model_selection import RepeatedStratifiedKFold

from longmark import InputError
from longmark.study.splits import outer_folds

ADNI = Path(__file__).parents[1] / "fixtures" / "adni"
HISTORIES = {
    "converts": {0: "MCI", 12: "MCI", 24: "AD"},
    "converts just after": {0: "MCI", 26.5: "Dementia"},
    "converts later": {0: "MCI", 22: "MCI", 48: "AD"},
    "reverts": {0: "MCI", 12: "CN", 36: "MCI"},
    "lost": {0: "MCI", 12: "MCI"},
    "gap": {0: "MCI", 12: "MCI", 36: "AD"},
    "declines": {0: "CN", 13: "MCI", 30: "AD"},
}


def history_table():
    rows = [(name, month, label, 1.0) for name, history in HISTORIES.items() for month, label in history.items()]
    return pd.DataFrame(rows, columns=["subject", "month", "label", "volume"])


def labels(task):
    return {task.sample.cohort.subjects.index[i]: task.classes[task.y[i]] for i in task.labelled}


def test_progression_never_calls_the_unknown_stable():
    task = task_of(history_table(), "pMCI:sMCI")
    expected = {"converts": "pMCI", "converts just after": "pMCI", "converts later": "sMCI", "reverts": "sMCI"}
    assert labels(task) == expected
    assert (task.sample.scans.counts == 1).all()
    assert task.unlabelled_because == {"outcome at the horizon unknown": 2, "not MCI at the landmark": 1}
    assert "converts later" not in labels(task_of(history_table(), "pMCI:sMCI", strict_stable=True))


def test_the_landmark_moves_the_horizon_and_the_scans():
    task = task_of(history_table(), "pmci:smci", landmark=12)
    assert labels(task) == {"converts": "pMCI", "gap": "pMCI", "declines": "pMCI"}
    assert task.sample.scans.months.max() == 13


def test_progression_in_adni_layouts():
    assert labels(task_of(ADNI / "ADNIMERGE_01Jan2030.csv", "pMCI:sMCI")) == {
        "1902": "pMCI",
        "2901": "sMCI",
        "9001": "sMCI",
    }


def test_a_diagnosis_is_that_of_the_last_diagnosed_scan():
    table = history_table()
    table.loc[(table["subject"] == "gap") & (table["month"] == 36), "label"] = None
    task = task_of(table, "AD:MCI")
    assert labels(task)["converts"] == "AD"
    assert labels(task)["gap"] == "MCI"
    assert len(task.sample.scans.months) == len(table) - 1
    assert labels(task_of(table, "CN:MCI", landmark=0))["declines"] == "CN"


@pytest.mark.parametrize(
    ("counts", "classes"),
    [
        ({"Control": 2, "impaired": 5}, "impaired:Control"),
        ({"0": 2, "1": 5}, "1:0"),
        ({"Nondemented": 2, "Demented": 5}, "Demented:Nondemented"),
        ({"high": 5, "low": 2}, "low:high"),
        ({"CN": 2, "MCI": 3, "AD": 5}, "AD:MCI:CN"),
    ],
)
def test_the_default_positive_class(counts, classes):
    table = pd.concat(tidy({label: [0]}, subjects=count) for label, count in counts.items())
    assert task_of(table).name == classes


@pytest.mark.parametrize(
    ("schedules", "name", "message"),
    [
        ({"AD": [0]}, None, "only one class"),
        ({"AD": [0], "CN": [0]}, "AD:MCI", "no subject is labelled 'MCI'. The labels are AD, CN"),
        ({"AD": [0], "CN": [0]}, "AD", "two or more different classes"),
        ({str(number): [0] for number in range(30)}, None, "the limit is 20"),
    ],
)
def test_impossible_tasks_name_the_cause(schedules, name, message):
    with pytest.raises(InputError, match=message):
        task_of(tidy(schedules, subjects=2), name)


def test_folds_are_those_of_scikit_learn():
    table = tidy(dict.fromkeys(["AD", "MCI", "CN"], (0,)), subjects=23)
    task = task_of(table.assign(label=np.random.default_rng(0).permutation(table["label"]))[:-4])
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=7).split(task.y, task.y)
    tests = [np.flatnonzero(fold_of == fold).tolist() for fold_of in outer_folds(task, 5, 3, 7) for fold in range(5)]
    assert tests == [test.tolist() for _, test in splits]
