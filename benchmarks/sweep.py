"""Every function and outcome on a simulated cohort of the usual size, and on ten times as much of each dimension.

Each figure is the seconds of a call in a warm process, from files. `evaluate` runs `auto` on five folds.
Arguments choose dimensions, as in `python sweep.py visits variants`.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from common import show, timed

import longmark
from longmark.files import write_table

USUAL = {"subjects": 500, "features": 90, "visits": 5, "modalities": 1, "variants": 2000}
TASKS = {
    "classes": {"task": "AD:CN"},
    "events": {"task": "time-to:AD", "landmark": 12, "horizon": 24},
    "scores": {"task": "forecast:MMSE", "landmark": 12, "horizon": 24},
}


def write_cohort(folder, subjects, features, visits, modalities, variants):
    """Visits over four years, in which some subjects decline to dementia. Further modalities have 10 features each."""
    random, ids = np.random.default_rng(0), np.array([f"s{number:06}" for number in range(subjects)])
    owner = np.repeat(np.arange(subjects), visits)
    month = (np.linspace(0, 48, visits) + random.uniform(-4, 0, (subjects, visits)) / visits).clip(0).ravel().round(2)
    risk = random.normal(size=subjects)
    decline = (risk + random.normal(0, 0.7, subjects))[owner] + month / 48

    def table(prefix, width, earlier=0.0):
        values = random.normal(size=(subjects, width))[owner] + random.normal(0, 0.3, (len(owner), width))
        values[:, :5] -= 0.4 * decline[:, None]
        columns = pd.DataFrame(values.round(3)).add_prefix(prefix)
        return pd.DataFrame({"subject": ids[owner], "month": month - earlier}).join(columns)

    tables = {f"assay{k}": table(f"assay{k}_", 10, k / 100) for k in range(1, modalities)}
    score = (26 - 2 * decline + random.normal(size=len(owner))).round().clip(0, 30)
    tables["scans"] = table("roi", features).assign(label=np.where(decline > 1, "AD", "CN"), MMSE=score)
    folder.mkdir()
    for name, rows in tables.items():
        write_table(rows, folder / f"{name}.csv")
    calls = random.binomial(2, 0.3, (subjects, variants)).astype("int8")
    alleles = {"allele_1": ["A"] * variants, "allele_2": ["G"] * variants, "chromosome": ["1"] * variants}
    to_bed(folder / "calls.bed", calls, properties={"iid": ids, "bp_position": range(1, variants + 1), **alleles})
    return [folder / f"{name}.csv" for name in tables], folder / "calls.bed"


def seconds(name, **shape):
    data, genotypes = write_cohort(Path(name), **shape)
    times = {
        "inspect": timed(longmark.inspect, data, genotypes=genotypes)[0],
        "enrich": timed(longmark.enrich, data, "enriched.csv")[0],
    }
    for kind, task in TASKS.items():
        options = {"genotypes": genotypes, **task}
        study = {"out": f"{name}-{kind}", "methods": "auto", "repeats": 1}
        times[f"evaluate, {kind}"] = timed(longmark.evaluate, data, **study, **options)[0]
        times[f"fit, {kind}"] = timed(longmark.fit, data, "model", **options)[0]
        times[f"predict, {kind}"] = timed(longmark.predict, "model", data, "predicted.csv", genotypes=genotypes)[0]
    return pd.Series(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        seconds("warm", **USUAL | {"subjects": 150, "features": 10, "variants": 600})
        usual = seconds("usual", **USUAL)
        columns = {"usual, s": usual.map("{:.2f}".format)}
        for dimension in sys.argv[1:] or USUAL:
            ratio = seconds(dimension, **USUAL | {dimension: 10 * USUAL[dimension]}) / usual
            columns[f"10 x {dimension}"] = ratio.map("{:.1f}x".format)
    show(f"The sweep, from {USUAL}", pd.DataFrame(columns).reset_index(names="Function"))
