import numpy as np
import pandas as pd
import pytest
from cohorts import OUTCOMES, aucs, every_outcome, tidy
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, SVR

import longmark
from longmark import InputError

QUICK = {"folds": 2, "repeats": 1, "inner_folds": 2, "jobs": 1}


class SurvivalAnalysisMixin:
    """What marks scikit-survival's estimators."""


class InverseTime(SurvivalAnalysisMixin, BaseEstimator):
    def fit(self, X, y):
        self.line_ = LinearRegression().fit(X, y["event"] * 100 - y["time"])
        return self

    def predict(self, X):
        return np.exp(self.line_.predict(X) / 10)


ESTIMATORS = {
    "AD:CN": [LogisticRegression(), LinearRegression(), GridSearchCV(SVC(), {"C": [0.1, 1]}, cv=2)],
    "time-to:event": [LogisticRegression(), LinearRegression(), make_pipeline(FunctionTransformer(), InverseTime())],
    "forecast:score": [LinearRegression(), GridSearchCV(SVR(), {"C": [0.1, 1]}, cv=2)],
}


@pytest.mark.parametrize(("task", "model", "metric", "least"), OUTCOMES)
def test_estimators_and_ensembles_take_every_outcome(task, model, metric, least):
    own = [(f"mine {number}", "baseline", estimator) for number, estimator in enumerate(ESTIMATORS[task])]
    methods = [f"baseline+{model}", "baseline+forest", "baseline+boosting", *own]
    results = longmark.evaluate(every_outcome(200), task=task, methods=methods, **QUICK)
    assert (results.summary[metric][: len(methods)] > least).all()
    assert (results.biomarkers.groupby("method", sort=False)["feature"].first()[: len(methods)] == "f0").all()
    assert "mine 0" in results.comparisons.query("question == 'best'")[["method", "reference"]].to_numpy()
    assert not any(name.endswith("_") for _, _, estimator in own for name in vars(estimator))


@pytest.mark.parametrize("features", [6, 130])
def test_importance_sees_a_u_shape(features):
    table = tidy(subjects=150, features=features)
    table["label"] = np.where(table["f3"].abs() > 0.7, "AD", "CN")
    trees = ExtraTreesClassifier(8, max_features=None)
    leading = longmark.evaluate(table, methods=[("trees", "mean", trees)], **QUICK).biomarkers.iloc[0]
    assert (leading["feature"], leading["direction"]) == ("f3", 0) and leading["importance"] > 0.15


def test_three_classes_and_the_settings_that_a_search_chose():
    table = tidy({"AD": [0], "MCI": [0], "CN": [0]}, effect=3)
    search = GridSearchCV(LogisticRegression(), {"C": [0.5]}, cv=2)
    results = longmark.evaluate(table, methods=[("search", "mean", search)], **QUICK)
    assert results.predictions.query("label == 'AD'")["p_AD"].median() > 0.7
    assert set(results.fold_metrics["settings"]) == {"C=0.5"}


@pytest.mark.parametrize(("effect", "low", "high"), [(0, 0.35, 0.65), (1.5, 0.8, 1)])
def test_an_estimator_cannot_read_the_schedule(effect, low, high):
    table = tidy({"AD": [0], "CN": [0, 6, 12, 18, 24, 36]}, subjects=150, effect=effect, stable=0.5)
    methods = [("svc", "mean", SVC()), ("unguarded", "mean(match_visits=false)", SVC())]
    results = longmark.evaluate(table, methods=methods, **QUICK)
    assert low < aucs(results)["svc"] < high and aucs(results)["unguarded"] > 0.85
    assert results.best(0) == "svc"


def test_workers_and_resuming_follow_the_estimator(tmp_path, monkeypatch):
    monkeypatch.setattr("longmark.report.write_report", lambda *arguments: None)
    tidy(effect=1).to_csv(tmp_path / "visits.csv", index=False)

    def study(trees=3, step=lambda X: X + 1, **options):
        estimator = make_pipeline(FunctionTransformer(step), ExtraTreesClassifier(trees))
        return longmark.evaluate(tmp_path / "visits.csv", methods=[("own", "mean", estimator)], **QUICK | options)

    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study(out=tmp_path / "out", progress=stop)
    seen = []
    resumed = study(out=tmp_path / "out", progress=lambda done, total: seen.append(done))
    assert seen == [1, 2]
    pd.testing.assert_frame_equal(resumed.predictions, study(jobs=2).predictions)
    for change in ({"trees": 4}, {"step": lambda X: X + 2}):
        with pytest.raises(InputError, match="another study"):
            study(out=tmp_path / "out", **change)
    assert "Extra" not in (tmp_path / "out/study.toml").read_text()
    with pytest.raises(InputError, match="Give the methods again"):
        longmark.evaluate(config=tmp_path / "out/study.toml")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (SVC(), "a name, a representation and"),
        (("svc", "mean", SVC), "needs a scikit-learn estimator"),
        (("svc", "meen", SVC()), "'meen' is none of"),
        (("carry-forward", "mean", SVR()), "Two methods are called"),
        (("svc", "mean", SVC()), "A regressor can"),
        (("svr", "mean", SVR(C=-1)), "'svr' fails.*'C' parameter"),
    ],
)
def test_mistakes_are_named(method, message):
    with pytest.raises(InputError, match=message):
        longmark.evaluate(every_outcome(40), task="forecast:score", methods=[method], **QUICK)
