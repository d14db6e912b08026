"""Fitting methods to one training set."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from longmark.cohort import SNP, Sample
from longmark.errors import InputError
from longmark.models.methods import Method
from longmark.models.predictors import Additive
from longmark.models.problem import CONTEXT, Settings, View
from longmark.options.study import TrainingOptions
from longmark.outcomes import OUTSIDE, Task
from longmark.pipeline.blocks import Measures
from longmark.pipeline.dealing import inner_folds
from longmark.pipeline.design import Design, Lesson
from longmark.pipeline.first_visits import lacks_first_visits, seen_once
from longmark.pipeline.fitted import Pipeline
from longmark.pipeline.importance import importance
from longmark.pipeline.preparing import Preparing
from longmark.pipeline.tuning import Trial, mean_merit
from longmark.solvers.thinning import thinned

IMPORTANCE_ROWS = 300
PROBED_ROWS = 50  # for a model that is not plain arrays, and must be run again for each column


@dataclass(frozen=True)
class Fitted:
    """A method after training.

    Attributes
    ----------
    pipeline : Pipeline
    settings : what the inner loop chose. For a blend, `members` gives those that it kept.
    importance : as from `importance.importance`; empty for an auxiliary method.
    notes : a sentence for each thing that was cut, left out or withheld.
    """

    pipeline: Pipeline
    settings: Settings
    importance: pd.DataFrame
    notes: tuple[str, ...]


class Choice(NamedTuple):
    """The weight of each trial's candidates, for one setting of the representation, and their combined scores."""

    settings: Settings
    trials: list[Trial]
    weights: list[np.ndarray]
    scores: np.ndarray


