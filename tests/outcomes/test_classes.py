from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import aucs, task_of, tidy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import RepeatedStratifiedKFold

import longmark
from longmark import InputError
from longmark.validation.splitters import StratifiedFolds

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


HISTORY_COHORT = longmark.read_cohort(history_table())


def labels(task):
    return {task.sample.cohort.subjects.index[i]: task.classes[task.strata[i]] for i in task.inside}


def test_progression_never_calls_the_unknown_stable():
    task = task_of(history_table(), "pMCI:sMCI")
    expected = {"converts": "pMCI", "converts just after": "pMCI", "converts later": "sMCI", "reverts": "sMCI"}
    assert labels(task) == expected
    assert (task.sample.schedule.counts == 1).all()
    assert task.outside_because == {"outcome at the horizon unknown": 2, "not MCI at the landmark": 1}
    assert "converts later" not in labels(task_of(history_table(), "pMCI:sMCI", strict_stable=True))


def test_the_landmark_moves_the_horizon_and_the_scans():
    task = task_of(history_table(), "pmci:smci", landmark=12)
    assert labels(task) == {"converts": "pMCI", "gap": "pMCI", "declines": "pMCI"}
    assert task.sample.schedule.months.max() == 13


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
    assert len(task.sample.schedule.months) == len(table) - 1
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
        ({"AD": [0], "CN": [0]}, "AD:MCI", "no subject is labelled 'MCI'. The labels are AD and CN"),
        ({"AD": [0], "CN": [0]}, "AD", "two or more different classes"),
        ({f"c{number}": [0] for number in range(30)}, None, "the limit is 20"),
        ({str(number): [0] for number in range(16)}, None, "forecast:COLUMN or estimate:COLUMN"),
    ],
)
def test_impossible_tasks_name_the_cause(schedules, name, message):
    with pytest.raises(InputError, match=message):
        task_of(tidy(schedules, subjects=2), name)


def test_folds_are_those_of_scikit_learn():
    table = tidy(dict.fromkeys(["AD", "MCI", "CN"], (0,)), subjects=23)
    task = task_of(table.assign(label=np.random.default_rng(0).permutation(table["label"]))[:-4])
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=7).split(task.strata, task.strata)
    tests = [
        np.flatnonzero(fold_of == fold).tolist()
        for fold_of in StratifiedFolds(5, 3, 7).assign(task)
        for fold in range(5)
    ]
    assert tests == [test.tolist() for _, test in splits]


def test_nothing_taken_at_or_after_conversion_predicts_it():
    diagnoses = pd.DataFrame(
        {"subject": ["a", "a", "b", "b"], "month": [0, 2, 0, 24], "label": ["MCI", "AD", "MCI", "MCI"]}
    )
    scans = pd.DataFrame({"subject": ["a", "b"], "month": 0, "Hippocampus_L": [3.0, 4.0]})
    fluid = pd.DataFrame({"subject": ["a", "b"], "month": 2.5, "PTAU": [50.0, 20.0]})
    assert list(task_of([diagnoses, scans, fluid], "pMCI:sMCI").sample.rows["csf"].counts) == [0, 1]


def test_a_label_is_never_later_than_the_last_measure():
    table = history_table()
    table.loc[(table["subject"] == "converts") & (table["month"] == 24), "volume"] = np.nan
    task = task_of(table, "AD:MCI", landmark=24)
    assert labels(task) == {"converts later": "MCI"}
    assert task.outside_because["whose diagnosis changed after their last measure"] == 1


def test_among_keeps_one_diagnosis_at_the_landmark():
    assert set(labels(task_of(history_table(), "CN:MCI", landmark=0, among="control"))) == {"declines"}
    with pytest.raises(InputError, match="--among FTD: no subject"):
        task_of(history_table(), "CN:MCI", among="FTD")


@pytest.mark.parametrize(("effect", "expected"), [(0, (0.35, 0.65)), (1.5, (0.8, 1))])
def test_young_controls_are_set_aside_and_the_disease_is_still_found(effect, expected):
    table, random = tidy(subjects=200, effect=effect), np.random.default_rng(0)
    table["age"] = np.where((table["label"] == "CN") & (table.index % 2 == 0), 0, 40) + random.uniform(20, 50, 400)
    table["f3"] += table["age"] / 10
    options = {"methods": "baseline+logistic", "features": "f*", "repeats": 1, "jobs": 1}
    results = longmark.evaluate(table, **options)
    assert expected[0] < aucs(results).iloc[0] < expected[1]
    assert "outside the ages that the classes share (6" in str(results.plan.tasks[0])
    assert aucs(longmark.evaluate(table, match_ages=False, **options)).iloc[0] > 0.68


def test_small_cohorts_of_like_ages_lose_nobody():
    for seed in range(30):
        table = tidy(subjects=12).assign(age=np.random.default_rng(seed).normal(70, 8, 24))
        assert len(task_of(table).inside) == 24


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(
        st.sampled_from(
            ["AD", "mci", "pMCI", "sMCI", "time-to", "forecast", "estimate", "volume", "event", ":", " ", "*", "\x00"]
        ),
        max_size=5,
    )
)
def test_any_task_name_gives_a_task_or_a_message(parts):
    with suppress(InputError):
        assert task_of(HISTORY_COHORT, "".join(parts)).metrics


def test_a_late_entry_counts_from_its_first_visit():
    table = history_table()
    late = table.assign(month=table["month"] + 40 * (table["subject"] == "converts"))
    assert labels(task_of(late, "pMCI:sMCI")) == labels(task_of(table, "pMCI:sMCI"))


def test_other_dementia_is_a_class_only_if_named_or_needed():
    table = tidy({"AD": [0], "CN": [0], "other dementia": [0]}, subjects=12)
    task = task_of(table)
    assert task.classes == ("AD", "CN") and task.outside_because == {"other dementia": 12}
    assert task_of(table, "other dementia:CN").counts.tolist() == [12, 12]
    assert task_of(table[table["label"] != "AD"]).classes == ("other dementia", "CN")


def test_among_takes_a_list_of_labels_that_hold_commas():
    table = tidy({"AD": [0], "MCI, amnestic": [0], "CN": [0]}, subjects=12).assign(event=[0, 1] * 18, event_month=20)
    text = longmark.inspect(table, task="time-to:event", among=["MCI, amnestic"], horizon=20)
    assert "6 with the event within 20 months, 6 others" in text
