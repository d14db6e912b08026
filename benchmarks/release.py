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


def measure(folder, name, source):
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / f"{name}-cache")}
    row = {}
    for run in ("first run, s", "warm, s"):
        out = folder / f"{name} {run}"
        command = [sys.executable, "-m", "longmark", *STUDY, f"--out={out}"]
        row[run] = timed(subprocess.run, command, cwd=folder, env=environment, capture_output=True, check=True)[0]
    areas = pd.read_csv(out / "metrics.csv").query("metric == 'auc'").set_index("method")["mean"]
    return pd.Series(row | {f"AUC, {method}": areas[method] for method in METHODS.split(",")})


if __name__ == "__main__":
    sources = {"other": Path(sys.argv[1]).resolve(), "this": Path(longmark.__file__).parents[1]}
    with tempfile.TemporaryDirectory() as scratch:
        longmark.simulate(scratch)
        table = pd.DataFrame({name: measure(Path(scratch), name, source) for name, source in sources.items()})
    table["ratio"] = (table["other"] / table["this"])[:2]
    show(f"evaluate with {METHODS}", table.reset_index(names=""))
