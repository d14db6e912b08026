import numpy as np
import pytest
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.trees import LEAF, Nodes, grow_trees, is_walkable, join_trees, tree_scores

BOOSTED = {"learning_rate": 0.2, "max_depth": 4}


def grown(X, datafit, **settings):
    return grow_trees(X, datafit, **{"trees": 200, "features": 3, "min_leaf": 3, "seed": 0} | settings)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("settings", [{}, BOOSTED])
def test_trees_learn_an_interaction_as_well_as_scikit_learn(settings):
    X = normal(1500, 5)
    y = X[:, 0] * X[:, 1] > 0.1
    peer = ExtraTreesClassifier(50, min_samples_leaf=3, random_state=0).fit(X[:500], y[:500])
    nodes = grown(X[:500], Datafit.of(Loss.LOGISTIC, y[:500]), **settings)
    expected = roc_auc_score(y[500:], peer.predict_proba(X[500:])[:, 1])
    assert roc_auc_score(y[500:], tree_scores(nodes, X[500:])) > expected - 0.02


@pytest.mark.parametrize("features", [1, 16, 17, 70])
def test_any_column_can_be_found(features):
    X = normal(300, features)
    for column in {0, features // 2, features - 1}:
        nodes = grown(X, Datafit.of(Loss.SQUARED, X[:, column]), features=features, trees=20)
        assert is_walkable(nodes, features)
        assert np.bincount(nodes.feature[nodes.feature != LEAF]).argmax() == column


def test_leaves_hold_the_weighted_mean_of_enough_rows():
    X, y, weight = normal(200, 3), 1000 + normal(200, seed=1), np.linspace(0.1, 3, 200)
    scores = tree_scores(grown(X, Datafit.of(Loss.SQUARED, y, weight), trees=1, min_leaf=15), X)
    values, leaf, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    assert len(values) > 1
    assert sizes.min() >= 15
    np.testing.assert_allclose(values, np.bincount(leaf, weight * y) / np.bincount(leaf, weight), atol=1e-3)


def test_absolute_loss_resists_outliers_as_well_as_scikit_learn():
    X = normal(2000, 4)
    truth = 5000 + 200 * (np.abs(X[:, 0]) + X[:, 1])
    y = truth[:800] + 80 * np.random.default_rng(1).standard_t(1.5, 800)
    peer = HistGradientBoostingRegressor(loss="absolute_error", max_iter=60, max_depth=4).fit(X[:800], y)
    found = tree_scores(grown(X[:800], Datafit.of(Loss.ABSOLUTE, y), learning_rate=0.1, max_depth=3), X[800:])
    assert np.abs(found - truth[800:]).mean() < 1.25 * np.abs(peer.predict(X[800:]) - truth[800:]).mean()


@pytest.mark.parametrize("settings", [{"min_leaf": 100}, {"learning_rate": 0.2, "max_depth": 1, "trees": 60}])
def test_cox_trees_recover_a_hazard_ratio(settings):
    random, X = np.random.default_rng(0), (normal(3000, 1) > 0).astype(float)
    time, censored = random.exponential(np.exp(-0.7 * X[:, 0])), random.exponential(1, 3000)
    nodes = grown(X, Datafit.of(Loss.COX, time < censored, time=np.minimum(time, censored)), **settings)
    assert np.diff(tree_scores(nodes, np.array([[0.0], [1.0]]))) == pytest.approx(0.7, abs=0.15)


@pytest.mark.parametrize("settings", [{}, {"learning_rate": 0.05, "max_depth": 3}])
def test_draws_hide_how_uncertain_a_row_is_and_keep_real_signal(settings):
    y = np.arange(2000) % 2
    known = np.where(y, 0.9, 0.3)[:, None]  # the standard deviation of each class's posterior means
    X, uncertainty = normal(2000, 6) * known, np.broadcast_to(np.sqrt(1 - known**2), (2000, 6))

    def auc(X, uncertainty):
        train, test = (None, None) if uncertainty is None else np.split(uncertainty, 2)
        nodes = grown(X[:1000], Datafit.of(Loss.LOGISTIC, y[:1000]), uncertainty=train, trees=100, **settings)
        return roc_auc_score(y[1000:], tree_scores(nodes, X[1000:], uncertainty=test))

    assert auc(X, None) > 0.95
    assert auc(X, uncertainty) == pytest.approx(0.5, abs=0.1)
    assert auc(X + 0.5 * y[:, None], uncertainty) > 0.85


def test_uncertain_scores_are_expectations_with_one_draw_a_column():
    # Each tree asks twice about one column, and scores 1 between about -1 and 1.
    def tree(low):
        arrays = [0], [0, LEAF, 0, LEAF, LEAF], [low, 0, 1, 0, 0], [1, 0, 3, 0, 0], [0, 0, 0, 1, 0]
        return Nodes(*map(np.array, arrays, (np.int32, np.int32, np.float32, np.int32, np.float32)))

    forest = join_trees([tree(-1 + 1e-3 * jitter) for jitter in normal(2000)], [1 / 2000] * 2000)
    mean, sd = np.array([0.0, 0.5, 2.0]), np.array([2.0, 1.0, 1.0])
    scores = tree_scores(forest, mean[:, None], uncertainty=sd[:, None])
    np.testing.assert_allclose(scores, norm.cdf(1, mean, sd) - norm.cdf(-1, mean, sd), atol=0.03)


@pytest.mark.parametrize("uncertain", [False, True])
def test_scores_add_up_and_depend_on_no_order(uncertain):
    X, uncertainty = normal(300, 6), np.abs(normal(300, 6, seed=1)) * uncertain
    parts = [grown(X, Datafit.of(Loss.LOGISTIC, X[:, 0] > X[:, 1]), trees=5, seed=seed) for seed in (0, 1)]
    joined, credit = join_trees(parts, [2.0, 0.5]), np.zeros_like(X)
    scores = tree_scores(joined, X, credit, uncertainty if uncertain else None)
    apart = [tree_scores(part, X, uncertainty=uncertainty) for part in parts]
    np.testing.assert_allclose(scores, 2 * apart[0] + 0.5 * apart[1], atol=1e-6)
    np.testing.assert_allclose(credit.sum(axis=1) + joined.value[joined.roots].sum(), scores, atol=1e-5)
    mirrored = joined._replace(feature=np.where(joined.feature == LEAF, LEAF, 5 - joined.feature))
    np.testing.assert_array_equal(tree_scores(mirrored, X[::-7, ::-1], None, uncertainty[::-7, ::-1]), scores[::-7])


def test_damaged_trees_are_not_walkable():
    X = normal(100, 6)
    nodes = grown(X, Datafit.of(Loss.SQUARED, X.sum(axis=1)), trees=5)
    assert not is_walkable(nodes, 2)
    assert not is_walkable(nodes._replace(child=nodes.child * 0), 6)
