import numpy as np
import pandas as pd
import pytest
from cohorts import task_of, tidy
from scipy.special import expit
from sklearn.metrics import confusion_matrix

from longmark.outcomes.classes import class_summaries
from longmark.validation import subjects
from longmark.validation.task_results import TaskResults

METHOD = "mean+logistic"


def test_the_area_under_the_drawn_curve_is_the_reported_auc(simulated):
    hits = class_summaries.roc(TaskResults(simulated, 0).predictions(METHOD), "AD")
    reported = simulated.summary.set_index("method").loc[METHOD, "auc"]
    assert np.trapezoid(hits, hits.index) == pytest.approx(reported, abs=0.004)


@pytest.mark.parametrize("seed", range(5))
def test_confusion_counts_add_up_to_the_classes(seed):
    labels, called = np.repeat(list("abc"), [149, 193, 7]), np.random.default_rng(seed).choice(list("abc"), 2 * 349)
    table = pd.DataFrame({"repeat": np.repeat([0, 1], 349), "label": np.tile(labels, 2), "predicted": called})
    counts = class_summaries.mean_confusion(table, list("abc"))
    assert list(counts.sum(axis=1)) == [149, 193, 7]
    assert np.abs(counts - confusion_matrix(table["label"], called) / 2).max(axis=None) <= 1


@pytest.mark.parametrize("exaggeration", [1, 2])
def test_calibration_shows_planted_overconfidence(exaggeration):
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 1.5, 20_000)
    label = np.where(random.random(len(log_odds)) < expit(log_odds), "a", "b")
    table = pd.DataFrame({"repeat": 0, "label": label, "p_a": expit(exaggeration * log_odds)})
    curve = class_summaries.calibration_curve(table, "ab")
    assert (curve["predicted"].between(curve["low"], curve["high"]).mean() >= 0.6) == (exaggeration == 1)


def test_planted_features_stand_out_with_their_signs_and_noise_does_not(study):
    table = tidy({"AD": [0, 12], "CN": [0, 12]}, subjects=100, features=60, effect=1)
    table["f1"] *= -1
    table["f2"] += 1.5 * (table["label"] == "AD") * (table["month"] - 6) / 6
    found = study(table, "mean-slope+logistic", repeats=3).biomarkers.set_index("feature")
    assert (
        list(found.loc[["f0", "f1", "f2"], "direction"])
        == list(np.sign(found.loc[["f0", "f1", "f2"], "z"]))
        == [1, -1, 1]
    )
    assert found.loc["f2", "change"] > 0.7 > 0.3 > found.loc["f0", "change"]
    assert (found.loc[["f0", "f1", "f2"], "q"] < 1e-4).all()
    assert (found["q"] < 0.05).sum() <= 5


def test_the_scores_of_noise_are_standard_normal_however_many_repeats(study):
    z = study(tidy(subjects=100, features=400), repeats=4).biomarkers["z"]
    assert z.std() == pytest.approx(1, abs=0.12)


def test_the_cohort_table_and_the_flow(simulated, simulation):
    task, visits = simulated.plan.tasks[0], pd.read_csv(simulation / "visits.csv")
    people = visits.groupby("subject").agg(first=("label", "first"), label=("label", "last"), age=("age", "first"))
    patients, studied = people[people["label"] == "AD"], people[people["label"] != "MCI"]
    age = subjects.cohort_table(task, {}).loc["Age at baseline, mean (SD)", "AD"]
    assert age == f"{patients.age.mean():.1f} ({patients.age.std():.1f})"
    assert list(subjects.flow(task, {})["subjects"]) == [len(people), len(studied) - len(people), len(studied)]
    assert class_summaries.changed_class(task) == (studied["first"] != studied["label"]).sum() > 0


def test_missing_values_by_feature():
    table = tidy({"AD": [0, 6], "CN": [0, 6]}, subjects=10)
    table.loc[:4, "f3"] = np.nan
    found = subjects.predictors(task_of(table)).set_index("feature")
    assert list(found.loc["f3", ["unmeasured", "missing"]]) == [2, 5 / 40]
    assert not found.drop("f3")[["unmeasured", "missing"]].any(axis=None)


def test_the_cohort_table_describes_no_single_person():
    table = tidy().assign(age=[81.5] + [np.nan] * 39 + [70.0] * 40)
    ages = subjects.cohort_table(task_of(table), {}).filter(like="Age", axis=0)
    assert list(ages.index) == ["Age at baseline, mean (SD); unknown for 39"]
    assert list(ages.iloc[0, :2]) == ["", "70.0 (0.0)"]
