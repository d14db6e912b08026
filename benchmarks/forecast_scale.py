"""CPU time and peak memory of five folds of a forecast, on simulated subjects with 300 measures at four visits.

python benchmarks/forecast_scale.py SUBJECTS
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import longmark


def write_cohort(path, subjects, visits=4, features=300):
    """MMSE falls at a pace that five of the measures show."""
    random, months = np.random.default_rng(0), 12 * np.arange(visits)
    levels = random.standard_normal((subjects, 1, features), np.float32)
    values = levels + random.standard_normal((subjects, visits, features), np.float32) / 2
    pace = 1 + levels[:, :, :5].sum(axis=2) / 3
    scores = random.normal(27, 1.5, (subjects, 1)) - pace * months / 12 + random.normal(size=(subjects, visits))
    roles = {"subject": np.arange(subjects).repeat(visits), "month": np.tile(months, subjects)}
    table = pd.DataFrame(roles | {"MMSE": scores.round().clip(0, 30).ravel()})
    table.join(pd.DataFrame(values.reshape(-1, features)).add_prefix("f")).to_parquet(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_cohort(path := Path(folder, "visits.parquet"), int(sys.argv[1]))
        started = time.process_time()
        print(longmark.evaluate(path, task="forecast:MMSE", methods="auto", repeats=1, jobs=1).summary.to_string())
    print(f"{time.process_time() - started:.0f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")
