"""The inner loop: score every candidate on subjects that it did not see, and keep the best or a blend."""

from dataclasses import dataclass, field

import numpy as np

from longmark.models.predictors import Predictor
from longmark.models.problem import Model, Settings
from longmark.pipeline.design import Design, Lesson
from longmark.solvers.threads import spread


@dataclass(frozen=True)
class Trial:
    """A model's candidates on one design, and their (candidates, validated cases, targets) scores."""

    model: Model
    design: Design
    candidates: list[Settings]
    scores: np.ndarray
    _predictors: dict[int, Predictor] = field(default_factory=dict)

    @classmethod
    def run(cls, model: Model, fixed: Settings, design: Design) -> "Trial":
        lesson = design.lesson
        grid = (candidate | fixed for candidate in model.grid(design.problem()))
        candidates = list({tuple(candidate.items()): candidate for candidate in grid}.values())
        folds = lesson.folds[lesson.validated]
        scores = np.empty((len(candidates), len(folds), len(lesson.targets)))

        def validate(fold: int) -> None:
            predictors = model.fit(design.problem(fold), candidates)
            held_out = design.columns(lesson.validated[folds == fold], fold)
            scores[:, folds == fold] = [predictor.scores(held_out) for predictor in predictors]

        spread(validate, np.unique(folds).tolist() if candidates else [])
        return cls(model, design, candidates, scores)

    def predictors(self, chosen: list[int]) -> list[Predictor]:
        """These candidates fitted to every training case, each only once."""
        if new := [i for i in chosen if i not in self._predictors]:
            fits = self.model.fit(self.design.problem(), [self.candidates[i] for i in new])
            self._predictors.update(zip(new, fits, strict=True))
        return [self._predictors[i] for i in chosen]


def mean_merit(scores: np.ndarray, lesson: Lesson) -> np.ndarray:
    """Each candidate's merit over the inner folds that can tell it, or on all cases together if none can."""
    if len(scores) == 1:  # there is nothing to choose
        return np.zeros(1)
    by_fold = (lesson.link.merit(scores[:, held_out], cases) for held_out, cases in lesson.inner_tests)
    known = [merits for merits in by_fold if not np.isnan(merits).all()]
    merits = np.mean(known, axis=0) if known else lesson.link.merit(scores, lesson.validated_cases)
    return np.nan_to_num(merits, nan=-np.inf).round(12)
