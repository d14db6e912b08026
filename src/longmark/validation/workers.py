"""Worker processes. This module imports no numerical library, so that a worker can start while its caller does."""

from __future__ import annotations

import atexit
import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import count
from multiprocessing import resource_tracker
from typing import NamedTuple, Self

from loky import ProcessPoolExecutor, cpu_count

IDLE_SECONDS = 10  # after which a process ends
SAFE_PATH = "PYTHONSAFEPATH"  # without it, a new Python imports from the working folder, even for its own modules

_kept: list[ProcessPoolExecutor] = []  # from earlier studies
_studies = count()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_kept.clear)


class Worker(NamedTuple):
    """One process. `ready` is done once it could start on a fold at once."""

    executor: ProcessPoolExecutor
    ready: Future[int]


class Workers:
    """The processes that help this one, on `jobs` cores in all.

    Those that end up ready are kept for a while, for the next study. A study of the user's own code takes `fresh`
    ones, since the code may have changed since a kept one imported it.
    """

    def __init__(self, jobs: int | None, *, fresh: bool = False) -> None:
        self.jobs, self.cores = jobs, jobs or cpu_count()
        self.keeps = not fresh and multiprocessing.parent_process() is None  # a child's exit would wait for them
        self.started: list[Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for executor, ready in self.started:
            if self.keeps and error is None and ready.done() and ready.exception() is None:
                _kept.append(executor)
            else:
                executor.shutdown(wait=False, kill_workers=True)

    def start_early(self) -> None:
        """Start those that cost nothing: the kept ones, or one while a first study's imports leave a core idle."""
        self.start(1 if next(_studies) == 0 else len(_kept) if self.keeps else 0)

    def start(self, wanted: int) -> None:
        """Have this many in all, if there are cores for them. A study can do without any that cannot be made."""
        most = 0 if multiprocessing.current_process().daemon else self.cores - 1
        for _ in range(len(self.started), min(wanted, most)):
            with suppress(BrokenExecutor, OSError), _safe_path():
                executor = self._executor()
                with _interrupts_blocked():
                    self.started.append(Worker(executor, executor.submit(os.getpid)))

    def _executor(self) -> ProcessPoolExecutor:
        if self.keeps:
            with suppress(IndexError):
                return _kept.pop()
        variables = {"OPENBLAS_NUM_THREADS": "1", SAFE_PATH: "1"}
        return ProcessPoolExecutor(1, timeout=IDLE_SECONDS, initializer=_prepare, initargs=[os.getpid()], env=variables)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Set `SAFE_PATH` within the block, for the resource trackers, which take this process's environment."""
    is_unset = SAFE_PATH not in os.environ
    os.environ.setdefault(SAFE_PATH, "1")
    try:
        yield
    finally:
        if is_unset:
            os.environ.pop(SAFE_PATH, None)


@contextmanager
def _interrupts_blocked() -> Iterator[None]:
    """Put off Ctrl-C until after the block. A process that starts within it never sees one, even as it loads."""
    if os.name != "posix":
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _prepare(caller: int) -> None:
    """Load what a fold needs. On a first run, that compiles the kernels which the caller comes to later."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller ends its workers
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
