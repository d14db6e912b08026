"""Times to an event: who is at risk, what is learned, and what a stored model says."""

import numpy as np
import pandas as pd
import pytest
from cohorts import task_of
from lifelines import CoxPHFitter

import longmark
from longmark.cohort import Sample
from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.outcomes.events.event_link import EventLink
from longmark.outcomes.events.event_summaries import risk_curves
from longmark.outcomes.events.event_times import endpoints
from longmark.outcomes.landmarks import stack_landmarks

QUICK = {"task": "time-to:event", "repeats": 1, "jobs": 1}


def followed(subjects=400, effect=1.0, deaths=0.0, seed=0, months=(0, 6, 12, 18, 24)):
    """Visits until an event whose hazard is exp(effect * f0) / 40, a death, or censoring. `f1` and `f2` are noise."""
    random = np.random.default_rng(seed)
    facts = pd.DataFrame(random.normal(size=(subjects, 3))).add_prefix("f")
    times = random.exponential(size=(3, subjects)) / [[1 / 100], [1 / 40], [deaths + 1e-9]]
    times[1] /= np.exp(effect * facts["f0"])
    facts = facts.assign(event=times.argmin(axis=0), event_month=times.min(axis=0))
    visits = facts.reset_index(names="subject").merge(pd.DataFrame({"month": months}), how="cross")
    visits[["f0", "f1", "f2"]] += 0.1 * random.normal(size=(len(visits), 3))
    return visits[visits["month"] < visits["event_month"]].astype({"subject": str}).reset_index(drop=True)


def histories(**labels):
    """Yearly visits of each subject, with these diagnoses."""
    rows = [(name, 12 * year, label) for name, own in labels.items() for year, label in enumerate(own.split())]
    return pd.DataFrame(rows, columns=["subject", "month", "label"]).assign(f0=np.sin(np.arange(len(rows))))


def diagnosed(visits):
    """The same cohort, with a last visit that gives its outcome as a diagnosis."""
    last = visits.drop_duplicates("subject")
    last = last[["subject"]].assign(month=last["event_month"], label=last["event"].map({0: "MCI", 1: "AD", 2: "Dead"}))
    return pd.concat([visits.drop(columns=["event", "event_month"]).assign(label="MCI"), last], ignore_index=True)


def outcomes_of(task):
    cases, ids = task.test_cases(task.inside), task.cohort.subjects.index
    inside = dict(zip(ids[task.inside], cases.table.itertuples(index=False, name=None), strict=True))
    return dict(zip(ids, task.reasons, strict=True)) | inside


HISTORIES = histories(
    a="CN CN MCI AD", b="CN CN AD", c="CN CN CN", d="MCI MCI MCI Dead", e="AD AD", f="CN CN", g="MCI MCI AD MCI"
)


def test_an_event_is_the_first_visit_with_the_diagnosis_or_a_later_stage():
    early, lost = "already had the event", "not followed after the landmark"
    to_dementia = {"a": (24, 1), "b": (12, 1), "c": (12, 0), "d": (24, 2), "e": early, "f": lost, "g": (12, 1)}
    assert outcomes_of(task_of(HISTORIES, "time-to:dementia", landmark=12)) == to_dementia
    to_mci = {"a": (24, 1), "b": (24, 1), "c": (24, 0), "d": early, "e": early, "f": (12, 0), "g": early}
    assert outcomes_of(task_of(HISTORIES, "time-to:MCI")) == to_mci


def test_a_death_competes_unless_the_event_came_first():
    deaths = HISTORIES.assign(death_month=HISTORIES["subject"].map({"a": 40, "c": 30}))
    found = outcomes_of(task_of(deaths, "time-to:AD"))
    assert (found["a"], found["c"], found["f"]) == ((36, 1), (30, 2), (12, 0))
    assert outcomes_of(task_of(deaths, "time-to:death"))["a"] == (40, 1)


def test_another_dementia_competes_with_alzheimers_but_is_a_dementia():
    visits = histories(a="MCI other-dementia AD", b="MCI AD")
    assert outcomes_of(task_of(visits, "time-to:AD")) == {"a": (12, 2), "b": (12, 1)}
    assert outcomes_of(task_of(visits, "time-to:dementia")) == {"a": (12, 1), "b": (12, 1)}


