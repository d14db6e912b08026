"""What added value costs: the CPU time of `auto` on four simulated modalities, without it and with it."""

import logging
import time

import longmark

TASKS = ("AD:CN", "time-to:AD", "forecast:MMSE")
OPTIONS = {"methods": "auto", "repeats": 1, "folds": 3, "jobs": 1}


def seconds(tables: list, **options: object) -> float:
    started = time.process_time()
    longmark.evaluate(tables, **OPTIONS | options).comparisons  # noqa: B018 (the tests are part of the cost)
    return time.process_time() - started


if __name__ == "__main__":
    logging.disable()
    cohort = longmark.simulate(subjects=400)
    tables = [cohort.visits, cohort.csf, cohort.cognition]
    print(f"{'task':15}{'auto, s':>10}{'with added value, s':>22}{'ratio':>8}")
    for task in TASKS:
        seconds(tables, task=task, folds=2, inner_folds=2)  # loads the kernels
        alone, added = seconds(tables, task=task), seconds(tables, task=task, reference="demographics")
        print(f"{task:15}{alone:10.1f}{added:22.1f}{added / alone:8.2f}")
