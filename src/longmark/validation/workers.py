"""Worker processes. This module imports no numerical library, so that a worker can start while its caller does."""

from __future__ import annotations

import atexit
import gc
import logging
import multiprocessing
import os
import threading
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import count
from typing import NamedTuple, Self

from loky import ProcessPoolExecutor, cpu_count

IDLE_SECONDS = 10  # after which a process ends

_kept: list[ProcessPoolExecutor] = []  # from earlier studies
_studies = count()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_kept.clear)


class Worker(NamedTuple):
    """One process. `ready` is done once it could start on a fold at once."""

    executor: ProcessPoolExecutor
    ready: Future[None]


class Workers:
    """The processes that help this one, on `jobs` cores in all. Those that end up ready are kept for a while."""

    def __init__(self, jobs: int | None) -> None:
        self.jobs, self.cores = jobs, jobs or cpu_count()
        self.started: list[Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for executor, ready in self.started:
            if error is None and ready.done() and ready.exception() is None:
                _kept.append(executor)
            else:
                executor.shutdown(wait=False, kill_workers=True)

    def start_early(self) -> None:
        """Start those that cost nothing: the kept ones, or one while a first study's imports leave a core idle."""
        self.start(1 if next(_studies) == 0 else len(_kept))

    def start(self, wanted: int) -> None:
        """Have this many in all, if there are cores for them. A study can do without any that cannot be made."""
        most = 0 if multiprocessing.current_process().daemon else self.cores - 1
        for _ in range(len(self.started), min(wanted, most)):
            with suppress(BrokenExecutor, OSError):
                executor = _executor()
                self.started.append(Worker(executor, executor.submit(_prepare, os.getpid())))


def _executor() -> ProcessPoolExecutor:
    try:
        return _kept.pop()
    except IndexError:
        return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, env={"OPENBLAS_NUM_THREADS": "1"})


@cache
def _prepare(caller: int) -> None:
    """Load what a fold needs. On a first run, that compiles the kernels which the caller comes to later."""
    logging.getLogger("longmark").setLevel(logging.ERROR)
    atexit.register(os._exit, 0)  # the caller's exit waits for this one
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=[caller], daemon=True).start()
    gc.disable()
    import_module("longmark.solvers.warmup").compile_kernels()
    import_module("longmark.validation.running")
    import_module("sklearn.model_selection")
    gc.freeze()  # what imports make is never garbage, and searching it slows the folds
    gc.enable()


def _exit_with(parent: int) -> None:
    """End this worker when its parent dies. After a kill -9, it would stay, and hold its memory."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
