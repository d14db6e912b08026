"""What the trajectories add on nine real cohorts with visits.

    python trajectories.py FOLDER [SEEDS]

Three are the tables of data/tasks/ that have visits. Six come from data/prognosis/: the visits up to a landmark, and
whether the event followed within a horizon. Those censored before the horizon are left out.
"""

import sys

import numpy as np
import pandas as pd
from common import LANDMARKS_AND_HORIZONS, shared_folder, show

import longmark

METHODS = ["baseline+logistic", "mean+logistic", "enriched+logistic", "trajectory+logistic", "auto"]


def cohorts(folder):
    for name in ("oasis2", "paquid", "dti_ms"):
        yield name, pd.read_csv(folder / "data" / "tasks" / f"{name}.csv", dtype={"subject": str})
    for name, (landmark, horizon) in LANDMARKS_AND_HORIZONS.items():
        table = pd.read_csv(folder / "data" / "prognosis" / f"{name}.csv", dtype={"subject": str})
        event, month = table.pop("event"), table.pop("event_month")
        free = month > landmark + horizon
        studied = (table["month"] <= landmark) & (month > landmark) & (free | (event == 1))
        yield f"{name}, from events", table.assign(label=np.where(free, "free", "event"))[studied]


def areas(table, seed):
    results = longmark.evaluate(table, methods=METHODS, match_ages=False, seed=seed, jobs=1)
    return results.summary.set_index("method")["auc"][METHODS]


if __name__ == "__main__":
    seeds = [int(seed) for seed in sys.argv[2].split(",")] if len(sys.argv) > 2 else [0, 1, 2]
    rows = {name: sum(areas(table, seed) for seed in seeds) / len(seeds) for name, table in cohorts(shared_folder())}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    show(f"AUC, mean of seeds {seeds}", table.rename_axis("Cohort").reset_index())
