"""Threads around the kernels, which release the GIL. numba's own threading layers are unsafe to fork or to share."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from loky import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def available_cores() -> int:
    return int(cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    """The one thread pool. It is kept, since starting a thread takes as long as a small solve."""
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="longmark")


@cache
def _native_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _BlasLimit:
    """A limit of one BLAS thread. It belongs to the process, so the first thread in sets it and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.holders, self.restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.restore.enter_context(_native_pools().limit(limits=1, user_api="blas"))
            self.holders += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.restore.close()


_blas_limit = _BlasLimit()


def serial_blas() -> AbstractContextManager[None]:
    """Keep BLAS to one thread: on small products its threads gain little, and on a busy machine they cost tenfold."""
    return _blas_limit


def _after_fork() -> None:
    """Forget the parent's other threads, which the child does not have."""
    _pool.cache_clear()
    _blas_limit.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    """Cap the threads of `spread` within the block, for callers that are parallel themselves."""
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[function(item) for item in items]` on all cores, the calling thread among them."""
    threads = min(_limit.get() or available_cores(), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = enumerate(items)

    def work() -> None:
        with limited_to(1):
            for position, item in queue:
                results[position] = function(item)

    others = [_pool().submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        list(queue)  # after an error or Ctrl-C, the other threads find nothing left to do
    for other in others:
        if not other.cancel():
            other.result()
    return results
