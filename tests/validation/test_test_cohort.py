import tomllib

import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, every_outcome, tidy

import longmark
from longmark import InputError

QUICK = {"methods": "baseline+logistic", "task": "AD:CN", "features": "f*", "jobs": 1}


def first(results):
    return results.predictions[results.predictions["method"] == results.summary["method"][0]].reset_index()


@pytest.mark.parametrize(("task", "model", "metric", "least"), OUTCOMES)
def test_the_test_cohort_is_scored_as_the_stored_model_would(task, model, metric, least):
    training, test, method = every_outcome(120), every_outcome(90, seed=1), f"baseline+{model}"
    results = longmark.evaluate(training, test=test, task=task, methods=method, jobs=1)
    stored = longmark.predict(longmark.fit(training, task=task, method=method), test).attrs["validation"]
    found = results.metrics[results.metrics["method"] == method].set_index("metric")
    assert found["mean"].to_dict() == pytest.approx({name: stored[name]["value"] for name in found.index})
    width = found.loc[metric, "high"] - found.loc[metric, "low"]
    assert found.loc[metric, "mean"] > least and 0.6 < width / (stored[metric]["high"] - stored[metric]["low"]) < 2
    assert set(results.predictions["subject"]) == set(test["subject"])
    assert results.subgroup_metrics.query("factor == 'site'")["subjects"].sum() == 90


def test_shifted_features_are_listed_and_other_units_refused():
    training, test = (every_outcome(100, seed).eval("f3 = f3 + 50") for seed in (0, 1))
    shift = longmark.evaluate(training, test=test.eval("f2 = 2 * f2 + 3"), **QUICK).feature_shift.iloc[0]
    assert (shift["feature"], round(shift["shift"]), round(shift["sd_ratio"])) == ("f2", 3, 2)
    with pytest.raises(InputError, match="--test: 'f3' seems to be in other units"):
        longmark.evaluate(training, test=test.eval("f3 = f3 * 1000"), **QUICK)
    with pytest.raises(InputError, match=r"--test: .*no column: f1"):
        longmark.evaluate(training, test=test.drop(columns="f1"), **QUICK)


def test_subjects_of_both_cohorts_are_not_tested():
    training, test = every_outcome(100), every_outcome(60, seed=1)
    copied = training[training["subject"] < "c0-0010"].assign(subject=lambda own: "new " + own["subject"])
    rescanned = training[training["subject"] >= "c0-0080"].eval("f0 = f0 + 0.05")
    results = longmark.evaluate(training, test=pd.concat([test, copied, rescanned]), **QUICK)
    assert set(results.predictions["subject"]) == set(test["subject"])
    assert "30 of the 90 test subjects overlap" in str(results.plan.tasks[0].cohort.notes)
    with pytest.raises(InputError, match="all its subjects are in the training data"):
        longmark.evaluate(training, test=training, **QUICK)


def test_cohorts_may_number_their_subjects_alike():
    training, test = (every_outcome(80, seed).assign(subject=lambda own: own["subject"].str[3:]) for seed in (0, 1))
    assert list(first(longmark.evaluate(training, test=test, **QUICK))["subject"]) == sorted(set(test["subject"]))


def test_alleles_are_aligned(tmp_path):
    def write(name, seed, swapped):
        random = np.random.default_rng(seed)
        counts, ids = random.binomial(2, 0.4, (150, 5)), [f"{name}{number}" for number in range(150)]
        label = np.where(counts[:, 1] + 0.4 * random.normal(size=150) > 0.8, "AD", "CN")
        variants = {"sid": [f"rs{i}" for i in range(5)], "chromosome": ["1"] * 5, "bp_position": list(range(1, 6))}
        variants |= {"allele_1": ["G" if swapped else "A"] * 5, "allele_2": ["A" if swapped else "G"] * 5}
        kept = slice(3, None, -1) if swapped else slice(None)
        properties = {key: own[kept] for key, own in variants.items()} | {"iid": ids, "fid": ids}
        to_bed(tmp_path / f"{name}.bed", (2 - counts if swapped else counts)[:, kept].astype("f4"), properties)
        return pd.DataFrame({"subject": ids, "label": label, "f0": random.normal(size=150)}), tmp_path / f"{name}.bed"

    from bed_reader import to_bed

    (training, genotypes), (test, others) = write("a", 0, False), write("b", 1, True)
    results = longmark.evaluate(training, genotypes=genotypes, test=test, test_genotypes=others, **QUICK)
    assert results.summary["auc"][0] > 0.85 and results.biomarkers["feature"][0] == "rs1"
    assert [own.count for own in results.plan.tasks[0].cohort.exclusions if own.unit == "variant"] == [1]


