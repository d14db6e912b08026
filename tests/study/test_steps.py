from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import task_of, tidy
from hypothesis import given, settings
from hypothesis import strategies as st

from longmark.cohort import ArrayDosages, Genotypes, Visits
from longmark.cohort.visits import offsets_of
from longmark.options.study import TrainingOptions
from longmark.study.steps import screening
from longmark.study.steps.combat import ComBat
from longmark.study.steps.regression import Regression
from longmark.study.steps.representations import Last, MeanSlope
from longmark.study.steps.schedule import Schedule, learn_schedule
from longmark.study.training import Training


def training_on(table, **options):
    task = task_of(table)
    return Training(task, task.labelled, task.unlabelled, TrainingOptions(**options))


def test_combat_matches_neurocombat():
    """The expected values are neuroCombat 0.2.12's, for invented data."""
    table = pd.read_csv(Path(__file__).parents[1] / "fixtures" / "study" / "neurocombat.csv")
    values, site = table.filter(like="raw").to_numpy(copy=True), table["site"].to_numpy()
    ComBat.fit(values, site, np.arange(len(site))).apply(values, site)
    np.testing.assert_allclose(values, table.filter(like="harmonised"), atol=1e-4)


def test_combat_leaves_constant_columns_lone_scans_and_new_sites_alone():
    values = np.random.default_rng(0).normal(size=(41, 6)) + np.repeat([0, 3, 9], [20, 20, 1])[:, None]
    values[:, 0], values[3, 1] = 7.0, np.nan
    site = np.repeat(["a", "b", "lone"], [20, 20, 1])
    combat, harmonised = ComBat.fit(values, site, np.arange(41)), np.vstack([values, values[:1]])
    combat.apply(harmonised, np.append(site, "new"))
    np.testing.assert_allclose(harmonised[:, 0], 7)
    np.testing.assert_array_equal(harmonised[40:], values[[40, 0]])
    assert abs(np.nanmean(harmonised[:20, 1:]) - harmonised[20:40, 1:].mean()) < 0.1
    assert np.isnan(harmonised).sum() == 1


def test_covariates_are_regressed_out_despite_gaps():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(70, 5, 200), "sex": random.choice(["F", "M"], 200), "same": 1.0})
    values = np.outer(table["age"], [2, -1, 0]) + np.outer(table["sex"] == "M", [5, 5, 0]) + 3
    values[:20, 1] = np.nan
    Regression.fit(values, table, np.ones(3, dtype=bool)).apply(values, table)
    np.testing.assert_allclose(np.nanstd(values, axis=0), 0, atol=1e-8)


def test_head_size_weights_come_from_the_controls_and_touch_only_volumes():
    table = tidy(subjects=50).rename(columns={"f0": "hippocampus_volume", "f1": "thickness"})
    table["icv"] = np.random.default_rng(1).normal(1.5e6, 1e5, 100)
    table["hippocampus_volume"] += table["icv"] * np.where(table["label"] == "CN", 0.002, 0.001)
    slopes = training_on(table).preparation.head_size.slopes[0]
    assert slopes[0] == pytest.approx(0.002, rel=0.01)
    assert not slopes[1:].any()
    assert training_on(table, adjust_head_size=False).preparation.head_size is None


def test_representations_and_imputation():
    table = tidy({"AD": [0, 5, 18], "CN": [0, 5, 18]}, subjects=5, features=2)
    table.loc[0, "f1"] = np.nan
    training = training_on(table)
    first = (table.loc[:2, ["f0", "f1"]].to_numpy() - training.preparation.mean) / training.preparation.scale
    mean_and_slope = MeanSlope().transform(training.scans)[0]
    np.testing.assert_allclose(
        mean_and_slope[:3], [*np.nanmean(first, axis=0), 12 * np.polyfit([0, 5, 18], first[:, 0], 1)[0]]
    )
    np.testing.assert_allclose(Last().transform(training.scans)[0], first[2])
    assert training.scans.baseline[0, 1] == 0


def test_the_common_schedule_keeps_the_shared_visits():
    task = task_of(tidy({"AD": [0, 6, 12, 24], "MCI": [0, 6, 12, 18, 24, 36], "CN": [0, 6, 12, 24, 36]}, jitter=0.7))
    schedule = learn_schedule(task.sample.scans, task.y)
    assert schedule.by == "time"
    np.testing.assert_allclose(schedule.months, [6, 12, 24], atol=1)
    assert (schedule.apply(task.sample.scans).counts == 4).all()


def test_equal_schedules_are_left_whole():
    task = task_of(tidy({"AD": [0, 7, 15], "CN": [0, 7, 15]}))
    assert learn_schedule(task.sample.scans, task.y) == Schedule()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.sets(st.integers(0, 60), max_size=6), min_size=6, max_size=30), st.integers(0, 9))
def test_any_schedule_keeps_every_baseline(months, seed):
    flat = np.array([month for own in months for month in sorted(own)], dtype=float)
    scans = Visits(np.arange(len(flat)), flat, offsets_of(np.array([len(own) for own in months])))
    y = (scans.counts + np.random.default_rng(seed).integers(0, 2, len(months)) > 3).astype(int)
    kept = learn_schedule(scans, y).apply(scans)
    np.testing.assert_array_equal(kept.values[kept.baselines], scans.baselines)


def genotypes_of(counts):
    variants = pd.DataFrame({"id": [f"v{i}" for i in range(counts.shape[1])], "chromosome": "1"})
    return Genotypes(variants, np.arange(len(counts)), ArrayDosages(counts.astype(np.float32)))


def test_quality_control_and_the_screen(monkeypatch):
    random = np.random.default_rng(0)
    counts = random.binomial(2, 0.3, (600, 400)).astype(float)
    y = (counts[:, 10] + counts[:, 300] + random.normal(size=600) > 1.2).astype(int)
    counts[:100, 0], counts[:, 1], counts[:, 2] = np.nan, np.arange(600) < 3, 1 - (np.arange(600) < 30)
    whole = screening.screen(genotypes_of(counts), y, np.arange(600) % 3, TrainingOptions(max_snps=20))
    assert whole.passed == 397
    assert {"v10", "v300"} <= set(whole.variants.names)
    assert [columns.shape for columns in whole.columns] == [(600, 20)] * 4
    np.testing.assert_allclose(whole.variants.transform(counts[:, whole.positions]), whole.columns[-1], atol=1e-5)
    monkeypatch.setattr(screening, "BLOCK_CALLS", 600 * 7)
    in_blocks = screening.screen(genotypes_of(counts), y, np.arange(600) % 3, TrainingOptions(max_snps=20))
    assert in_blocks.variants.names == whole.variants.names


def test_ancestry_components_remove_stratification():
    random, population = np.random.default_rng(0), np.arange(400) % 2
    counts = random.binomial(2, random.uniform(0.3, 0.7, (2, 300))[population]).astype(float)
    for components, allowed in ((0, (0.3, 1)), (1, (0, 0.1))):
        options = TrainingOptions(ancestry=components, max_snps=10)
        screened = screening.screen(genotypes_of(counts), population, np.arange(400) // 200, options)
        columns = screened.variants.transform(counts[:, screened.positions])
        assert allowed[0] < np.abs(np.corrcoef(population, columns.T)[0, 1:]).max() < allowed[1]
