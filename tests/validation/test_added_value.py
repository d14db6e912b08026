import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, every_outcome

import longmark
from longmark import InputError
from longmark.pipeline.tuning import Trial

MODALITIES = {"echo": ["echo*"], "csf": ["marker"]}


def planted(subjects=400):
    """Age matters. `echo` only repeats it, and `csf` holds a real marker, measured in half the subjects."""
    random = np.random.default_rng(0)
    age, marker = random.normal(size=(2, subjects))
    label = np.where(0.7 * age + 1.5 * marker + 0.7 * random.normal(size=subjects) > 0, "AD", "CN")
    table = pd.DataFrame({"subject": [f"s{i}" for i in range(subjects)], "label": label, "age": 72 + 6 * age})
    echoes = {f"echo{i}": age + 0.3 * random.normal(size=subjects) for i in range(3)}
    return table.assign(marker=np.where(random.random(subjects) < 0.5, marker, np.nan), **echoes)


@pytest.fixture(scope="module")
def results():
    return longmark.evaluate(planted(), modalities=MODALITIES, repeats=1, inner_folds=3, jobs=1)


def test_an_echo_of_age_adds_nothing_and_a_real_marker_is_found(results):
    table = results.added_value.set_index(["modality", "contrast", "among"]).sort_index()
    for contrast in ("added", "left out"):
        echo, everyone, measured = (
            table.loc[name, contrast, among] for name, among in [("echo", "all"), ("csf", "all"), ("csf", "measured")]
        )
        assert echo["difference"] < 0.02 and echo["p_holm"] > 0.2
        assert measured["difference"] > everyone["difference"] > 0.08 and measured["p_holm"] < 0.05
    assert table.loc[("echo", "alone", "all"), "score"] > 0.6
    assert table.loc[("csf", "added", "measured"), "subjects"] == planted()["marker"].count()


def test_the_blends_are_named_and_stay_out_of_the_ranking(results):
    tests = results.comparisons.query("metric == 'auc'")
    pairs = set(tests.query("question == 'added value'")[["method", "reference"]].itertuples(index=False, name=None))
    assert ("auto(modality=demographics+csf)", "auto(modality=demographics)") in pairs
    assert ("auto", "auto(modality=!csf)") in pairs
    ranked = tests[~tests["question"].isin(["added value", "alone"])]
    assert not any(
        "modality" in name for own in (ranked, results.summary, results.biomarkers) for name in own["method"]
    )
    assert "auto(modality=csf)" in set(results.metrics["method"])


def test_each_view_is_fitted_once(monkeypatch):
    views, run = [], Trial.run

    def counted(model, fixed, design):
        views.append(tuple(source.block.modality for source in design.sources))
        return run(model, fixed, design)

    monkeypatch.setattr(Trial, "run", counted)
    options = {"methods": "auto", "reference": "demographics", "folds": 2, "repeats": 1, "inner_folds": 2, "jobs": 1}
    longmark.evaluate(planted(60), modalities=MODALITIES, **options)
    assert views.count(("csf",)) == views.count(("echo",)) == 2


@pytest.mark.parametrize(("task", "model", "metric", "least"), OUTCOMES)
def test_any_reference_method_and_outcome(task, model, metric, least):
    modalities = {"real": ["f0"], "noise": ["f1"], "a": ["f2"], "b": ["f3"]}
    options = {"task": task, "modalities": modalities, "reference": "a+b", "methods": f"baseline+{model}", "jobs": 1}
    results = longmark.evaluate(every_outcome(150), repeats=1, inner_folds=2, **options)
    added, task = results.added_value.query("contrast == 'added'").set_index("modality"), results.plan.tasks[0]
    gains = added["difference"] * task.metrics[task.headline].direction
    assert added.loc["real", "method"] == f"baseline(modality=a+b+real)+{model}"
    assert gains["real"] > 0.2 and added.loc["real", "p_holm"] < 0.05 < added.loc["noise", "p_holm"]


def test_an_unknown_reference_is_refused():
    with pytest.raises(InputError, match="no modality 'cognition'"):
        longmark.evaluate(planted(60), modalities=MODALITIES, reference="demographics+cognition")


def test_a_forecast_does_not_ask_what_its_own_score_adds():
    simulation = longmark.simulate(subjects=60, snps=0)
    tables = [simulation.visits.iloc[:, :12], simulation.cognition.drop(columns="ADAS13")]
    options = {"methods": "last+ridge", "reference": "demographics", "folds": 2, "repeats": 1, "jobs": 1}
    assert set(longmark.evaluate(tables, task="forecast:MMSE", **options).added_value["modality"]) == {"mri"}
