"""Reading the names by which users call a method, such as `enriched(p=0.25)+svm`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from longmark.errors import InputError
from longmark.models.catalogue import MODELS, WHOLE
from longmark.models.methods import Method, distinct
from longmark.models.problem import Settings
from longmark.options.settings import check_settings
from longmark.preprocessing.representations import REPRESENTATIONS

_PART = re.compile(r"([\w-]+)(?:\((.*)\))?")


def parse_methods(text: str) -> list[Method]:
    """The methods of a comma-separated list."""
    methods = [parse_method(name) for name in re.split(r",(?![^(]*\))", text) if name.strip()]
    if not methods:
        raise InputError("--methods is empty. Name at least one, such as auto.")
    return distinct(methods)


def parse_method(text: str) -> Method:
    """The method of a name such as `auto` or `enriched(p=0.25)+svm`."""
    parts = [_PART.fullmatch(part) for part in re.split(r"\+(?![^(]*\))", re.sub(r"\s", "", text).lower())]
    names = [part[1] if part else "" for part in parts]
    is_pair = len(names) == 2 and names[0] in REPRESENTATIONS and names[1] in MODELS
    if not is_pair and not (len(names) == 1 and names[0] in WHOLE):
        raise InputError(
            f"Unknown method {text.strip()!r}. Use {', '.join(WHOLE)}, or REPRESENTATION+MODEL as in mean+svm. "
            f"Representations: {', '.join(REPRESENTATIONS)}. Models: {', '.join(MODELS)}."
        )
    method = Method(names[0], names[1] if is_pair else "")
    written = [part[2] or "" for part in parts if part]
    allowed = ("modality", "match_visits", *method.representation.grid) if method.representation else ()
    of_source = _parse_settings(written[0], method.source, allowed)
    of_model = _parse_settings(written[1], method.model_name, method.model.settings) if is_pair else {}
    modality, guarded = of_source.pop("modality", ""), of_source.pop("match_visits", "true") == "true"
    return replace(method, source_settings=of_source, model_settings=of_model, modality=modality, match_visits=guarded)


def own_method(name: str, representation: str, estimator: Any) -> Method:
    """The method of a user's scikit-learn estimator, on a representation such as `mean` or `last(modality=mri)`."""
    if isinstance(estimator, type) or not all(hasattr(estimator, part) for part in ("fit", "get_params")):
        raise InputError(f"Method {name!r} needs a scikit-learn estimator, such as SVC(); got {estimator!r:.200}.")
    if representation.partition("(")[0].strip().lower() not in REPRESENTATIONS:
        raise InputError(f"Method {name!r}: {representation!r} is none of {', '.join(REPRESENTATIONS)}.")
    if not name.strip() or name == "chance":
        raise InputError(f"A method cannot be called {name!r}. Give it another name.")
    method = replace(parse_method(f"{representation}+svm"), model_name=repr(name), estimator=estimator)
    return replace(method, alias=(name, method.spelling))


def _parse_settings(text: str, owner: str, allowed: Sequence[str]) -> Settings:
    spellings, settings = {name.lower(): name for name in allowed}, {}
    for name, _, value in (item.partition("=") for item in text.split(",") if item):
        if name not in spellings:
            raise InputError(f"{owner} has no setting {name!r}. Its settings: {', '.join(allowed) or 'none'}.")
        settings[spellings[name]] = value if name == "modality" else _number_or_text(value)
    check_settings(settings)
    return settings


def _number_or_text(value: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return value
