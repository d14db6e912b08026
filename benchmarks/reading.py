"""Time `read_cohort` against bare pandas on simulated tables, each in a fresh process.

Usage: python benchmarks/reading.py
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

MEASURE = """
import json, re, sys, time
started = time.perf_counter()
{setup}
imported = time.perf_counter()
kept = read(sys.argv[1])
done = time.perf_counter()
status = open("/proc/self/status").read()
peak, held = (int(re.search(name + r":\\s+(\\d+)", status)[1]) / 1e6 for name in ("VmHWM", "VmRSS"))
print(json.dumps([done - imported, done - started, peak, held]))
"""
READERS = {
    "longmark": "from longmark.readers import read_cohort as read",
    "pandas": "import pandas as pd; read = pd.read_parquet if sys.argv[1].endswith('parquet') else pd.read_csv",
}


def tidy(subjects, visits, features):
    rng = np.random.default_rng(0)
    owners = np.repeat(np.arange(subjects), visits)
    columns = {
        "subject": np.char.add("s", owners.astype(str)),
        "month": np.tile(np.arange(visits) * 6, subjects),
        "label": np.array(["CN", "MCI", "AD"])[owners % 3],
    }
    return pa.table(columns | {f"region_{n}": rng.normal(3, 0.5, len(owners)).round(4) for n in range(features)})


def adni_style(subjects, visits, features):
    """ADNIMERGE's keys and UCSF's kind of columns, all of them features, with a fifth of the visits unscanned."""
    rng = np.random.default_rng(0)
    owners, months = np.repeat(np.arange(subjects), visits), np.tile(np.arange(visits) * 6, subjects)
    dates = pd.Timestamp("2006-01-01") + pd.to_timedelta(owners + months * 30, "D")
    columns = {
        "RID": owners + 1,
        "VISCODE": [f"m{month:02}" if month else "bl" for month in months],
        "EXAMDATE": dates.strftime("%Y-%m-%d").to_numpy(str),
        "DX_bl": np.array(["CN", "LMCI", "AD"])[owners % 3],
        "DX": np.array(["CN", "MCI", "Dementia"])[owners % 3],
        "AGE": 60 + owners % 30,
        "ICV": 1_400_000 + owners,
    }
    unscanned = rng.random(len(owners)) < 0.2
    for n in range(features - len(columns)):
        values = rng.normal(3, 0.3, len(owners)).round(3) if n % 2 else rng.integers(1000, 9000, len(owners))
        columns[f"ST{200 + n}{'TA' if n % 2 else 'SV'}"] = pa.array(values, mask=unscanned)
    return pa.table(columns)


def best_of(runs, setup, path):
    command = [sys.executable, "-c", MEASURE.format(setup=setup), str(path)]
    return min(json.loads(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(runs))


def main():
    cases = [
        ("tidy CSV, 1,000 x 100", "small.csv", lambda: tidy(200, 5, 100), 3),
        ("tidy CSV, 100 x 10,000", "broad.csv", lambda: tidy(100, 1, 10_000), 2),
        ("ADNI-style CSV, 15,000 x 2,000", "adni.csv", lambda: adni_style(3000, 5, 2000), 2),
        ("tidy CSV, 250,000 x 300", "large.csv", lambda: tidy(50_000, 5, 300), 1),
        ("tidy Parquet, 250,000 x 300", "large.parquet", lambda: tidy(50_000, 5, 300), 1),
    ]
    print("| Table | Reader | Seconds | With imports | Peak GB | GB held after |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, name, make, runs in cases:
            path = Path(folder, name)
            (parquet.write_table if path.suffix == ".parquet" else csv.write_csv)(make(), path)
            pa.default_memory_pool().release_unused()
            for reader, setup in READERS.items():
                figures = " | ".join(f"{figure:.2f}" for figure in best_of(runs, setup, path))
                print(f"| {title} | {reader} | {figures} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
