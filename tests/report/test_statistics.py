import numpy as np
import pandas as pd
import pytest
from cohorts import task_of, tidy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score

from longmark.study.metrics import auc
from longmark.study.reporting import performance, subjects
from longmark.study.reporting.outcome import Outcome

METHOD = "mean+logistic"


def test_the_area_under_the_drawn_curve_is_the_reported_auc(simulated):
    hits = performance.roc(Outcome(simulated, 0), METHOD, 0)
    reported = simulated.summary.set_index("method").loc[METHOD, "auc"]
    assert np.trapezoid(hits, performance.FALSE_ALARMS) == pytest.approx(reported, abs=0.003)


def test_confusion_and_subgroups_agree_with_scikit_learn(simulated, simulation):
    outcome, rows = Outcome(simulated, 0), simulated.predictions.query("method == @METHOD")
    tested = performance.Tested.of(outcome, METHOD)
    assert tested.confusion == pytest.approx(confusion_matrix(rows["label"], rows["predicted"]) / 2)
    women = rows[rows["subject"].isin(pd.read_csv(simulation / "visits.csv").query("sex == 'F'")["subject"])]
    found = performance.subgroups(outcome, tested).set_index("group").loc["Female"]
    areas = [roc_auc_score(repeat["label"] == "AD", repeat["p_AD"]) for _, repeat in women.groupby("repeat")]
    assert found["subjects"] == women["subject"].nunique()
    assert found["auc"] == pytest.approx(np.mean(areas))
    assert found["specificity"] == pytest.approx(recall_score(women["label"], women["predicted"], pos_label="CN"))


@pytest.mark.parametrize("exaggeration", [1, 2])
def test_calibration_finds_planted_overconfidence(exaggeration):
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 1.5, 20_000)
    y, claimed = (random.random(len(log_odds)) > expit(log_odds)).astype(int), expit(exaggeration * log_odds)
    curve, slope = performance.calibration(performance.Tested(y, y[None], np.dstack([claimed, 1 - claimed])))
    assert slope == pytest.approx(1 / exaggeration, abs=0.04)
    assert (curve["predicted"].between(curve["low"], curve["high"]).mean() >= 0.8) == (exaggeration == 1)


@pytest.mark.parametrize("shift", [0, 1, 2.5])
def test_subgroup_intervals_cover_the_true_auc(shift):
    y = np.repeat([0, 1], [12, 25])
    areas = auc(y, (np.random.default_rng(0).normal(size=(400, len(y))) + shift * (y == 0))[..., None])
    low, high = np.array([performance.auc_interval(a, np.array([12]), np.array([25])) for a in areas]).T
    truth = ndtr(shift / np.sqrt(2))
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) < 1


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 45), min_size=1, max_size=300))
def test_sites_are_pooled_so_that_none_is_small_and_nobody_is_lost(sizes):
    sites = pd.Series(np.repeat([f"s{k}" for k in range(len(sizes))], sizes))
    groups = [members for members in performance.pooled_sites(sites).values() if members.any()]
    assert (np.sum(groups, axis=0) == 1).all()
    assert len(groups) <= performance.MOST_SITES + 1
    assert len(groups) == 1 or min(members.sum() for members in groups) >= performance.SMALLEST_GROUP


def test_the_cohort_table_and_the_flow(simulated, simulation):
    task, visits = simulated.plan.tasks[0], pd.read_csv(simulation / "visits.csv")
    people = visits.groupby("subject").agg({"label": "last", "age": "first", "sex": "first"})
    patients, table = people[people["label"] == "AD"], subjects.cohort_table(task)
    assert table.loc["AD", "Age at baseline, mean (SD)"] == f"{patients.age.mean():.1f} ({patients.age.std():.1f})"
    assert table.loc["AD", "Female, n (%)"].startswith(f"{(patients.sex == 'F').sum()} (")
    flow = subjects.flow(task)
    assert (flow["subjects"], flow["scans"]) == (len(people), len(visits))
    assert subjects.outside(task) == {"MCI": flow["outside"]} == {"MCI": (people["label"] == "MCI").sum()}


def test_the_cohort_table_describes_no_single_person():
    table = tidy().assign(age=[81.5] + [np.nan] * 39 + [70.0] * 40)
    ages = subjects.cohort_table(task_of(table)).filter(like="Age")
    assert list(ages) == ["Age at baseline, mean (SD); unknown for 39"]
    assert list(ages.iloc[:2, 0]) == ["", "70.0 (0.0)"]
