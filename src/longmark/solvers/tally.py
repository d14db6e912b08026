"""One pass over a block of genotypes, for quality control and association alike."""

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.vectors import writable


def tally(block: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Calls, sum, sum of squares and heterozygotes, as (4, cells, variants).

    `block` is subjects x variants with NaN for missing calls, and cell i is its rows `edges[i]:edges[i + 1]`.
    """
    totals = np.zeros((4, len(edges) - 1, block.shape[1]))
    _tally(writable(block.T, np.float32), edges, totals)
    return totals


@kernel
def _tally(columns: np.ndarray, edges: np.ndarray, totals: np.ndarray) -> None:
    zero, one = np.float32(0), np.float32(1)
    for variant in range(len(columns)):
        for cell in range(len(edges) - 1):
            counts = columns[variant, edges[cell] : edges[cell + 1]]
            calls = total = squares = mixed = zero
            for i in range(len(counts)):
                called = counts[i] == counts[i]
                count = counts[i] if called else zero
                calls += one if called else zero
                total += count
                squares += count * count
                mixed += one if abs(count - one) < np.float32(0.5) else zero
            totals[0, cell, variant], totals[1, cell, variant] = calls, total
            totals[2, cell, variant], totals[3, cell, variant] = squares, mixed
