"""Forecasts and estimates of a score, through the public functions."""

import numpy as np
import pandas as pd
import pytest
from cohorts import task_of

import longmark
from longmark.errors import InputError

QUICK = {"folds": 3, "repeats": 1, "jobs": 1}
FORECAST = {"task": "forecast:score", "landmark": 12, "horizon": "12,24,36"}


def declining(subjects=150, months=(0, 12, 24, 36, 48), seed=0):
    """The score falls at each subject's own pace, which `marker` shows at any visit. `noise` shows nothing."""
    random, shape = np.random.default_rng(seed), (subjects, len(months))
    level, pace = random.normal(50, 5, (subjects, 1)), random.normal(2, 2, (subjects, 1))
    columns = {
        "subject": np.repeat([f"s{seed}-{number:04}" for number in range(subjects)], len(months)),
        "month": np.tile(months, subjects),
        "score": level - pace * np.array(months) / 12 + random.normal(0, 2, shape),
        "marker": pace + random.normal(0, 1, shape),
        "noise": random.normal(size=shape),
    }
    return pd.DataFrame({name: np.ravel(values) for name, values in columns.items()})


def errors(results):
    return results.summary.set_index("method")["mae"]


def scored(predictions, truth, score="score"):
    table = predictions.merge(truth, on=["subject", "month"])
    return table.assign(error=table[score] - table["predicted"], covered=table[score].between(table.low, table.high))


@pytest.fixture(scope="module")
def model():
    return longmark.fit(declining(300), jobs=1, **FORECAST)


@pytest.fixture(scope="module")
def study():
    return longmark.evaluate(declining(), methods="auto,trajectory+ridge", **FORECAST, **QUICK)


def test_a_forecast_finds_the_marker_and_beats_carrying_forward(study):
    assert errors(study)[["auto", "trajectory+ridge"]].max() < 0.65 * errors(study)["carry-forward"]
    markers = study.biomarkers.query("method == 'auto'").set_index("feature")
    assert markers.loc["score", "importance"] > markers.loc["marker", "importance"] > markers.loc["noise", "importance"]
    assert markers.loc[["score", "marker"], "direction"].tolist() == [1, -1]


def test_each_later_visit_is_forecast_once_and_the_control_is_the_last_value(study):
    table, rows = declining(), study.predictions.query("method == 'carry-forward'").sort_values(["subject", "month"])
    assert list(rows)[-6:] == ["subject", "month", "observed", "predicted", "low", "high"]
    np.testing.assert_allclose(rows[["month", "observed"]], table.query("month > 12")[["month", "score"]])
    np.testing.assert_allclose(rows["predicted"], table.query("month == 12")["score"].repeat(3))


def test_intervals_cover_new_subjects_and_widen_with_time_and_a_short_history(model):
    new, widths = declining(1500, seed=1), {}
    for landmark in (0, 12):
        table = scored(longmark.predict(model, new.query("month <= @landmark")), new)
        assert table.groupby("month")["covered"].mean().between(0.84, 0.96).all()
        widths[landmark] = (table["high"] - table["low"]).groupby(table["month"] - landmark).mean()
        assert widths[landmark].is_monotonic_increasing
    assert (widths[0] > widths[12]).all()


def test_no_value_after_the_landmark_moves_a_forecast():
    def with_volumes(table):
        random = np.random.default_rng(len(table))
        icv = 1.5e6 + 1e5 * random.normal(size=len(table))
        return table.assign(
            icv=icv, hippocampus=icv / 400 + 50 * table["score"], MMSE=random.integers(20, 31, len(icv))
        )

    new, features = with_volumes(declining(20, (0, 12, 12.1, 24), seed=1)), ["score", "marker", "icv", "hippocampus"]
    for task in ("forecast:score", "forecast:hippocampus"):
        model = longmark.fit(with_volumes(declining(60)), jobs=1, **FORECAST | {"task": task})
        later, earlier = new.copy(), new.copy()
        later.loc[new["month"] > 12, features] *= 1.1
        later.loc[new["month"] > 12, ["noise", "MMSE"]] = np.nan
        earlier.loc[new["month"] == 12, features] *= 1.1
        expected = longmark.predict(model, new.query("month <= 12"))
        pd.testing.assert_frame_equal(longmark.predict(model, later, landmark=12), expected)
        assert (longmark.predict(model, earlier, landmark=12)["predicted"] != expected["predicted"]).all()


