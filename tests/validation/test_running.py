"""The same results on one core, on several, on a cluster, and after an interruption."""

import errno
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from functools import partial

import pandas as pd
import psutil
import pytest
from cohorts import tidy
from sklearn.linear_model import LogisticRegression

import longmark
from longmark import InputError
from longmark.validation import running
from longmark.validation.workers import Workers

OPTIONS = {"methods": "auto,enriched+ss-hmfss", "folds": 3, "repeats": 2, "inner_folds": 2, "permutations": 1}


@pytest.fixture(scope="module")
def table():
    return tidy({"AD": [0, 6], "CN": [0, 6], None: [0]}, effect=0.6)


@pytest.fixture(scope="module")
def expected(table):
    return longmark.evaluate(table, jobs=1, **OPTIONS)


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    monkeypatch.setattr("longmark.report.write_report", lambda *arguments, **keywords: None)


def assert_same(results, expected):
    for name in results.TABLES:
        pd.testing.assert_frame_equal(getattr(results, name), getattr(expected, name), check_exact=True)


def interrupt_after(folds):
    def progress(done, total):
        if done == folds:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("jobs", [None, 2])
def test_more_cores_give_the_same_results(table, expected, jobs):
    assert_same(longmark.evaluate(table, jobs=jobs, **OPTIONS), expected)


def test_a_killed_worker_ends_the_study_and_the_next_one_runs(table, expected):
    def kill_workers(done, total):
        for child in psutil.Process().children() if done == 2 else ():
            if "popen_loky" in " ".join(child.cmdline()):
                child.kill()

    with pytest.raises(BrokenExecutor):
        longmark.evaluate(table, jobs=2, progress=kill_workers, **OPTIONS | {"repeats": 50})
    assert_same(longmark.evaluate(table, jobs=2, **OPTIONS), expected)


def test_a_worker_runs_folds_and_its_death_between_studies_harms_neither(table, expected):
    with Workers(2) as workers:
        workers.start(1)
        executor, ready = workers.started[0]
        ready.result()
        process = psutil.Process(executor.submit(os.getpid).result())
    before = sum(process.cpu_times()[:2])
    assert_same(longmark.evaluate(table, jobs=2, **OPTIONS), expected)
    assert sum(process.cpu_times()[:2]) > before
    process.kill()
    with pytest.raises(BrokenExecutor):
        executor.submit(int).result()
    assert_same(longmark.evaluate(table, jobs=2, **OPTIONS), expected)


def test_a_study_runs_in_a_process_that_may_have_no_children(table, expected):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.apply(longmark.evaluate, [table], OPTIONS | {"jobs": 2}), expected)


def test_a_study_leaves_the_garbage_collector_as_it_was(table):
    before = gc.get_threshold()
    with pytest.raises(InputError):
        longmark.evaluate(table, task="AD:nobody")
    assert gc.get_threshold() == before


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(table, expected):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))

        def kill_midway(done, total):
            if done == 2:
                os.kill(victim, signal.SIGKILL)
                time.sleep(0.2)

        assert_same(
            longmark.evaluate(table, scheduler=cluster.scheduler_address, progress=kill_midway, **OPTIONS), expected
        )
        client.wait_for_workers(2)  # its replacement: the cluster cannot close while that is still starting
        assert_same(longmark.evaluate(table, scheduler=client, **OPTIONS), expected)


def test_a_cluster_serves_as_the_scheduler_and_its_death_loses_no_fold(table, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    impatient = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "3s"})  # as it closes
    with impatient, distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **settings) as cluster:

        def stop_midway(done, total):
            if done == 2:
                cluster.sync(cluster.scheduler.close)

        with pytest.raises(InputError, match="scheduler was lost"):
            longmark.evaluate(table, tmp_path, scheduler=cluster, progress=stop_midway, **OPTIONS)
    seen = []
    resumed = longmark.evaluate(table, tmp_path, jobs=1, progress=lambda done, _: seen.append(done), **OPTIONS)
    assert seen[0] >= 2
    assert_same(resumed, expected)


def test_a_second_study_cannot_start_in_a_folder_that_is_in_use(table, tmp_path):
    options = {"methods": "mean+svm", "folds": 2, "repeats": 1, "jobs": 1}

    def start_another(done, total):
        with pytest.raises(InputError, match="nother"):
            longmark.evaluate(table, tmp_path, seed=1, **options)

    longmark.evaluate(table, tmp_path, progress=start_another, **options)


def test_a_study_moves_with_its_data_and_runs_again(table, tmp_path, caplog):
    (tmp_path / "here").mkdir()
    table.to_csv(tmp_path / "here/visits.csv", index=False)
    first = longmark.evaluate(tmp_path / "here/visits.csv", tmp_path / "here/study", methods="mean+svm", jobs=1)
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert_same(longmark.evaluate(config=moved / "study/study.toml", out=moved / "study", jobs=1), first)
    table[1:].to_csv(moved / "visits.csv", index=False)
    longmark.evaluate(config=moved / "study/study.toml", out=moved / "again", jobs=1)
    assert "has changed since" in caplog.text


