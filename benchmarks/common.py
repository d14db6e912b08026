"""What the benchmarks share."""

import logging
import sys
import time
from pathlib import Path

import pandas as pd

logging.getLogger("longmark").setLevel(logging.ERROR)

# In months, for each table of events.
LANDMARKS_AND_HORIZONS = {
    "paquid": (60, 96),
    "pbc2": (24, 60),
    "aids": (6, 9),
    "prothro": (12, 48),
    "heart_valve": (24, 60),
    "epileptic": (12, 36),
}


def shared_folder():
    """The folder that holds data/tasks/ and data/prognosis/, from the first argument."""
    if len(sys.argv) < 2 or not Path(sys.argv[1], "data").is_dir():
        sys.exit(f"Usage: python {sys.argv[0]} FOLDER, where FOLDER holds data/tasks/ and data/prognosis/")
    return Path(sys.argv[1])


def timed(function, *arguments, **keywords):
    started = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - started, result


def median_time(function, repeats):
    return sorted(timed(function)[0] for _ in range(repeats))[repeats // 2]


def show(title, rows):
    """Print a Markdown table."""
    table = pd.DataFrame(rows).fillna("").map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell))
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n### {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)
