import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy.optimize import approx_fprime
from sklearn.linear_model import Lasso, LogisticRegression, QuantileRegressor, Ridge
from sklearn.svm import LinearSVC

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.level import solve_lasso
from longmark.solvers.linear import fit_linear

SHAPES = [(200, 10), (40, 300)]


def table(rows, features):
    """Correlated features, a value that two of them explain, and row weights."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features)) + random.normal(size=(rows, 1))
    return X, X[:, 0] - X[:, 1] + random.normal(size=rows), random.uniform(0.2, 2, rows)


def coefficients(model):
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("C", [0.01, 10])
def test_classifiers_match_scikit_learn(shape, C):
    X, value, _ = table(*shape)
    y, settings = value > 0.7, {"C": C, "class_weight": "balanced", "tol": 1e-10, "max_iter": 100_000}
    peers = {Loss.HINGE: LinearSVC(dual=False, **settings), Loss.LOGISTIC: LogisticRegression(**settings)}
    for loss, peer in peers.items():
        found = fit_linear(X, Datafit.of(loss, y).balanced(), C, tol=1e-7)
        np.testing.assert_allclose(found, coefficients(peer.fit(X, y)), atol=2e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_squared_loss_matches_ridge_from_any_start(shape):
    X, value, weight = table(*shape)
    y = 5000 + 300 * value
    expected = coefficients(Ridge(1 / 0.3).fit(X, y, weight))
    for start in (None, expected + 50):
        found = fit_linear(X, Datafit.of(Loss.SQUARED, y, weight), 0.3, start=start, tol=1e-7)
        np.testing.assert_allclose(found, expected, atol=1e-2)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_absolute_loss_matches_median_regression_in_any_unit(unit):
    X, y, weight = table(400, 5)
    y[:20] += 1000
    expected = coefficients(QuantileRegressor(alpha=0).fit(X, y, weight))
    found = fit_linear(X, Datafit.of(Loss.ABSOLUTE, y * unit, weight), 100 * unit) / unit
    np.testing.assert_allclose(found, expected, atol=0.08)


def test_cox_loss_matches_lifelines():
    X, value, weight = table(200, 6)
    time, event = np.exp(-value), np.arange(200) % 3 > 0
    frame = pd.DataFrame(X).assign(time=time, event=event, weight=weight)
    expected = CoxPHFitter().fit(frame, "time", "event", weights_col="weight", robust=True).params_
    found = fit_linear(X, Datafit.of(Loss.COX, event, weight, time), 1e8, tol=1e-7)
    np.testing.assert_allclose(found, [*expected, 0], atol=1e-4)


def test_tied_times_follow_breslow():
    X, value, weight = table(60, 80)
    time, event = np.round(-value), np.arange(60) % 3 > 0

    def objective(w):
        at_risk = (time >= time[:, None]) @ (weight * np.exp(X @ w))
        return w @ w / 2 + 0.5 * (weight * event) @ (np.log(at_risk) - X @ w)

    found = fit_linear(X, Datafit.of(Loss.COX, event, weight, time), 0.5, tol=1e-7)
    np.testing.assert_allclose(approx_fprime(found[:-1], objective), 0, atol=1e-3)


@pytest.mark.parametrize("loss", [Loss.SQUARED, Loss.ABSOLUTE, Loss.COX])
def test_a_target_that_never_varies_gives_no_coefficient(loss):
    assert not fit_linear(table(30, 3)[0], Datafit.of(loss, np.zeros(30)), 1.0).any()


def test_the_lasso_matches_scikit_learn():
    X, value, weight = table(80, 400)
    peer, y, weight = Lasso(0.1 / 2, tol=1e-10, max_iter=100_000), value > 0.7, weight / weight.mean()
    np.testing.assert_allclose(solve_lasso(X.T, y, np.zeros(400), 0.1, 1e-8), peer.fit(X, 2.0 * y - 1).coef_, atol=1e-5)
    found = solve_lasso(X.T, 1000 * value, np.zeros(400), 100, 1e-8, weight)
    np.testing.assert_allclose(found / 1000, peer.fit(X, value, weight).coef_, atol=1e-4)


def test_the_lasso_can_keep_hundreds_of_features():
    X, value = np.random.default_rng(0).normal(size=(1200, 600)), np.arange(1200) % 3.0
    expected = Lasso(1e-3 / 2, tol=1e-8, precompute=True).fit(X, value).coef_
    np.testing.assert_allclose(solve_lasso(X.T, value, np.zeros(600), 1e-3, 1e-8), expected, atol=1e-4)
