"""Running a plan's folds here, on worker processes or on a Dask cluster, and checkpointing each as it ends."""

from __future__ import annotations

import gc
import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from loky import get_reusable_executor

from longmark.archive import Format
from longmark.errors import InputError, require_extra
from longmark.solvers.threads import available_cores
from longmark.solvers.warmup import compiling_ahead
from longmark.validation.plan import Fold, FoldResult, MethodResult, Plan, run_fold

Progress = Callable[[int, int], None]
Finished = Iterator[tuple[Fold, FoldResult]]

WORTH_PROCESSES = 2.0  # seconds of work left; with less, the study would be over before they had started
LARGE = 20_000_000  # values; above it folds run one at a time on threads, so that memory does not grow with the cores
KEPT = "Finished folds are kept in the output folder: run the same command to resume."
CHECKPOINT = Format("longmark checkpoint", {"fold": FoldResult, "method": MethodResult})

log = logging.getLogger("longmark")


def run_plan(
    plan: Plan, checkpoints: Path | None, jobs: int | None, scheduler: Any, progress: Progress | None
) -> dict[Fold, FoldResult]:
    """Every fold's result. It is the same wherever and in whatever order the folds run."""
    folds, results = plan.folds, {}

    def checkpoint(folder: Path, fold: Fold) -> Path:
        return folder / ("-".join(map(str, fold)) + ".zip")

    if checkpoints and checkpoints.exists():
        for fold in folds:
            with suppress(FileNotFoundError, InputError):  # a damaged checkpoint is simply computed again
                results[fold] = CHECKPOINT.read(checkpoint(checkpoints, fold))
        log.info("Resuming: %d of %d folds are done.", len(results), len(folds))
    left = [fold for fold in folds if fold not in results]
    if progress:
        progress(len(results), len(folds))
    for fold, result in _locally(plan, left, jobs) if scheduler is None else _on_cluster(plan, left, scheduler):
        results[fold] = result
        if checkpoints:
            CHECKPOINT.write(result, checkpoint(checkpoints, fold))
        if progress:
            progress(len(results), len(folds))
    return {fold: results[fold] for fold in folds}


def _run(plan: Plan, fold: Fold, threads: int = 1) -> tuple[Fold, FoldResult]:
    return fold, run_fold(plan, fold, threads)


def _locally(plan: Plan, folds: list[Fold], jobs: int | None) -> Finished:
    cores = jobs or available_cores()
    values = sum(modality.visits.values.size for modality in plan.tasks[0].cohort.modalities.values())
    if cores > 1 and folds:
        # The first fold compiles or loads the kernels, and shows how long the study is.
        started = time.perf_counter()
        with compiling_ahead():
            first = _run(plan, folds[0], cores)
        folds, is_long = folds[1:], (time.perf_counter() - started) * (len(folds) - 1) > WORTH_PROCESSES
        yield first
        if len(folds) > 1 and (jobs or (is_long and values <= LARGE)):
            yield from _with_workers(plan, folds, cores - 1)
            return
    yield from (_run(plan, fold, cores) for fold in folds)


def _with_workers(plan: Plan, folds: list[Fold], workers: int) -> Finished:
    """This process runs folds too, so no time is lost while the others start."""
    executor, left, finished = get_reusable_executor(workers), iter(folds), SimpleQueue[Any]()

    def feed() -> None:
        try:
            executor.submit(_start_worker, os.getpid()).result()
            for fold in left:
                finished.put(executor.submit(_run, plan, fold).result())
        except BaseException as error:  # the caller may be waiting for this worker's fold
            finished.put(error)

    for _ in range(workers):
        threading.Thread(target=feed, daemon=True).start()
    try:
        for _ in folds:
            fold = next(left, None) if finished.empty() else None
            result = finished.get() if fold is None else _run(plan, fold)
            if isinstance(result, BaseException):
                raise result
            yield result
    except BaseException:
        executor.shutdown(wait=False, kill_workers=True)
        raise


def _start_worker(caller: int) -> None:
    """Have a worker import longmark, so that it takes no fold before it can start on it."""
    gc.freeze()  # what the imports made is never garbage, and searching it slows the folds and the exit
    if os.name == "posix":
        _exit_with(caller)


@cache
def _exit_with(parent: int) -> None:
    """End this worker when its parent dies. After a kill -9, it would stay, and hold its memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(plan: Plan, folds: list[Fold], scheduler: Any) -> Finished:
    distributed = require_extra("distributed", "dask")
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            try:
                client = stack.enter_context(distributed.Client(scheduler, timeout=10, set_as_default=False))
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler} ({error}). Check --scheduler.") from error
        try:
            yield from _submitted(plan, folds, client, distributed.as_completed)
        except distributed.KilledWorker as error:
            raise InputError(f"A fold killed every worker that ran it, perhaps for want of memory. {KEPT}") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | distributed.comm.CommClosedError):
                raise
            raise InputError(f"The Dask scheduler was lost. {KEPT}") from error


def _submitted(plan: Plan, folds: list[Fold], client: Any, as_completed: Any) -> Finished:
    if folds and not client.nthreads():
        log.warning("No worker has joined the Dask scheduler yet. Waiting for one; Ctrl-C stops.")
    # As a task, not scattered data, the plan reaches each worker once and survives the loss of any of them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(_itself, plan, pure=False)
    futures = [client.submit(_run_numbered, shared, list(fold), pure=False) for fold in folds]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    finally:
        for future in (shared, *futures):
            future.release()  # unlike cancelling, this waits for no answer


def _itself(plan: Plan) -> Plan:
    return plan


def _run_numbered(plan: Plan, numbers: list[int]) -> tuple[Fold, FoldResult]:
    return _run(plan, Fold(*numbers))
