"""Each guard closes its leak, which is open without it, and keeps real signal."""

import numpy as np
import pandas as pd
import pytest
from cohorts import aucs

import longmark

YEARS = np.arange(4)


def cohort(stays=(4, 4), gaps=(0, 0), level=0.0, decline=0.0, ageing=0.0, noise=0.2, subjects=600, seed=0):
    """Patients and controls attend `stays` years (a fifth, the other's) and lack a share `gaps` of their cells."""
    random, ill = np.random.default_rng(seed), np.arange(subjects) % 2 == 0
    X = random.normal(size=(subjects, 1, 12)) + random.normal(0, noise, (subjects, 4, 12)) - ageing * YEARS[:, None]
    X[ill, :, :4] -= level + decline * YEARS[:, None]
    X[random.random(X.shape) < np.where(ill, *gaps)[:, None, None]] = np.nan
    subject, year = np.nonzero(np.where(ill ^ (random.random(subjects) < 0.2), *stays)[:, None] > YEARS)
    ids = {"subject": [f"s{i:04}" for i in subject], "month": 12 * year, "label": np.where(ill[subject], "AD", "CN")}
    return pd.DataFrame(ids).join(pd.DataFrame(X[subject, year]).add_prefix("f"))


def areas(table, methods, **options):
    methods = methods.split()
    return aucs(longmark.evaluate(table, methods=methods, folds=3, repeats=1, inner_folds=2, jobs=1, **options))[
        methods
    ]


def test_ageing_does_not_reveal_the_schedule():
    table = cohort(stays=(2, 4), ageing=1)
    assert (areas(table, "mean+svm", match_visits=False) > 0.7).all()
    assert (areas(table, "auto mean+svm last+svm mean-slope+svm enriched+svm trajectory+svm") < 0.61).all()


def test_spread_does_not_reveal_the_schedule():
    table = cohort(stays=(1, 4), noise=2)
    assert (areas(table, "mean-slope+bayes", match_visits=False) > 0.7).all()
    assert (areas(table, "auto mean-slope+bayes enriched+bayes coordinates+bayes trajectory+tree") < 0.61).all()


def test_a_feature_that_is_a_clock_does_not_reveal_the_schedule():
    table = cohort(stays=(2, 4))
    table["years_smoked"] = 30 + 7 * table.groupby("subject")["f0"].transform("first") + table["month"] / 12
    assert (areas(table, "auto mean-slope+svm") < 0.61).all()


def test_correlated_slopes_do_not_reveal_the_schedule():
    table = cohort(stays=(1, 4))
    pace = np.random.default_rng(1).normal(0, 0.3, 600)[pd.factorize(table["subject"])[0]]
    table.iloc[:, 3:] += np.c_[pace * table["month"] / 12]
    assert (areas(table, "auto trajectory+knn") < 0.61).all()


def test_a_missed_baseline_does_not_reveal_the_class():
    table = cohort(ageing=0.5)
    late = (table["label"] == "AD") & (table["subject"] > "s0100")
    assert (areas(table[~late | (table["month"] > 12)], "auto mean+svm") < 0.61).all()


def test_decline_is_found_despite_drop_out():
    assert (areas(cohort(stays=(3, 4), decline=0.25, ageing=0.2), "auto mean-slope+svm trajectory+svm") > 0.9).all()


def coded(table):
    features = table.filter(regex=r"^f\d")
    return table.assign(**(features > 0.5).astype(float).where(features.notna()))


def test_gaps_in_coded_features_do_not_reveal_the_class():
    table = coded(cohort(stays=(1, 1), gaps=(0.4, 0.05)))
    assert (areas(table, "baseline+bayes", match_visits=False) > 0.7).all()
    assert (areas(table, "auto baseline+bayes mean+tree") < 0.61).all()


def test_features_with_gaps_keep_their_signal():
    assert (areas(cohort(stays=(1, 1), gaps=(0.4, 0.05), level=1.5), "auto baseline+bayes") > 0.85).all()


@pytest.mark.parametrize(("level", "low", "high"), [(0, 0.4, 0.61), (1.5, 0.75, 1)])
def test_a_site_that_follows_the_class_is_harmonised_by_default(level, low, high):
    table = cohort(stays=(1, 1), level=level)
    second = (table["label"] == "AD") ^ (np.random.default_rng(1).random(len(table)) < 0.2)
    table.iloc[:, 3:] += np.outer(second, np.resize([1.0, -1.0], 12))
    assert areas(table.assign(site=np.where(second, "a", "b")), "auto mean+svm").between(low, high).all()


@pytest.mark.parametrize(("level", "shares", "low", "high"), [(0, (0.8, 0.2), 0.4, 0.61), (1.5, (0.5, 0.5), 0.78, 1)])
def test_a_modality_counts_by_its_values_and_not_by_who_has_it(level, shares, low, high):
    table = cohort(stays=(1, 1), level=level)
    lacking = np.random.default_rng(1).random(len(table)) > np.where(table["label"] == "AD", *shares)
    table[["f0", "f1", "f2", "f3"]] = np.exp(table[["f0", "f1", "f2", "f3"]]).mask(pd.Series(lacking), axis=0)
    assert areas(table, "auto", modalities={"csf": ["f0", "f1", "f2", "f3"]}).between(low, high).all()


@pytest.fixture(scope="module")
def model():
    return longmark.fit(cohort(level=1, decline=0.6, subjects=300), method="auto")


def test_one_scan_is_predicted_as_by_a_baseline_model(model):
    new = cohort(stays=(1, 1), level=1, seed=1)
    baseline_model = longmark.fit(cohort(stays=(1, 1), level=1, subjects=300), method="auto")
    ill = new["label"].to_numpy() == "AD"
    ours, theirs = (longmark.predict(one, new.drop(columns="label"))["p_AD"] for one in (model, baseline_model))
    assert np.mean((ours - ill) ** 2) < np.mean((theirs - ill) ** 2) + 0.02


def test_every_scan_of_a_new_subject_counts(model):
    new = pd.DataFrame(0.0, range(6), [f"f{j}" for j in range(12)])
    new.iloc[4:, :4] = -2.5
    new = new.assign(subject=np.repeat(["steady", "worse"], 3), month=[0, 48, 60] * 2)
    chances = longmark.predict(model, new).set_index("subject")["p_AD"]
    assert chances["steady"] < 0.2
    assert chances["worse"] > 0.8
