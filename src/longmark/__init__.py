"""Honest model comparison and biomarkers from longitudinal brain measures and genotypes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longmark.commands.evaluating import demo, evaluate
    from longmark.commands.extracting import extract
    from longmark.commands.inspecting import inspect
    from longmark.commands.modelling import enrich, fit, predict
    from longmark.errors import InputError
    from longmark.estimators import HMFSSClassifier, LongitudinalEnricher
    from longmark.readers import read_cohort
    from longmark.simulation import simulate
    from longmark.study.saved import load_model

__version__ = "0.1.0"

# Imported on first use, so that `longmark --help` loads no numerical library.
_HOMES = {
    **dict.fromkeys(["demo", "evaluate"], "commands.evaluating"),
    **dict.fromkeys(["enrich", "fit", "predict"], "commands.modelling"),
    **dict.fromkeys(["HMFSSClassifier", "LongitudinalEnricher"], "estimators"),
    "InputError": "errors",
    "extract": "commands.extracting",
    "inspect": "commands.inspecting",
    "load_model": "study.saved",
    "read_cohort": "readers",
    "simulate": "simulation",
}

__all__ = [
    "HMFSSClassifier",
    "InputError",
    "LongitudinalEnricher",
    "demo",
    "enrich",
    "evaluate",
    "extract",
    "fit",
    "inspect",
    "load_model",
    "predict",
    "read_cohort",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'longmark' has no attribute {name!r}")
    return getattr(import_module(f"longmark.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
