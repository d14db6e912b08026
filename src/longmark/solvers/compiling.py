"""How every kernel is compiled: cached on disk, free of the GIL, and announced."""

import logging
from collections.abc import Callable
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
    """Compile a function that only kernels call. Without a Python wrapper it compiles faster."""
    return _compile(function, no_cpython_wrapper=True)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # Reordered sums let loops vectorise. The other fast-math flags would break the handling of NaN.
    options |= {"fastmath": {"reassoc", "contract", "nsz"}, "no_cfunc_wrapper": True}
    return numba.njit(function, nogil=True, error_model="numpy", **options)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("longmark."):
            self.announced = True
            logging.getLogger("longmark").warning("Compiling longmark's solvers: a few seconds, on the first run only.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
