import dense
import numpy as np
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from longmark import HMFSSClassifier
from longmark.solvers.level import solve_lasso
from longmark.solvers.neighbors import positive_votes

pytestmark = pytest.mark.filterwarnings("ignore:Level . would leave no feature")


def rows(labelled=60, unlabeled=40, features=30, seed=0):
    random = np.random.default_rng(seed)
    y = (np.arange(labelled + unlabeled) % 5 < 2).astype(int)
    X = random.normal(size=(len(y), features)) + 0.6 * random.normal(size=(len(y), 1))
    X[:, :3] += 1.2 * y[:, None]
    X = (X - X[:labelled].mean(axis=0)) / X[:labelled].std(axis=0)
    return X[:labelled], y[:labelled], X[labelled:]


@pytest.mark.parametrize(
    ("unlabeled", "features", "sparsity", "manifold", "smoothing"),
    [(40, 30, 0.1, 0.1, 1), (0, 30, 0.03, 1, 1), (40, 120, 0.05, 0.1, 1), (40, 10, 0.02, 10, 0.2), (25, 30, 0.1, 0, 1)],
)
def test_a_level_matches_a_dense_solver(unlabeled, features, sparsity, manifold, smoothing):
    X, y, others = rows(50, unlabeled, features)
    level = HMFSSClassifier(1, sparsity, manifold, smoothing).fit(X, y, X_unlabeled=others).levels_[0]
    problem = dense.Level(X, y, others, sparsity, manifold, smoothing)
    assert level.objective[-1] == pytest.approx(problem.objective(level.coef, level.intercept, level.sample_weight))
    assert level.objective[-1] == pytest.approx(problem.solve(), rel=1e-4)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    shape=st.tuples(st.integers(8, 80), st.integers(0, 40), st.integers(3, 90)),
    sparsity=st.floats(0.005, 1),
    manifold=st.floats(0, 50),
    smoothing=st.floats(0.05, 5),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_objective_never_rises_and_the_weights_average_one(shape, sparsity, manifold, smoothing):
    X, y, others = rows(*shape)
    for level in HMFSSClassifier(3, sparsity, manifold, smoothing, discard=0).fit(X, y, others).levels_:
        assert (np.diff(level.objective) <= 1e-9).all()
        assert level.sample_weight.min() >= 0
        np.testing.assert_allclose([level.sample_weight[y == label].mean() for label in (0, 1)], 1)


def test_order_of_regions_and_subjects_does_not_matter():
    X, y, others = rows(100)
    random = np.random.default_rng(1)
    regions, order = random.permutation(30), random.permutation(100)
    model = HMFSSClassifier().fit(X, y, others)
    shuffled = HMFSSClassifier().fit(X[order][:, regions], y[order], others[::-1, regions])
    np.testing.assert_array_equal(shuffled.support_, model.support_[regions])
    np.testing.assert_array_equal(shuffled.sample_support_, model.sample_support_[order])
    np.testing.assert_allclose(shuffled.decision_function(X[:, regions]), model.decision_function(X), atol=5e-3)


def test_keeps_planted_features_drops_mislabelled_subjects_and_ends_in_an_svm():
    X, y, _ = rows(300)
    flipped = np.argsort(X[:, :3].sum(axis=1))[:4]
    y[flipped] = 1
    model = HMFSSClassifier(n_levels=1).fit(X, y)
    assert model.support_[:3].all()
    assert not model.sample_support_[flipped].any()
    w = model.levels_[0].coef[model.support_]
    scaled = X[:, model.support_] * w / np.sqrt(np.mean(w**2))
    svm = LinearSVC(class_weight="balanced", tol=1e-8).fit(scaled[model.sample_support_], y[model.sample_support_])
    np.testing.assert_allclose(model.decision_function(X), svm.decision_function(scaled), atol=5e-3)


def test_a_level_that_leaves_nothing_keeps_the_one_before():
    X, y, _ = rows()
    with pytest.warns(UserWarning, match="Level 1 would leave no feature"):
        model = HMFSSClassifier(sparsity=10).fit(X, y)
    assert model.support_.all()
    assert model.score(X, y) > 0.8


def test_many_labelled_rows_are_sampled_whatever_their_order():
    X, y, others = rows(2500, 300, 5)
    scores = [HMFSSClassifier(manifold=5).fit(X[::step], y[::step], others).decision_function(X) for step in (1, -1)]
    np.testing.assert_allclose(*scores, atol=5e-3)


def test_passes_the_scikit_learn_checks():
    assert {check["status"] for check in check_estimator(HMFSSClassifier(), on_skip=None)} <= {"passed", "skipped"}


def test_unlabelled_rows_pass_through_a_pipeline_only_with_routing():
    X, y, others = rows(90)
    raw, raw_others = 500 * X + 3000, 500 * others + 3000
    with pytest.raises(ValueError, match="another scale"):
        Pipeline([("scale", StandardScaler()), ("model", HMFSSClassifier())]).fit(raw, y, model__X_unlabeled=raw_others)
    with sklearn.config_context(enable_metadata_routing=True):
        model = HMFSSClassifier().set_fit_request(X_unlabeled=True)
        pipeline = Pipeline([("scale", StandardScaler()), ("model", model)], transform_input=["X_unlabeled"])
        search = GridSearchCV(pipeline, {"model__manifold": [2.0]}, cv=3).fit(raw, y, X_unlabeled=raw_others)
    direct = HMFSSClassifier(manifold=2.0).fit(X, y, others)
    np.testing.assert_allclose(search.decision_function(raw), direct.decision_function(X), atol=5e-3)


@pytest.mark.parametrize("unit", [1e160, 1e-300])
def test_extreme_units_change_nothing(unit):
    X, y, others = rows()
    found = HMFSSClassifier().fit(X * unit, y, others * unit).decision_function(X * unit)
    np.testing.assert_allclose(found, HMFSSClassifier().fit(X, y, others).decision_function(X), atol=1e-6)


@pytest.mark.parametrize(("labelled", "unlabeled", "k"), [(5, 1, 5), (61, 37, 5), (300, 700, 15)])
def test_soft_labels_count_the_nearest_rows_and_the_first_of_equals(labelled, unlabeled, k):
    X, y, others = rows(labelled, unlabeled, 40)
    X, others = X.round(), others.round()
    nearest = cdist(others, X, "sqeuclidean").argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(positive_votes(np.vstack([X, others]).T, y == 1, k), y[nearest].sum(axis=1))


@pytest.mark.parametrize(("subjects", "features", "shared"), [(30, 200, 3), (60, 150, 30), (120, 80, 10)])
def test_the_lasso_is_optimal_on_wide_correlated_and_repeated_features(subjects, features, shared):
    random = np.random.default_rng(subjects)
    X = random.normal(size=(subjects, features)) + shared * random.normal(size=(subjects, 1))
    X[:, 1] = X[:, 0]
    X, y = StandardScaler().fit_transform(X), np.arange(subjects) % 2 == 0
    w = solve_lasso(X.T, y, np.zeros(features), sparsity=0.004, precision=1e-8)
    gradient = 2 * X.T @ (X @ w - (2.0 * y - 1)) / subjects
    assert np.count_nonzero(w) > 10
    np.testing.assert_allclose(gradient[w != 0], -0.004 * np.sign(w[w != 0]), atol=5e-5)
    assert np.abs(gradient[w == 0]).max() < 0.004 + 5e-5
