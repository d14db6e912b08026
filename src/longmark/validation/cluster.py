"""Running a plan's folds on a Dask cluster."""

from __future__ import annotations

import logging
import warnings
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any

from longmark.errors import InputError, require_extra
from longmark.validation.outer_fold import Finished, FoldResult, run_fold
from longmark.validation.plan import Fold, Plan

KEPT = "Finished folds are kept in the output folder: run the same command to resume."

log = logging.getLogger("longmark")


def on_cluster(plan: Plan, folds: list[Fold], scheduler: Any) -> Finished:
    """Each fold and its result, as they end. `scheduler` is an address, a cluster or a client."""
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
    return Fold(*numbers), run_fold(plan, Fold(*numbers))
