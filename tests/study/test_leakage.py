"""Nothing about a test subject, and nothing about the visit schedule, may reach a score."""

import numpy as np
import pandas as pd
import pytest
from cohorts import aucs, task_of, tidy

import longmark
from longmark.options.study import TrainingOptions
from longmark.study.archive import write_archive
from longmark.study.folds import Fold, Plan, run_fold
from longmark.study.methods import REPRESENTATIONS, parse_method, parse_methods
from longmark.study.splits import outer_folds
from longmark.study.training import Training

CHANCE = 0.35, 0.62  # on noise, cross-validated AUC errs low more often than high
QUICK = {"folds": 4, "repeats": 1, "inner_folds": 2, "jobs": 1}
EVERY_REPRESENTATION = [f"{name}+{model}" for name in REPRESENTATIONS for model in ("logistic", "bayes", "tree")]
SCHEDULES = {
    "more visits": {"AD": [0, 6, 12], "CN": [0, 6, 12, 18, 24, 36]},
    "other times": {"AD": [0, 3, 6, 9, 12], "CN": [0, 20, 40, 60, 80]},
    "none in one class": {"AD": [0], "CN": [0, 6, 12, 24, 36]},
}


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


@pytest.mark.parametrize("schedules", SCHEDULES.values(), ids=SCHEDULES)
def test_noise_on_different_schedules_scores_at_chance(schedules):
    table = tidy(schedules, subjects=150, features=20, jitter=1.0)
    table["age"] = 70 + table.groupby("subject")["f0"].transform("first") + table["month"] / 12
    scores = aucs(longmark.evaluate(table, methods=["auto", *EVERY_REPRESENTATION], **QUICK))
    assert scores["visits"] > 0.99
    assert scores.drop("visits").between(*CHANCE).all()
    assert aucs(longmark.evaluate(table, methods="mean-slope+bayes", match_visits=False, **QUICK)).iloc[0] > 0.9


@pytest.mark.parametrize("months", [[0, 12, 24, 36, 48], [0, 40, 60, 80]], ids=["some times shared", "none shared"])
def test_ageing_does_not_reveal_a_schedule(months):
    table = tidy({"AD": [0, 6, 12, 18, 24], "CN": months}, subjects=150, drift=1.0, jitter=1.0)
    scores = aucs(longmark.evaluate(table, methods="auto,last+svm,mean-slope+svm", **QUICK))
    assert scores.drop("visits").between(*CHANCE).all()


def test_a_site_that_follows_the_class_is_harmonised_away():
    table, random = tidy(subjects=200, features=30), np.random.default_rng(0)
    table["scanner"] = np.where(random.random(400) < np.where(table["label"] == "AD", 0.85, 0.15), "a", "b")
    table.loc[table["scanner"] == "a", table.filter(regex=r"f\d").columns] += random.normal(size=30)
    assert aucs(longmark.evaluate(table, methods="baseline+svm", **QUICK)).iloc[0] > 0.75
    assert aucs(longmark.evaluate(table, methods="baseline+svm", site="scanner", **QUICK)).iloc[0] < 0.6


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
def test_test_subjects_change_nothing_that_their_fold_learns(simulation, method, tmp_path):
    options, learned = TrainingOptions(ancestry=2, max_snps=20, inner_folds=2), []
    reading = {"site": "site", "covariates": "age,sex"}
    task = task_of(longmark.read_cohort(*simulation, **reading), "AD:CN")
    tested, trained = task.labelled[::4], np.setdiff1d(task.labelled, task.labelled[::4])
    for tables in (simulation, _spoiled(*simulation, task.sample.cohort.subjects.index[tested])):
        other = task_of(longmark.read_cohort(*tables, **reading), "AD:CN")
        pipeline = Training(other, trained, task.unlabelled, options).fit(parse_method(method)).pipeline
        write_archive(pipeline, tmp_path / "learned", "test", 1)
        learned.append((tmp_path / "learned").read_bytes())
    assert learned[0] == learned[1]


