"""Slow, dense solvers that share nothing with the package, as independent answers."""

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize
from sklearn.linear_model import Lasso


def enrichment_ratio(W, scans, p):
    """The smoothed ratio, and the quadratic form whose lowest eigenvectors lower it."""
    differences = scans[:, None] - scans[None]
    distances = (differences**2).sum(axis=2)
    apart = ~np.eye(len(scans), dtype=bool)
    similarity = np.exp(-distances / distances[apart].mean()) * apart
    delta = 1e-8 * np.mean(np.sum(scans**2, axis=1))
    local = ((differences @ W) ** 2).sum(axis=2) + delta
    lost = np.sum((scans - scans @ W @ W.T) ** 2, axis=1) + delta
    ratio = np.sum(similarity * local ** (p / 2)) / np.sum(
        (np.sum(scans**2, axis=1) + delta) ** (p / 2) - lost ** (p / 2)
    )
    form = np.einsum("ij,ija,ijb->ab", similarity * local ** (p / 2 - 1), differences, differences)
    return ratio, form - ratio * (scans.T * lost ** (p / 2 - 1)) @ scans


def enrichment(scans, r, p):
    span = orth(scans.T)
    W, previous = span[:, :r], np.inf
    for _ in range(200):
        ratio, form = enrichment_ratio(W, scans, p)
        if previous - ratio <= 1e-8 * ratio:
            break
        W, previous = span @ np.linalg.eigh(span.T @ form @ span)[1][:, :r], ratio
    return W, ratio


class Level:
    """One level of ss-HMFSS with its whole Laplacian in memory."""

    def __init__(self, X, y, unlabeled, sparsity, manifold, smoothing=1.0, k=5):
        self.X, self.y, self.rows = X, y, np.vstack([X, unlabeled])
        soft = [y[np.argsort(np.linalg.norm(X - row, axis=1))[:k]].mean() for row in unlabeled]
        labels = np.concatenate([y, soft])
        affinity = 1 - np.abs(np.subtract.outer(labels, labels))
        self.laplacian = manifold * (np.diag(affinity.sum(axis=0)) - affinity) / len(labels) ** 2
        self.confidence, self.sparsity, self.smoothing = np.abs(2 * np.array(soft) - 1), sparsity, smoothing

    def objective(self, w, b, a):
        u = np.concatenate([a, self.confidence]) * (self.rows @ w)
        errors = 2 * self.y - 1 - self.X @ w - b
        return np.mean(a**2 * (errors**2 + self.smoothing)) + u @ self.laplacian @ u + self.sparsity * np.abs(w).sum()

    def best_coefficients(self, a):
        """The manifold term becomes extra rows of an ordinary lasso."""
        n, share, target = len(a), a**2 / np.sum(a**2), 2 * self.y - 1
        values, vectors = np.linalg.eigh(self.laplacian)
        graph = (
            np.sqrt(values.clip(0))[:, None] * vectors.T @ (np.concatenate([a, self.confidence])[:, None] * self.rows)
        )
        design = np.vstack([a[:, None] * (self.X - share @ self.X) / np.sqrt(n), graph])
        response = np.concatenate([a * (target - share @ target) / np.sqrt(n), np.zeros(len(graph))])
        lasso = Lasso(self.sparsity / 2 / len(design), fit_intercept=False, tol=1e-10, max_iter=100_000)
        w = lasso.fit(design, response).coef_
        return w, share @ (target - self.X @ w)

    def best_weights(self, w, b, a):
        classes = np.array([self.y == 0, self.y == 1], dtype=float)
        f, cost = self.rows @ w, ((2 * self.y - 1 - self.X @ w - b) ** 2 + self.smoothing) / len(a)

        def gradient(a):
            return 2 * a * cost + 2 * (f * (self.laplacian @ (np.concatenate([a, self.confidence]) * f)))[: len(a)]

        averages_one = {"type": "eq", "fun": lambda a: classes @ (a - 1), "jac": lambda a: classes}
        return minimize(
            lambda a: self.objective(w, b, a),
            a,
            jac=gradient,
            method="SLSQP",
            bounds=[(0, None)] * len(a),
            constraints=averages_one,
            options={"ftol": 1e-13, "maxiter": 500},
        ).x

    def solve(self):
        a, previous = np.ones(len(self.y)), np.inf
        while True:
            w, b = self.best_coefficients(a)
            a = self.best_weights(w, b, a)
            if previous - (value := self.objective(w, b, a)) <= 1e-7 * value:
                return value
            previous = value
