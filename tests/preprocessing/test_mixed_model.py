from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from longmark.cohort.visits import offsets_of
from longmark.estimators import TrajectoryTransformer
from longmark.solvers.trajectories import Curve, MixedModel

PRIOR, NOISE = np.array([[1.0, 0.1], [0.1, 0.09]]), 0.04


def planted(subjects=1500, features=3, missing=0.2, seed=0):
    """Values, years and offsets about the curve 2 - 0.3 t, with a practice effect of 0.5, and the true lines."""
    random = np.random.default_rng(seed)
    counts = random.integers(1, 6, subjects)
    owners, offsets = np.repeat(np.arange(subjects), counts), offsets_of(counts)
    years = (np.arange(len(owners)) - offsets[owners]).astype(float)
    lines = random.multivariate_normal([0, 0], PRIOR, (subjects, features))
    values = lines[owners, :, 0] + lines[owners, :, 1] * years[:, None] + (2 - 0.3 * years + 0.5 * (years > 0))[:, None]
    values += random.normal(0, NOISE**0.5, values.shape)
    values[random.random(values.shape) < missing] = np.nan
    return values, years, offsets, lines


def test_the_planted_curve_and_variances_are_found():
    model = MixedModel.fit(*planted()[:3], p=2)
    np.testing.assert_allclose(model.curve.at(np.arange(5.0)).mean(axis=1), [2, 2.2, 1.9, 1.6, 1.3], atol=0.1)
    np.testing.assert_allclose(model.variances.mean(axis=1), [1, 0.09, 0.1, NOISE], rtol=0.25)


def test_the_posterior_is_that_of_a_dense_solver():
    values, years, offsets, _ = planted(subjects=40, missing=0.4)
    model, at = MixedModel.fit(values, years, offsets, p=2), np.linspace(0, 5, 40)
    found, departures = np.array(model.posterior(values, years, offsets, at)), values - model.curve.at(years)
    for subject, feature in np.ndindex(40, 3):
        rows = np.arange(offsets[subject], offsets[subject + 1])
        rows = rows[~np.isnan(values[rows, feature])]
        level, slope, both, noise = model.variances[:, feature]
        Z, shift = np.column_stack([np.ones(len(rows)), years[rows]]), np.array([[1, at[subject]], [0, 1]])
        covariance = np.linalg.inv(np.linalg.inv([[level, both], [both, slope]]) + Z.T @ Z / noise)
        mean, covariance = shift @ covariance @ Z.T @ departures[rows, feature] / noise, shift @ covariance @ shift.T
        expected = [*mean, *np.diag(covariance), covariance[0, 1]]
        np.testing.assert_allclose(found[:, subject, feature], expected, atol=1e-9)


def test_corrupt_visits_are_discounted():
    values, years, offsets, lines = planted(subjects=400, features=20, missing=0)
    random = np.random.default_rng(1)
    values += random.normal(0, 3, values.shape) * (random.random((len(values), 1)) < 0.1)
    errors = {}
    for p in (0.1, 2):
        slopes = MixedModel.fit(values, years, offsets, p=p).posterior(values, years, offsets, np.zeros(400)).slope
        errors[p] = np.mean((slopes - lines[:, :, 1])[np.diff(offsets) > 3] ** 2)
    assert errors[0.1] < errors[2] / 2


def test_the_curve_does_not_bend_towards_the_group_that_stays():
    groups = np.arange(400) % 2
    counts = np.where(groups, 3, 5)
    years = np.concatenate([np.arange(count, dtype=float) for count in counts])
    values = (np.repeat(-1.0 * groups, counts) * years + np.random.default_rng(0).normal(0, 0.2, len(years)))[:, None]
    curve = Curve.fit(values, years, offsets_of(counts), groups).at(np.arange(5.0))[:, 0]
    np.testing.assert_allclose(curve, -0.5 * np.arange(5), atol=0.1)


def test_arrays_that_do_not_fit_never_reach_a_kernel():
    values, years, offsets, _ = planted(subjects=20)
    with pytest.raises(ValueError, match="broadcast"):
        MixedModel.fit(values[:, :2], years, offsets).posterior(values, years, offsets, np.zeros(20))


def frames(subjects=200):
    values, years, offsets, lines = planted(subjects)
    table = pd.DataFrame(values, columns=["a", "b", "c"]).assign(month=12 * years)
    return [table[start:end].assign(sex=start % 2) for start, end in pairwise(offsets)], lines


def test_the_transformer_finds_slopes_in_the_features_own_units_and_any_order_of_visits():
    X, lines = frames(600)
    transformer = TrajectoryTransformer(time="month").fit(X)
    names = ["a_level", "b_level", "c_level", "sex_level", "a_slope", "b_slope", "c_slope"]
    assert list(transformer.get_feature_names_out()) == names
    slopes, spread = 12 * transformer.transform(X)[:, 4:], 12 * transformer.uncertainty(X)[:, 4:]
    assert np.std((slopes - lines[:, :, 1]) / spread) == pytest.approx(1, abs=0.2)
    np.testing.assert_allclose(12 * transformer.transform([x[::-1] for x in X[:9]])[:, 4:], slopes[:9], atol=1e-9)


def test_the_transformer_works_in_a_pipeline():
    X, lines = frames()
    pipeline = make_pipeline(clone(TrajectoryTransformer(time=3, at=0)), StandardScaler(), LogisticRegression())
    assert (
        cross_val_score(pipeline, [x.to_numpy() for x in X], lines[:, 0, 1] > 0, cv=3, scoring="roc_auc").mean() > 0.75
    )


@pytest.mark.parametrize(
    ("settings", "subject", "message"),
    [
        ({"time": "month"}, [[0, 1]], "not the position or the name"),
        ({}, [[np.nan, 1]], "Subject 1 has a visit with no time"),
        ({}, [[0, np.inf]], "Subject 1 has infinity"),
        ({"p": 3}, [[0, 1]], "p must be"),
        ({"at": -1}, [[0, 1]], "at must be"),
    ],
)
def test_the_transformer_refuses_bad_input(settings, subject, message):
    with pytest.raises(ValueError, match=message):
        TrajectoryTransformer(**settings).fit([[[0, 2], [1, 3]], subject])
