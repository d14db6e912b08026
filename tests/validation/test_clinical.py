import numpy as np
import pytest
from cohorts import tidy
from scipy.special import expit
from sklearn.metrics import roc_curve

import longmark
from longmark import InputError
from longmark.outcomes.classes.class_metrics import calibration_intercept, sensitivity_at

QUICK = {"methods": "mean+logistic", "folds": 3, "repeats": 1, "jobs": 1}


@pytest.mark.parametrize("decimals", [0, 6])
def test_sensitivity_at_90_is_read_from_the_roc_curve(decimals):
    random = np.random.default_rng(0)
    positive = random.random(333) < 0.3
    score = (positive + random.normal(size=333)).round(decimals)
    alarms, hits, _ = roc_curve(positive, score, drop_intermediate=False)
    assert sensitivity_at(0.9, positive, score) == pytest.approx(np.interp(0.1, alarms, hits))


def test_the_calibration_intercept_finds_a_planted_shift():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=50_000)
    positive = random.random(50_000) < expit(log_odds + 0.7)
    assert calibration_intercept(positive, expit(log_odds)) == pytest.approx(0.7, abs=0.05)


def test_a_study_calls_at_the_threshold_and_weighs_decisions():
    results = longmark.evaluate(tidy(effect=1), threshold=0.2, **QUICK)
    table = results.predictions
    called, positive = table["p_AD"] >= 0.2, table["label"] == "AD"
    assert ((table["predicted"] == "AD") == called).all()
    point = results.decision_curve.set_index("threshold").loc[0.2]
    assert point["net_benefit"] == pytest.approx((called & positive).mean() - (called & ~positive).mean() / 4)
    assert point["treat_all"] == pytest.approx(0.5 - 0.5 / 4)
    assert abs(results.calibration["calibration_intercept"][0]) < 0.4


def test_a_model_stores_its_threshold_and_predict_overrides_it(tmp_path):
    longmark.fit(tidy(effect=1), tmp_path / "model", method="mean+logistic", threshold=0.8)
    new = tidy(effect=1, seed=1)
    for given, threshold in ((None, 0.8), (0.3, 0.3)):
        table = longmark.predict(tmp_path / "model", new, threshold=given)
        assert ((table["predicted"] == "AD") == (table["p_AD"] >= threshold)).all()
        assert table.attrs["validation"]["sensitivity"]["value"] == (table["p_AD"][:40] >= threshold).mean()


@pytest.mark.parametrize(("threshold", "message"), [(50, "above 0 and below 1"), (0.5, "needs two classes")])
def test_bad_thresholds_are_refused(threshold, message):
    with pytest.raises(InputError, match=message):
        longmark.evaluate(tidy({"AD": [0], "MCI": [0], "CN": [0]}), threshold=threshold, **QUICK)
