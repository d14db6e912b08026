"""Running a plan's folds, and checkpointing each as it ends."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import PicklingError
from queue import SimpleQueue

from longmark.archive import Format
from longmark.errors import InputError
from longmark.pipeline.preparing import BlockRecord
from longmark.validation.outer_fold import Finished, FoldResult, MethodResult, run_fold
from longmark.validation.plan import Fold, Plan
from longmark.validation.workers import Worker, Workers

WORTH_PROCESSES = 2.0  # seconds of work left; with less, the study would be over before they had started
LARGE = 20_000_000  # values; above it folds run one at a time on threads, so that memory does not grow with the cores
CHECKPOINT = Format("longmark checkpoint", {"fold": FoldResult, "method": MethodResult, "block": BlockRecord})

log = logging.getLogger("longmark")


def run_plan(
    plan: Plan,
    run: Callable[[Plan, list[Fold]], Finished],
    checkpoints: Path | None,
    progress: Callable[[int, int], None] | None,
) -> dict[Fold, FoldResult]:
    """Every fold's result, from a checkpoint or from `run`. It is the same wherever and in whatever order they run."""
    folds, results = plan.folds, {}

    def checkpoint(folder: Path, fold: Fold) -> Path:
        return folder / ("-".join(map(str, fold)) + ".zip")

    if checkpoints and checkpoints.exists():
        for fold in folds:
            with suppress(FileNotFoundError, InputError):  # a damaged checkpoint is simply computed again
                results[fold] = CHECKPOINT.read(checkpoint(checkpoints, fold))
        log.info("Resuming: %d of %d folds are done.", len(results), len(folds))
    if progress:
        progress(len(results), len(folds))
    for fold, result in run(plan, [fold for fold in folds if fold not in results]):
        results[fold] = result
        if checkpoints:
            CHECKPOINT.write(result, checkpoint(checkpoints, fold))
        if progress:
            progress(len(results), len(folds))
    return {fold: results[fold] for fold in folds}


def on_this_machine(
    plan: Plan, folds: list[Fold], workers: Workers, meanwhile: Callable[[Plan], None] | None = None
) -> Finished:
    """Each fold and its result, as they end. This process runs folds too, so none waits for a worker to start.

    `meanwhile` is other work for this process, which it does while the workers are busy.
    """
    values = sum(modality.visits.values.size for modality in plan.tasks[0].cohort.modalities.values())
    if not folds or (values > LARGE and not workers.jobs):
        yield from ((fold, run_fold(plan, fold, workers.cores)) for fold in folds)
        return
    left, finished = iter(folds[1:]), SimpleQueue[tuple[Fold, FoldResult] | Fold | BaseException]()

    def threads(fold: Fold, usual: int) -> int:
        return workers.cores if fold == folds[-1] else usual  # the other cores fall idle during the last

    def feed(worker: Worker) -> None:
        try:
            worker.ready.result()
            for fold in left:
                finished.put((fold, worker.executor.submit(run_fold, plan, fold, threads(fold, 1)).result()))
        except PicklingError:  # the user's estimator cannot leave this process, which takes the fold back
            finished.put(fold)
        except BaseException as error:  # the caller may be waiting for this worker's fold
            finished.put(error)

    def employ(some: list[Worker]) -> None:
        for worker in some:
            threading.Thread(target=feed, args=[worker], daemon=True).start()

    def run_here(fold: Fold) -> tuple[Fold, FoldResult]:
        return fold, run_fold(plan, fold, threads(fold, workers.cores - len(workers.started)))

    # The first fold compiles or loads the kernels, and shows how long the study is.
    employ(workers.started)
    early, began = len(workers.started), time.perf_counter()
    first = run_here(folds[0])
    if workers.jobs or (time.perf_counter() - began) * (len(folds) - 1) > WORTH_PROCESSES:
        workers.start(len(folds) - 2)
        employ(workers.started[early:])
    yield first
    if meanwhile and workers.started:
        meanwhile(plan)
    for _ in folds[1:]:
        found = (next(left, None) if finished.empty() else None) or finished.get()
        if isinstance(found, BaseException):
            raise found
        yield run_here(found) if isinstance(found, Fold) else found
