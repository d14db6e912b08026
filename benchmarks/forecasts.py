"""Forecasts of real scores against the peers, on the same folds: error, coverage and CPU time.

python benchmarks/forecasts.py FOLDER [SEED], where FOLDER holds data/prognosis/. The design never saw seed 9.
"""

import sys
import time

import numpy as np
import pandas as pd
from common import shared_folder, show
from prognosis_peers import forecast_errors

import longmark
from longmark.outcomes.scores.score_metrics import measure_scores
from longmark.outcomes.scores.score_summaries import errors_by_history, errors_by_time

# The table, the score, the landmark and the horizon.
FORECASTS = (
    ("pbc2", "albumin", 24, 48),
    ("aids", "CD4", 3, 15),
    ("prothro", "prothrombin", 12, 48),
    ("heart_valve", "lvmi", 24, 60),
    ("paquid_scores", "MMSE", 60, 96),
    ("paquid_scores", "IST", 60, 96),
    ("dti_ms_scores", "PASAT", 12, 48),
)
# Other scores and landmarks of the same tables, which had no say in the design.
FURTHER = (
    ("pbc2", "SGOT", 12, 36),
    ("pbc2", "prothrombin", 24, 48),
    ("pbc2", "serChol", 48, 48),
    ("aids", "CD4", 0, 12),
    ("prothro", "prothrombin", 24, 36),
    ("heart_valve", "lvmi", 12, 36),
    ("paquid_scores", "BVRT", 0, 60),
    ("paquid_scores", "IST", 30, 60),
)


def cpu_timed(function, *arguments, **keywords):
    started = time.process_time()
    result = function(*arguments, **keywords)
    return time.process_time() - started, result


def study(table, score, landmark, horizon, **options):
    """The task, and the predictions of `auto`."""
    options |= {"task": f"forecast:{score}", "landmark": landmark, "horizon": horizon, "methods": "auto", "jobs": 1}
    results = longmark.evaluate(table, **options)
    return results.plan.tasks[0], results.predictions.query("method == 'auto'")


def coverage(task, predictions):
    thirds, once = errors_by_time(task, predictions), errors_by_history(task, predictions)
    groups = {f"third {number + 1}": third for number, third in thirds.iterrows()}
    groups |= dict(once.set_index("history").drop("several visits", errors="ignore").iterrows())
    shares = {name: f"{group['coverage']:.1%} ({group['subjects']:.0f})" for name, group in groups.items()}
    return {"all": f"{measure_scores(predictions)['coverage']:.1%} ({len(task.inside)})"} | shares


def compare(folder, forecasts, seed):
    errors, intervals, times = {}, [], []
    for name, score, landmark, horizon in forecasts:
        table = pd.read_csv(folder / "data" / "prognosis" / f"{name}.csv", dtype={"subject": str})
        label = f"{name}, {score}"
        if not errors:
            study(table, score, landmark, horizon, folds=2, repeats=1)  # loads the kernels
        ours, (task, predictions) = cpu_timed(study, table, score, landmark, horizon, seed=seed)
        theirs, errors[label] = cpu_timed(forecast_errors, table, landmark, horizon, score, predictions)
        intervals.append({"score": label} | coverage(task, predictions))
        times.append({"score": label, "auto": ours, "peers": theirs})
    errors, times = pd.DataFrame(errors).T, pd.DataFrame(times).set_index("score")
    errors.loc["over the last value's, geometric mean"] = np.exp(
        np.log(errors.div(errors["last value"], axis=0)).mean()
    )
    times.loc["all"] = times.sum()
    show("Mean absolute error", errors.reset_index(names="score"))
    best = errors.drop(columns="auto").min(axis=1)
    ratios = errors["auto"] / best
    each = np.exp(np.log(ratios.iloc[:-1]).mean())
    print(f"\nauto has {ratios.iloc[-1]:.3f} of the best peer's error, and {each:.3f} of each table's best.")
    show("Coverage of the 90% intervals (subjects)", intervals)
    show("CPU seconds", times.assign(ratio=times["auto"] / times["peers"]).reset_index())


if __name__ == "__main__":
    for title, forecasts in {"Seven forecasts": FORECASTS, "Further forecasts": FURTHER}.items():
        print(f"\n## {title}")
        compare(shared_folder(), forecasts, int(sys.argv[2]) if len(sys.argv) > 2 else 9)
