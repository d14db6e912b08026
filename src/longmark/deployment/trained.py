"""A model trained on everyone, and its file."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from longmark.archive import Format
from longmark.cohort import Cohort
from longmark.deployment.norms import fit_norms
from longmark.deployment.ranges import Limits, Ranges
from longmark.deployment.recognition import Seen
from longmark.deployment.upgrades import from_version_1
from longmark.deployment.validate_file import is_sound
from longmark.errors import InputError
from longmark.files import PathLike
from longmark.models.catalogue import MODELS, takes
from longmark.models.methods import Method
from longmark.models.predictors import Additive
from longmark.options.keywords import known_keywords
from longmark.options.study import TrainingOptions
from longmark.outcomes import LINKS, Task
from longmark.outcomes.task import sizes
from longmark.pipeline.blocks import Measures
from longmark.pipeline.fitted import Pipeline
from longmark.pipeline.training import Training
from longmark.preprocessing import RECORDS
from longmark.preprocessing.controls import Facts
from longmark.preprocessing.variants import Variants
from longmark.readers import visit_gap
from longmark.solvers.threads import serial_blas
from longmark.solvers.trees import Nodes


@dataclass(frozen=True, repr=False)
class TrainedModel:
    """What `fit` returns and `predict` takes. It holds no subject's id or row.

    Attributes
    ----------
    task, method : str
        Their names.
    settings : dict
        What the inner loop chose.
    classes, counts : tuple
        The classes, positive first, or the strata of another outcome; and how many training subjects each had.
    modalities : dict
        The features that new data must have, by modality.
    importance : dict
        Each feature's and variant's share of the importance.
    reading, training : dict
        The options that it was trained with.
    limits : dict
        What the training subjects' values looked like, by modality.
    pipeline : Pipeline
    notes : tuple of str
        What training cut, left out or withheld.
    norms : DataFrame or None
        Each feature's usual value by age, for explanations. Models of release 0.1.0 have none.
    seen : Seen or None
        What tells its training subjects from others; None in a model from release 0.1.
    visit_gap : float or None
        The usual months between training visits, which shows new times to be on another scale.
    one_clock : bool
        Whether new tables' rows join the nearest scan, as a model from release 0.1 expects.
    """

    task: str
    method: str
    settings: dict[str, Any]
    classes: tuple[str, ...]
    counts: tuple[int, ...]
    modalities: dict[str, tuple[str, ...]]
    importance: dict[str, float]
    reading: dict[str, Any]
    training: dict[str, Any]
    limits: dict[str, Limits]
    pipeline: Pipeline
    notes: tuple[str, ...] = ()
    norms: pd.DataFrame | None = None
    seen: Seen | None = None
    visit_gap: float | None = None
    one_clock: bool = False

    def __repr__(self) -> str:
        return f"{self.method} for {self.task}, trained on {sizes(self.classes, self.counts)}"

    def _repr_html_(self) -> str:
        leading = pd.Series(self.importance, name="importance", dtype=float).head(10).to_frame()
        return f"<p>{escape(repr(self))}</p>{leading.to_html(float_format='{:.1%}'.format)}"

    @property
    def features(self) -> tuple[str, ...]:
        """The features of all its modalities."""
        return tuple(name for names in self.modalities.values() for name in names)

    @property
    def landmark(self) -> float | None:
        """The month after which no visit is used; None if all are."""
        return self.pipeline.link.last_month

    @property
    def variants(self) -> pd.DataFrame | None:
        """The variants that it reads, with their alleles."""
        return variants.table if (variants := _variants(self.pipeline)) else None

    def recognises(self, cohort: Cohort) -> np.ndarray:
        """Which subjects of a cohort that was read for it are among those it was trained on."""
        if self.seen is None:
            return np.zeros(len(cohort), dtype=bool)
        return self.seen.recognises(cohort, self.modalities, _variants(self.pipeline))

    def save(self, path: PathLike) -> None:
        """Write the model's file."""
        MODEL_FILE.write(self, path)


# The tags, and the fields of their records, are the format. A change to the fields needs another upgrade.
MODEL_FILE = Format(
    "longmark model",
    {"model": TrainedModel, "limits": Limits, "ranges": Ranges, "pipeline": Pipeline, "additive": Additive}
    | {"nodes": Nodes, "measures": Measures, "facts": Facts, "variants": Variants, "seen": Seen}
    | RECORDS
    | LINKS,
    upgrades=(from_version_1,),
)


@known_keywords()
def load_model(path: PathLike) -> TrainedModel:
    """Read a model file of this or any earlier release.

    Parameters
    ----------
    path : str or Path
        A file from `fit`. It holds only JSON and plain arrays, so loading runs no code.

    Returns
    -------
    TrainedModel

    Raises
    ------
    InputError
        If the file is damaged, or from a newer release.
    """
    model = MODEL_FILE.read(Path(path).expanduser())
    if not isinstance(model, TrainedModel) or not is_sound(model):
        raise InputError(f"{path} is damaged: its parts do not fit together. Copy or make it again.")
    return model


def train(task: Task, method: Method, options: TrainingOptions) -> TrainedModel:
    """Fit one method to all of a task's subjects."""
    method.check(task)
    if not method.model.storable:
        storable = ", ".join(name for name, model in MODELS.items() if model.storable and takes(model, task))
        raise InputError(f"{method.model_name} can be evaluated but not stored. Use auto, or one of: {storable}.")
    task.check_size(3, "to tune a model on")
    with serial_blas():
        training = Training(task, np.concatenate([task.inside, task.outside]), options)
        fitted = training.fit(method)
    cohort, pipeline, sample = task.cohort, fitted.pipeline, training.preparing.sample
    measures = [block for block in pipeline.blocks if isinstance(block, Measures)]
    features = _needed_features(cohort, pipeline)
    return TrainedModel(
        task=task.name,
        method=method.name,
        settings=fitted.settings,
        classes=task.strata_names,
        counts=tuple(task.counts.tolist()),
        modalities=features,
        importance=fitted.importance["importance"].sort_values(ascending=False).to_dict(),
        reading=asdict(cohort.reading) | {"variants": None} | ({} if measures else {"covariates": None}),
        training=asdict(options),
        limits={
            block.modality: Limits.fit(sample.history(block.modality), block.preparation.head_size is not None)
            for block in measures
        },
        pipeline=pipeline,
        notes=fitted.notes,
        norms=fit_norms(sample, task.controls[sample.subjects], sorted(features)),
        seen=Seen.of(cohort, sample.subjects, features, _variants(pipeline)),
        visit_gap=visit_gap(cohort),
    )


def _needed_features(cohort: Cohort, pipeline: Pipeline) -> dict[str, tuple[str, ...]]:
    """The features of each modality that a pipeline's blocks or link read."""
    needed = {block.modality for block in pipeline.blocks if isinstance(block, Measures)}
    needed |= set(cohort.features["modality"].filter(pipeline.link.context_names))
    if any(isinstance(block, Facts) and block.modality not in cohort.modalities for block in pipeline.blocks):
        needed |= set(cohort.default_modalities)  # who came and what is missing are facts about all of them
    return {name: tuple(modality.features.index) for name, modality in cohort.modalities.items() if name in needed}


def _variants(pipeline: Pipeline) -> Variants | None:
    return next((block for block in pipeline.blocks if isinstance(block, Variants)), None)
