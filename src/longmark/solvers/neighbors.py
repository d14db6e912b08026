"""Soft labels: how many of an unlabelled row's nearest labelled rows are positive."""

import numpy as np

from longmark.solvers.compiling import kernel
from longmark.solvers.threads import spread

EXACT_UP_TO = 2000  # labelled rows; beyond this a sample is searched, which keeps the time linear
SAMPLE = 1000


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

    block = int(np.clip(-(-len(votes) // 2), 128, 512))  # even a small search is worth two threads

    def search(first: int) -> None:
        products = labelled.T @ unlabelled[:, first : first + block]
        work = np.full((2 * k + 1, products.shape[1]), np.inf)
        _count(products, norms, y.astype(np.float64), work, votes[first:])

    spread(search, range(0, len(votes), block))
    return votes


@kernel
def _count(products: np.ndarray, norms: np.ndarray, y: np.ndarray, work: np.ndarray, votes: np.ndarray) -> None:
    """`products` is labelled x unlabelled. Branches are slow, so a vectorised pass first bounds the distance."""
    k, width = len(work) // 2, products.shape[1]
    nearest, labels, bound = work[:k], work[k : 2 * k], work[2 * k]
    # The k-th least of the minima of some chunks is no less than the k-th least distance, and seldom much more.
    chunk = max(1, len(norms) // (4 * k))
    for first in range(0, len(norms), chunk):
        for row in range(width):
            bound[row] = np.inf
        for other in range(first, min(first + chunk, len(norms))):
            norm = norms[other]
            for row in range(width):
                distance = norm - 2 * products[other, row]
                bound[row] = distance if distance < bound[row] else bound[row]
        for place in range(k):
            for row in range(width):
                held, new = labels[place, row], bound[row]
                labels[place, row], bound[row] = new if new < held else held, held if new < held else new
    for row in range(width):
        bound[row] = labels[k - 1, row]

    for other in range(len(norms)):
        norm = norms[other]
        for row in range(width):
            distance = norm - 2 * products[other, row]
            if distance <= bound[row] and distance < nearest[k - 1, row]:
                place = k - 1
                while place > 0 and nearest[place - 1, row] > distance:
                    nearest[place, row], labels[place, row] = nearest[place - 1, row], labels[place - 1, row]
                    place -= 1
                nearest[place, row], labels[place, row] = distance, y[other]
    for place in range(k):
        for row in range(width):
            votes[row] += int(labels[place, row])