def test_a_test_subject_changes_no_other_prediction_of_its_fold(simulation):
    task, results = task_of(longmark.read_cohort(*simulation), "AD:CN"), []
    assigned = outer_folds(task, 3, 1, 0)
    changed = task.sample.cohort.subjects.index[task.labelled[assigned[0] == 0][:10]]
    for tables in (simulation, _spoiled(*simulation, changed)):
        other, options = task_of(longmark.read_cohort(*tables), "AD:CN"), TrainingOptions(inner_folds=2)
        plan = Plan([other], [parse_methods("auto,enriched+ss-hmfss")], [assigned], 3, 0, options)
        results.append(run_fold(plan, Fold(0, 0, 0, 0)))
    for before, after in zip(results[0].methods, results[1].methods, strict=True):
        np.testing.assert_array_equal(before.probabilities[10:], after.probabilities[10:])
        np.testing.assert_array_equal(before.importance, after.importance)
        assert not np.allclose(before.probabilities[:10], after.probabilities[:10])


def test_scans_after_the_landmark_change_nothing(simulation):
    visits = simulation[0]
    spoiled = visits.copy()
    spoiled.loc[visits["month"] > 15, ["icv", *visits.columns[-90:]]] *= 3
    options = {"task": "pMCI:sMCI", "landmark": 12, "horizon": 12, "methods": "mean-slope+svm", **QUICK}
    pd.testing.assert_frame_equal(*(longmark.evaluate(table, **options).predictions for table in (visits, spoiled)))


def test_enrich_cuts_a_labelled_table_to_the_common_schedule():
    table = tidy(SCHEDULES["more visits"])
    pd.testing.assert_frame_equal(longmark.enrich(table), longmark.enrich(table[table["month"] <= 12]))
    unlabelled = table.drop(columns="label")
    assert not np.allclose(longmark.enrich(unlabelled)["f0"], longmark.enrich(table)["f0"])


@pytest.mark.parametrize("gaps", ["a modality", "follow-ups", "scattered"])
def test_noise_whose_missing_values_follow_the_class_scores_at_chance(gaps):
    table = tidy(dict.fromkeys(["AD", "CN"], (0, 6, 12)), subjects=100, features=20)
    features = table.filter(regex=r"f\d").columns[1:]
    missing = {
        "a modality": np.tile(np.arange(19) < 8, (600, 1)),
        "follow-ups": np.tile(table[["month"]] > 0, 19),
        "scattered": np.random.default_rng(0).random((600, 19)) < 0.4,
    }[gaps]
    table[features] = table[features].mask(missing & (table[["label"]] == "AD").to_numpy())
    results = longmark.evaluate(table, methods="auto,mean+bayes,mean-slope+tree", **QUICK)
    assert aucs(results).between(*CHANCE).all()
    assert any("missing values follow the class" in note for note in results.notes)
    assert aucs(longmark.evaluate(table, methods="mean+bayes", match_visits=False, **QUICK)).iloc[0] > 0.7


def test_who_has_genotypes_does_not_reveal_the_class():
    table = tidy(subjects=150, features=2)
    calls = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.3, (190, 30))).add_prefix("rs")
    calls.insert(0, "subject", table["subject"][:190])
    results = longmark.evaluate(table, genotypes=calls, methods="auto,mean+svm,mean+bayes,mean+knn", **QUICK)
    assert aucs(results).between(*CHANCE).all()
    assert any("withheld from mean+bayes, mean+knn" in note for note in results.notes)


def test_a_feature_that_says_more_than_its_gaps_is_kept():
    table = tidy(subjects=150, effect=2.0)
    table.loc[:49, ["f0", "f5"]] = np.nan
    assert list(np.flatnonzero(longmark.fit(table, method="baseline+svm").preparation.gaps.left_out)) == [5]
