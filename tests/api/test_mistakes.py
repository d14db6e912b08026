"""What users really do: other spellings and units, options that cannot apply, and files in the way."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import every_outcome, tidy

import longmark
from longmark import InputError

QUICK = {"methods": "mean+svm", "folds": 2, "repeats": 1, "inner_folds": 2, "jobs": 1}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("longmark.report.write_report", lambda *arguments, **keywords: None)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    hand, clinic = random.choice(["Left", "Right"], 80), random.choice(["Oslo", "Bergen"], 80)
    return tidy(effect=1).assign(age=random.normal(70, 5, 80), hand=hand, clinic=clinic)


@pytest.fixture(scope="module")
def model(table):
    return longmark.fit(table, method="enriched+svm", covariates="age,hand", site="clinic")


def test_classes_sites_and_levels_match_in_any_case(model, table):
    expected = longmark.predict(model, table)
    found = longmark.predict(model, table.assign(**{c: table[c].str.swapcase() for c in ("label", "hand", "clinic")}))
    pd.testing.assert_frame_equal(found, expected)
    assert found.attrs["validation"]["auc"] == expected.attrs["validation"]["auc"]


def test_a_covariate_in_other_units_is_refused_or_flagged(model, table):
    in_months = table.assign(age=table["age"] * 12)
    with pytest.raises(InputError, match="'age' seems to be in other units"):
        longmark.predict(model, in_months)
    assert "out of range: age" in longmark.predict(model, in_months[:1])["flags"][0]


def test_an_empty_feature_is_named(model, table, caplog):
    assert (longmark.predict(model, table.assign(f1=np.nan))["flags"] == "features imputed: 1").all()
    assert "No subject has a value for f1" in caplog.text


def test_a_model_of_a_cohort_keeps_its_adjustments(model, table):
    cohort = longmark.read_cohort(table, covariates="age,hand", site="clinic")
    found = longmark.predict(longmark.fit(cohort, method="enriched+svm"), table)
    pd.testing.assert_frame_equal(found, longmark.predict(model, table))


@pytest.mark.parametrize("option", [{"group": "clinic"}, {"genotypes": "calls.bed"}])
def test_a_cohort_is_not_read_again(table, option):
    with pytest.raises(InputError, match="to read_cohort instead"):
        longmark.evaluate(longmark.read_cohort(table), **option)


def test_no_option_is_silently_ignored(model, table, caplog):
    for command, option in [(longmark.fit, "folds"), (longmark.enrich, "ancestry")]:
        with pytest.raises(InputError, match=f"no use for --{option}"):
            command(table, **{option: 3})
    with pytest.raises(InputError, match="no use for --seed"):
        longmark.predict(model, table, seed=0)
    longmark.evaluate(table, horizon=36, ancestry=2, **QUICK)
    assert "--horizon has no effect" in caplog.text
    assert "--ancestry has no effect" in caplog.text


def test_labels_that_are_not_classes_do_not_stop_enrichment(table, caplog):
    assert len(longmark.enrich(table.assign(label=np.arange(80)))) == 80
    assert "do not form classes" in caplog.text


def test_a_users_file_is_not_taken_for_a_validation(model, table, tmp_path):
    theirs = tmp_path / "cohort.validation.csv"
    theirs.write_text("subject\n")
    longmark.predict(model, table.drop(columns="label"), tmp_path / "cohort.csv")
    with pytest.raises(InputError, match="not from longmark"):
        longmark.predict(model, table, tmp_path / "cohort.csv")
    assert theirs.read_text() == "subject\n"
    longmark.predict(model, table, tmp_path / "ours.csv")
    longmark.predict(model, table.drop(columns="label"), tmp_path / "ours.csv")
    assert not (tmp_path / "ours.validation.csv").exists()


def test_a_users_checkpoints_stay(table, tmp_path):
    (tmp_path / ".checkpoints").mkdir()
    longmark.evaluate(table, tmp_path, **QUICK)
    assert (tmp_path / ".checkpoints").exists()


def test_a_rerun_asks_for_genotypes_that_were_in_memory(tmp_path):
    simulation = longmark.simulate(tmp_path, subjects=60, snps=20)
    first = longmark.evaluate(tmp_path / "visits.csv", tmp_path / "out", genotypes=simulation.genotypes, **QUICK)
    with pytest.raises(InputError, match="Give the genotypes again"):
        longmark.evaluate(config=tmp_path / "out" / "study.toml")
    again = longmark.evaluate(config=tmp_path / "out" / "study.toml", genotypes=simulation.genotypes, jobs=1)
    pd.testing.assert_frame_equal(again.predictions, first.predictions)


def test_a_tilde_means_home(table, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path)))
    table.to_csv(tmp_path / "visits.csv", index=False)
    (tmp_path / "mine.toml").write_text('data = "~/visits.csv"')
    longmark.evaluate(config="~/mine.toml", out="~/study", **QUICK)
    assert (tmp_path / "study" / "metrics.csv").exists()
    with pytest.raises(InputError, match="is an input"):
        longmark.enrich(tmp_path / "visits.csv", "~/visits.csv")


@pytest.mark.parametrize(
    "line", ["subject = 3", 'long_stream = "no"', "record = {in_memory = 1}", "seed = 1" + "0" * 400], ids=len
)
def test_a_study_file_with_a_wrong_kind_of_value_is_refused(table, tmp_path, line):
    (tmp_path / "study.toml").write_text(line)
    with pytest.raises(InputError, match=line.split()[0]):
        longmark.evaluate(table, config=tmp_path / "study.toml")


def test_a_model_whose_parts_do_not_fit_is_refused(model, tmp_path):
    pipeline, block = model.pipeline, model.pipeline.blocks[-1]

    def with_representation(**fields):
        changed = replace(block, representation=replace(block.representation, **fields))
        return {"pipeline": replace(pipeline, blocks=(*pipeline.blocks[:-1], changed))}

    for change in [
        {"pipeline": replace(pipeline, link=replace(pipeline.link, classes=("AD", "MCI", "CN")))},
        {"pipeline": replace(pipeline, link=replace(pipeline.link, landmark="soon"))},
        {"modalities": {name: features[1:] for name, features in model.modalities.items()}},
        {"reading": {"colour": "red"}},
        {"limits": None},
        with_representation(mean=block.representation.mean * np.nan),
    ]:
        replace(model, **change).save(tmp_path / "edited")
        with pytest.raises(InputError, match="do not fit together"):
            longmark.load_model(tmp_path / "edited")
    with pytest.raises(InputError, match="n_components must be"):
        with_representation(n_components=10**9)


def test_each_task_runs_the_methods_that_suit_it():
    tasks, options = "AD:CN,time-to:event", QUICK | {"methods": "mean+svm,last+cox"}
    results = longmark.evaluate(every_outcome(), task=tasks, **options)
    ran = results.summary[results.summary["method"].str.contains("+", regex=False)]
    assert ran[["task", "method"]].to_numpy().tolist() == [["AD:CN", "mean+svm"], ["time-to:event", "last+cox"]]
    assert any("Skipped last+cox for AD:CN" in note for note in results.notes)
    with pytest.raises(InputError, match="cannot take the task time-to:event"):
        longmark.evaluate(every_outcome(), task=tasks, **QUICK)


def test_fewer_folds_are_advised_only_where_they_would_help():
    with pytest.raises(InputError, match="Lower --folds"):
        longmark.evaluate(tidy(subjects=4))
    with pytest.raises(InputError, match=r"Give more subjects.*Outside the task: 3 MCI"):
        longmark.evaluate(tidy({"AD": [0], "CN": [0], "MCI": [0]}, subjects=3), task="AD:CN")


def test_a_horizon_changes_nothing_for_a_model_of_classes(caplog):
    old, new = tidy(effect=2), tidy(effect=2, seed=1)
    model = longmark.fit(old, method="mean+svm")
    assert longmark.predict(model, new, horizon=36).equals(longmark.predict(model, new))
    assert "--horizon has no effect" in caplog.text
    with pytest.raises(InputError, match="not a Cohort"):
        longmark.predict(model, longmark.read_cohort(new))


def test_a_column_is_named_by_text():
    with pytest.raises(InputError, match="subject cannot be 0"):
        longmark.read_cohort(tidy(), subject=0)


def test_an_enriched_table_has_a_label_only_for_classes():
    assert "label" in longmark.enrich(every_outcome(), task="AD:CN")
    assert "label" not in longmark.enrich(every_outcome(), task="forecast:score")


def test_a_quoted_format_version_is_not_taken_for_a_newer_one(tmp_path):
    (tmp_path / "study.toml").write_text('format_version = "2"\ndata = "visits.csv"')
    with pytest.raises(InputError, match="format_version = 2, unquoted"):
        longmark.inspect(config=tmp_path / "study.toml")
