"""Diagnosis, prognosis and biomarkers from longitudinal brain measures and genotypes, honestly compared."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from longmark.api.enrich import enrich
    from longmark.api.evaluate import demo, evaluate
    from longmark.api.extract import extract
    from longmark.api.inspect import inspect
    from longmark.api.modelling import fit, predict
    from longmark.deployment.trained import load_model
    from longmark.errors import InputError
    from longmark.estimators import HMFSSClassifier, LongitudinalEnricher, TrajectoryTransformer
    from longmark.readers import read_cohort
    from longmark.simulation import simulate

__version__ = "0.2.0"

# Imported on first use, so that `longmark --help` loads no numerical library.
_HOMES = {
    **dict.fromkeys(["demo", "evaluate"], "api.evaluate"),
    **dict.fromkeys(["fit", "predict"], "api.modelling"),
    "enrich": "api.enrich",
    **dict.fromkeys(["HMFSSClassifier", "LongitudinalEnricher", "TrajectoryTransformer"], "estimators"),
    "InputError": "errors",
    "extract": "api.extract",
    "inspect": "api.inspect",
    "load_model": "deployment.trained",
    "read_cohort": "readers",
    "simulate": "simulation",
}

__all__ = [
    "HMFSSClassifier",
    "InputError",
    "LongitudinalEnricher",
    "TrajectoryTransformer",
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
