import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, every_outcome
from sklearn.metrics import roc_auc_score

import longmark
from longmark import InputError
from longmark.validation.statistics import corrected_mean, resampled_mean, weighted_mean

QUICK = {"methods": "baseline+logistic", "task": "AD:CN", "features": "f*", "jobs": 1}


@pytest.mark.parametrize(("task", "model", "metric", "least"), OUTCOMES)
def test_each_site_is_held_out_in_turn(task, model, metric, least):
    table = every_outcome(180, sites=6)
    results = longmark.evaluate(table, task=task, methods=f"baseline+{model}", split="site", jobs=1)
    sites = results.predictions["subject"].map(table.groupby("subject")["site"].first())
    assert (sites == "site " + results.predictions["fold"].astype(str)).all()
    best, own = results.summary.iloc[0], results.site_metrics.query("method == 'baseline+' + @model", engine="python")
    headline = results.plan.tasks[0].headline
    assert best[metric] > least and best["low"] < best[headline] < best["high"]
    assert own["subjects"].sum() == 180 and (own["low"] < own["high"]).all()
    assert results.site_spread.iloc[0]["sd"] == pytest.approx(own[headline].std())


def test_sites_with_one_class_or_no_name():
    table = every_outcome(200, sites=3)
    number = table["subject"].str[-4:].astype(int)
    table["site"] = table["site"].mask((number < 30) & (table["label"] == "AD"), "clinic").mask(number >= 195)
    results = longmark.evaluate(table, split="site", permutations=2, **QUICK)
    sites = results.site_metrics.query("method == 'baseline+logistic'").set_index("site")
    folds = results.predictions.query("method == 'baseline+logistic' and fold > 0").groupby("fold")
    areas = [roc_auc_score(own["label"] == "AD", own["p_AD"]) for _, own in folds]
    assert np.isnan(sites.loc["clinic", "auc"]) and sites.loc["clinic", "sensitivity"] > 0.5
    assert results.summary["auc"][0] == pytest.approx(np.average(areas, weights=folds.size()))
    assert "one kind of outcome" in str(results.notes) and "only trained on: 5 subjects" in str(results.notes)
    assert results.comparisons.query("question == 'chance'")["p_holm"].iloc[0] < 0.001
    assert "these sites alone" in results.plan.splitter.describe(results.plan.tasks[0])


def test_nothing_of_a_held_out_site_or_its_relatives_is_learned():
    table = every_outcome(120).assign(family=lambda own: own["subject"].str[-4:].astype(int).clip(lower=9))
    related = (table["site"] == "site 0") | (table["family"] == 9)
    other = table.assign(label=table["label"].mask(related, table["label"].map({"AD": "CN", "CN": "AD"})))
    studies = (longmark.evaluate(own, split="site", group="family", site="site", **QUICK) for own in (table, other))
    pd.testing.assert_series_equal(*(own.predictions.query("fold == 0")["p_AD"] for own in studies))


@pytest.mark.parametrize("options", [{"split": "site"}, {"group": "site", "folds": 2}, {"folds": 2}])
def test_only_sites_that_were_trained_on_count_as_harmonised(options):
    results = longmark.evaluate(every_outcome(120), site="site", **QUICK | options)
    assert results.harmonised(0) == (options == {"folds": 2}) == ("tested as measured" not in str(results.notes))
    assert "famil" not in results.plan.splitter.describe(results.plan.tasks[0])


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (lambda table: "one", "needs two sites"),
        (lambda table: table["label"].map({"AD": "clinic", "CN": "town"}), "none can be scored"),
        (lambda table: table["site"].mask(table["label"] == "AD", "site 0"), "without site 'site 0'"),
    ],
)
def test_impossible_splits_are_refused(site, message):
    with pytest.raises(InputError, match=message):
        longmark.evaluate(every_outcome(60).assign(site=site), split="site", **QUICK)


@pytest.mark.parametrize("between", [0.0, 0.1])
def test_intervals_cover_with_unequal_sites(between):
    random, sizes = np.random.default_rng(0), np.array([400, 300, 200, 150, 100, 60, 20, 10, 5, 5])
    draws = random.normal(size=(1000, len(sizes))) * np.sqrt(between**2 + 0.25 / sizes)
    estimates = np.array([weighted_mean(scores, sizes) for scores in draws])
    assert np.mean(estimates[:, 3] < 0.05) < 0.05
    assert np.median(estimates[:, 2] - estimates[:, 0]) < 5 * estimates[:, 0].std()


def test_equal_sites_are_ordinary_folds_and_one_is_a_plain_bootstrap():
    scores = np.random.default_rng(0).normal(size=201)
    assert weighted_mean(scores[:5], np.full(5, 20)) == pytest.approx(corrected_mean(scores[:5], 5))
    assert resampled_mean(scores, np.array([500])).high == pytest.approx(scores[0] + 1.96 * scores[1:].std(), rel=0.02)


def test_a_site_whose_relatives_are_everyone_else_is_refused():
    table = every_outcome(60, sites=2)
    table["family"] = table.groupby("site")["subject"].rank("dense")
    with pytest.raises(InputError, match="in a --group with its subjects, AD:CN has 0 AD, 0 CN"):
        longmark.evaluate(table, split="site", group="family", **QUICK)


def test_the_interval_of_a_difference_stays_within_the_range_of_its_metric():
    results = longmark.evaluate(
        every_outcome(16), **QUICK | {"methods": "mean+svm,mean+tree", "folds": 2, "repeats": 1}
    )
    intervals = results.comparisons.query("metric == 'auc'")[["low", "high"]]
    assert intervals.abs().max(axis=None) == 1


def test_a_model_gives_each_note_once():
    model = longmark.fit(every_outcome(60), task="AD:CN", site="site", jobs=1)
    assert str(model.notes).count("ComBat") == 1
