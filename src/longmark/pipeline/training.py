"""Fitting methods to one set of training subjects, who are prepared and screened once for them all."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from longmark.errors import InputError
from longmark.options.study import TrainingOptions
from longmark.solvers.vectors import standardization
from longmark.study.design import Design, Targets
from longmark.study.methods import Method
from longmark.study.models.problem import Problem, Settings, combinations
from longmark.study.pipeline import Measures, Pipeline
from longmark.study.predictors import Additive
from longmark.study.splits import families, inner_folds
from longmark.study.steps.calibration import Calibration
from longmark.study.steps.controls import Control
from longmark.study.steps.gaps import follows_class
from longmark.study.steps.preparation import Preparation, Scans
from longmark.study.steps.representations import Coordinates
from longmark.study.steps.screening import Screening, screen
from longmark.study.tasks import Task
from longmark.study.thinning import thinned
from longmark.study.tuning import tune

IMPORTANCE_ROWS = 300


@dataclass(frozen=True)
class Fitted:
    """`importance` is each feature's share of how much the training subjects' scores move."""

    pipeline: Pipeline
    settings: Settings
    importance: pd.Series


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
        targets = Targets(self.y, self.classes, self.fold_of, self.options.seed)
        choices = (tune(method, self._design(method, settings), targets) for settings in grid)
        choice = max(choices, key=lambda choice: choice.auc)
        design, problem = choice.design, choice.design.problem(targets)
        parts: Any = method.model.fit(problem, choice.candidates)
        predictor = Additive.blend(parts, list(choice.weights)) if method.model.combine else parts[0]
        calibration = Calibration.fit(choice.scores, self.y[self.fold_of >= 0], np.bincount(self.y) / len(self.y))
        variants = design.screening.variants if design.screening else None
        sources = (*design.sources, *(variants.names if variants else ()))
        pipeline = Pipeline(design.source, design.mean, design.scale, variants, sources, predictor, calibration)
        settings = design.settings | ({} if method.model.combine else choice.candidates[0])
        return Fitted(pipeline, settings, self._importance(pipeline, problem))

    def _source_grid(self, method: Method) -> list[Settings]:
        if method.representation is None or method.modality == "snp" or not self.sample.cohort.features.size:
            return [{}]
        fixed = {name: (value,) for name, value in method.source_settings.items() if name != "modality"}
        grid = combinations(**method.representation.grid | fixed)
        if "p" in grid[0] and self.scans.visits.counts.max() - 1 <= grid[0]["n_components"]:
            return [{"n_components": grid[0]["n_components"]}]  # W then spans all the follow-ups, whatever p is
        return grid

    def _design(self, method: Method, settings: Settings) -> Design:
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
        return Design(settings, source, mean, scale, X, sources, blocks, screening)

    def _importance(self, pipeline: Pipeline, problem: Problem) -> pd.Series:
        rows = thinned(problem.X, IMPORTANCE_ROWS)
        by_target = [pipeline.contributions(rows, target) for target in range(len(problem.targets))]
        importance = pd.concat(by_target).abs().mean()
        if isinstance(pipeline.source, Measures) and isinstance(pipeline.source.representation, Coordinates):
            loadings = pipeline.source.representation.loadings(self.scans)
            shares = loadings / loadings.sum(axis=1, keepdims=True).clip(1e-12)
            regions = pd.Series(importance.iloc[: len(loadings)].to_numpy() @ shares, self.sample.cohort.features.index)
            importance = pd.concat([regions, importance.iloc[len(loadings) :]])
        return importance / max(importance.sum(), 1e-300)
