import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.threads import spread
from longmark.solvers.trees import grow_trees, is_walkable, join_trees, tree_scores


def table(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features)) + random.normal(size=(rows, 1))
    return X, X[:, 0] - X[:, 1] + random.normal(size=rows) > 0.7


def test_trees_learn_an_interaction_as_well_as_scikit_learn():
    X = np.random.default_rng(0).normal(size=(1500, 5))
    y = X[:, 0] * X[:, 1] > 0.1
    peer = ExtraTreesClassifier(100, min_samples_leaf=2, random_state=0).fit(X[:500], y[:500])
    expected = roc_auc_score(y[500:], peer.predict_proba(X[500:])[:, 1])
    for settings in ({}, {"learning_rate": 0.2, "max_depth": 4}):
        nodes = grow_trees(
            X[:500], Datafit.of(Loss.LOGISTIC, y[:500]), trees=200, features=2, min_leaf=2, seed=0, **settings
        )
        assert roc_auc_score(y[500:], tree_scores(nodes, X[500:])) > expected - 0.02


def test_joined_trees_add_up_and_so_do_their_contributions():
    X, y = table(100, 6)
    parts = [grow_trees(X, Datafit.of(Loss.LOGISTIC, y), trees=5, features=2, min_leaf=3, seed=seed) for seed in (0, 1)]
    joined, credit = join_trees(parts, [2.0, 0.5]), np.zeros_like(X)
    scores = tree_scores(joined, X, credit)
    np.testing.assert_allclose(scores, 2 * tree_scores(parts[0], X) + 0.5 * tree_scores(parts[1], X), atol=1e-6)
    np.testing.assert_allclose(credit.sum(axis=1) + joined.value[joined.roots].sum(), scores, atol=1e-5)
    assert is_walkable(joined, 6)
    assert not is_walkable(joined, 2)
    assert not is_walkable(joined._replace(child=joined.child * 0), 6)


def test_threads_keep_the_order_and_pass_errors_on():
    assert spread(lambda x: x * x, range(50)) == [x * x for x in range(50)]
    with pytest.raises(ZeroDivisionError):
        spread(lambda x: 1 / (x - 7), range(50))


def test_compiles_without_a_cache_folder_and_says_so():
    # With only this locator numba finds nowhere to cache, as in a read-only install with a read-only home.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "import numpy as np; from longmark.solvers.vectors import moments as s; print(s(np.eye(2))[0])"
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[0.5 0.5]"
    assert "Compiling" in done.stderr
