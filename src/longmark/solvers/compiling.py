"""How every kernel is compiled: cached on disk, free of the GIL, and announced."""

import gc
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    try:
        return _compile(function, cache=True)
    except RuntimeError:  # numba found no folder that it may write to
        return _compile(function, cache=False)


def subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call.

    It is always inlined. Otherwise a fresh kernel would call the subroutine as it was first compiled, and a cached
    kernel its own copy, optimised once more, whose sums may run in another order.
    """
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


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
