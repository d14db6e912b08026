import numpy as np
import pandas as pd
import pytest
from cohorts import task_of, tidy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import longmark
from longmark.models.method_names import parse_methods
from longmark.outcomes import Cases
from longmark.outcomes.classes.class_link import ClassLink
from longmark.outcomes.classes.class_metrics import auc, calibration_slope, measure_classes
from longmark.validation.comparisons import compare
from longmark.validation.fold_scores import FoldScores
from longmark.validation.splitters import StratifiedFolds
from longmark.validation.statistics import corrected_mean, holm


@settings(derandomize=True, deadline=None, max_examples=25)
@given(classes=st.integers(2, 4), seed=st.integers(0, 999))
def test_metrics_match_scikit_learn(classes, seed):
    random = np.random.default_rng(seed)
    y, predicted = (
        np.append(np.arange(classes), random.integers(0, classes, 30)),
        random.integers(0, classes, 30 + classes),
    )
    p = random.integers(1, 4, (len(y), classes)).astype(float)
    p /= p.sum(axis=1, keepdims=True)
    found, binary = measure_classes(y, p, predicted), classes == 2
    area = metrics.roc_auc_score(y == 0, p[:, 0]) if binary else metrics.roc_auc_score(y, p, multi_class="ovr")
    recalls = metrics.recall_score(y, predicted, average=None)
    assert found["auc"] == pytest.approx(area)
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(y, predicted))
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert found["f1_weighted"] == pytest.approx(metrics.f1_score(y, predicted, average="weighted"))
    assert found["sensitivity"] == pytest.approx(recalls[0] if binary else recalls.mean())
    if binary:
        assert found["specificity"] == pytest.approx(recalls[1])
        assert found["ppv"] == pytest.approx(metrics.precision_score(y, predicted, pos_label=0))
        assert found["npv"] == pytest.approx(metrics.precision_score(y, predicted, pos_label=1))
        assert found["brier"] == pytest.approx(metrics.brier_score_loss(y == 0, p[:, 0]))


def test_corrected_test_and_holm_on_worked_examples():
    # Variance 0.00025 times (1/5 + 1/4) gives t = 2.828 on 4 degrees of freedom.
    mean, low, high, p = corrected_mean(np.array([0.01, 0.02, 0.03, 0.04, 0.05]), folds=5)
    assert (mean, (high - low) / 2, p) == pytest.approx((0.03, 0.029449, 0.047421), abs=1e-5)
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03])), [0.06, 0.03, 0.06])


def test_few_null_comparisons_come_out_significant():
    """Three classifiers, each on its own equally good features, in 200 studies of 3 x 5 folds."""
    random, y, task = np.random.default_rng(0), np.arange(100) % 2, task_of(tidy())
    methods, corrected, naive = parse_methods("baseline+svm,mean+svm,last+svm"), [], []
    for _ in range(200):
        X, rows = random.normal(size=(3, 100, 10)) - 0.3 * y[:, None], []
        for fold_of in (np.repeat(random.permutation(50) % 5, 2) for _ in range(3)):
            for test in fold_of == np.arange(5)[:, None]:
                direction = X[:, ~test & (y == 0)].mean(axis=1) - X[:, ~test & (y == 1)].mean(axis=1)
                rows.append(auc(y[test], X[:, test] @ direction[:, :, None]))
        areas = np.array(rows).T.ravel()
        unscored, splitter = dict.fromkeys(task.metrics, np.full(15, np.nan)), StratifiedFolds(5, 3, 0)
        scores = {
            method.name: FoldScores(unscored | {"auc": own}, np.full(15, 20), splitter)
            for method, own in zip(methods, areas.reshape(3, 15), strict=True)
        }
        corrected.append((compare(task, methods, scores).query("question == 'best'")["p_holm"] < 0.05).any())
        differences = areas[:15] - areas[15:30]
        naive.append(abs(differences.mean()) > 2.145 * differences.std(ddof=1) / np.sqrt(15))
    assert np.mean(corrected) <= 0.075  # 5%, and the sampling error of 200 studies
    assert np.mean(naive) > 0.2


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    scores = random.normal(size=(5000, 1))
    truth = 1 / (1 + np.exp(2 - 1.5 * scores[:, 0]))
    y = (random.random(5000) > truth).astype(int)
    cases = Cases(None, np.arange(5000), pd.DataFrame({"label": np.array(["a", "b"])[y]}))
    link = ClassLink(("a", "b"), None, False, np.bincount(y) / 5000, np.ones(1), np.zeros(1))
    p = link.calibrated(10 * scores + 3, cases).predict(10 * scores + 3, cases)[["p_a", "p_b"]].to_numpy()
    np.testing.assert_allclose(p[:, 0], truth, atol=0.03)
    assert calibration_slope(y == 0, p[:, 0]) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("effect", "significant"), [(1.5, True), (0, False)])
def test_the_permutation_test(effect, significant):
    options = {
        "methods": "baseline+svm(C=0.1)",
        "folds": 3,
        "repeats": 1,
        "inner_folds": 2,
        "permutations": 24,
        "jobs": 1,
    }
    test = longmark.evaluate(tidy(effect=effect), **options).comparisons.query("question == 'permutation'")
    assert (test["p"].item() < 0.05) == significant


def test_folds_that_agree_by_chance_still_give_an_interval():
    results = longmark.evaluate(tidy(subjects=10, effect=9), methods="baseline+svm", folds=2, repeats=1)
    assert results.summary["auc"].item() == 1
    assert results.summary["low"].item() < 0.9
