"""Enrichment as r numbers that mean the same for every subject."""

import numpy as np

from longmark.solvers.enrichment import Enrichment


def rotated(projections: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each subject's W, turned to lie nearest the axes (orthogonal Procrustes); the axes themselves if W is empty."""
    projections = np.where(projections.any(axis=(1, 2), keepdims=True), projections, axes)
    left, _, right = np.linalg.svd(axes @ projections.transpose(0, 2, 1))
    return left @ right @ projections


def coordinates(solved: Enrichment, axes: np.ndarray) -> np.ndarray:
    """Each subject's baseline along their rotated W."""
    return np.einsum("skd,sd->sk", rotated(solved.projections, axes), solved.reconstruction)
