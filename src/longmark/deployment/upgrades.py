"""One pure function for each older version of the model file, from its plain values to those of the next."""

from types import MappingProxyType
from typing import Any

import numpy as np

Record = dict[str, Any]

# What version 2 calls the facts and the representations of version 1.
_FACTS = {"number of scans": "number of visits", "mean month of a scan": "mean month of a visit"}
_TAGS = {
    "Baseline": "baseline",
    "Last": "last",
    "Mean": "mean",
    "MeanSlope": "mean-slope",
    "Enriched": "enriched",
    "Coordinates": "coordinates",
}


def from_version_1(model: Record) -> Record:
    """Version 1 had classes alone, and one source of columns: every measure as one modality, or a control."""
    pipeline, source = model["pipeline"], model["pipeline"]["source"]
    blocks, limits = [], {}
    if source and source["type"] == "Measures":
        blocks.append(_measures(source, model["features"], pipeline["mean"], pipeline["scale"]))
        parts = {"values": "ranges", "head_size": "head_size_range", "covariates": "covariate_ranges"}
        limits["measures"] = {"type": "limits"} | {new: _tagged(model[old], "ranges") for new, old in parts.items()}
    elif source:
        blocks.append(_facts(source, pipeline["mean"], pipeline["scale"]))
    if pipeline["variants"]:
        blocks.append(_tagged(pipeline["variants"], "variants"))
    forests = tuple(_tagged(nodes, "nodes") for nodes in pipeline["predictor"]["forests"])
    predictor = _tagged(pipeline["predictor"], "additive") | {"forests": forests}
    link = _tagged(pipeline["calibration"], "class link")
    link |= {name: model[name] for name in ("classes", "landmark", "progression")} | {"at_risk_only": False}
    return {name: model[name] for name in ("method", "settings", "classes", "counts", "importance", "reading")} | {
        "type": "model",
        "one_clock": True,
        "task": ":".join(model["classes"]),
        "modalities": MappingProxyType({"measures": model["features"]} if model["features"] else {}),
        "training": MappingProxyType({**model["training"], "match_ages": False}),
        "limits": MappingProxyType(limits),
        "pipeline": {"type": "pipeline", "blocks": tuple(blocks), "predictor": predictor, "link": link},
    }


def _facts(control: Record, mean: np.ndarray, scale: np.ndarray) -> Record:
    """The block of a version 1 control, whose columns had this mean and scale."""
    names = tuple(_FACTS.get(name, name) for name in control["names"])
    modality = "demographics" if names == control["names"] else "visits"
    return {"type": "facts", "modality": modality, "names": names, "mean": control["mean"] + mean, "scale": scale}


def _measures(measures: Record, features: tuple[str, ...], mean: np.ndarray, scale: np.ndarray) -> Record:
    """The block of a version 1 `Measures`, whose columns had this mean and scale."""
    old, width = measures["preparation"], len(measures["preparation"]["mean"])
    baseline_only = old["demographic"] | old["gaps"]["baseline_only"]
    preparation = {
        "type": "preparation",
        "constant": np.zeros(width, dtype=bool),
        "head_size": _tagged(old["head_size"], "regression"),
        "covariates": _tagged(old["covariates"], "regression"),
        "combat": _tagged(old["combat"], "combat"),
        "mean": old["mean"],
        "scale": old["scale"],
        "schedule": old["schedule"] | {"type": "schedule", "baseline_only": baseline_only},
    }
    representation = _representation(measures["representation"], width) | {"mean": mean, "scale": scale}
    block = {"type": "measures", "modality": "measures", "features": features}
    return block | {"preparation": preparation, "representation": representation}


def _representation(old: Record, width: int) -> Record:
    shared = {"mean": np.zeros(0), "scale": np.ones(0), "centres_absent": False}
    if old["type"] != "Summaries":
        slopes = {"sloped": np.ones(width, dtype=bool)} if old["type"] == "MeanSlope" else {}
        return old | shared | slopes | {"type": _TAGS[old["type"]], "window": 0.0}
    history: list[Record] = [
        {"type": "MeanSlope", "shrinkage": 0.5},
        {"type": "Last"},
        {"type": "Enriched", "n_components": 3, "p": 1.0},
    ]
    parts = tuple(_representation(part, width) for part in (history if old["longitudinal"] else [{"type": "Mean"}]))
    quantiles = {"type": "quantile-map", "knots": old["knots"], "spread": old["spread"]}
    return shared | {"type": "stack", "parts": parts, "quantiles": quantiles}


def _tagged(record: Any, tag: str) -> Any:
    """A record under a new tag; None stays None."""
    return record and record | {"type": tag}