def test_an_interrupted_study_resumes(table, expected, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        longmark.evaluate(table, tmp_path, jobs=1, progress=interrupt_after(4), **OPTIONS)
    next(tmp_path.rglob("*.zip")).write_bytes(b"cut short")
    seen = []
    assert_same(
        longmark.evaluate(table, tmp_path, jobs=1, progress=lambda done, _: seen.append(done), **OPTIONS), expected
    )
    assert seen[0] == 3
    assert not list(tmp_path.rglob("*.zip"))


def test_a_full_disk_loses_no_finished_fold(table, expected, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr("longmark.validation.study_folder.write_table", full)
        with pytest.raises(OSError, match="No space"):
            longmark.evaluate(table, tmp_path, jobs=1, **OPTIONS)
    monkeypatch.delattr(running, "run_fold")
    assert_same(longmark.evaluate(table, tmp_path, jobs=1, **OPTIONS), expected)


@pytest.mark.parametrize("change", ["value", "label", "option"])
def test_changed_inputs_or_options_reuse_no_fold(table, tmp_path, change):
    with pytest.raises(KeyboardInterrupt):
        longmark.evaluate(table, tmp_path, jobs=1, progress=interrupt_after(1), **OPTIONS)
    other, seen = table.copy(), []
    other.loc[0, "f0"] += change == "value"
    other.loc[:1, "label"] = "CN" if change == "label" else "AD"
    options = OPTIONS | {"permutations": 0 if change == "option" else 1}
    longmark.evaluate(other, tmp_path, jobs=1, progress=lambda done, _: seen.append(done), **options)
    assert seen[0] == 0


def test_a_changed_call_in_merged_genotypes_is_another_study(table, tmp_path):
    calls = pd.DataFrame({"subject": table["subject"].unique(), "rs1": [0, 1, 2, 1] * 30})
    other = calls.rename(columns={"rs1": "rs2"})
    options = {"methods": "mean+svm", "folds": 2, "repeats": 1, "jobs": 1}
    longmark.evaluate(table, tmp_path, genotypes=[calls, other], **options)
    longmark.evaluate(table, tmp_path, genotypes=[calls, other], **options)
    calls.loc[0, "rs1"] = 1
    with pytest.raises(InputError, match="from another study"):
        longmark.evaluate(table, tmp_path, genotypes=[calls, other], **options)


def test_another_study_is_overwritten_only_on_request(table, tmp_path):
    options = {"methods": "mean+svm", "repeats": 1, "jobs": 1}
    longmark.evaluate(table, tmp_path, **options)
    before = (tmp_path / "metrics.csv").read_bytes()
    longmark.evaluate(table, tmp_path, **options)
    with pytest.raises(InputError, match="from another study"):
        longmark.evaluate(table, tmp_path, seed=1, **options)
    assert (tmp_path / "metrics.csv").read_bytes() == before
    longmark.evaluate(table, tmp_path, seed=1, overwrite=True, **options)
    assert (tmp_path / "metrics.csv").read_bytes() != before


def test_a_cluster_without_workers_says_that_it_waits(table, caplog):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 0, "processes": False, "protocol": "tcp"}
    settings |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:

        def add_worker(record):
            if "Waiting for one" in record.getMessage():
                cluster.scale(1)
            return True

        caplog.handler.addFilter(add_worker)
        longmark.evaluate(table, scheduler=client, methods="mean+svm", folds=2, repeats=1)
        caplog.handler.removeFilter(add_worker)
    assert "No worker has joined" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="needs kill -9")
def test_workers_end_with_a_killed_study(table, tmp_path):
    table.to_csv(tmp_path / "visits.csv", index=False)
    code = """if True:
        import os, sys, longmark
        def die(done, total):
            if done == 30:
                os.kill(os.getpid(), 9)
        longmark.evaluate(sys.argv[1], methods="mean+svm", repeats=20, jobs=2, progress=die)"""
    # The workers share the pipes, which close only when the last of them has gone.
    ended = subprocess.run([sys.executable, "-c", code, tmp_path / "visits.csv"], capture_output=True, timeout=200)
    assert ended.returncode == -signal.SIGKILL


def ready_worker():
    with Workers(2) as workers:
        workers.start(1)
        return workers.started[0].ready.result()


def test_a_users_code_never_runs_on_a_worker_that_may_have_an_older_version(table):
    class Local(LogisticRegression):
        def fit(self, X, y):
            assert os.getpid() != kept
            return super().fit(X, y)

    kept = ready_worker()
    longmark.evaluate(table, methods=[("own", "mean", Local())], jobs=2)
    assert ready_worker() == kept


def test_an_estimator_that_cannot_be_sent_to_a_worker_runs_here(table, monkeypatch):
    lock = threading.Lock()

    class Locked(LogisticRegression):
        def fit(self, X, y):
            with lock:
                return super().fit(X, y)

    study = partial(longmark.evaluate, table, methods=[("own", "mean", Locked())])
    alone = study(jobs=1)
    monkeypatch.setattr(Workers, "start_early", lambda self: (self.start(1), self.started[0].ready.result()))
    assert_same(study(jobs=2), alone)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_worker_runs_nothing_from_the_working_folder_and_ignores_ctrl_c_from_its_start(tmp_path):
    for name in ("signal", "random", "select"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    code = """if True:
        import os, signal, psutil
        from longmark.validation.workers import Workers
        with Workers(2) as workers:
            workers.start(1)
            for child in psutil.Process().children():
                child.send_signal(signal.SIGINT)
            workers.started[0].ready.result()
        assert "PYTHONSAFEPATH" not in os.environ"""
    ended = subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path, capture_output=True, timeout=200)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_child_process_keeps_no_worker_that_its_exit_would_wait_for():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert Workers(2).keeps and not pool.apply(Workers, [2]).keeps
