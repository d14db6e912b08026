"""Principal component analysis."""

import numpy as np
from scipy.linalg import eigh


def principal_axes(X: np.ndarray, count: int) -> np.ndarray:
    """The leading principal axes as rows, each with its largest entry positive; zero rows beyond the rank of X."""
    centred = X - X.mean(axis=0)
    centred /= np.abs(centred).max(initial=1e-307)  # so that no square overflows or vanishes
    wide = len(X) < X.shape[1]
    gram = centred @ centred.T if wide else centred.T @ centred
    variances, vectors = eigh(gram, subset_by_index=(max(0, len(gram) - count), len(gram) - 1))
    leading = vectors[:, variances > 1e-12 * variances[-1]][:, ::-1].T
    axes = np.zeros((count, X.shape[1]))
    for axis, direction in zip(axes, leading @ centred if wide else leading, strict=False):
        axis[:] = direction / np.linalg.norm(direction) * np.sign(direction[np.abs(direction).argmax()])
    return axes
