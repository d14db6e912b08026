"""Times to an event: `auto` against five peers on six real tables, and beside pencal's published figures.

    python events.py FOLDER PEERS_PYTHON [SEED]

PEERS_PYTHON has scikit-survival. Both sides run on one core and on the same 3 x 5 folds, and are scored by the peers'
own AUC. The peers take minutes, so their results are kept in the temporary folder.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import prognosis_peers
from common import LANDMARKS_AND_HORIZONS, shared_folder, show

import longmark
from longmark.outcomes.events.event_metrics import brier_score, status_at
from longmark.outcomes.events.event_times import months_and_events

PENCAL = pd.DataFrame(
    {"AUC": [0.938, 0.920, 0.913, 0.889, 0.871], "Brier": [0.072, 0.098, 0.118, 0.132, 0.144]}, [12, 24, 36, 48, 60]
)
KEPT = Path(tempfile.gettempdir(), "longmark-event-peers")
ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def path_of(name):
    return shared_folder() / "data" / "prognosis" / f"{name}.csv"


def study(name, horizon, seed, **options):
    return longmark.evaluate(
        path_of(name),
        task="time-to:event",
        landmark=LANDMARKS_AND_HORIZONS[name][0],
        horizon=horizon,
        seed=seed,
        jobs=1,
        **options,
    )


def peers_on(name, tests):
    """What event_peers.py prints for these tests."""
    text = tests[["repeat", "fold", "subject"]].to_csv(index=False)
    folds = KEPT / f"{name}-{hashlib.sha256(text.encode()).hexdigest()[:16]}.csv"
    if not (kept := folds.with_suffix(".json")).exists():
        KEPT.mkdir(exist_ok=True)
        folds.write_text(text)
        command = [
            sys.argv[2],
            Path(__file__).with_name("event_peers.py"),
            path_of(name),
            *map(str, LANDMARKS_AND_HORIZONS[name]),
            folds,
        ]
        kept.write_bytes(subprocess.check_output(command, env=os.environ | ONE_CORE))
    return json.loads(kept.read_text())


def scores(name, tests, risks):
    """The means over the folds of the peers' AUC and of the Brier score."""
    landmark, horizon = LANDMARKS_AND_HORIZONS[name]
    table = pd.read_csv(path_of(name), dtype={"subject": str})
    _, subjects, _, _, weight = prognosis_peers.at_risk(table, landmark)
    tests, rows = tests.assign(risk=risks, weight=weight[subjects.get_indexer(tests["subject"])]), []
    for _, fold in tests.groupby(["repeat", "fold"]):
        (months, event), risk = months_and_events(fold), fold["risk"].to_numpy()
        auc = prognosis_peers.horizon_auc(risk, months, event, fold["weight"].to_numpy(), horizon)
        rows.append([auc, brier_score(status_at(months, event, horizon), risk)])
    return np.nanmean(rows, axis=0)


def with_mean(rows):
    table = pd.DataFrame(rows)
    return pd.concat([table, table.mean(numeric_only=True).to_frame().T.assign(table="**mean**")])


def against_the_peers(seed):
    areas, costs = [], []
    study("aids", 9, seed, methods="auto", repeats=1)  # loads the kernels
    for name, (_, horizon) in LANDMARKS_AND_HORIZONS.items():
        started = time.process_time()
        predictions = study(name, horizon, seed, methods="auto").predictions
        seconds, tests = time.process_time() - started, predictions[predictions["method"] == "auto"]
        peers = peers_on(name, tests)
        (auc, brier), (_, plain) = (scores(name, tests, risks) for risks in (tests[f"risk_{horizon}"], peers["risks"]))
        areas.append({"table": name, "auto": auc, **peers["auc"], "against the best": auc - max(peers["auc"].values())})
        costs.append({"table": name, "Brier, auto": brier, "Brier, last-value Cox": plain})
        costs[-1] |= {"seconds, auto": seconds, "seconds, peers": peers["seconds"]}
    show("Time-dependent AUC", with_mean(areas))
    show("Brier score and processor time (with the controls, for auto)", with_mean(costs))


def beside_pencal(seed):
    auto = study("pbc2", list(PENCAL.index), seed, methods="auto").summary.set_index("method").loc["auto"]
    rows = [
        {"horizon": str(horizon), "AUC, auto": auto[f"auc_{horizon}"], "AUC, pencal": published["AUC"]}
        | {"Brier, auto": auto[f"brier_{horizon}"], "Brier, pencal": published["Brier"]}
        for horizon, published in PENCAL.iterrows()
    ]
    show("pbc2 at month 24: cross-validated, beside pencal's bootstrap-corrected figures", rows)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    seed = int(sys.argv[3]) if len(sys.argv) > 3 else 0
    against_the_peers(seed)
    beside_pencal(seed)
