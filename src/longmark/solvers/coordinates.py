"""Enrichment as r numbers that mean the same for every subject."""

import numpy as np
from scipy.linalg import eigh

from longmark.solvers.enrichment import Enrichment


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


def rotated(projections: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each subject's W, turned to lie nearest the axes (orthogonal Procrustes); the axes themselves if W is empty."""
    projections = np.where(projections.any(axis=(1, 2), keepdims=True), projections, axes)
    left, _, right = np.linalg.svd(axes @ projections.transpose(0, 2, 1))
    return left @ right @ projections


def coordinates(solved: Enrichment, axes: np.ndarray) -> np.ndarray:
    """Each subject's baseline along their rotated W."""
    return np.einsum("skd,sd->sk", rotated(solved.projections, axes), solved.reconstruction)
