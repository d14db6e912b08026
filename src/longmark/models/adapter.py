"""Any scikit-learn estimator as a model, for any outcome."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from longmark.errors import InputError
from longmark.models.problem import Model, Problem, Settings
from longmark.preprocessing.columns import Columns
from longmark.solvers.datafits import Datafit, Loss

DRAWS = 4  # pairs, over which a score is averaged
PROBES = 100  # columns, or runs of them, whose effects are measured in one round
INTERVALS = 4  # of follow-up, in each of which a classifier learns the hazard
SMOOTHING = 0.01  # added to a probability, so that a vote of 0 has finite log odds

Scorer = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Opaque:
    """A model known only through its scores, of which each scorer gives one or more. `settings` are those it chose."""

    scorers: Sequence[Scorer]
    settings: Settings = field(default_factory=dict)

    def scores(self, columns: Columns) -> np.ndarray:
        """Every row gets the same shocks, so that it depends on no other."""
        shocks = np.random.default_rng(0).normal(size=(DRAWS, columns.values.shape[1]))
        draws = [columns.values] if columns.uncertainty is None else map(columns.draw, [*shocks, *-shocks])
        return np.mean([self._of(X) for X in draws], axis=0)

    def contributions(self, columns: Columns, target: int) -> np.ndarray:
        """How far the score moves when a column is set to its mean, which shows curves and interactions too.

        Of very many columns, runs are tried first, and then each column of the runs that matter most.
        """
        X, width = columns.values, columns.values.shape[1]
        scores, mean = self._of(X)[:, target], X.mean(axis=0)

        def moves(runs: list[np.ndarray]) -> np.ndarray:
            batches = np.array_split(np.arange(len(runs)), min(len(runs), 1 + len(runs) * X.size // 4_000_000))
            probes = ([np.where(np.isin(range(width), runs[i]), mean, X) for i in batch] for batch in batches)
            return scores - np.concatenate([self._of(np.vstack(own))[:, target] for own in probes]).reshape(-1, len(X))

        runs = np.array_split(np.arange(width), min(width, PROBES))
        sizes, of_runs = np.array([len(run) for run in runs]), moves(runs)
        contributions = np.repeat(of_runs.T / sizes, sizes, axis=1)
        if width > PROBES:
            leading = np.concatenate([runs[i] for i in np.argsort(-np.abs(of_runs).mean(axis=1))])[: 2 * PROBES]
            contributions[:, leading] = moves(list(leading[:, None])).T
        return contributions

    def _of(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([scorer(X) for scorer in self.scorers])


def own_model(name: str, estimator: Any) -> Model:
    """The model of a user's estimator. It tunes itself, if at all."""
    from sklearn.base import is_classifier

    outcomes = ("events",) if _is_survival(estimator) else ("classes", "events") if is_classifier(estimator) else None
    return Model(lambda _: [{}], partial(_fit_own, name, estimator), (), outcomes, linear=False, storable=False)


def _fit_own(name: str, estimator: Any, problem: Problem, candidates: Sequence[Settings]) -> list[Opaque]:
    try:
        predictor = fit_estimator(estimator, problem)
        if not np.isfinite(predictor.scores(Columns(problem.X[:2]))).all():
            raise ValueError("its scores are not finite")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The estimator of {name!r} fails on {len(problem.X):,} rows of {problem.X.shape[1]:,} numeric columns, "
            f"which have no names. {str(error).strip()[:600]}"
        ) from error
    return [predictor]


def fit_estimator(estimator: Any, problem: Problem) -> Opaque:
    """An estimator fitted to a draw of the columns, in the way that suits it and the targets' loss."""
    from sklearn.base import is_classifier

    X, targets = drawn_columns(problem), problem.targets
    chosen: Settings = {}
    if not np.ptp(X, axis=0).any():  # some estimators would divide by zero
        return Opaque([lambda X: np.zeros((len(X), len(targets)))])

    def fitted(X: np.ndarray, y: np.ndarray, rows: Any = slice(None)) -> Any:
        model = _fitted(estimator, X, y, targets[0].weight[rows], problem.subjects[rows], problem.seed)
        for name, value in getattr(model, "best_params_", {}).items():
            chosen.setdefault(name, " ".join(str(value).split()))
        return model

    if _is_survival(estimator):
        outcomes = (np.array(list(zip(t.y, t.time, strict=True)), [("event", "?"), ("time", "f8")]) for t in targets)
        scorers = [_as_ranks(fitted(X, outcome).predict, X) for outcome in outcomes]
    elif not is_classifier(estimator):
        scorers = [fitted(X, target.residual() if target.loss == Loss.COX else target.y).predict for target in targets]
    elif targets[0].loss == Loss.COX:
        scorers = [_hazard(fitted, X, target) for target in targets]
    else:
        scorers = [partial(_log_odds, fitted(X, class_codes(problem)))]
    return Opaque(scorers, chosen)


