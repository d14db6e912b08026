"""How every kernel is compiled: cached on disk, free of the GIL, and announced."""

import gc
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event

LONGEST_WAIT = 20  # seconds


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    try:
        dispatcher = _compile(function, cache=True)
    except RuntimeError:  # numba found no folder that it may write to
        return _compile(function, cache=False)
    lock = Path(dispatcher.stats.cache_path) / f"{function.__module__}.{function.__name__}.lock"
    dispatcher.compile = partial(_in_turn, lock, dispatcher.compile)
    return dispatcher


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call.

    It is always inlined. Otherwise a fresh kernel would call the subroutine as it was first compiled, and a cached
    kernel its own copy, optimised once more, whose sums may run in another order.
    """
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def _in_turn(lock: Path, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
    """Wait for a process that is compiling the same kernel, and then find it in the cache."""
    with ExitStack() as held:
        with suppress(OSError):  # without the lock, the work is only done twice
            held.enter_context(FileLock(lock, timeout=LONGEST_WAIT))
        return load_or_compile(signature)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # Reordered sums let loops vectorise. The other fast-math flags would break the handling of NaN.
    # Kernels allocate nothing. Without reference counts they compile faster, and slices cost next to nothing.
    options |= {"fastmath": {"reassoc", "contract", "nsz"}, "_nrt": False, "no_cfunc_wrapper": True}
    return numba.njit(function, nogil=True, error_model="numpy", **options)


def on_compiling(action: Callable[[], object]) -> AbstractContextManager[object]:
    """Within the block, call `action` whenever something has to be compiled."""

    class Caller(event.Listener):
        def on_start(self, started: event.Event) -> None:
            action()

        def on_end(self, ended: event.Event) -> None:
            pass

    return event.install_listener("numba:compile", Caller())


class _Watcher(event.Listener):
    """Announces the first compilation, and pauses the garbage collector, which would take a tenth of its time."""

    announced = False
    paused_by: object = None

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("longmark."):
            if not self.announced:
                self.announced = True
                logging.getLogger("longmark").warning(
                    "Compiling longmark's solvers: a few seconds, on the first run only."
                )
            if gc.isenabled():
                self.paused_by = started.data["dispatcher"]
                gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is self.paused_by:
            self.paused_by = None
            gc.enable()


event.register("numba:compile", _Watcher())
