"""Fitting methods to one set of training subjects: the inner loop, and the work that methods share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.solvers.threads import spread
from longmark.solvers.vectors import standardization
from longmark.study.methods import Method
from longmark.study.metrics import auc
from longmark.study.models.problem import Model, Problem, Settings, combinations
from longmark.study.pipeline import Measures, Pipeline
from longmark.study.predictors import Additive, Predictor
from longmark.study.splits import families, inner_folds
from longmark.study.steps.calibration import Calibration
from longmark.study.steps.controls import Control
from longmark.study.steps.gaps import follows_class
from longmark.study.steps.preparation import Preparation, Scans
from longmark.study.steps.representations import Coordinates
from longmark.study.steps.screening import Screening, screen
from longmark.study.tasks import Task

IMPORTANCE_ROWS = 300


@dataclass(frozen=True)
class Fitted:
    """`importance` is each feature's share of how much the training subjects' scores move."""

    pipeline: Pipeline
    settings: Settings
    importance: pd.Series


@dataclass(frozen=True)
class _View:
    """One representation of every training subject, standardised, and the variants that go with it."""

    settings: Settings
    source: Measures | Control | None
    mean: np.ndarray
    scale: np.ndarray
    X: np.ndarray
    sources: list[str]
    blocks: np.ndarray  # of each column
    screening: Screening | None


class Training:
    """It is given the training subjects alone, so nothing that it learns can depend on anyone else."""

    def __init__(self, task: Task, labelled: np.ndarray, unlabelled: np.ndarray, options: TrainingOptions) -> None:
        members, groups = np.concatenate([labelled, unlabelled]), families(task)
        self.sample, self.controls, self.y = task.sample.take(members), task.controls[members], task.y[labelled]
        self.classes, self.options = len(task.classes), options
        groups = None if groups is None else groups[labelled]
        self.fold_of = inner_folds(self.y, groups, options.inner_folds, options.seed)
        self._fitted: dict[str, Fitted] = {}

    @cached_property
    def preparation(self) -> Preparation:
        return Preparation.fit(self.sample, self.y, self.controls, self.options)

    @cached_property
    def scans(self) -> Scans:
        return self.preparation.transform(self.sample)

    @cached_property
    def screening(self) -> Screening | None:
        genotypes = self.sample.genotypes
        if genotypes is None or not genotypes.present[: len(self.y)].any():
            return None
        return screen(genotypes, self.y, self.fold_of, self.options)

    def withholds_variants(self, method: Method) -> bool:
        """Whether the method could read the class from who has been genotyped."""
        if method.model.linear_in_variants or method.modality == "mri" or not self.options.match_visits:
            return False
        return follows_class(~self.sample.genotyped[: len(self.y)], self.y)

    def fit(self, method: Method) -> Fitted:
        """Tune on the inner folds, refit on everyone, and calibrate on the inner folds' scores."""
        grid = self._source_grid(method)
        key = repr((method.source, method.modality, grid, method.model_name, method.model_settings))
        if key not in self._fitted:
            self._fitted[key] = self._fit(method, grid)
        return self._fitted[key]

    def _fit(self, method: Method, grid: list[Settings]) -> Fitted:
        trials = (self._tune(method, self._view(method, settings)) for settings in grid)
        _, view, chosen, weights, scores = max(trials, key=lambda trial: trial[0])
        problem, _ = self._problem(view, fold=None)
        parts = method.model.fit(problem, chosen)
        predictor: Predictor = Additive.blend(parts, weights) if method.model.combine else parts[0]  # type: ignore[arg-type]
        calibration = Calibration.fit(scores, self.y[self.fold_of >= 0], np.bincount(self.y) / len(self.y))
        variants = view.screening.variants if view.screening else None
        sources = (*view.sources, *(variants.names if variants else ()))
        pipeline = Pipeline(view.source, view.mean, view.scale, variants, sources, predictor, calibration)
        settings = view.settings | ({} if method.model.combine else chosen[0])
        return Fitted(pipeline, settings, self._importance(pipeline, problem))

    def _source_grid(self, method: Method) -> list[Settings]:
        if method.representation is None or method.modality == "snp" or not self.sample.cohort.features.size:
            return [{}]
        fixed = {name: (value,) for name, value in method.source_settings.items() if name != "modality"}
        grid = combinations(**method.representation.grid | fixed)
        if "p" in grid[0] and self.scans.visits.counts.max() - 1 <= grid[0]["n_components"]:
            return [{"n_components": grid[0]["n_components"]}]  # W then spans all the follow-ups, whatever p is
        return grid

    def _view(self, method: Method, settings: Settings) -> _View:
        cohort, labelled = self.sample.cohort, len(self.y)
        source: Measures | Control | None = None
        X, sources, blocks = np.zeros((len(self.sample), 0)), [], np.zeros(0, dtype=str)
        if method.representation is None:
            source = Control.fit(method.source, self.sample.take(np.arange(labelled)))
            X, sources, blocks = source.transform(self.sample), list(source.names), np.full(len(source.names), "level")
        elif method.modality != "snp" and cohort.features.size:
            representation = method.representation.fit(self.scans, labelled, **settings)
            source, X = Measures(self.preparation, representation), representation.transform(self.scans)
            sources, blocks = representation.describe(list(cohort.features.index))
        mean, scale = standardization(X[:labelled])
        X -= mean
        X /= scale
        screening = self.screening if not method.is_control and method.modality != "mri" else None
        if self.withholds_variants(method):
            if not sources:
                raise InputError(
                    f"{method.name} would read the class from who has genotypes. Use a linear model such as svm, or "
                    "keep only the genotyped subjects."
                )
            screening = None
        if screening and not all(columns.size for columns in screening.columns):
            screening = None
        if not sources and screening is None:
            raise InputError(
                f"{method.name} has nothing to learn from: no feature, and no variant that passes quality control. "
                "Check --features, --min-call-rate and --min-allele-frequency."
            )
        return _View(settings, source, mean, scale, X, sources, blocks, screening)

    def _problem(self, view: _View, fold: int | None) -> tuple[Problem, np.ndarray]:
        """An inner fold's training problem and its validation rows; for no fold, the problem of everyone."""
        variants = view.screening.columns[-1 if fold is None else fold] if view.screening else view.X[:, :0]

        def rows(subjects: np.ndarray) -> np.ndarray:
            X = np.empty((len(subjects), view.X.shape[1] + variants.shape[1]))
            for first in range(0, len(X), 1024):  # in blocks, or a biobank would be in memory twice more
                some = subjects[first : first + 1024]
                np.concatenate([view.X[some], variants[some]], axis=1, out=X[first : first + 1024])
            return X

        held_out, trained = np.flatnonzero(self.fold_of == fold), np.flatnonzero(self.fold_of != fold)
        blocks = np.concatenate([view.blocks, np.full(variants.shape[1], "variants")])
        unlabelled = rows(np.arange(len(self.y), len(self.sample)))
        seed = (self.options.seed + (0 if fold is None else fold + 1)) % 2**32
        return Problem(rows(trained), self.y[trained], self.classes, unlabelled, blocks, seed), rows(held_out)

    def _tune(self, method: Method, view: _View) -> tuple[float, _View, list[Settings], np.ndarray, np.ndarray]:
        """The validation AUC, the view, the candidates to keep with their weights, and their validation scores."""
        model, validated = method.model, self.fold_of >= 0
        grid = (candidate | method.model_settings for candidate in model.grid(self._problem(view, None)[0]))
        candidates = list({tuple(candidate.items()): candidate for candidate in grid}.values())
        y, fold_of = self.y[validated], self.fold_of[validated]
        scores = np.empty((len(candidates), len(y), 1 if self.classes == 2 else self.classes))

        def validate(fold: int) -> None:
            problem, held_out = self._problem(view, fold)
            scores[:, fold_of == fold] = [predictor.scores(held_out) for predictor in model.fit(problem, candidates)]

        spread(validate, range(fold_of.max() + 1))
        weights = _weights(model, candidates, scores, y, fold_of)
        kept, blended = np.flatnonzero(weights), np.tensordot(weights, scores, axes=1)
        return _merit(blended[None], y, fold_of)[0], view, [candidates[i] for i in kept], weights[kept], blended

    def _importance(self, pipeline: Pipeline, problem: Problem) -> pd.Series:
        rows = problem.X[:: -(-len(problem.X) // IMPORTANCE_ROWS)]
        by_target = [pipeline.contributions(rows, target) for target in range(len(problem.targets))]
        importance = pd.concat(by_target).abs().mean()
        if isinstance(pipeline.source, Measures) and isinstance(pipeline.source.representation, Coordinates):
            loadings = pipeline.source.representation.loadings(self.scans)
            by_region = importance.iloc[: len(loadings)].to_numpy() @ (
                loadings / loadings.sum(axis=1).clip(1e-12)[:, None]
            )
            regions = pd.Series(by_region, self.sample.cohort.features.index)
            importance = pd.concat([regions, importance.iloc[len(loadings) :]])
        return importance / max(importance.sum(), 1e-300)


def _weights(
    model: Model, candidates: list[Settings], scores: np.ndarray, y: np.ndarray, fold_of: np.ndarray
) -> np.ndarray:
    if model.combine:
        return model.combine(candidates, scores, y)
    return (np.arange(len(candidates)) == _merit(scores, y, fold_of).round(12).argmax()).astype(float)


def _merit(scores: np.ndarray, y: np.ndarray, fold_of: np.ndarray) -> np.ndarray:
    """Each candidate's mean AUC over the folds that hold every class, or over all subjects together if none does."""
    folds = [rows for fold in np.unique(fold_of) if len(np.unique(y[rows := fold_of == fold])) == y.max() + 1]
    return np.mean([auc(y[rows], scores[:, rows]) for rows in folds or [np.arange(len(y))]], axis=0)
