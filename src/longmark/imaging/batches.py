"""Working through scans on several cores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TypeVar

from joblib import effective_n_jobs

from longmark.errors import InputError

Progress = Callable[[int, int], object]
Result = TypeVar("Result")


def run_batch(
    work: Callable[[Path], Result], images: Sequence[Path], jobs: int | None, progress: Progress | None
) -> list[Result]:
    """One result an image, in order. Threads are enough: decompression and other processes do the work."""
    if jobs == 0:
        raise InputError("--jobs must be at least 1.")
    pool = ThreadPoolExecutor(effective_n_jobs(jobs or -1))
    try:
        futures = [pool.submit(work, image) for image in images]
        if progress:
            progress(0, len(images))
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            if progress:
                progress(done, len(images))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
