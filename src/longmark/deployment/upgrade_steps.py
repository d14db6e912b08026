"""The preprocessing steps of a version 1 model, as the records of today."""

from typing import Any

import numpy as np

Record = dict[str, Any]

TAGS = {
    "Baseline": "baseline",
    "Last": "last",
    "Mean": "mean",
    "MeanSlope": "mean-slope",
    "Enriched": "enriched",
    "Coordinates": "coordinates",
}


def upgrade_measures(measures: Record, mean: np.ndarray, scale: np.ndarray) -> dict[str, Record]:
    """The preparation and representation that give the columns of a `Measures` record with this mean and scale."""
    old, features = measures["preparation"], len(measures["preparation"]["mean"])
    baseline_only = old["demographic"] | old["gaps"]["baseline_only"]
    preparation = {
        "type": "preparation",
        "constant": np.zeros(features, dtype=bool),
        "head_size": old["head_size"] and old["head_size"] | {"type": "regression"},
        "covariates": old["covariates"] and old["covariates"] | {"type": "regression"},
        "combat": old["combat"] and old["combat"] | {"type": "combat"},
        "mean": old["mean"],
        "scale": old["scale"],
        "schedule": old["schedule"] | {"type": "schedule", "baseline_only": baseline_only},
    }
    representation = _representation(measures["representation"], features) | {"mean": mean, "scale": scale}
    return {"preparation": preparation, "representation": representation}


def _representation(old: Record, features: int) -> Record:
    shared = {"mean": np.zeros(0), "scale": np.ones(0), "centres_absent": False}
    if old["type"] != "Summaries":
        slopes = {"sloped": np.ones(features, dtype=bool)} if old["type"] == "MeanSlope" else {}
        return old | shared | slopes | {"type": TAGS[old["type"]], "window": 0.0}
    history: list[Record] = [
        {"type": "MeanSlope", "shrinkage": 0.5},
        {"type": "Last"},
        {"type": "Enriched", "n_components": 3, "p": 1.0},
    ]
    parts = tuple(_representation(part, features) for part in (history if old["longitudinal"] else [{"type": "Mean"}]))
    quantiles = {"type": "quantile-map", "knots": old["knots"], "spread": old["spread"]}
    return shared | {"type": "stack", "parts": parts, "quantiles": quantiles}
