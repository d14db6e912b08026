"""A model trained on everyone, and its file."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.cohort import Cohort
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.options.study import TrainingOptions
from longmark.solvers.threads import serial_blas
from longmark.solvers.trees import Nodes
from longmark.study.archive import read_archive, write_archive
from longmark.study.methods import MODELS, REPRESENTATIONS, Method
from longmark.study.pipeline import Measures, Pipeline
from longmark.study.predictors import Additive
from longmark.study.ranges import Ranges
from longmark.study.soundness import is_sound
from longmark.study.steps.calibration import Calibration
from longmark.study.steps.combat import ComBat
from longmark.study.steps.controls import Control
from longmark.study.steps.gaps import Gaps
from longmark.study.steps.preparation import Preparation
from longmark.study.steps.regression import Regression
from longmark.study.steps.schedule import Schedule
from longmark.study.steps.summaries import Summaries
from longmark.study.steps.variants import Variants
from longmark.study.tasks import Task, class_sizes
from longmark.study.training import Training

KIND = "longmark model"
# The names and fields of the records below are the format. A change to them needs a new version and a migration.
FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """What `fit` returns and `predict` takes. It holds no subject's id or row.

    Attributes
    ----------
    method, settings : the method's name, and what its inner loop chose.
    classes, counts : the classes, positive first, and how many training subjects each had.
    landmark : the month after which no scan is used; None for the last scan.
    features : the columns that new data must have.
    importance : each feature's and variant's share of the importance.
    reading, training : the options that it was trained with.
    """

    method: str
    settings: dict[str, Any]
    classes: tuple[str, ...]
    counts: tuple[int, ...]
    landmark: float | None
    progression: bool
    features: tuple[str, ...]
    importance: dict[str, float]
    reading: dict[str, Any]
    training: dict[str, Any]
    ranges: Ranges
    head_size_range: Ranges | None
    covariate_ranges: Ranges
    pipeline: Pipeline

    def __repr__(self) -> str:
        return f"{self.method} for {':'.join(self.classes)}, trained on {class_sizes(self.classes, self.counts)}"

    @property
    def variants(self) -> pd.DataFrame | None:
        """The variants that it reads, with their alleles."""
        return self.pipeline.variants.table if self.pipeline.variants else None

    @property
    def preparation(self) -> Preparation | None:
        return self.pipeline.source.preparation if isinstance(self.pipeline.source, Measures) else None

    def save(self, path: PathLike) -> None:
        write_archive(self, path, KIND, FORMAT_VERSION)


_RECORDS: tuple[Any, ...] = (
    *(TrainedModel, Ranges, Pipeline, Measures, Control, Preparation, Schedule, Gaps, Regression, ComBat, Variants),
    *(Summaries, *REPRESENTATIONS.values(), Additive, Nodes, Calibration),
)


def load_model(path: PathLike) -> TrainedModel:
    """Read a model file. It holds only JSON and plain arrays, so loading runs no code."""
    model = read_archive(Path(path).expanduser(), KIND, FORMAT_VERSION, _RECORDS)
    if not isinstance(model, TrainedModel) or not is_sound(model):
        raise InputError(f"{path} is damaged: its parts do not fit together. Copy or make it again.")
    return model


def train(task: Task, method: Method, options: TrainingOptions) -> TrainedModel:
    """Fit one method to all of a task's subjects."""
    if not method.model.storable:
        storable = ", ".join(name for name, model in MODELS.items() if model.storable)
        raise InputError(f"{method.model_name} can be evaluated but not stored. Use auto, or one of: {storable}.")
    method.check_data(task)
    task.check_size(3, "to tune a model on")
    with serial_blas():
        training = Training(task, task.labelled, task.unlabelled, options)
        fitted = training.fit(method)
    cohort: Cohort = task.sample.cohort
    measured = isinstance(fitted.pipeline.source, Measures)
    features = tuple(cohort.features.index) if measured or method.source == "visits" else ()
    ranges = Ranges.fit(features, cohort.visits.values) if measured else Ranges.fit((), np.zeros((0, 0)))
    numeric = cohort.covariates.select_dtypes("number") if measured else pd.DataFrame()
    covariate_ranges = Ranges.fit(tuple(numeric), numeric.to_numpy(float, na_value=np.nan))
    sized = measured and training.preparation.head_size is not None
    head_size_range = Ranges.fit(("head size",), training.sample.head_sizes[:, None]) if sized else None
    unused = {"variants": None} | ({} if measured else {"covariates": None})
    return TrainedModel(
        method.name,
        fitted.settings,
        task.classes,
        tuple(np.bincount(training.y).tolist()),
        task.landmark,
        task.progression,
        features,
        fitted.importance.sort_values(ascending=False).to_dict(),
        asdict(cohort.reading) | unused,
        asdict(options),
        ranges,
        head_size_range,
        covariate_ranges,
        fitted.pipeline,
    )