@pytest.mark.parametrize("options", [FORECAST, {"task": "estimate:score"}])
def test_noise_is_predicted_as_well_as_by_the_mean_and_no_better(options):
    table, random = declining(200), np.random.default_rng(1)
    table = table.join(pd.DataFrame(random.normal(size=(len(table), 20))).add_prefix("f"))
    results = longmark.evaluate(table.assign(score=random.normal(size=len(table))), methods="auto", **options, **QUICK)
    rows = results.predictions.query("method == 'auto'")
    assert 0.985 < errors(results)["auto"] / rows["observed"].abs().mean() < 1.06


def test_a_schedule_that_follows_the_score_does_not_give_an_estimate_away():
    table, random = declining(200), np.random.default_rng(2)
    ill = table["subject"].str[-1].astype(int) % 2 == 1
    ageing = {name: random.normal(size=len(table)) + table["month"] / 48 for name in ("marker", "noise")}
    table = table.assign(score=random.normal(size=len(table)) - 4 * ill, **ageing)[~ill | (table["month"] <= 12)]
    options = {"task": "estimate:score", "methods": "auto", **QUICK}
    assert longmark.evaluate(table, **options).summary["r2"].max() < 0.05
    assert longmark.evaluate(table.assign(marker=table["marker"] + 3 * ill), **options).summary["r2"].max() > 0.4


def test_forecasts_stay_on_the_scale():
    table = declining().assign(score=lambda own: (own["score"] - 22).round().clip(0, 30))
    predictions = longmark.predict(longmark.fit(table, jobs=1, **FORECAST), table.query("month <= 12"))
    assert predictions["high"].max() == 30
    assert (predictions["low"] >= 0).all()
    assert predictions["predicted"].between(predictions["low"], predictions["high"]).all()


def test_a_study_with_one_follow_up_forecasts_sensibly_at_other_times(caplog):
    table = declining(200, (0, 24))
    table["month"] += (table["month"] > 0) * np.random.default_rng(0).uniform(-0.2, 0, len(table))
    model, new = longmark.fit(table, task="forecast:score", horizon=120, jobs=1), declining(300, (0, 6, 12), seed=1)
    found = scored(longmark.predict(model, new.query("month < 12"), horizon=6), new)
    assert found["error"].abs().mean() < 2.8  # the change of all 24 months would give 3.7
    assert "neither teach nor check a forecast of 120" in caplog.text
    with pytest.raises(InputError, match="up to 24 months ahead"):
        longmark.predict(model, new, horizon=120)


def test_predict_counts_from_the_latest_visit_and_a_stored_model_agrees(model, tmp_path):
    new = declining(3, (0, 7, 19), seed=1).drop(index=2)
    new.loc[6:, "score"] = np.nan
    model.save(tmp_path / "model.zip")
    predictions = longmark.predict(tmp_path / "model.zip", new, horizon="6,18")
    assert predictions["month"].tolist() == [13, 25, 25, 37, 25, 37]
    assert predictions["predicted"].isna().tolist() == [False] * 4 + [True] * 2
    assert predictions["flags"].iloc[-1].startswith("no score to start from")
    pd.testing.assert_frame_equal(predictions, longmark.predict(model, new, horizon="6,18"))
    pd.testing.assert_frame_equal(predictions[:2], longmark.predict(model, new[:2], horizon="6,18"))


def test_an_estimate_uses_no_test_score_unless_it_is_named_and_is_validated_at_predict():
    def tested(table):
        return table.assign(MMSE=25 - table["marker"] + table["noise"], ADAS13=10 + table["marker"] - table["noise"])

    table, new = (tested(declining(80, (0, 12), seed)).drop(columns=["score", "noise"]) for seed in (0, 1))
    model = longmark.fit(table, task="estimate:mmse", jobs=1)
    assert model.features == ("marker",)
    assert "ADAS13" in longmark.fit(table, task="estimate:MMSE", features="+ADAS13", jobs=1).features
    predictions = longmark.predict(model, new)
    assert predictions.attrs["validation"]["r2"]["value"] > 0.6
    pd.testing.assert_frame_equal(predictions, longmark.predict(model, new.drop(columns="MMSE")))


def test_a_variant_that_speeds_decline_is_found():
    table, random = declining(200, (0, 12, 24)), np.random.default_rng(3)
    counts, subjects = random.binomial(2, 0.4, (200, 40)), table["subject"].unique()
    calls = pd.DataFrame(np.array(["AA", "AG", "GG"])[counts]).add_prefix("rs").assign(subject=subjects)
    table["score"] -= counts[:, 7].repeat(3) * table["month"] / 4
    importance = longmark.fit(table, genotypes=calls, task="forecast:score", jobs=1).importance
    assert next(name for name in importance if name.startswith("rs")) == "rs7"