def test_the_study_file_follows_the_test_cohort(tmp_path, monkeypatch):
    monkeypatch.setattr("longmark.report.write_report", lambda *arguments: None)
    every_outcome(60).to_csv(tmp_path / "a.csv", index=False)
    every_outcome(60, seed=1).to_csv(tmp_path / "b.csv", index=False)
    results = longmark.evaluate(tmp_path / "a.csv", tmp_path / "out", test=tmp_path / "b.csv", **QUICK)
    assert tomllib.loads((tmp_path / "out/study.toml").read_text())["test"] == ["../b.csv"]
    again = longmark.evaluate(config=tmp_path / "out/study.toml", out=tmp_path / "out", jobs=1)
    pd.testing.assert_frame_equal(again.metrics, results.metrics)
    with pytest.raises(InputError, match="another study"):
        longmark.evaluate(tmp_path / "a.csv", tmp_path / "out", test=every_outcome(60, seed=2), **QUICK)


def test_a_model_recognises_its_training_subjects(tmp_path):
    training, new = every_outcome(100), every_outcome(400, seed=1)
    longmark.fit(training, tmp_path / "model", task="AD:CN", features="f*", method="mean+logistic")
    disguised = training.assign(subject="x" + training["subject"].str[::-1]).sample(frac=1, random_state=0)

    def counts(table):
        found = longmark.predict(tmp_path / "model", table).attrs["validation"]["auc"]
        return found["subjects"], found["trained_on"]

    assert counts(disguised) == (100, 100)
    assert counts(pd.concat([new, disguised[disguised["month"] == 12][:40]])) == counts(new) == (400, 0)


def test_coarse_values_are_recognised_only_as_a_whole():
    training, new = (every_outcome(200, seed).round().query("month == 0") for seed in (0, 1))
    model = longmark.fit(training, task="AD:CN", features="f0,f1", method="mean+logistic")
    assert longmark.predict(model, training[::-1]).attrs["validation"]["auc"]["trained_on"] == 200
    assert longmark.predict(model, new).attrs["validation"]["auc"]["subjects"] == 200


def test_strangers_who_answer_alike_are_not_taken_for_training_subjects():
    def questionnaire(seed):
        random = np.random.default_rng(seed)
        severity = random.normal(size=600)
        items = pd.DataFrame(1.0 * (severity[:, None] + 0.15 * random.normal(size=(600, 30)) > np.linspace(0, 2, 30)))
        return items.add_prefix("item").assign(label=np.where(severity + random.normal(size=600) > 0, "AD", "CN"))

    model = longmark.fit(questionnaire(0), method="mean+logistic")
    assert longmark.predict(model, questionnaire(1)).attrs["validation"]["auc"]["subjects"] == 600


def test_two_continuous_features_are_enough_to_recognise_a_subject():
    old, new = (tidy(features=2, effect=1, seed=seed) for seed in (0, 1))
    both = pd.concat([old, new.assign(subject="new " + new["subject"])])
    validation = longmark.predict(longmark.fit(old, method="mean+svm"), both).attrs["validation"]
    assert validation["auc"]["subjects"] == len(new)


def test_those_whom_where_left_out_of_training_are_no_external_cohort():
    table = tidy(effect=1).assign(age=60 + np.arange(80) % 20)
    model = longmark.fit(table, method="mean+svm", where="age >= 63")
    assert longmark.predict(model, table).attrs["validation"]["auc"]["trained_on"] == 68


def test_a_perfect_validation_of_a_few_subjects_is_still_uncertain():
    model = longmark.fit(tidy(effect=5), method="mean+svm")
    auc = longmark.predict(model, tidy(subjects=4, effect=5, seed=1)).attrs["validation"]["auc"]
    assert auc["value"] == 1
    assert auc["low"] < 0.9


def test_covariates_in_other_units_are_refused():
    training, test = (every_outcome(60, seed).eval("dose = 50 + f3") for seed in (0, 1))
    with pytest.raises(InputError, match="--test: 'dose' seems to be in other units"):
        longmark.evaluate(training, test=test.eval("dose = dose * 1000"), covariates="dose", **QUICK)


def test_head_size_is_needed_only_if_volumes_are_adjusted_for_it():
    training, test = (every_outcome(60, seed).eval("f_volume = 50 + f0\nicv = 1500 + f1") for seed in (0, 1))
    test = test.drop(columns="icv")
    with pytest.raises(InputError, match=r"--test: .*head size"):
        longmark.evaluate(training, test=test, **QUICK)
    assert longmark.evaluate(training, test=test, adjust_head_size=False, **QUICK).summary["auc"][0] > 0.75


def test_a_task_that_neither_cohort_allows_is_not_blamed_on_the_test_cohort():
    ours, theirs = (every_outcome(40, seed) for seed in (0, 1))
    with pytest.raises(InputError, match=r"^Task time-to:event: only 0"):
        longmark.evaluate(ours, test=theirs, task="time-to:event", horizon=10_000, jobs=1)