def test_visits_that_just_miss_the_landmark_are_counted():
    visits = followed(months=(0, 12.5))
    assert "--landmark 13 would take them in" in str(task_of(visits, "time-to:event", landmark=12))
    assert "Not used" not in str(task_of(visits, "time-to:event", landmark=13))


def test_net_benefit_is_what_it_would_be_without_censoring():
    random, task = np.random.default_rng(0), task_of(VISITS, "time-to:event", horizon=12)
    hazard = np.exp(random.normal(size=40_000)) / 25
    onset, lost, risk = random.exponential(1 / hazard), random.exponential(25, 40_000), -np.expm1(-12 * hazard)
    table = pd.DataFrame({"months": np.minimum(onset, lost), "event": onset < lost, "risk_12": risk})
    counted = np.mean((risk >= 0.4) * np.where(onset <= 12, 1, -0.4 / 0.6))
    assert task.decision_curve(table).set_index("threshold").at[0.4, "net_benefit"] == pytest.approx(counted, abs=0.008)


def test_training_rows_are_those_at_risk_with_a_wanted_diagnosis():
    task = task_of(HISTORIES, "time-to:AD", among="MCI")
    cases = task.training_cases(task.learning_sample(np.arange(7)))
    rows = set(zip(task.cohort.subjects.index[cases.subjects], cases.sample.landmarks, strict=True))
    assert rows == {("a", 24), ("d", 0), ("d", 12), ("d", 24), ("g", 0), ("g", 12)}
    assert (cases.sample.schedule.months <= cases.sample.landmarks[cases.sample.schedule.owners]).all()


def test_sampled_landmarks_do_not_favour_short_follow_up():
    cohort = longmark.read_cohort(followed(600, months=range(0, 60, 2)))
    sample, ends = Sample.of(cohort), cohort.subjects["event_month"].to_numpy()
    stacked = stack_landmarks(sample, ends, np.full(600, np.nan), most_each=3)
    assert len(stacked) == 1800
    assert np.median(ends[stacked.subjects]) == pytest.approx(np.median(ends[sample.schedule.owners]), rel=0.15)


def test_columns_and_diagnoses_give_one_study():
    visits, options = followed(150, deaths=0.01), {"landmark": 6, "horizon": "12,24", "methods": "last+cox"}
    by_columns = longmark.evaluate(visits, **QUICK, **options)
    by_labels = longmark.evaluate(diagnosed(visits), **QUICK | {"task": "time-to:AD"}, **options)
    columns = ["subject", "months", "event", "risk_12", "risk_24"]
    assert list(by_columns.predictions)[-5:] == columns
    pd.testing.assert_frame_equal(by_columns.predictions[columns], by_labels.predictions[columns])
    assert {"auc_12", "auc_24", "brier_12", "brier_24", "concordance"} <= set(by_columns.summary)


@pytest.mark.parametrize(("effect", "low", "high"), [(0.0, 0.42, 0.58), (1.0, 0.7, 0.9)])
def test_later_visits_give_nothing_away_and_earlier_ones_keep_their_signal(effect, low, high):
    visits = followed(900, effect, months=(0, 6, 12, 12.5, 18, 24))
    visits["f1"] += np.where(visits["month"] > 12, 5 * (visits["event_month"] < 36), 0)
    summary = longmark.evaluate(visits, **QUICK, landmark=12, horizon=24, methods="auto,last+cox").summary
    assert summary["auc_24"].between(low, high).all()


@pytest.mark.parametrize(("effect", "low", "high"), [(0.0, 0.42, 0.58), (1.0, 0.7, 0.9)])
def test_attendance_before_the_landmark_shows_in_the_control_alone(effect, low, high):
    visits = followed(900, effect, months=(0, 3, 6, 9, 12))
    visits[["f0", "f1", "f2"]] += np.random.default_rng(1).normal(scale=0.5, size=(len(visits), 3))
    visits = visits[(visits["month"] == 0) | (visits["event"] != 1) | (visits["event_month"] > 36)]
    areas = longmark.evaluate(visits, **QUICK, landmark=12, horizon=24, methods="auto").summary.set_index("method")
    assert areas.at["visits", "auc_24"] > 0.9 and low < areas.at["auto", "auc_24"] < high


