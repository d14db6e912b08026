"""The method table, and the names by which users call its rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from longmark.errors import InputError
from longmark.options.settings import check_settings
from longmark.study.models import auto, hmfss, linear, selectors, stock
from longmark.study.models.problem import Model, Settings
from longmark.study.steps import representations
from longmark.study.steps.controls import known_demographics
from longmark.study.steps.representations import Representation
from longmark.study.steps.summaries import Summaries
from longmark.study.tasks import Task

REPRESENTATIONS: dict[str, type[Representation]] = {
    "baseline": representations.Baseline,
    "last": representations.Last,
    "mean": representations.Mean,
    "mean-slope": representations.MeanSlope,
    "enriched": representations.Enriched,
    "coordinates": representations.Coordinates,
}
MODELS: dict[str, Model] = {
    "ss-hmfss": hmfss.SS_HMFSS,
    "hmfss": hmfss.HMFSS,
    "lasso": selectors.LASSO,
    "laplacian": selectors.LAPLACIAN,
    "svm": linear.SVM,
    "logistic": linear.LOGISTIC,
    "tree": stock.TREE,
    "bayes": stock.BAYES,
    "mlp": stock.MLP,
    "knn": stock.KNN,
}
# Methods that are one word: their representation (none for a control) and their model.
WHOLE: dict[str, tuple[type[Representation] | None, Model]] = {
    "auto": (Summaries, auto.AUTO),
    "visits": (None, auto.AUTO),
    "demographics": (None, linear.LOGISTIC),
}

_PART = re.compile(r"([\w-]+)(?:\((.*)\))?")


@dataclass(frozen=True)
class Method:
    """`source` is a representation's name or a whole method's. The settings are those that the user fixed."""

    source: str
    model_name: str = ""
    source_settings: Settings = field(default_factory=dict)
    model_settings: Settings = field(default_factory=dict)

    @property
    def name(self) -> str:
        parts = (self.source, self.source_settings), (self.model_name, self.model_settings)
        return "+".join(name + _spelled(settings) for name, settings in parts if name)

    @property
    def representation(self) -> type[Representation] | None:
        return REPRESENTATIONS[self.source] if self.model_name else WHOLE[self.source][0]

    @property
    def model(self) -> Model:
        return MODELS[self.model_name] if self.model_name else WHOLE[self.source][1]

    @property
    def modality(self) -> str:
        return str(self.source_settings.get("modality", "both"))

    @property
    def is_control(self) -> bool:
        return self.representation is None

    def on(self, source: str) -> Method:
        """The same model and modality on another representation."""
        settings = {name: value for name, value in self.source_settings.items() if name == "modality"}
        return replace(self, source=source, source_settings=settings)

    def check_data(self, task: Task) -> None:
        if lack := self.lacks(task):
            raise InputError(f"{self.name} needs {lack}, and the subjects of {task.name} have none.")

    def lacks(self, task: Task) -> str | None:
        """What the method needs and the task's subjects do not have."""
        sample = task.sample.take(task.labelled)
        if self.source == "visits":
            return None if sample.scans.counts.max() > 1 else "follow-up scans"
        if self.source == "demographics":
            return None if known_demographics(sample.cohort) else "age, sex or APOE"
        if self.modality == "snp" and not sample.genotyped.any():
            return "genotypes"
        return "measures other than genotypes" if self.modality == "mri" and not sample.scans.counts.any() else None


def parse_methods(text: str) -> list[Method]:
    methods = [parse_method(name) for name in re.split(r",(?![^(]*\))", text) if name.strip()]
    if not methods:
        raise InputError("--methods is empty. Name at least one, such as auto.")
    return distinct(methods)


def distinct(methods: Sequence[Method]) -> list[Method]:
    return list({method.name: method for method in methods}.values())


def parse_method(text: str) -> Method:
    parts = [_PART.fullmatch(part) for part in re.split(r"\+(?![^(]*\))", re.sub(r"\s", "", text).lower())]
    names = [part[1] if part else "" for part in parts]
    if not (len(names) == 1 and names[0] in WHOLE) and not (
        len(names) == 2 and names[0] in REPRESENTATIONS and names[1] in MODELS
    ):
        raise InputError(
            f"Unknown method {text.strip()!r}. Use {', '.join(WHOLE)}, or REPRESENTATION+MODEL as in mean+svm. "
            f"Representations: {', '.join(REPRESENTATIONS)}. Models: {', '.join(MODELS)}."
        )
    method, written = Method(*names), [part[2] or "" for part in parts if part] + [""]  # type: ignore[arg-type]
    of_source = ("modality", *method.representation.grid) if method.representation else ()
    return replace(
        method,
        source_settings=_parse_settings(written[0], method.source, of_source),
        model_settings=_parse_settings(written[1], method.model_name, method.model.settings),
    )


def _parse_settings(text: str, owner: str, allowed: Sequence[str]) -> Settings:
    spellings, settings = {name.lower(): name for name in allowed}, {}
    for name, _, value in (item.partition("=") for item in text.split(",") if item):
        if name not in spellings:
            raise InputError(f"{owner} has no setting {name!r}. Its settings: {', '.join(allowed) or 'none'}.")
        settings[spellings[name]] = _number_or_text(value)
    check_settings(settings)
    return settings


def _number_or_text(value: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return value


def _spelled(settings: Settings) -> str:
    return "(" + ",".join(f"{name}={value}" for name, value in settings.items()) + ")" if settings else ""
