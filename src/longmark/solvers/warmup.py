"""A second process that compiles, into the shared cache, the kernels that a first study needs last."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba.core import event

from longmark.solvers.datafits import Datafit, Loss
from longmark.solvers.enrichment import enrich
from longmark.solvers.linear import fit_linear
from longmark.solvers.neighbors import positive_votes
from longmark.solvers.trees import grow_trees, tree_scores


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start that process if anything has to be compiled within the block, and end it with the block."""
    starter = _Starter()
    try:
        with event.install_listener("numba:compile", starter):
            yield
    finally:
        if starter.process:
            starter.process.terminate()
            starter.process.wait()


class _Starter(event.Listener):
    process: subprocess.Popen[bytes] | None = None

    def on_start(self, started: event.Event) -> None:
        if not self.process:
            # The caller's path replaces the working folder, from which nothing may be imported.
            code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as warmup; warmup.compile_kernels()"
            quiet = subprocess.DEVNULL
            self.process = subprocess.Popen([sys.executable, "-c", code, *sys.path], stdout=quiet, stderr=quiet)

    def on_end(self, ended: event.Event) -> None:
        pass


def compile_kernels() -> None:
    """Run the linear solver, the trees, the neighbour search and enrichment on a few invented rows."""
    X, datafit = np.eye(6), Datafit.of(Loss.LOGISTIC, np.arange(6) % 2)
    fit_linear(X, datafit, 1.0)
    tree_scores(grow_trees(X, datafit, trees=1, features=1, min_leaf=1, seed=0), X)
    positive_votes(X, datafit.y > 0, X, 1)
    enrich(X, np.array([0, 6]), np.zeros(6), np.ones(6))
