"""Nothing about a test subject, and nothing after the landmark, may reach a score."""

import pickle

import numpy as np
import pandas as pd
import pytest
from cohorts import aucs, task_of, tidy

import longmark
from longmark.models.method_names import parse_method, parse_methods
from longmark.options.study import TrainingOptions
from longmark.pipeline.training import Training
from longmark.validation.outer_fold import run_fold
from longmark.validation.plan import Fold, Plan
from longmark.validation.splitters import StratifiedFolds

CHANCE = 0.35, 0.62  # on noise, cross-validated AUC errs low more often than high
QUICK = {"folds": 4, "repeats": 1, "inner_folds": 2, "jobs": 1}


def test_wide_noise_scores_at_chance():
    table = tidy({"AD": [0, 6], "CN": [0, 6]}, subjects=100, features=400)
    methods = "auto,baseline+ss-hmfss,enriched+lasso,mean-slope+svm,last+laplacian,coordinates+knn,mean+mlp"
    assert aucs(longmark.evaluate(table, methods=methods, **QUICK)).between(*CHANCE).all()


def test_screening_noise_genotypes_scores_at_chance():
    simulation = longmark.simulate(subjects=240, snps=1500)
    first = simulation.visits.drop_duplicates("subject")[["subject"]]
    labels = first.assign(label=np.random.default_rng(0).choice(["case", "control"], len(first)))
    results = longmark.evaluate(labels, genotypes=simulation.genotypes, methods="auto,baseline+svm", **QUICK)
    assert aucs(results).between(*CHANCE).all()
    assert results.summary["brier"].max() < 0.27  # the inner folds screen too, so calibration is not fooled


def test_one_person_under_two_ids_shares_a_fold():
    table = tidy(subjects=100, features=40)
    twice = pd.concat([table, table.assign(subject="copy of " + table["subject"])])
    results = longmark.evaluate(twice, methods="baseline+knn(n_neighbors=1)", **QUICK)
    folds = results.predictions.groupby(results.predictions["subject"].str.removeprefix("copy of "))["fold"]
    assert folds.nunique().max() == 1
    assert aucs(results).iloc[0] < 0.7


def test_coarse_scores_that_agree_by_chance_link_nobody():
    table = tidy(subjects=300, features=3)
    assert longmark.read_cohort(table.round(0)).groups is None


def test_relatives_share_a_fold():
    table = tidy(subjects=90, features=40)
    table["family"] = table["label"] + (np.arange(180) // 3).astype(str)
    features = table.filter(regex=r"f\d").columns
    table[features] = table.groupby("family")[features].transform("first") + 0.1 * table[features]
    assert aucs(longmark.evaluate(table, methods="baseline+knn(n_neighbors=1)", **QUICK)).iloc[0] > 0.9
    results = longmark.evaluate(table, methods="baseline+knn(n_neighbors=1)", group="family", **QUICK)
    assert results.predictions.merge(table[["subject", "family"]]).groupby("family")["fold"].nunique().max() == 1
    assert aucs(results).iloc[0] < 0.7


@pytest.fixture(scope="module")
def simulation():
    simulation = longmark.simulate(subjects=200, snps=300)
    return simulation.visits, simulation.genotypes.to_frame()


def _spoiled(visits, genotypes, subjects):
    """Other labels, measures, covariates, sites, schedules and genotypes for these subjects."""
    visits, genotypes = visits.copy(), genotypes.copy()
    theirs = visits["subject"].isin(subjects)
    visits.loc[theirs, "label"] = visits.loc[theirs, "label"].map({"AD": "CN", "CN": "AD", "MCI": "MCI"})
    visits.loc[theirs, visits.select_dtypes("float").columns] *= 1.7
    visits.loc[theirs, "site"] = visits["site"].iloc[0]
    rows = np.flatnonzero(genotypes.index.isin(subjects))
    genotypes.iloc[rows] = 2 - genotypes.iloc[rows]
    return visits, genotypes


@pytest.mark.parametrize("method", ["auto", "coordinates+ss-hmfss"])
def test_test_subjects_change_nothing_that_their_fold_learns(simulation, method):
    options, learned = TrainingOptions(ancestry=2, max_snps=20, inner_folds=2), []
    reading = {"site": "site", "covariates": "age,sex"}
    task = task_of(longmark.read_cohort(*simulation, **reading), "AD:CN")
    tested = np.concatenate([task.inside[::4], task.outside[::4]])
    trained = np.setdiff1d(np.arange(len(task.cohort)), tested)
    for tables in (simulation, _spoiled(*simulation, task.sample.cohort.subjects.index[tested])):
        other = task_of(longmark.read_cohort(*tables, **reading), "AD:CN")
        pipeline = Training(other, trained, options).fit(parse_method(method)).pipeline
        learned.append(pickle.dumps(pipeline))
    assert learned[0] == learned[1]


def test_a_test_subject_changes_no_other_prediction_of_its_fold(simulation):
    task, results = task_of(longmark.read_cohort(*simulation), "AD:CN"), []
    splitter = StratifiedFolds(3, 1, 0)
    assigned = splitter.assign(task)
    changed = task.sample.cohort.subjects.index[np.flatnonzero(assigned[0] == 0)[:10]]
    for tables in (simulation, _spoiled(*simulation, changed)):
        other, options = task_of(longmark.read_cohort(*tables), "AD:CN"), TrainingOptions(inner_folds=2)
        plan = Plan([other], [parse_methods("auto,enriched+ss-hmfss")], splitter, [assigned], 0, options, [[]])
        results.append(run_fold(plan, Fold(0, 0, 0, 0)))
    for before, after in zip(results[0].methods, results[1].methods, strict=True):
        pd.testing.assert_frame_equal(before.predictions[10:], after.predictions[10:], check_exact=True)
        np.testing.assert_array_equal(before.importance["importance"], after.importance["importance"])
        assert not np.allclose(before.predictions["p_AD"][:10], after.predictions["p_AD"][:10])


def test_scans_after_the_landmark_change_nothing(simulation):
    visits = simulation[0]
    spoiled = visits.copy()
    spoiled.loc[visits["month"] > 15, ["icv", *visits.columns[-90:]]] *= 3
    options = {"task": "pMCI:sMCI", "landmark": 12, "horizon": 12, "methods": "mean-slope+svm", **QUICK}
    pd.testing.assert_frame_equal(*(longmark.evaluate(table, **options).predictions for table in (visits, spoiled)))


def test_who_has_genotypes_does_not_reveal_the_class():
    table = tidy(subjects=150, features=2)
    calls = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.3, (190, 30))).add_prefix("rs")
    calls.insert(0, "subject", table["subject"][:190])
    results = longmark.evaluate(table, genotypes=calls, methods="auto,mean+svm,mean+bayes,mean+knn", **QUICK)
    assert aucs(results).drop("missing").between(*CHANCE).all()
    assert aucs(results)["missing"] > 0.8
    assert any("mean+knn uses no variant" in note for note in results.notes)
