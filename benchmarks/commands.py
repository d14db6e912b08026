"""Time and peak memory of the commands, each in a new process, on small and large simulated cohorts.

"First run" starts with an empty cache of compiled code. Memory is the peak over the command's process and its workers.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from common import show
from sweep import TASKS, USUAL, write_cohort

import longmark

LARGE = USUAL | {"subjects": 50_000, "features": 300}


def commands(name, shape):
    """Each command's title and words."""
    tables, genotypes = write_cohort(Path(name), **shape)
    data = [*map(str, tables), f"--genotypes={genotypes}"]
    yield "inspect", ["inspect", *data]
    yield "enrich", ["enrich", *data[:-1], "--out=enriched.csv"]
    for kind, options in TASKS.items():
        task = [f"--{flag}={value}" for flag, value in options.items()]
        yield f"evaluate, {kind}", ["evaluate", *data, *task, "--methods=auto", "--repeats=1", f"--out={name}-{kind}"]
        yield f"fit, {kind}", ["fit", *data, *task, "--out=model"]
        yield f"predict, {kind}", ["predict", "model", *data, "--out=predicted.csv"]


def run(words, **environment):
    """Seconds, and the peak of the resident memory of the process tree in GB."""
    started, peak, quiet = time.perf_counter(), 0, subprocess.DEVNULL
    command = [sys.executable, "-m", "longmark", *words]
    process = psutil.Popen(command, env=os.environ | environment, stdout=quiet, stderr=quiet)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"longmark {' '.join(words)} failed")
    return f"{time.perf_counter() - started:.1f}", f"{peak / 1e9:.1f}"


def main():
    cache = {"NUMBA_CACHE_DIR": str(Path("kernels").resolve())}
    first = run(["demo"], **cache)[0]
    rows = {"--help": {"usual, s": run(["--help"])[0]}, "demo, first run": {"usual, s": first}}
    rows["demo"] = {"usual, s": run(["demo"], **cache)[0]}
    for name, shape in (("warm", USUAL | {"subjects": 150}), ("usual", USUAL), ("large", LARGE)):
        for title, words in commands(name, shape):
            seconds, memory = run(words, **cache)
            if name != "warm":
                rows.setdefault(title, {}).update({f"{name}, s": seconds, f"{name}, GB": memory})
    longmark.simulate("wide", subjects=2000, snps=500_000)
    study = ["--genotypes=wide/genotypes.bed", "--task=AD:CN", "--methods=baseline+lasso", "--repeats=1", "--out=study"]
    seconds, memory = run(["evaluate", "wide/visits.csv", *study], **cache)
    rows["evaluate, 2,000 x 500,000 SNPs"] = {"large, s": seconds, "large, GB": memory}
    show(f"Commands, with {USUAL} and {LARGE}", [{"Command": title} | row for title, row in rows.items()])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