@pytest.mark.parametrize("name", ["forecast:score", "estimate:marker"])
def test_a_permutation_hands_over_whole_outcomes(name):
    table = declining(12)
    table["month"] += np.repeat(np.arange(12), 5)  # each subject starts at another time
    task = task_of(table, name)
    donors = np.roll(task.inside, 1)
    own, given = task.test_cases(donors), task.permuted(donors).test_cases(task.inside)
    assert own.table["observed"].tolist() == given.table["observed"].tolist()


def test_a_permutation_test_runs_and_resumes(tmp_path):
    options = {"methods": "last+ridge", "permutations": 2, **FORECAST, **QUICK}
    first, again = (longmark.evaluate(declining(45), tmp_path, **options) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, again.predictions)
    tests = first.comparisons.query("question == 'permutation' and method == 'last+ridge'")
    assert tests["p"].tolist() == pytest.approx([1 / 3])


def test_those_who_cannot_be_scored_are_counted_and_still_teach():
    table = declining(12)
    number, month = table.index // 5, table["month"]
    gone = ((number < 3) & (month > 12)) | ((number == 3) & (month < 24)) | ((number == 4) & month.between(24, 36))
    task = task_of(table[~gone], "forecast:score", landmark=12, horizon=24)
    assert task.outside_because == {
        "never came back": 3,
        "no score by the landmark": 1,
        "came back only after the horizon": 1,
    }
    everyone = np.arange(12)
    assert set(task.training_cases(task.learning_sample(everyone)).subjects) == set(everyone)
    fewer = task.without(everyone % 2 == 0, "not chosen")
    assert set(fewer.training_cases(fewer.learning_sample(everyone)).subjects) == set(everyone[1::2])


def test_by_default_a_forecast_starts_from_each_subjects_whole_baseline():
    scores = declining(9).drop(columns="marker").query("subject != 's0-0000' or month > 0")
    task = task_of([scores, declining(9, (1,))[["subject", "month", "marker"]]], "forecast:score")
    assert task.sample.landmarks.tolist() == [12] + [1] * 8
    assert task.horizons == (12, 24, 36)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (declining(30), {"task": "forecast:"}, "needs the name of a column"),
        (declining(30), {"task": "forecast:memory"}, "memory"),
        (declining(30), {"task": "forecast:score", "landmark": 60}, "from month 0 to 48; change --landmark"),
        (declining(30), {"task": "forecast:score", "horizon": 3}, "30 came back only after the horizon"),
        (declining(30, (0,)), {"task": "forecast:score"}, "Try estimate:score"),
        (declining(30).assign(score=1.0), {"task": "forecast:score"}, "is 1 at every visit"),
        (declining(30).assign(age=70), {"task": "forecast:age"}, "a fact about the subject"),
        (declining(30).iloc[:, :3], {"task": "estimate:score"}, "has no features"),
        (declining(30), {"task": "estimate:score", "method": "carry-forward"}, "none to carry forward"),
        (declining(30), {"task": "estimate:score", "covariates": "score"}, "would leak"),
        (declining(5), {"task": "forecast:score"}, "at least 9 subjects"),
        (declining(30).eval("score = score * 1e160"), {"task": "forecast:score"}, "Rescale it"),
    ],
)
def test_bad_input_gets_a_short_error(table, options, message):
    with pytest.raises(InputError, match=message):
        longmark.fit(table, jobs=1, **options)


def test_a_small_cohort_falls_back_on_the_last_value_where_nothing_beats_it():
    table, random = declining(40), np.random.default_rng(0)
    table["score"] = (3 * random.normal(size=(40, 1)) + random.normal(size=(40, 5)).cumsum(axis=1)).ravel()
    found = errors(longmark.evaluate(table, methods="auto", **FORECAST, **QUICK))
    assert found["auto"] < 1.02 * found["carry-forward"]


def test_the_control_of_an_estimate_of_age_does_not_know_the_age():
    table = declining(60, (0,)).eval("age = score + 20").drop(columns="score").assign(sex=["F", "M"] * 30)
    assert errors(longmark.evaluate(table, task="estimate:age", methods="baseline+ridge", **QUICK)).min() > 2
