import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from longmark.solvers.compiling import on_compiling
from longmark.solvers.vectors import moments
from longmark.solvers.warmup import compile_kernels

LEVEL = """
import gc
import numba
import numpy as np
from longmark.solvers.level import solve_level
X = np.random.default_rng(0).normal(size=(77, 303))
level = solve_level(X, X[:9].sum(axis=0) > 0, np.zeros(0, int), 5, np.zeros(77), sparsity=0.05, manifold=0.1)
print(gc.isenabled(), level.coef.tobytes().hex())
"""


def test_a_fresh_kernel_needs_no_cache_folder_says_so_and_equals_a_cached_one(capsys):
    def run(**environment):
        command = [sys.executable, "-c", LEVEL]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)

    exec(LEVEL, {})  # fills the cache
    # With only this locator numba finds nowhere to cache, as in a read-only install with a read-only home.
    fresh, cached = run(NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator"), run()
    assert "Compiling" in fresh.stderr
    assert "Compiling" not in cached.stderr
    assert fresh.stdout == cached.stdout == capsys.readouterr().out
    assert fresh.stdout.startswith("True")


def test_an_action_is_taken_only_once_something_compiles():
    calls = []
    compile_kernels()
    with on_compiling(lambda: calls.append("compiling")):
        compile_kernels()
        assert not calls
        numba.njit(lambda: 1)()
        assert calls == ["compiling"]


@pytest.mark.parametrize("unit", [1, 1e160, 1e-300])
def test_moments_ignore_missing_values_in_any_unit(unit):
    random = np.random.default_rng(0)
    X = np.where(random.random((70, 19)) < 0.2, np.nan, random.normal(1e6, 3, (70, 19)))
    mean, sd = moments(X * unit)
    np.testing.assert_allclose(mean / unit, np.nanmean(X, axis=0), rtol=1e-12)
    np.testing.assert_allclose(sd / unit, np.nanstd(X, axis=0), rtol=1e-8)


def test_a_column_that_never_varies_has_an_infinite_deviation():
    X = np.array([[0.1, 0, np.nan, 5], [0.1, 0, np.nan, np.nan], [0.1, 0, np.nan, np.nan]])
    np.testing.assert_array_equal(moments(X), [[0.1, 0, 0, 5], [np.inf] * 4])
    np.testing.assert_array_equal(moments(X[:0]), [[0] * 4, [np.inf] * 4])
