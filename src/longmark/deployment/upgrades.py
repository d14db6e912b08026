"""One pure function for each older version of the model file, from its plain values to those of the next."""

from types import MappingProxyType
from typing import Any

from longmark.deployment.upgrade_steps import upgrade_measures

_FACTS = {"number of scans": "number of visits", "mean month of a scan": "mean month of a visit"}


def from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had classes alone, and one source of columns: every measure as one modality, or a control."""
    pipeline, source, blocks, limits = model["pipeline"], model["pipeline"]["source"], [], {}
    if source and source["type"] == "Measures":
        steps = upgrade_measures(source, pipeline["mean"], pipeline["scale"])
        blocks.append({"type": "measures", "modality": "measures", "features": model["features"]} | steps)
        parts = {"values": "ranges", "head_size": "head_size_range", "covariates": "covariate_ranges"}
        limits["measures"] = {"type": "limits"} | {new: _tagged(model[old], "ranges") for new, old in parts.items()}
    elif source:
        names = tuple(_FACTS.get(name, name) for name in source["names"])
        facts = {"modality": "demographics" if names == source["names"] else "visits", "names": names}
        blocks.append({"type": "facts", "mean": source["mean"] + pipeline["mean"], "scale": pipeline["scale"]} | facts)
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


def _tagged(record: Any, tag: str) -> Any:
    return record and record | {"type": tag}