class Training:
    """Fits methods to one training set, sharing their preprocessing and any fits that they have in common.

    It is given the training subjects alone, in and outside the task, so nothing learned can depend on anyone else.
    If it is told whose visits will be `scored`, it saves the time of fitting what none of them would use.
    """

    def __init__(
        self, task: Task, subjects: np.ndarray, options: TrainingOptions, scored: Sample | None = None
    ) -> None:
        self.task, self.options, self.scored = task, options, scored
        sample = task.learning_sample(subjects)
        cases = task.training_cases(sample)
        # Those outside the task who give cases are validated too, or calibration would see only who reached it.
        dealt = subjects[(task.strata[subjects] != OUTSIDE) | np.isin(subjects, cases.subjects)]
        groups, fold_of = task.cohort.groups, np.full(len(task.cohort), -1)
        groups = None if groups is None else groups[dealt]
        folds = options.inner_folds or task.inner_folds
        fold_of[dealt] = inner_folds(task.strata[dealt].clip(0), groups, folds, options.seed)
        related = cache(lambda: task.related(sample))
        self.lesson = Lesson(cases, task.link(cases, options), fold_of, related, options.seed)
        self.preparing = Preparing(task, sample, self.lesson, options)
        self._trials: dict[str, Trial] = {}

    def fit(self, method: Method) -> Fitted:
        """Tune on the inner folds, refit on everyone, and calibrate on the inner folds' scores."""
        lesson, view = self.lesson, method.modalities(self.task)
        cases = self.task.control_cases(lesson.cases) if method.is_control else lesson.cases
        if method.link_settings or cases is not lesson.cases:
            lesson = replace(lesson, cases=cases, link=self.task.link(cases, self.options, **method.link_settings))
        choices = [self._choose(method, view, settings, lesson) for settings in self._source_grid(method, view)]
        choice = choices[mean_merit(np.array([choice.scores for choice in choices]), lesson).argmax()]
        design = self._design(method, view, choice.settings, lesson)
        predictor, settings = _refit(method, choice, design)
        link = lesson.link.calibrated(choice.scores, lesson.validated_cases)
        pipeline = Pipeline(tuple(source.block for source in design.sources), predictor, link)
        pipeline = replace(pipeline, first_visit=self._first_visit(method, pipeline, choice.settings, lesson))
        notes = [note for block in pipeline.blocks if isinstance(block, Measures) for note in block.notes]
        if SNP in view and all(block.modality != SNP for block in pipeline.blocks):
            notes.append(f"{method.name} uses no variant: {self._why_no_variant(method)}.")
        rows = IMPORTANCE_ROWS if method.model.storable else PROBED_ROWS
        shares = pd.DataFrame() if method.auxiliary else self._importance(pipeline, design, rows)
        return Fitted(pipeline, choice.settings | settings, shares, tuple(dict.fromkeys(notes)))

    def _first_visit(self, method: Method, pipeline: Pipeline, settings: Settings, lesson: Lesson) -> Pipeline | None:
        """The predictor and link for subjects with one visit, if the training cases cannot teach the main ones that."""
        cases, blocks = lesson.cases, pipeline.blocks
        has_landmarks = cases.sample is not self.preparing.sample  # and so short histories among its cases
        if has_landmarks or not lacks_first_visits(blocks, cases.sample.take(cases.members)):
            return None
        if self.scored is not None and not seen_once(blocks, self.scored).any():
            return None
        view = method.modalities(self.task)
        choice = self._choose(method, view, settings, lesson, first_visit=True)
        predictor = _refit(method, choice, self._design(method, view, settings, lesson))[0]
        return Pipeline((), predictor, lesson.link.calibrated(choice.scores, lesson.validated_cases))

    def _source_grid(self, method: Method, view: View) -> list[Settings]:
        """One setting of the representation serves every modality, and the one with most choice offers them."""
        if method.representation is None or method.model.combine:  # a blend's members do the choosing
            return [method.source_settings]
        prepared = (self.preparing.prepared(name)[1] for name in view if name != SNP)
        grids = [method.representation.candidates(visits, method.source_settings) for visits in prepared]
        return max(grids, key=len, default=[{}])

    def _design(
        self, method: Method, view: View, settings: Settings, lesson: Lesson, first_visit: bool = False
    ) -> Design:
        sources = filter(None, (self.preparing.source(method, modality, settings) for modality in view))
        return Design(lesson, list(map(self.preparing.at_first_visit, sources) if first_visit else sources))

    def _choose(
        self, method: Method, view: View, settings: Settings, lesson: Lesson, first_visit: bool = False
    ) -> Choice:
        """Validate the model's candidates on each of its views, and weigh them."""
        model = method.model.quick if first_visit and method.model.quick else method.model
        trials, views = [], []
        usable = tuple(source.block.modality for source in self._design(method, view, settings, lesson).sources)
        if view and not usable:
            raise InputError(f"{method.name} has nothing to learn from: {self._why_no_variant(method)}.")
        for part in model.views(usable):
            key = repr((replace(method, modality="", source_settings=settings).spelling, part, first_visit))
            if key not in self._trials:
                design = self._design(method, part, settings, lesson, first_visit)
                self._trials[key] = Trial.run(model, method.model_settings, design)
            trials.append(self._trials[key])
            views += [part] * len(trials[-1].candidates)
        scores = np.concatenate([trial.scores for trial in trials])
        if model.combine:
            candidates = [candidate for trial in trials for candidate in trial.candidates]
            weights = model.combine(candidates, views, scores, [t.take(lesson.validated) for t in lesson.targets])
        else:
            weights = np.eye(len(scores))[mean_merit(scores, lesson).argmax()]
        by_trial = np.split(weights, np.cumsum([len(trial.candidates) for trial in trials])[:-1])
        return Choice(settings, trials, by_trial, np.tensordot(weights, scores, axes=1))

    def _why_no_variant(self, method: Method) -> str:
        if not method.model.linear and self.preparing.genotyping_follows_strata:
            return "who has genotypes follows the outcome, and only a linear model cannot read that"
        return "none passes quality control (--min-call-rate, --min-allele-frequency)"

    def _importance(self, pipeline: Pipeline, design: Design, rows: int) -> pd.DataFrame:
        columns = design.columns(thinned(np.arange(len(design.lesson.cases)), rows))
        loadings = {}
        for block in pipeline.blocks:
            if not isinstance(block, Measures):
                continue
            if (own := block.representation.loadings(self.preparing.prepared(block.modality)[1])) is not None:
                loadings[block.modality] = pd.DataFrame(own, columns=list(block.features))
        return importance(pipeline, columns, self.task.cohort.features.index, loadings)


def _refit(method: Method, choice: Choice, design: Design) -> tuple[Any, Settings]:
    """The chosen candidates fitted to every case, as one predictor on the design's columns; and their settings."""
    parts, weights, chosen = [], [], []
    for trial, own in zip(choice.trials, choice.weights, strict=True):
        kept = np.flatnonzero(own).tolist()
        predictors: list[Any] = trial.predictors(kept)
        if not method.model.combine:
            return predictors[0], trial.candidates[kept[0]] | getattr(predictors[0], "settings", {})
        view = [source.block.modality for source in trial.design.sources]
        positions = np.flatnonzero(design.layout["modality"].isin([*view, CONTEXT]))
        parts += [predictor.widened(positions, len(design.layout)) for predictor in predictors]
        weights += list(own[kept])
        chosen += [str(value) for i in kept for value in trial.candidates[i].values()]
    return Additive.blend(parts, weights), {"members": "|".join(dict.fromkeys(chosen))}
