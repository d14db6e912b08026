"""Time and memory of one 5-fold study of a time to an event, on a simulated cohort with 300 measures.

The argument is the number of subjects; by default 50,000. The peak includes the table that is passed in.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from common import show

import longmark

MEASURES, MONTHS = 300, np.array([0.0, 12.0, 24.0, 36.0])


def cohort(subjects):
    """Yearly visits until the event, death or censoring. Five measures raise the hazard of the event."""
    random = np.random.default_rng(0)
    levels = random.standard_normal((subjects, MEASURES), np.float32)
    times = random.exponential(size=(3, subjects)) * [[150], [100], [300]]
    times[1] /= np.exp(0.4 * levels[:, :5].sum(axis=1))
    owner, visit = np.nonzero(times.min(axis=0)[:, None] > MONTHS)
    values = pd.DataFrame(levels[owner] + 0.5 * random.standard_normal((len(owner), MEASURES), np.float32))
    outcome = {"event": times.argmin(axis=0)[owner], "event_month": times.min(axis=0)[owner]}
    return values.add_prefix("measure").assign(subject=owner, month=MONTHS[visit], **outcome)


if __name__ == "__main__":
    subjects = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
    options = {"task": "time-to:event", "landmark": 12, "horizon": 36, "methods": "auto", "repeats": 1, "jobs": 1}
    longmark.evaluate(cohort(200), **options)  # loads the kernels
    table, started = cohort(subjects), time.process_time()
    summary = longmark.evaluate(table, **options).summary
    row = {"subjects": subjects, "visits": len(table), "seconds": round(time.process_time() - started)}
    row |= {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, "AUC": summary["auc_36"][0]}
    show("A large cohort (simulated), on one core", [row])
