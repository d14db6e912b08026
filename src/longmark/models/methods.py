"""A method: a representation and a model, with their settings and modalities."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from longmark.cohort import COGNITION, DEMOGRAPHICS, MRI, SNP
from longmark.errors import InputError
from longmark.models import adapter
from longmark.models.catalogue import MODELS, WHOLE, takes
from longmark.models.problem import Model, Settings, View
from longmark.outcomes import Task
from longmark.preprocessing.controls import CONTROLS
from longmark.preprocessing.representations import REPRESENTATIONS, Representation
from longmark.text import listed

NOT_IMAGING = (DEMOGRAPHICS, SNP, COGNITION, "csf", "plasma", "pet")


@dataclass(frozen=True)
class Method:
    """A representation and a model, or a method that is one word.

    Attributes
    ----------
    source : the name of the representation, or of the whole method.
    model_name : empty for a whole method.
    source_settings, model_settings : those that the user fixed.
    modality : as the user wrote it, such as "mri+csf" or "!snp"; empty for the default ones.
    match_visits : False turns off the guard against visit schedules, to show what it prevents.
    auxiliary : whether it runs only for its scores, as to show what a modality adds.
    estimator : a user's own, in place of a model of the table. `model_name` is then their name for it, in quotes.
    alias : the user's name for it, which holds while its `spelling` is the one beside it.
    """

    source: str
    model_name: str = ""
    source_settings: Settings = field(default_factory=dict)
    model_settings: Settings = field(default_factory=dict)
    modality: str = ""
    match_visits: bool = True
    auxiliary: bool = False
    estimator: Any = None
    alias: tuple[str, str] = ("", "")

    @property
    def name(self) -> str:
        return self.alias[0] if self.alias[1] == self.spelling else self.spelling

    @property
    def spelling(self) -> str:
        """Its parts and their settings, as they would be typed."""
        of_source = self.source_settings | ({"modality": self.modality} if self.modality else {})
        of_source |= {} if self.match_visits else {"match_visits": "false"}
        parts = (self.source, of_source), (self.model_name, self.model_settings)
        return "+".join(name + _spelled(settings) for name, settings in parts if name)

    @property
    def identity(self) -> str:
        """The spelling, with its modalities in one order."""
        return replace(self, modality="+".join(sorted(self.modality.split("+")))).spelling

    @property
    def representation(self) -> type[Representation] | None:
        return REPRESENTATIONS[self.source] if self.model_name else WHOLE[self.source].representation

    @property
    def model(self) -> Model:
        if self.estimator is not None:
            return adapter.own_model(self.name, self.estimator)
        return MODELS[self.model_name] if self.model_name else WHOLE[self.source].model

    @property
    def link_settings(self) -> Settings:
        return {} if self.model_name else WHOLE[self.source].link_settings

    @property
    def is_control(self) -> bool:
        return self.representation is None

    @property
    def contends(self) -> bool:
        """Whether it may be called the best: it is no control, serves no other method, and is guarded."""
        return not self.is_control and not self.auxiliary and self.match_visits

    def on(self, source: str) -> Method:
        """The same model and modalities on another representation."""
        return replace(self, source=source, source_settings={})

    def modalities(self, task: Task) -> View:
        """Those that it uses, sorted. A control has its own name, if it has any columns."""
        if self.is_control:
            return (self.source,) if self.source in CONTROLS else ()
        names = [name for name in self.modality.split("+") if name not in ("", "both")]
        wanted = {found for name in names if name[0] != "!" for found in self._named(name, task)}
        unwanted = {found for name in names if name[0] == "!" for found in self._named(name[1:], task)}
        return tuple(sorted((wanted or set(task.cohort.default_modalities)) - unwanted))

    def lacks(self, task: Task) -> str | None:
        """What the method needs and the task's subjects do not have."""
        sample = task.sample.take(task.inside)
        if self.source in CONTROLS:
            return None if CONTROLS[self.source].varies(sample) else CONTROLS[self.source].needs
        present = [sample.genotyped if name == SNP else sample.rows[name].counts for name in self.modalities(task)]
        if self.is_control or any(map(any, present)):
            return None
        return "genotypes" if self.modality == SNP else "measures"

    def check(self, task: Task) -> None:
        """Refuse a task that the method cannot take."""
        if not takes(self.model, task):
            if self.estimator is not None:
                raise InputError(f"The estimator of {self.name!r} cannot take the task {task.name}. A regressor can.")
            models = listed((name for name, model in MODELS.items() if takes(model, task)), len(MODELS))
            raise InputError(f"{self.name} cannot take the task {task.name}. Use auto, or one of the models {models}.")
        if lack := self.lacks(task):
            raise InputError(f"{self.name} needs {lack}, and the subjects of {task.name} have none.")

    def _named(self, name: str, task: Task) -> list[str]:
        cohort = task.cohort
        known = [*cohort.modalities, *([] if cohort.genotypes is None else [SNP])]
        if name in known or name == SNP:
            return [name]
        # Regions under names of the user's own are not known as such.
        if name == MRI and (unknown := [name for name in known if name not in NOT_IMAGING]):
            return unknown
        raise InputError(f"{self.name}: the data has no modality {name!r}. It has {listed(known, len(known))}.")


def distinct(methods: Iterable[Method]) -> list[Method]:
    """The first of each method."""
    first: dict[str, Method] = {}
    for method in methods:
        first.setdefault(method.identity, method)
    return list(first.values())


def _spelled(settings: Settings) -> str:
    return "(" + ",".join(f"{name}={value}" for name, value in sorted(settings.items())) + ")" if settings else ""
