"""What added value costs: the CPU time of `auto` on four simulated modalities, without it and with it.

Reading is not counted.
"""

import logging
import time

import longmark

TASKS = ("AD:CN", "time-to:AD", "forecast:MMSE")
OPTIONS = {"methods": "auto", "repeats": 1, "jobs": 1}


def seconds(cohort: object, **options: object) -> float:
    started = time.process_time()
    longmark.evaluate(cohort, **OPTIONS | options).comparisons  # noqa: B018 (the tests are part of the cost)
    return time.process_time() - started


if __name__ == "__main__":
    logging.disable()
    simulated = longmark.simulate()
    cohort = longmark.read_cohort([simulated.visits, simulated.csf, simulated.cognition])
    print(f"{'task':15}{'auto, s':>10}{'with added value, s':>22}{'ratio':>8}")
    for task in TASKS:
        seconds(cohort, task=task, folds=2, inner_folds=2)  # loads the kernels
        alone, added = seconds(cohort, task=task), seconds(cohort, task=task, reference="demographics")
        print(f"{task:15}{alone:10.1f}{added:22.1f}{added / alone:8.2f}")
