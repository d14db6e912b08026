"""Sparing the garbage collector a search of everything that the imports made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEVER = 1_000_000  # young collections before a full one


@contextmanager
def only_young_collections() -> Iterator[None]:
    """Put off full collections until after the block. While libraries load, they take a quarter of the time."""
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, NEVER)
    try:
        yield
    finally:
        if old != NEVER:  # else another block is open, and restores it
            gc.set_threshold(young, middle, old)
