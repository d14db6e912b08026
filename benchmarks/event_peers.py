"""The peers of `events.py` on one table's folds, as JSON. It runs in an environment with scikit-survival.

Arguments: the table, the landmark, the horizon, and a file with the `repeat`, `fold` and `subject` of each test.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
import prognosis_peers as peers
from sklearn.model_selection import GridSearchCV
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv


def last_value_risks(table, landmark, horizon, tests):
    """The risk by the horizon in each row of `tests`, from the peer "Cox, last value"."""
    past, subjects, months, event, _ = peers.at_risk(table, landmark)
    X, y, risks = peers.history(past)["last"], Surv.from_arrays(event == 1, months), pd.Series(np.nan, tests.index)
    for _, fold in tests.groupby(["repeat", "fold"]):
        trained = ~subjects.isin(fold["subject"])
        model = peers.prepared(GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 10, 100]}, cv=3))
        model.fit(X[trained].to_numpy(), y[trained])
        columns = model[:-1].transform(X.loc[fold["subject"]].to_numpy())
        risks[fold.index] = [
            1 - curve(horizon) for curve in model[-1].best_estimator_.predict_survival_function(columns)
        ]
    return risks.tolist()


if __name__ == "__main__":
    table, tests = (pd.read_csv(path, dtype={"subject": str}) for path in (sys.argv[1], sys.argv[4]))
    landmark, horizon, started = float(sys.argv[2]), float(sys.argv[3]), time.process_time()
    aucs = peers.event_aucs(table, landmark, horizon, tests.assign(method=np.nan))
    seconds = time.process_time() - started
    with warnings.catch_warnings(action="ignore"):
        risks = last_value_risks(table, landmark, horizon, tests)
    print(json.dumps({"auc": aucs.to_dict(), "seconds": seconds, "risks": risks}))
