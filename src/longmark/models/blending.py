"""Weights for the members of a blend, from their scores on subjects whom they did not see."""

from collections.abc import Sequence

import numpy as np

from longmark.models.problem import View

SHRINKAGE = 20.0  # how many subjects' worth of evidence the prior weights count for
SHARPNESS = 0.3  # the power of the likelihood; below 1, since the members' errors are far from independent
JOINT_PRIOR = 3.0  # the prior weight of modalities fitted together, against that of all of them fitted apart


def blend_weights(
    scores: np.ndarray, targets: np.ndarray, weight: np.ndarray, priors: np.ndarray, views: Sequence[View]
) -> np.ndarray:
    """Members compete within a view, and the views then add up.

    Genotypes, say, are weaker than scans but independent of them, so they must not have to win.

    Parameters
    ----------
    scores : ndarray of shape (members, rows, targets)
    targets : ndarray of shape (rows, targets)
    weight : ndarray of shape (rows,)
        1 is one subject's worth.
    priors : ndarray of shape (members,)
    views : sequence of View
        The modalities that each member was fitted on.
    """
    standard, spread = _standardized(scores, weight)
    truth, subjects, distinct = _standardized(targets[None], weight)[0][0], weight.sum(), list(dict.fromkeys(views))
    by_view = np.zeros((len(distinct), len(scores)))
    for weights, view in zip(by_view, distinct, strict=True):
        members = np.array([own == view for own in views])
        own, prior = standard[members], priors[members] / priors[members].sum()
        weights[members] = _stacked(own, truth, prior, subjects) + 2 * _by_evidence(own, truth, prior, subjects)
    by_view /= _spread(by_view @ standard)[:, None]
    shares = np.array([JOINT_PRIOR * len(view) if len(view) > 1 else 1 for view in distinct])
    weights = _stacked(by_view @ standard, truth, shares / shares.sum(), subjects) @ by_view
    # Members with almost no say would only make the model larger.
    weights = np.where(weights > 0.02 * weights.max(), weights / spread, 0)
    return weights if weights.any() else (np.arange(len(scores)) == 0).astype(float)


def _standardized(scores: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row a member, in which plain means of products are weighted correlations; and what each was divided by."""
    centred = scores - np.average(scores, axis=1, weights=weight, keepdims=True)
    centred = (centred * np.sqrt(weight / weight.mean())[:, None]).reshape(len(scores), -1)
    return centred / _spread(centred)[:, None], _spread(centred)


def _spread(centred: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.mean(centred**2, axis=1))
    return np.where(spread > 1e-9, spread, np.inf)


def _stacked(standard: np.ndarray, truth: np.ndarray, prior: np.ndarray, subjects: float) -> np.ndarray:
    """Non-negative least squares, drawn towards the prior weights. It finds members that complement each other."""
    from scipy.optimize import nnls

    average = prior @ standard
    size = max(average @ truth / max(average @ average, 1e-12), 0.05)
    pull = np.sqrt(SHRINKAGE / 8 / prior * len(truth) / subjects)
    weights = nnls(np.vstack([standard.T, np.diag(pull)]), np.concatenate([truth, pull * size * prior]))[0]
    return weights / weights.sum() if weights.any() else prior


def _by_evidence(standard: np.ndarray, truth: np.ndarray, prior: np.ndarray, subjects: float) -> np.ndarray:
    """Weights that grow with each member's own likelihood. They find a member that is simply the best."""
    correlation = (standard @ truth / len(truth)).clip(0, 0.999)
    evidence = -min(subjects, 1000) / 2 * np.log1p(-(correlation**2))
    weights = prior * np.exp(SHARPNESS * (evidence - evidence.max()))
    return weights / weights.sum()
