from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from longmark.cohort import History, Modality, Visits
from longmark.cohort.visits import offsets_of
from longmark.options.study import TrainingOptions
from longmark.preprocessing import preparation
from longmark.preprocessing.combat import ComBat
from longmark.preprocessing.preparation import Preparation
from longmark.preprocessing.regression import Regression
from longmark.preprocessing.representations import REPRESENTATIONS
from longmark.solvers.quantiles import QUANTILES, QuantileMap

NAN = np.nan


def history_of(values, months, counts, kinds="other", **context):
    visits = Visits(np.array(values, dtype=float), np.array(months, dtype=float), offsets_of(np.array(counts)))
    features, rows = pd.DataFrame({"kind": kinds}, [f"f{j}" for j in range(visits.values.shape[1])]), range(len(months))
    modality = Modality(features, visits, pd.DataFrame(context, rows), pd.DataFrame(index=rows))
    return History(modality, replace(visits, values=np.array(rows)), np.full(len(counts), NAN))


def ragged(subjects=60, missing=0.15, seed=0, **context):
    """Some subjects have no visit, and those of stratum 1 have more. The last feature never varies within a subject."""
    random, strata = np.random.default_rng(seed), np.arange(subjects) % 2
    counts = random.integers(0, 4 + 3 * strata)
    owners = np.repeat(np.arange(subjects), counts)
    values = random.normal(size=(subjects, 4))[owners] + random.normal(size=(len(owners), 4)) * [0.3, 0.3, 0.3, 0]
    values[:, 1:][random.random((len(owners), 3)) < missing] = NAN
    months = 12.0 * (np.arange(len(owners)) - offsets_of(counts)[owners])
    return history_of(values, months, counts, **context), strata


def prepare(history, strata, harmonize=False, **options):
    return Preparation.fit(history, strata, strata == 0, TrainingOptions(**options), harmonize)


def represent(name, history, strata, linear=True, guarded=True, harmonize=False):
    prepared = prepare(history, strata, harmonize).transform(history)
    return REPRESENTATIONS[name].fit(prepared, strata, linear=linear, guarded=guarded), prepared


def test_combat_matches_neurocombat():
    """The expected values are neuroCombat 0.2.12's, for invented data."""
    table = pd.read_csv(Path(__file__).parents[1] / "fixtures" / "study" / "neurocombat.csv")
    values, site = table.filter(like="raw").to_numpy(copy=True), table["site"].to_numpy()
    ComBat.fit(values, site, np.arange(len(site))).apply(values, site)
    np.testing.assert_allclose(values, table.filter(like="harmonised"), atol=1e-4)


def test_combat_leaves_constant_columns_lone_scans_and_new_sites_alone():
    values = np.random.default_rng(0).normal(size=(41, 6)) + np.repeat([0, 3, 9], [20, 20, 1])[:, None]
    values[:, 0], values[3, 1] = 7.0, NAN
    site = np.repeat(["a", "b", "lone"], [20, 20, 1])
    combat, harmonised = ComBat.fit(values, site, np.arange(41)), np.vstack([values, values[:1]])
    combat.apply(harmonised, np.append(site, "new"))
    np.testing.assert_allclose(harmonised[:, 0], 7)
    np.testing.assert_array_equal(harmonised[40:], values[[40, 0]])
    assert abs(np.nanmean(harmonised[:20, 1:]) - harmonised[20:40, 1:].mean()) < 0.1
    assert np.isnan(harmonised).sum() == 1


def test_sites_are_harmonised_when_asked_for_or_when_they_follow_the_class():
    values, strata = np.random.default_rng(0).normal(size=(80, 3)), np.arange(80) % 2
    mixed, following = (
        history_of(values, np.zeros(80), np.ones(80, int), site=np.array(["a", "b"], object)[codes])
        for codes in (np.arange(80) // 40, strata)
    )
    assert prepare(mixed, strata).combat is None
    assert prepare(mixed, strata, harmonize=True).combat.sites == ("a", "b")
    assert "ComBat" in prepare(following, strata).notes(["x", "y", "z"])[0]


def test_covariates_are_regressed_out_despite_gaps():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(70, 5, 200), "sex": random.choice(["F", "M"], 200), "same": 1.0})
    values = np.outer(table["age"], [2, -1, 0]) + np.outer(table["sex"] == "M", [5, 5, 0]) + 3
    values[:20, 1] = NAN
    Regression.fit(values, table, np.ones(3, dtype=bool)).apply(values, table)
    np.testing.assert_allclose(np.nanstd(values, axis=0), 0, atol=1e-8)


