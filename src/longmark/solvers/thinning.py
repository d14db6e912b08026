"""Bounding the cost of an estimate that a sample serves as well as everyone."""

import math

import numpy as np


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most this many rows, evenly spaced; all of them if they are few enough."""
    return rows[:: max(1, math.ceil(len(rows) / most))]