@pytest.mark.parametrize("step", [None, 12])
def test_risks_are_the_true_incidence_where_half_die_first(step):
    visits, horizons = followed(4000, deaths=1 / 40, months=(0, 12, 24)), np.array([12, 24, 60])
    if step:  # events that are seen only at yearly visits
        ends = visits["event_month"] / step
        visits["event_month"] = np.where(visits["event"] > 0, np.ceil(ends), np.floor(ends)) * step
    model = longmark.fit(visits, task="time-to:event", horizon=24, method="last+cox", jobs=1)
    new = pd.DataFrame({"subject": list("abc"), "month": 0, "f0": [-1.0, 0, 1], "f1": 0.0, "f2": 0.0})
    hazard = np.exp(new[["f0"]].to_numpy()) / 40
    truth = hazard / (hazard + 1 / 40) * -np.expm1(-horizons * (hazard + 1 / 40))
    risks = longmark.predict(model, new, horizon=list(horizons)).filter(like="risk_")
    assert risks.to_numpy() == pytest.approx(truth, abs=0.045)


def test_with_one_visit_the_risks_are_those_of_lifelines_cox_model():
    visits = followed(1500, months=(0,))
    model = longmark.fit(visits, task="time-to:event", horizon="12,60", method="baseline+cox(C=1)", jobs=1)
    theirs = CoxPHFitter().fit(visits.drop(columns=["subject", "month"]), "event_month", "event")
    expected = 1 - theirs.predict_survival_function(visits, [12, 60]).T.to_numpy()
    found = longmark.predict(model, visits).set_index("subject").loc[visits["subject"], ["risk_12", "risk_60"]]
    assert np.abs(found.to_numpy() - expected).mean() < 0.01


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "model.longmark"
    longmark.fit(diagnosed(followed(deaths=0.01)), path, task="time-to:AD", among="MCI", horizon="12,36", jobs=1)
    return longmark.load_model(path)


def test_a_model_scores_those_at_risk_from_their_latest_visit(model):
    new = histories(a="MCI", b="MCI MCI MCI", c="MCI AD", d="CN CN", e="MCI Dead").assign(f1=0.0, f2=0.0)
    new["f0"] = np.where(new["subject"] == "b", 1.5, -1.0)
    found = longmark.predict(model, new, horizon="1,6,36,50").set_index("subject")
    assert found["landmark"].tolist() == [0, 24, 12, 12, 12]
    risks = found.filter(like="risk_")
    assert (risks.loc[["a", "b"]].diff(axis=1).iloc[:, 1:] > 0).all(axis=None) and (
        risks.loc["b"] > risks.loc["a"]
    ).all()
    assert risks.loc[["c", "d", "e"]].isna().all(axis=None)
    assert found.loc[["c", "d", "e"], "flags"].str.startswith("not at risk").all()
    earlier = longmark.predict(model, new, landmark=0).set_index("subject")
    assert earlier["risk_36"].notna().tolist() == [True, True, True, False, True]
    with pytest.raises(InputError, match="--horizon 900 is too far"):
        longmark.predict(model, new, horizon=900)


def test_a_model_is_validated_on_a_new_cohort_and_its_curves_end_at_its_predictions(model):
    visits = diagnosed(followed(seed=1, deaths=0.01))
    predictions = longmark.predict(model, visits, landmark=0)
    assert predictions.attrs["validation"]["auc_36"]["value"] > 0.7
    assert predictions.attrs["validation"]["observed_to_expected_36"]["value"] == pytest.approx(1, abs=0.2)
    pipeline, link = model.pipeline, model.pipeline.link
    assert isinstance(link, EventLink) and len(link.knots) < 30
    cases, _ = link.ask(Sample.of(longmark.read_cohort(visits)), TrainingOptions(landmark=0))
    curves = risk_curves(link, pipeline.predictor.scores(pipeline.columns(cases)), cases).groupby("subject")["risk"]
    assert curves.last().to_numpy() == pytest.approx(predictions["risk_36"]) and not curves.first().any()


def test_shuffled_outcomes_are_at_chance():
    task = task_of(followed(900), "time-to:event", landmark=6, horizon=24)
    donors = np.random.default_rng(0).permutation(task.inside)
    shuffled = task.permuted(donors)
    pd.testing.assert_frame_equal(shuffled.test_cases(task.inside).table, task.test_cases(donors).table)
    results = longmark.evaluate(followed(200), **QUICK, folds=2, horizon=24, methods="last+cox", permutations=9)
    assert results.comparisons.query("question == 'permutation' and method == 'last+cox'")["p"].item() == 0.1


