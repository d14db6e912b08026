"""Weights for the members of a blend, from their scores on subjects whom they did not see."""

import numpy as np

SHRINKAGE = 20.0  # how many subjects' worth of evidence the prior weights count for
SHARPNESS = 0.3  # the power of the likelihood; below 1, since the members' errors are far from independent


def blend_weights(scores: np.ndarray, targets: np.ndarray, priors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`scores` is members x subjects x targets. Members compete within a group, and the groups then add up.

    A group is a modality: genotypes are weaker than scans but independent of them, so they must not have to win.
    """
    standard, spread = _standardized(scores)
    truth, subjects = _standardized(targets[None].astype(float))[0][0], scores.shape[1]
    by_group = np.zeros((len(np.unique(groups)), len(scores)))
    for weights, group in zip(by_group, np.unique(groups), strict=True):
        members = groups == group
        own, prior = standard[members], priors[members] / priors[members].sum()
        weights[members] = _stacked(own, truth, prior, subjects) + _by_evidence(own, truth, prior, subjects)
    blends, blend_spread = _standardized((by_group @ standard)[:, :, None])
    shares = _stacked(blends, truth, np.full(len(blends), 1 / len(blends)), 10 * subjects)
    weights = (shares / blend_spread) @ by_group
    # Members with almost no say would only make the model larger.
    weights = np.where(weights > 0.02 * weights.max(), weights / spread, 0)
    return weights if weights.any() else (np.arange(len(scores)) == 0).astype(float)


def _standardized(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centred = (scores - scores.mean(axis=1, keepdims=True)).reshape(len(scores), -1)
    spread = np.where(centred.std(axis=1) > 1e-9, centred.std(axis=1), np.inf)
    return centred / spread[:, None], spread


def _stacked(standard: np.ndarray, truth: np.ndarray, prior: np.ndarray, subjects: int) -> np.ndarray:
    """Non-negative least squares, drawn towards the prior weights. It finds members that complement each other."""
    from scipy.optimize import nnls

    average = prior @ standard
    size = max(average @ truth / max(average @ average, 1e-12), 0.05)
    pull = np.sqrt(SHRINKAGE / 8 / prior * len(truth) / subjects)
    weights = nnls(np.vstack([standard.T, np.diag(pull)]), np.concatenate([truth, pull * size * prior]))[0]
    return weights / weights.sum() if weights.any() else prior


def _by_evidence(standard: np.ndarray, truth: np.ndarray, prior: np.ndarray, subjects: int) -> np.ndarray:
    """Weights that grow with each member's own likelihood. They find a member that is simply the best."""
    correlation = (standard @ truth / len(truth)).clip(0, 0.999)
    evidence = -min(subjects, 1000) / 2 * np.log1p(-(correlation**2))
    weights = prior * np.exp(SHARPNESS * (evidence - evidence.max()))
    return weights / weights.sum()
