"""Running a plan's folds here, on worker processes or on a Dask cluster, and checkpointing each as it ends."""

from __future__ import annotations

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
from typing import Any

from joblib import Parallel, delayed

from longmark.archive import Format
from longmark.errors import InputError, require_extra
from longmark.solvers.threads import available_cores
from longmark.solvers.warmup import compiling_ahead
from longmark.validation.plan import Fold, FoldResult, MethodResult, Plan, run_fold

Progress = Callable[[int, int], None]
Finished = Iterator[tuple[Fold, FoldResult]]

WORTH_PROCESSES = 8.0  # seconds of work left; with less, starting processes costs more than threads lose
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
    cores, backend = jobs or available_cores(), "loky"
    values = sum(modality.visits.values.size for modality in plan.tasks[0].cohort.modalities.values())
    if cores == 1 or (jobs is None and values > LARGE):
        yield from (_run(plan, fold, cores) for fold in folds)
        return
    if jobs is None:
        # The first fold also loads the kernels, so the second is the one that shows how long the study is.
        for fold in folds[:2]:
            started = time.perf_counter()
            with compiling_ahead():
                yield _run(plan, fold, cores)
            backend = "loky" if (time.perf_counter() - started) * (len(folds) - 2) > WORTH_PROCESSES else "threading"
        folds = folds[2:]
    if folds:
        pool = Parallel(min(cores, len(folds)), backend=backend, batch_size=1, return_as="generator_unordered")
        yield from pool(delayed(_run_for)(os.getpid(), plan, fold) for fold in folds)


def _run_for(caller: int, plan: Plan, fold: Fold) -> tuple[Fold, FoldResult]:
    if os.getpid() != caller and os.name == "posix":
        _exit_with(caller)
    return _run(plan, fold)


@cache
def _exit_with(parent: int) -> None:
    """End this worker when its parent dies. After a kill -9, joblib's would stay, and hold their memory."""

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