def test_an_interrupted_study_resumes(tmp_path):
    options, counts = QUICK | {"horizon": 24, "methods": "last+cox"}, []

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        longmark.evaluate(VISITS, tmp_path, progress=interrupt, **options)
    resumed = longmark.evaluate(VISITS, tmp_path, progress=lambda done, _: counts.append(done), **options)
    assert counts[0] >= 2
    pd.testing.assert_frame_equal(resumed.predictions, longmark.evaluate(VISITS, **options).predictions)


def test_the_screen_finds_the_variant_that_brings_the_event_forward():
    visits, random = followed(500, months=(0, 12)), np.random.default_rng(2)
    first = visits.drop_duplicates("subject")
    calls = pd.DataFrame(random.binomial(2, 0.4, (500, 300)), first["subject"]).add_prefix("rs")
    calls["rs7"] = np.digitize(first["f0"], [-0.5, 0.8])
    options = {"genotypes": calls.reset_index(), "task": "time-to:event", "max_snps": 20, "jobs": 1}
    assert next(iter(longmark.fit(visits.drop(columns="f0"), **options).importance)) == "rs7"


def test_default_horizons_are_those_that_follow_up_bears():
    visits = followed()
    assert task_of(visits, "time-to:event").horizons == (24, 36, 60)
    short = visits.assign(
        event=visits["event"] * (visits["event_month"] < 30), event_month=visits["event_month"].clip(0, 30)
    )
    assert task_of(short, "time-to:event").horizons == (12, 24)


VISITS = followed(100)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (VISITS.assign(event=0), {}, "has 0 events among the 100 subjects"),
        (VISITS.assign(month=VISITS["month"] + 3, event_month=VISITS["event_month"] - 3), {}, "before the first visit"),
        (VISITS.assign(event_month=VISITS["event_month"] + VISITS["month"]), {}, "more than one time of event"),
        (VISITS, {"horizon": 300}, "only 0 of 100 subjects are followed.*Lower --horizon"),
        (VISITS, {"horizon": "0.01,24"}, "0 events within 0.01 months.*Raise --horizon"),
        (VISITS, {"landmark": 900}, "0 subjects at risk at month 900"),
        (VISITS.drop(columns="event_month"), {}, "event_month|--event-time"),
        (VISITS, {"task": "time-to:AD"}, "needs diagnoses over time.*time-to:event"),
        (HISTORIES, {"task": "time-to:PD"}, "no subject ever has that diagnosis. The labels are AD"),
        (HISTORIES, {"task": "time-to:CN"}, "must name a diagnosis to reach"),
        (HISTORIES.assign(death_month=HISTORIES["month"] + 50), {"task": "time-to:AD"}, "more than one time of death"),
        (HISTORIES.assign(death_month=5), {"task": "time-to:AD"}, "a diagnosis over a year after death"),
    ],
)
def test_bad_input_names_its_cause(data, options, message):
    with pytest.raises(InputError, match=message):
        longmark.evaluate(data, **QUICK | options)


def test_a_test_taken_days_before_a_diagnosis_does_not_make_the_event_seem_imminent():
    scans = followed(300, months=(0, 12, 24, 36, 48)).query("event == 1 and event_month < 48")
    onsets = scans.drop_duplicates("subject").assign(month=lambda own: np.ceil(own["event_month"] / 12) * 12)
    scans = pd.concat([scans.assign(label="MCI"), onsets.assign(label="AD")]).drop(columns=["event", "event_month"])

    def risk_within_a_month(lead):
        tests = scans[["subject"]].assign(month=scans["month"] - lead, MMSE=(27 - 2 * scans["f0"]).round().clip(0, 30))
        model = longmark.fit([scans, tests], task="time-to:AD", horizon=24, jobs=1)
        return longmark.predict(model, [scans, tests], landmark=0, horizon=1)["risk_1"].mean()

    assert risk_within_a_month(0.3) < 1.3 * risk_within_a_month(0)


@pytest.mark.parametrize(
    ("target", "events"), [("AD", [1, 2, 0]), ("other dementia", [2, 1, 0]), ("dementia", [1, 1, 0])]
)
def test_each_kind_of_dementia_competes_with_the_other(target, events):
    labels = ["MCI", "AD", "MCI", "other dementia", "MCI", "MCI"]
    table = pd.DataFrame({"subject": list("aabbcc"), "month": [0, 12] * 3, "label": labels, "x": range(6)})
    assert endpoints(longmark.read_cohort(table), target).event.tolist() == events
