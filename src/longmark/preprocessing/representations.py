"""The table of representations."""

from longmark.preprocessing.base import Representation
from longmark.preprocessing.summaries import Baseline, Coordinates, Enriched, Last, Mean, MeanSlope
from longmark.preprocessing.trajectory import Trajectory

__all__ = ["REPRESENTATIONS", "Coordinates", "Enriched", "Representation", "Trajectory"]

REPRESENTATIONS: dict[str, type[Representation]] = {
    "baseline": Baseline,
    "last": Last,
    "mean": Mean,
    "mean-slope": MeanSlope,
    "enriched": Enriched,
    "coordinates": Coordinates,
    "trajectory": Trajectory,
}
