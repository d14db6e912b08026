"""One study by this release and by another, side by side, warm and on a first run with its compilation.

    python release.py SOURCE

SOURCE is the other release's `src` folder, as from `git worktree add ../old 89e1eac` for 0.1.0.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import show, timed

import longmark

METHODS = "auto,baseline+ss-hmfss,enriched+svm"
STUDY = ["evaluate", "visits.csv", "--genotypes=genotypes.bed", "--task=AD:CN", f"--methods={METHODS}"]
RUNS, ROUNDS = ("first run, s", "warm, s"), 3


def seconds(folder, source, cache, out):
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-m", "longmark", *STUDY, f"--out={out}"]
    return timed(subprocess.run, command, cwd=folder, env=environment, capture_output=True, check=True)[0]


def measure(folder, name, source):
    """A first run, with an empty cache, and a second."""
    row = {run: seconds(folder, source, folder / f"{name} cache", folder / f"{name} {run}") for run in RUNS}
    metrics = pd.read_csv(folder / f"{name} {RUNS[-1]}" / "metrics.csv")
    areas = metrics.query("metric == 'auc'").set_index("method")["mean"]
    return pd.Series(row | {f"AUC, {method}": areas[method] for method in METHODS.split(",")})


if __name__ == "__main__":
    sources = {"other": Path(sys.argv[1]).resolve(), "this": Path(longmark.__file__).parents[1]}
    with tempfile.TemporaryDirectory() as scratch:
        longmark.simulate(scratch)
        rounds = [
            pd.DataFrame({name: measure(Path(scratch), f"{name} {k}", source) for name, source in sources.items()})
            for k in range(ROUNDS)
        ]
    table = pd.concat(rounds).groupby(level=0, sort=False).median()
    table["ratio"] = (table["other"] / table["this"])[:2]
    show(f"evaluate with {METHODS}, median of {ROUNDS} rounds", table.reset_index(names=""))