def _fitted(estimator: Any, X: np.ndarray, y: np.ndarray, weight: np.ndarray, subjects: np.ndarray, seed: int) -> Any:
    """A fitted copy. Random choices that it leaves open follow the seed, and its own folds keep a subject whole."""
    from sklearn.base import clone, is_classifier
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
    from sklearn.utils.validation import has_fit_parameter

    model = clone(estimator)
    given = model.get_params()
    model.set_params(**{name: seed for name in given if name.endswith("random_state") and given[name] is None})
    cv, repeated = given.get("cv", "none"), len(np.unique(subjects)) < len(subjects)
    if repeated and (cv is None or isinstance(cv, int)):
        cv = (StratifiedGroupKFold if is_classifier(model) else GroupKFold)(cv or 5)
    if "Group" in type(cv).__name__:
        model.set_params(cv=list(cv.split(X, y, subjects)))
    is_weighted = np.ptp(weight) > 0 and has_fit_parameter(model, "sample_weight")
    return model.fit(X, y, **({"sample_weight": weight / weight.mean()} if is_weighted else {}))


def _log_odds(model: Any, X: np.ndarray) -> np.ndarray:
    """A classifier's score for the second of two classes, or for each of more."""
    if hasattr(model, "decision_function"):
        scores = model.decision_function(X)
    elif hasattr(model, "predict_joint_log_proba"):
        scores = model.predict_joint_log_proba(X)
    elif hasattr(model, "predict_proba"):
        scores = np.log(model.predict_proba(X) + SMOOTHING)
    else:
        scores = (model.predict(X)[:, None] == model.classes_).astype(float)
    if scores.ndim == 1:
        return scores
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores - scores.mean(axis=1, keepdims=True)


def _hazard(fitted: Callable[..., Any], X: np.ndarray, target: Datafit) -> Scorer:
    """A classifier of whether the event falls in an interval, which is its last column. Its score is their mean."""
    if not target.y.any():
        return lambda X: np.zeros(len(X))
    ends = np.unique(np.quantile(target.time[target.y > 0], np.arange(1, INTERVALS + 1) / INTERVALS, method="lower"))
    starts, places, time = np.append(-np.inf, ends[:-1]), np.arange(len(ends)) - (len(ends) - 1) / 2, target.time
    happened = (target.y > 0)[:, None] & (starts < time[:, None]) & (time[:, None] <= ends)
    rows, interval = np.nonzero(happened | (time[:, None] >= (starts.clip(0) + ends) / 2))
    model = fitted(np.column_stack([X[rows], places[interval]]), happened[rows, interval].astype(int), rows)
    return lambda X: np.mean([_log_odds(model, np.column_stack([X, np.full(len(X), at)])) for at in places], axis=0)


def _as_ranks(risk: Scorer, X: np.ndarray) -> Scorer:
    """Survival estimators' risks have no common scale, so each becomes a normal score among the training rows'."""
    from scipy.special import ndtri

    known, counts = np.unique(risk(X), return_counts=True)
    normal = ndtri((counts.cumsum() - counts / 2) / len(X))
    return lambda X: np.interp(risk(X), known, normal)


def _is_survival(estimator: Any) -> bool:
    """Whether it is one of scikit-survival's, or ends in one, and so takes the event and its time together."""
    if hasattr(estimator, "steps"):
        return _is_survival(estimator.steps[-1][1])
    is_own = any(kind.__name__ == "SurvivalAnalysisMixin" for kind in type(estimator).__mro__)
    return is_own or (getattr(estimator, "estimator", None) is not None and _is_survival(estimator.estimator))


def drawn_columns(problem: Problem) -> np.ndarray:
    """One draw of the training columns from their posterior."""
    return problem.columns.draw(np.random.default_rng(problem.seed).normal(size=problem.X.shape))


def class_codes(problem: Problem) -> np.ndarray:
    """Each row's class. Of two, the positive one is 1."""
    memberships = problem.memberships
    return memberships[0].astype(int) if len(memberships) == 1 else np.argmax(memberships, axis=0)
