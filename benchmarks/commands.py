"""Time and peak memory of every command and its Python function, on small and large simulated cohorts.

"Command" is a new process, imports included. "Function" is a later call in a process that is already warm. "First run"
starts with an empty cache of compiled code. Memory is the peak over the command's process and its workers.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
from common import show

import longmark

WARM_CALL = """
import json, sys, time, longmark
name, arguments, options = json.loads(sys.argv[1])
if name != "simulate":
    longmark.evaluate(longmark.simulate(subjects=80, snps=0).visits, "warm", task="AD:CN", folds=2, repeats=1, jobs=1)
started = time.perf_counter()
getattr(longmark, name)(*arguments, **options)
print(time.perf_counter() - started)
"""
SMALL, TALL, WIDE = (
    "702 subjects, 90 regions, 2,098 SNPs",
    "50,000 x 5 visits x 300, 2,000 SNPs",
    "2,000 x 500,000 SNPs",
)


def jobs():
    def on(folder, **options):
        return [f"{folder}/visits.csv"], {"genotypes": f"{folder}/genotypes.bed"} | options

    for cohort, folder, study in ((SMALL, "small", {}), (TALL, "tall", {"methods": "auto", "repeats": 1})):
        yield cohort, "inspect", *on(folder)
        yield cohort, "enrich", on(folder)[0], {"out": "rows.csv"}
        yield cohort, "evaluate", *on(folder, task="AD:CN", out=f"{folder}-study", **study)
        yield cohort, "fit", *on(folder, task="AD:CN", out=f"{folder}.model")
        yield cohort, "predict", [f"{folder}.model", *on(folder)[0]], on(folder, out="predicted.csv")[1]
    yield WIDE, "evaluate", *on("wide", task="AD:CN", out="wide-study", methods="baseline+lasso", repeats=1)
    yield SMALL, "simulate", [], {"out": "simulated"}
    yield WIDE, "simulate", [], {"out": "simulated", "subjects": 2000, "snps": 500_000}
    yield SMALL, "demo", [], {}


def make_cohorts():
    longmark.simulate("small")
    longmark.simulate("wide", subjects=2000, snps=500_000)
    first, random = (
        longmark.simulate("tall", subjects=50_000, snps=2000).visits.groupby("subject").first(),
        np.random.default_rng(0),
    )
    regions = first.iloc[:, -90:].to_numpy()[:, np.arange(300) % 90] * random.normal(1, 0.05, (50_000, 300))
    table = pd.DataFrame((np.repeat(regions, 5, axis=0) * random.normal(1, 0.02, (250_000, 300))).round(1)).add_prefix(
        "r"
    )
    ids = first.assign(label=first["label"].replace("MCI", "AD"))[["label"]].reset_index()
    table = ids.loc[ids.index.repeat(5)].reset_index(drop=True).assign(month=[0, 6, 12, 24, 36] * 50_000).join(table)
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), "tall/visits.csv")


def run(words, **environment):
    """Seconds, and the peak of the resident memory of the process tree."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "longmark", *words],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"longmark {' '.join(words)} failed")
    return time.perf_counter() - started, peak


def main():
    make_cohorts()
    run(["demo"])
    rows = [{"Command": "--help", "Cohort": "", "Command, s": f"{run(['--help'])[0]:.1f}"}]
    for cohort, name, arguments, options in jobs():
        words = [name, *arguments, *(f"--{flag}={value}" for flag, value in options.items())]
        seconds, peak = run(words)
        call = subprocess.run(
            [sys.executable, "-c", WARM_CALL, json.dumps([name, arguments, options])], capture_output=True, check=True
        )
        shown = " ".join([name, *(f"--{flag} {options[flag]}" for flag in ("methods", "repeats") if flag in options)])
        row = {
            "Command": shown,
            "Cohort": cohort,
            "Command, s": f"{seconds:.1f}",
            "Function, s": f"{float(call.stdout):.2f}",
        }
        if cohort == SMALL and name not in ("inspect", "simulate"):
            row["First run, s"] = f"{run(words, NUMBA_CACHE_DIR=str(Path(f'cache-{name}').resolve()))[0]:.1f}"
        rows.append(row | {"Peak memory": f"{peak / 1e9:.2f} GB"})
    show("Commands", rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
