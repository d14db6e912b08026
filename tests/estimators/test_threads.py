from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from longmark import HMFSSClassifier
from longmark.solvers.threads import serial_blas, spread


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_overlapping_callers_keep_blas_serial_and_then_restore_it():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        during = blas_threads()
        first.__exit__(None, None, None)
        assert blas_threads() == during
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_fits_on_several_threads_agree():
    X = np.random.default_rng(0).normal(size=(120, 20))
    y = X[:, 0] + X[:, 1] > 0
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda _: HMFSSClassifier().fit(X, y).decision_function(X), range(8)))
    assert all(np.array_equal(found, scores[0]) for found in scores)


def test_threads_keep_the_order_and_pass_errors_on():
    assert spread(lambda x: x * x, range(50)) == [x * x for x in range(50)]
    with pytest.raises(ZeroDivisionError):
        spread(lambda x: 1 / (x - 7), range(50))