def test_head_size_slopes_come_from_the_controls_and_touch_only_volumes():
    sizes, strata = np.random.default_rng(1).normal(1.5e6, 1e5, 60), np.arange(60) % 2
    values = np.outer(sizes * np.where(strata == 0, 0.002, 0.001), [1, 1])
    history = history_of(values, np.zeros(60), np.ones(60, int), ["volume", "other"], head_size=sizes)
    np.testing.assert_allclose(prepare(history, strata).head_size.slopes, [[0.002, 0]])
    assert prepare(history, strata, adjust_head_size=False).head_size is None


def test_a_constant_counts_at_its_first_value():
    history = history_of([[1, NAN], [2, 5], [3, 9], [4, 7]], [0, 6, 12, 0], [3, 1], ["other", "constant"])
    prepared = prepare(history, np.array([0, 1])).transform(history)
    np.testing.assert_allclose(prepared.visits.values[:, 1], [-1, NAN, NAN, 1])


def test_the_quantiles_are_numpys():
    X = ragged()[0].visits().values
    np.testing.assert_allclose(QuantileMap.fit(X).knots, np.nanquantile(X, QUANTILES, axis=0))


def test_summaries_of_rows_from_two_tables():
    """The first subject's features were measured a month apart, twice; then the first feature alone."""
    values = [[1, NAN], [NAN, 4], [2, NAN], [NAN, 8], [6, NAN], [-1, -4], [-1, -4]]
    history, strata = history_of(values, [0, 1, 12, 13, 24, 0, 12], [5, 2]), np.array([0, 1])
    expected = {"baseline": [1, 1], "last": [6, 1.5], "mean": [3, 1.5], "mean-slope": [3, 1.5, 2.5, 0.25]}
    for name, columns in expected.items():
        representation, prepared = represent(name, history, strata, guarded=False)
        np.testing.assert_allclose(representation.columns(prepared).values[0], columns)


@pytest.mark.parametrize("linear", [True, False])
@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_columns_are_centred_and_each_member_depends_on_no_other(name, linear, monkeypatch):
    history, strata = ragged(200)
    strata[:20] = -1
    representation, prepared = represent(name, history, strata, linear)
    columns = representation.transform(prepared)
    np.testing.assert_allclose(columns.values[20:].mean(axis=0), 0, atol=1e-9)
    assert not columns.values[prepared.visits.counts == 0].any()
    features, parts = representation.describe(list("abcd"))
    assert len(features) == columns.values.shape[1]
    assert ("d", "slope") not in zip(features, parts, strict=True)

    monkeypatch.setattr(preparation, "BLOCK", 50)
    members = np.arange(199, 0, -3)
    apart = representation.transform(prepare(history, strata).transform(history.take(members)))
    np.testing.assert_allclose(apart.draw(1.0), columns.take(members).draw(1.0), atol=1e-6)


@pytest.mark.parametrize("unit", [1e160, 1e-300])
def test_the_unit_of_a_feature_changes_nothing(unit):
    rows = len(ragged()[0].rows.months)
    sizes, sites = np.random.default_rng(0).normal(9, 1, rows), np.resize(np.array(["a", "b"], object), rows)
    history, strata = ragged(kinds="volume", head_size=sizes, site=sites)
    columns = []
    for factor in (1, unit):
        history.modality.visits.values[:] *= factor
        representation, prepared = represent("trajectory", history, strata, harmonize=True)
        columns.append(representation.transform(prepared).values)
    np.testing.assert_allclose(*columns, atol=1e-6)


@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_a_modality_that_nobody_in_the_task_has_gives_zeros(name):
    history, strata = ragged()
    representation, prepared = represent(name, history, np.where(history.rows.counts > 0, -1, strata), linear=False)
    assert not representation.transform(prepared).values.any()


def test_the_level_is_that_at_the_landmark():
    random = np.random.default_rng(0)
    levels, slopes, years = random.normal(size=(300, 1)), random.normal(-0.2, 0.2, (300, 1)), np.arange(4)
    values = (levels + slopes * years + random.normal(0, 0.05, (300, 4))).reshape(-1, 1)
    history = history_of(values, np.tile(12 * years, 300), np.full(300, 4))
    representation, prepared = represent("trajectory", history, np.arange(300) % 2)
    early = replace(prepared, visits=prepared.visits.where(prepared.visits.months <= 12))
    found = [representation.transform(replace(early, landmarks=np.full(300, 12.0 * t))).values[:, 0] for t in (1, 3)]
    assert np.corrcoef(np.ravel(found), np.ravel([levels + slopes, levels + 3 * slopes]))[0, 1] > 0.95
