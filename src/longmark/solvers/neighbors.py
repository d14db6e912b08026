"""Soft labels: how many of an unlabelled row's nearest labelled rows are positive."""

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.threads import spread

EXACT_UP_TO = 2000  # labelled rows; beyond this a sample is searched, which keeps the time linear
SAMPLE = 1000
BLOCK = 512


def positive_votes(labelled: np.ndarray, y: np.ndarray, unlabelled: np.ndarray, k: int) -> np.ndarray:
    """Both tables are features x rows. Of equally near rows, the first counts."""
    votes = np.zeros(unlabelled.shape[1], dtype=np.int64)
    if not len(votes):
        return votes
    norms = np.einsum("ji,ji->i", labelled, labelled)
    if len(y) > EXACT_UP_TO:
        # Even steps through each class, ranked by norm: a sample that the order of the rows does not change.
        sample = np.lexsort((norms, y))[np.linspace(0, len(y) - 1, max(SAMPLE, k)).astype(int)]
        labelled, y, norms = labelled[:, sample], y[sample], norms[sample]

    def search(first: int) -> None:
        products = unlabelled[:, first : first + BLOCK].T @ labelled
        _count(products, norms, y.astype(np.float64), np.empty((2, k)), votes[first:])

    spread(search, range(0, len(votes), BLOCK))
    return votes


@kernel
def _count(products: np.ndarray, norms: np.ndarray, y: np.ndarray, nearest: np.ndarray, votes: np.ndarray) -> None:
    k = nearest.shape[1]
    for row in range(len(products)):
        for place in range(k):
            nearest[0, place], nearest[1, place] = np.inf, 0.0
        farthest = np.inf
        for other in range(len(norms)):
            distance = norms[other] - 2 * products[row, other]
            if distance < farthest:
                place = k - 1
                while place > 0 and nearest[0, place - 1] > distance:
                    nearest[0, place], nearest[1, place] = nearest[0, place - 1], nearest[1, place - 1]
                    place -= 1
                nearest[0, place], nearest[1, place] = distance, y[other]
                farthest = nearest[0, k - 1]
        for place in range(k):
            votes[row] += int(nearest[1, place])
